// The directory of sections, and tables with a section that this version does not know.
#include <string>
#include <vector>

#include "table/table.h"
#include "table/table_salvage.h"
#include "tests/fixture/store_fixture.h"
#include "tests/table/table_bytes.h"

namespace winnow::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

TEST(TableFooter, RefusesADirectoryThatNoWriterMakes) {
  const auto parse = [](const std::vector<SectionDirectory::Item>& items) {
    const std::string footer = EncodeFooter(items, 7);
    return ParseFooter(footer, kFormatVersion, 7, items.back().extent.end + footer.size());
  };
  using enum Section;
  EXPECT_OK(parse({{kRangeTombstones, {48, 60}}, {kProperties, {60, 70}}, {kIndex, {70, 80}}}));
  EXPECT_ERROR(parse({{kIndex, {47, 60}}}), kDataLoss, "out of order");
  EXPECT_ERROR(parse({{kIndex, {90, 60}}, {kFilter, {60, 99}}}), kDataLoss, "out of order");
  EXPECT_ERROR(parse({{kIndex, {48, 60}}, {kIndex, {60, 70}}}), kDataLoss, "cannot be there");
  EXPECT_ERROR(parse({{kIndex, {48, 60}}, {kRangeTombstones, {60, 70}}}), kDataLoss, "cannot be");
  EXPECT_ERROR(parse({{Section{1}, {48, 60}}}), kDataLoss, "cannot be there");
}

class LaterSection : public StoreFixture {
 protected:
  // Leaves a closed store of one table, whose filter has become a section with this tag.
  void MakeStore(uint8_t tag) {
    Open();
    ASSERT_OK(FillTable(0, 300));
    ASSERT_OK(db_->Close());
    db_.reset();
    name_ = NamesEndingIn(".sst").at(0);
    sections_ = Table::Open(*files_, PathOf(name_)).value().sections();
    files_->SetContents(PathOf(name_), WithFilterAs(tag, files_->Contents(PathOf(name_))));
  }

  std::string name_;
  SectionDirectory sections_;
};

TEST_F(LaterSection, IsIgnoredIfItIsOptional) {
  MakeStore(0xf7);
  EXPECT_TRUE(Need(VerifyIn(NewEnvironment(), kStore)).ok());
  Open();
  EXPECT_TRUE(HoldsAcknowledged());
  ASSERT_OK(FillTable(100, 400));
  ASSERT_OK(db_->Compact());
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(LaterSection, IsCheckedByVerifyAndRepairedWithoutLoss) {
  MakeStore(0xf7);
  const Image sound = TakeImage();
  for (const auto& [offset, words] :
       {std::pair{sections_.Find(Section::kFilter).begin, "in the section 0xf7 block"},
        {sections_.footer.begin, "in the footer"}}) {
    Restore(sound);
    FlipBit(name_, offset);
    const VerifyReport report = Need(VerifyIn(NewEnvironment(), kStore));
    ASSERT_EQ(report.damage.size(), 1);
    EXPECT_THAT(report.damage[0].message, HasSubstr(words));
    EXPECT_THAT(Need(RepairIn(NewEnvironment(), kStore)).lost, IsEmpty()) << words;
    Open();
    EXPECT_TRUE(HoldsAcknowledged());
  }
}

TEST_F(LaterSection, IsRefusedByAllIfItIsRequired) {
  MakeStore(0xe9);
  const Image before = TakeImage();
  EXPECT_ERROR(TryOpen(), kUnimplemented, Cat(name_, ": needs section 0xe9"));
  EXPECT_ERROR(VerifyIn(NewEnvironment(), kStore), kUnimplemented, "needs section 0xe9");
  EXPECT_ERROR(RepairIn(NewEnvironment(), kStore), kUnimplemented, "needs section 0xe9");
  EXPECT_TRUE(TakeImage() == before);
  // With no footer to list it, its tag still shows.
  FlipBit(name_, sections_.footer.begin);
  EXPECT_ERROR(RepairIn(NewEnvironment(), kStore), kUnimplemented, "needs section 0xe9");
}

}  // namespace
}  // namespace winnow::test
