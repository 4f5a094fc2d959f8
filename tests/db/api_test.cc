#include <cmath>
#include <filesystem>
#include <limits>

#include "tests/fixture/store_fixture.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

using Api = StoreFixture;
using BadInput = StoreFixture;
using testing::ElementsAre;

TEST_F(Api, EveryPointReadAgreesBeforeAndAfterAFlush) {
  Open();
  Put("a", "1");
  Put("empty", "");
  for (int round = 0; round < 2; ++round, Flush()) {
    std::string value = "untouched";
    EXPECT_FALSE(*db_->GetInto("b", &value));
    EXPECT_EQ(value, "untouched");
    EXPECT_TRUE(*db_->GetInto("a", &value));
    EXPECT_EQ(value, "1");
    EXPECT_TRUE(*db_->Contains("empty"));
    EXPECT_TRUE(*db_->Read("a", [&](std::string_view lent) { value = Cat(lent, Get("a"), lent); }));
    EXPECT_EQ(value, "111");
    const auto results = db_->MultiGet({"b", "a", "empty", "a"});
    EXPECT_THAT((std::vector{*results[0], *results[1], *results[2], *results[3]}),
                ElementsAre(std::nullopt, "1", "", "1"));
  }
}

TEST_F(Api, TheEmptyKeySurvivesFlushReopenAndCompaction) {
  Open();
  Put("", "value");
  Flush();
  EXPECT_EQ(Get(""), "value");
  Open();
  EXPECT_EQ(Get(""), "value");
  ASSERT_OK(db_->Compact());
  EXPECT_EQ(Get(""), "value");
  EXPECT_EQ(Scan(), "=value ");
}

TEST_F(Api, ATableWithNoKeysHasAFilterThatCanBeProbed) {
  OpenWithoutCompaction();
  Put("a", "1");
  Put("z", "2");
  Flush();
  ASSERT_OK(db_->DeleteRange("b", "y"));
  Flush();
  EXPECT_EQ(Get("m"), kAbsent);
  EXPECT_EQ(db_->GetStats().filter_negatives, 2);
}

TEST_F(Api, TakesTheLongestKeyAndAValueLargerThanTheWriteBuffer) {
  Open();
  const std::string key(kMaxKeyBytes, '\xff');
  const std::string value = Noise(1, 3 * options_.write_buffer_size);
  Put(key, value);
  Put("small", "1");
  Open();
  EXPECT_TRUE(Get(key) == value);
  ASSERT_OK(db_->DeleteRange(key, key + '\0'));
  EXPECT_EQ(Scan(), "small=1 ");
}

TEST_F(Api, AnIteratorThatTurnsIgnoresALaterWrite) {
  Open();
  for (const char* key : {"b", "d", "f"}) Put(key, "1");
  const auto iterator = db_->NewIterator();
  Put("c", "2");
  iterator->Seek("f");
  iterator->Prev();
  EXPECT_EQ(iterator->key(), "d");
  iterator->Next();
  EXPECT_EQ(iterator->key(), "f");
}

TEST_F(Api, AnIteratorCanSeekToItsOwnKeyAndValue) {
  Open();
  Put("a", "c");
  Put("c", "a");
  Flush();
  const auto iterator = db_->NewIterator();
  iterator->SeekToFirst();
  iterator->Seek(iterator->value());
  iterator->SeekForPrev(iterator->key());
  EXPECT_EQ(iterator->key(), "c");
}

TEST_F(Api, CompareAndSwapWritesOnlyOverTheExpectedValue) {
  Open();
  EXPECT_FALSE(*db_->CompareAndSwap("k", "", "1"));
  EXPECT_TRUE(*db_->PutIfAbsent("k", "1"));
  Flush();
  EXPECT_FALSE(*db_->PutIfAbsent("k", "2"));
  EXPECT_FALSE(*db_->CompareAndSwap("k", "2", "3"));
  EXPECT_TRUE(*db_->CompareAndSwap("k", "1", std::nullopt));
  EXPECT_EQ(Get("k"), kAbsent);
}

TEST_F(Api, AConditionalWriteThatFailsStillSyncs) {
  Open();
  Put("k", "1");
  EXPECT_FALSE(*db_->PutIfAbsent("k", "2", {.sync = true}));
  files_->LosePower(1, Survival::kNothing);
  db_.reset();
  files_->Restart();
  Open();
  EXPECT_EQ(Get("k"), "1");
}

TEST_F(Api, CompressionsMixInOneStore) {
  for (const Compression compression :
       {Compression::kNone, Compression::kSnappy, Compression::kLz4, Compression::kZstd}) {
    options_.compression = compression;
    OpenWithoutCompaction();
    Put(Cat(static_cast<int>(compression)), std::string(5000, 'x'));
    Flush();
  }
  EXPECT_LT(db_->GetStats().levels[0].bytes, 2 * 5000);
  for (int i = 0; i < 4; ++i) EXPECT_EQ(Get(Cat(i)), std::string(5000, 'x'));
}

TEST_F(Api, ExportFilterHoldsTheLiveKeysAtTheRateAskedFor) {
  Open();
  FillEven(5000, false);
  ASSERT_OK(db_->DeleteRange(NumberKey(0), NumberKey(5000)));
  ASSERT_OK_AND_ASSIGN(const BloomFilter filter, db_->ExportFilter(0.01));
  int dead_maybes = 0;
  for (uint64_t number = 0; number < 10000; ++number) {
    const bool live = number >= 5000 && number % 2 == 0;
    ASSERT_TRUE(!live || filter.MayContain(NumberKey(number)));
    dead_maybes += !live && filter.MayContain(NumberKey(number));
  }
  EXPECT_LT(dead_maybes, 110);
  EXPECT_ERROR(db_->ExportFilter(1.5), kInvalidArgument, "1.5");
}

TEST_F(Api, ReportsFlushesStallsAndCompactionsAsEvents) {
  std::vector<Event::Kind> kinds;
  options_.on_event = [&](const Event& event) { kinds.push_back(event.kind); };
  Open();
  for (uint64_t i = 0; i < 3000; ++i) Put(NumberKey(Scattered(i, 3000)), Noise(i, 500));
  Settle();
  db_.reset();
  EXPECT_THAT(kinds, testing::IsSupersetOf(
                         {Event::Kind::kFlush, Event::Kind::kStall, Event::Kind::kCompaction}));
}

TEST_F(Api, IteratorsAndSnapshotsMayOutliveTheStore) {
  Open();
  Put("a", "1");
  Flush();
  const Snapshot snapshot = db_->GetSnapshot();
  const auto iterator = db_->NewIterator();
  iterator->SeekToFirst();
  Open();
  EXPECT_EQ(iterator->value(), "1");
  iterator->Next();
  EXPECT_ERROR(iterator->status(), kFailedPrecondition, "closed");
  EXPECT_ERROR(db_->Get("a", {&snapshot}), kFailedPrecondition, "not of this store");
}

TEST(Paths, MayBeThoseOfTheStandardLibrary) {
  const TempDirectory directory;
  const std::filesystem::path root = directory.path();
  ASSERT_OK_AND_ASSIGN(const auto db, DB::Open(root / "store"));
  ASSERT_OK(db->Put("key", "value"));
  ASSERT_OK(db->Checkpoint(root / "copy"));
  EXPECT_EQ(Verify(root / "copy")->entries, 1);
  EXPECT_EQ(Repair(root / "copy")->entries_saved, 1);
  ASSERT_OK(db->ExportFilter(0.01)->Save(root / "filter"));
  EXPECT_TRUE(BloomFilter::Load(root / "filter")->MayContain("key"));
  EXPECT_OK(LoadFilter(root / "filter"));
}

TEST_F(BadInput, EveryCallFailsAfterClose) {
  Open();
  ASSERT_OK(db_->Close());
  EXPECT_OK(db_->Close());
  for (const absl::Status& status :
       {db_->Put("a", "1"),
        db_->Get("a").status(),
        db_->PutIfAbsent("a", "1").status(),
        db_->MultiGet({"a"})[0].status(),
        db_->NewIterator()->status(),
        db_->Flush(),
        db_->Compact(),
        db_->WaitForCompaction(),
        db_->Checkpoint("/copy"),
        db_->Explain("a").status(),
        db_->ExportFilter(0.1).status(),
        db_->WriteIf({}).status(),
        db_->Increment("a").status(),
        db_->MultiPutIfAbsent({"a"}).status(),
        db_->MultiContains({"a"}).status(),
        db_->GetExpiry("a").status(),
        db_->SetExpiry("a", {}).status(),
        db_->EstimateRange("a", "b").status(),
        db_->Refresh(),
        db_->Transact([](Transaction&) { return absl::OkStatus(); })}) {
    EXPECT_ERROR(status, kFailedPrecondition, "closed");
  }
}

TEST_F(BadInput, OneBadChangeRefusesItsWholeBatch) {
  Open();
  const auto write_after_good_change = [&](const auto& add) {
    WriteBatch batch;
    batch.Put("good", "1");
    add(batch);
    return db_->Write(batch);
  };
  const std::string long_key(kMaxKeyBytes + 1, 'k');
  EXPECT_ERROR(write_after_good_change([&](WriteBatch& batch) { batch.Delete(long_key); }),
               kInvalidArgument, "key of 65537 bytes is over the limit of 65536");
  EXPECT_ERROR(write_after_good_change([](WriteBatch& batch) { batch.DeleteRange("z", "a"); }),
               kInvalidArgument, "reversed");
  EXPECT_ERROR(
      write_after_good_change([](WriteBatch& batch) { batch.Put("k", "v", absl::Seconds(-1)); }),
      kInvalidArgument, "TTL must be positive");
  EXPECT_ERROR(db_->Put("k", "v", {.ttl = absl::ZeroDuration()}), kInvalidArgument, "TTL");
  EXPECT_ERROR(db_->Compact("z", "a"), kInvalidArgument, "reversed");
  EXPECT_ERROR(db_->NewIterator({.lower_bound = "z", .upper_bound = "a"})->status(),
               kInvalidArgument, "reversed");
  EXPECT_EQ(Scan(), "");
}

TEST_F(BadInput, AnOversizedValueIsRefused) {
  Open();
  const auto unread = std::make_unique_for_overwrite<char[]>(kMaxValueBytes + 1);
  EXPECT_ERROR(db_->Put("k", {unread.get(), kMaxValueBytes + 1}), kInvalidArgument,
               "value of 268435457 bytes");
}

TEST_F(BadInput, ANonsensicalOptionIsNamedAndCreatesNothing) {
  const std::pair<Options, const char*> cases[] = {
      {{.write_buffer_size = 100}, "write_buffer_size"},
      {{.block_cache_size = SIZE_MAX}, "block_cache_size"},
      {{.compression = static_cast<Compression>(9)}, "compression"},
      {{.filter = {.bits_per_key = -1}}, "bits_per_key"},
      {{.filter = {.bits_per_key = std::nan("")}}, "bits_per_key"},
      {{.filter = {.prefix = PrefixRule::FixedLength(0)}}, "prefix"},
      {{.max_open_files = -1}, "max_open_files"},
      {{.background_threads = 0}, "background_threads"}};
  for (const auto& [options, name] : cases) {
    options_ = options;
    EXPECT_ERROR(TryOpen(), kInvalidArgument, name);
  }
  EXPECT_FALSE(files_->Exists("/store"));
}

TEST_F(BadInput, APathThatIsNotAStoreIsLeftAlone) {
  options_.create_if_missing = false;
  EXPECT_ERROR(TryOpen(), kNotFound, "no Winnow store");
  options_.create_if_missing = true;
  files_->SetContents("/store", "a file");
  EXPECT_ERROR(TryOpen(), kFailedPrecondition, "not a folder");
  files_->Erase("/store");
  files_->SetContents("/store/notes.txt", "mine");
  EXPECT_ERROR(TryOpen(), kFailedPrecondition, "notes.txt");
  files_->SetContents("/store/MANIFEST", "include README\n");
  EXPECT_ERROR(TryOpen(), kFailedPrecondition, "not a Winnow store");
  files_->Erase("/store/MANIFEST");
  files_->SetContents("/store/CURRENT", "MANIFEST-000002\n");
  EXPECT_ERROR(TryOpen(), kFailedPrecondition, "LevelDB");
  EXPECT_EQ(files_->ContentsOfDirectory("/store").size(), 2);
}

TEST_F(BadInput, AnOldManifestDoesNotCostTheLogsWrittenAfterIt) {
  Open();
  const std::string old_manifest = files_->Contents("/store/MANIFEST");
  Put("a", "1");
  db_.reset();
  files_->SetContents("/store/MANIFEST", old_manifest);
  const auto before = files_->ContentsOfDirectory("/store");
  EXPECT_ERROR(TryOpen(), kDataLoss, "MANIFEST: is out of date");
  EXPECT_EQ(files_->ContentsOfDirectory("/store"), before);
}

TEST_F(BadInput, AReadOnlyStoreRefusesWritesAndChangesNothing) {
  Open();
  Put("a", "1");
  db_.reset();
  const auto before = files_->ContentsOfDirectory("/store");
  options_.read_only = true;
  Open();
  for (const absl::Status& status :
       {db_->Put("b", "2"), db_->PutIfAbsent("a", "2").status(), db_->DeleteRange("a", "b"),
        db_->Flush(), db_->Compact(), db_->Increment("a").status(),
        db_->Transact([](Transaction&) { return absl::OkStatus(); })}) {
    EXPECT_ERROR(status, kFailedPrecondition, "read-only");
  }
  EXPECT_EQ(Scan(), "a=1 ");
  db_.reset();
  EXPECT_EQ(files_->ContentsOfDirectory("/store"), before);
}

TEST_F(BadInput, ACheckpointNeedsANewFolder) {
  Open();
  ASSERT_OK(files_->CreateDirectory("/taken"));
  EXPECT_ERROR(db_->Checkpoint("/taken"), kAlreadyExists, "/taken");
  EXPECT_THAT(*files_->List("/"), ElementsAre("store", "taken"));
}

}  // namespace
}  // namespace winnow::test
