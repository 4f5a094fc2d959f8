#include "filter/filter_file.h"

#include <filesystem>
#include <fstream>

#include "filter/table_filter.h"
#include "tests/filter/filter_test_util.h"
#include "tests/support/sim_file_system.h"

namespace winnow::test {
namespace {

namespace fs = std::filesystem;

template <typename Filter>
class EveryFilterFile : public testing::Test {};
TYPED_TEST_SUITE(EveryFilterFile, AllFilters);

TYPED_TEST(EveryFilterFile, GivesBackTheSameFilter) {
  const TempDirectory directory;
  for (const uint64_t count : {0, 3000}) {
    const std::vector<std::string> items = Items(0, count);
    ASSERT_OK_AND_ASSIGN(const auto filter, FilterOf<TypeParam>(items, 0.02, 77));
    ASSERT_OK(filter.Save(directory / "f"));
    ASSERT_OK_AND_ASSIGN(const auto loaded, TypeParam::Load(directory / "f"));
    EXPECT_EQ(CountFound(loaded, items), count);
    EXPECT_EQ(MeasuredRate(loaded, 10'000), MeasuredRate(filter, 10'000));
    EXPECT_EQ(loaded.EstimatedItems(), filter.EstimatedItems());
    EXPECT_EQ(loaded.capacity(), filter.capacity());
    EXPECT_TRUE(loaded.Serialize() == *ReadWholeFile(*PosixFileSystem(), directory / "f"));
  }
}

TYPED_TEST(EveryFilterFile, IsRefusedIfAnyBitIsFlippedOrItIsCut) {
  const std::string file = FilterOf<TypeParam>(Items(0, 100), 0.1)->Serialize();
  constexpr size_t kMagicAndVersionBytes = 12;
  for (size_t bit = 0; bit < file.size() * 8; ++bit) {
    std::string damaged = file;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ (1 << bit % 8));
    const absl::Status status = ParseFilter(damaged).status();
    ASSERT_TRUE(bit / 8 < kMagicAndVersionBytes ? !status.ok() : absl::IsDataLoss(status)) << bit;
  }
  for (size_t size = 1; size < file.size(); ++size) {
    ASSERT_TRUE(absl::IsDataLoss(ParseFilter(file.substr(0, size)).status())) << size;
    if (size < 22) continue;
    ASSERT_TRUE(absl::IsDataLoss(ParseFilter(Resealed(file.substr(0, size))).status())) << size;
  }
  EXPECT_TRUE(absl::IsDataLoss(ParseFilter(Resealed(file + "x")).status()));
}

std::string ReadGolden(std::string_view name) {
  const auto bytes = ReadWholeFile(*PosixFileSystem(), Cat(WINNOW_GOLDEN_FILTERS, "/", name));
  EXPECT_OK(bytes);
  return bytes.value_or("");
}

// Each golden file is of format version 1, with seed 7. It holds these items.
std::vector<std::string> GoldenItems() {
  std::vector<std::string> items = Items(0, 997);
  items.insert(items.end(), {"", "caf\xc3\xa9 \xff", std::string(300, '\x80')});
  return items;
}

TYPED_TEST(EveryFilterFile, OfVersionOneStillOpensAndIsWhatIsWritten) {
  ASSERT_OK_AND_ASSIGN(const auto built, FilterOf<TypeParam>(GoldenItems(), 0.01, 7));
  const std::string file = ReadGolden(Cat(FilterKindName(built), ".filter"));
  ASSERT_OK_AND_ASSIGN(const auto filter, TypeParam::Parse(file));
  EXPECT_EQ(CountFound(filter, GoldenItems()), 1000);
  EXPECT_LT(MeasuredRate(filter, 20'000), 0.013);
  EXPECT_TRUE(built.Serialize() == file);
}

TEST(TableFilterBlock, OfVersionOneStillOpensAndIsWhatIsWritten) {
  std::vector<uint64_t> hashes;
  for (const std::string& item : Items(0, 5000)) hashes.push_back(HashKey(item));
  for (const bool ribbon : {false, true}) {
    const std::string block = ReadGolden(ribbon ? "table-ribbon.block" : "table-bloom.block");
    ASSERT_OK_AND_ASSIGN(const auto filter, TableFilter::Load(block, ribbon ? 10 : 1));
    for (const uint64_t hash : hashes) ASSERT_TRUE(filter.MayContain(hash));
    const TableFilterSpec spec = {ribbon ? TableFilterKind::kRibbon : TableFilterKind::kBloom, 14,
                                  10, 7, PrefixRule::Delimited('\xfe', 3)};
    EXPECT_TRUE(*BuildTableFilter(hashes, spec) == block);
  }
}

TEST(FilterFile, SaysWhyItCannotBeRead) {
  const std::string file = BloomFilter::Create(10, 0.1)->Serialize();
  const auto with_byte = [&](size_t offset, char value) {
    std::string changed = file;
    changed[offset] = value;
    return ParseFilter(Resealed(changed));
  };
  EXPECT_ERROR(ParseFilter(""), kInvalidArgument, "not a Winnow filter");
  EXPECT_ERROR(ParseFilter("apple\nbanana\ncherry\ndate\n"), kInvalidArgument, "not a Winnow");
  EXPECT_ERROR(with_byte(8, 2), kUnimplemented, "version 2");
  EXPECT_ERROR(with_byte(12, 9), kUnimplemented, "kind 9");
  EXPECT_ERROR(with_byte(13, 9), kUnimplemented, "hash 9");
  EXPECT_ERROR(with_byte(36, 1), kDataLoss, "shorter than it says");
  EXPECT_ERROR(with_byte(38, 0), kDataLoss, "probes");
  EXPECT_ERROR(CuckooFilter::Parse(file), kInvalidArgument, "a bloom filter, not a cuckoo");

  const TempDirectory directory;
  EXPECT_ERROR(LoadFilter(directory / "none"), kNotFound, directory / "none");
  std::ofstream(directory / "cut") << file.substr(0, 30);
  EXPECT_ERROR(LoadFilter(directory / "cut"), kDataLoss, directory / "cut");
}

TEST(FilterFile, SavingKeepsPermissionsAndLinks) {
  const TempDirectory directory;
  ASSERT_OK_AND_ASSIGN(auto filter, BloomFilter::Create(10, 0.01));
  ASSERT_OK(filter.Save(directory / "real"));
  constexpr fs::perms kPrivate = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(directory / "real", kPrivate);
  fs::create_symlink("real", directory / "link");
  filter.Add("new");
  ASSERT_OK(filter.Save(directory / "link"));
  EXPECT_TRUE(fs::is_symlink(directory / "link"));
  EXPECT_EQ(fs::status(directory / "real").permissions(), kPrivate);
  EXPECT_TRUE(BloomFilter::Load(directory / "real")->MayContain("new"));
  EXPECT_THAT(*PosixFileSystem()->List(directory.path()), testing::ElementsAre("link", "real"));
  EXPECT_ERROR(filter.Save(directory.path()), kFailedPrecondition, "not a regular file");
  EXPECT_ERROR(filter.Save(directory / "none/f"), kNotFound, directory / "none/f");
}

constexpr std::string_view kNewPieces[] = {"new ", "contents"};

TEST(FilterFile, AFailedSaveLeavesTheOldFileAndNoOther) {
  for (const FileCall::Kind call :
       {FileCall::kCreateFile, FileCall::kAppend, FileCall::kSyncFile, FileCall::kRename}) {
    SimFileSystem files;
    files.SetContents("d/f", "old");
    files.FailNth(call, 1, {.error_number = ENOSPC});
    EXPECT_ERROR(ReplaceFileAtomically(files, "d/f", kNewPieces), kResourceExhausted, "d/f");
    EXPECT_THAT(files.ContentsOfDirectory("d"), testing::ElementsAre(testing::Pair("f", "old")));
  }
}

TEST(FilterFile, LosingPowerDuringASaveLeavesTheOldFileOrTheNew) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    SimFileSystem files;
    files.SetContents("d/f", "old");
    uint64_t calls = 0;
    files.SetHook([&](const FileCall&) {
      if (calls++ == seed % 10) files.LosePower(seed);
      return std::nullopt;
    });
    const bool saved = ReplaceFileAtomically(files, "d/f", kNewPieces).ok();
    if (saved) files.LosePower(seed);
    const std::string contents = files.Contents("d/f");
    ASSERT_TRUE(contents == "new contents" || (!saved && contents == "old")) << "seed " << seed;
  }
}

}  // namespace
}  // namespace winnow::test
