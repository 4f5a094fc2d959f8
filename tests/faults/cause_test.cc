#include "winnow/cause.h"

#include "tests/fixture/store_fixture.h"
#include "tests/support/allocation_faults.h"

namespace winnow::test {
namespace {

using Causes = FaultFixture;

TEST_F(Causes, TellApartErrorsThatShareACode) {
  Open();
  EXPECT_EQ(CauseOf(OpenIn(NewEnvironment(), kStore, {}).status()), Cause::kLocked);
  Put("word", "not a number");
  EXPECT_EQ(CauseOf(db_->Increment("word", 1).status()), Cause::kOther);

  const std::string value(1000, 'v');
  absl::Status status;
  {
    const FailingAllocations failing(1, FailingAllocations::kForever);
    status = db_->Put("key", value);
  }
  EXPECT_EQ(CauseOf(status), Cause::kOutOfMemory);
  files_->SetCapacity(files_->UsedBytes());
  EXPECT_EQ(CauseOf(db_->Put("key", Noise(1, 100'000))), Cause::kDiskFull);
  files_->SetCapacity(SimFileSystem::kUnlimited);
  db_->Close().IgnoreError();
  EXPECT_EQ(CauseOf(db_->Get("key").status()), Cause::kClosed);
}

TEST_F(Causes, NameTheFileThatIsDamaged) {
  Open();
  ASSERT_OK(FillTable(0, 10));
  const std::string table = NamesEndingIn(".sst").at(0);
  FlipBit(table, 100);
  const absl::Status status = db_->Get(NumberedKey(1)).status();
  EXPECT_EQ(CauseOf(status), Cause::kDamage);
  EXPECT_EQ(DamagedFileOf(status), PathOf(table));
  EXPECT_EQ(DamagedFileOf(absl::DataLossError(PathOf(table))), "");
}

}  // namespace
}  // namespace winnow::test
