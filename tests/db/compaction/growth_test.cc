// No cost grows faster than the job: each test counts some work in a store of n keys, and of 10n.
#include <algorithm>
#include <array>
#include <functional>
#include <future>
#include <set>
#include <thread>

#include "db/db_parts.h"
#include "tests/fixture/store_fixture.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

class Growth : public StoreFixture {
 protected:
  Growth() { options_.write_buffer_size = 16 << 10; }

  // What `measure` gives for a new store, when it is given n and then 10n.
  std::array<double, 2> AtTwoSizes(uint64_t n, const std::function<double(uint64_t)>& measure) {
    std::array<double, 2> results = {};
    for (double& result : results) {
      StartAfresh();
      Open();
      result = measure(std::exchange(n, 10 * n));
    }
    return results;
  }

  void FillAndCompact(uint64_t keys) {
    FillEven(keys, true);
    Need(db_->Compact());
  }

  std::shared_ptr<const Tree> CurrentTree() const {
    return PartsOf(*db_)->state->views.Current()->tree;
  }
  double TableBytes() const {
    return static_cast<double>(TotalBytes(CurrentTree()->version().Tables()));
  }
  double CompactionBytes() const {
    return static_cast<double>(db_->GetStats().compaction_bytes_written);
  }
};

TEST_F(Growth, SymbolsAloneDoNotFillATable) {
  tuning_ = {.block_bytes = 128, .table_bytes = 64, .least_keys_for_symbols = 8};
  Open();
  for (int round = 0; round < 2; ++round) {
    for (uint64_t i = 0; i < 500; ++i) Need(db_->Put(Cat("https://example.com/page/", i), ""));
    Need(db_->Flush());
  }
  Need(db_->Compact());
  EXPECT_LT(CurrentTree()->version().Tables().size(), 250);
}

TEST_F(Growth, TablesGrowWithTheStoreSoAnInstallDoesNot) {
  tuning_.tables_per_run = 16;
  for (const bool in_order : {true, false}) {
    const auto [small, large] = AtTwoSizes(6000, [&](uint64_t keys) {
      FillEven(keys, in_order);
      Settle();
      return files_->Contents(PathOf("MANIFEST")).size();
    });
    EXPECT_LT(large, 3.5 * small) << "in order: " << in_order;
  }
}

TEST_F(Growth, TenTimesTheKeysAreEachWrittenAFewMoreTimesAndAskAFewMoreRuns) {
  std::vector<size_t> most_runs;
  const auto [small, large] = AtTwoSizes(8000, [&](uint64_t keys) {
    size_t& most = most_runs.emplace_back();
    for (uint64_t i = 0; i < keys; ++i) {
      Put(NumberKey(Scattered(i, keys)), Noise(i, 20));
      if (i % 200 > 0) continue;
      Need(db_->WaitForCompaction());
      most = std::max(most, CurrentTree()->runs().size());
    }
    EXPECT_TRUE(HoldsAcknowledged());
    return CompactionBytes() / TableBytes();
  });
  EXPECT_LT(large, small + 3);
  EXPECT_LE(most_runs[1], most_runs[0] + 4);
}

TEST_F(Growth, ABurstOfInsertsIsMergedLessUntilThereAreLookupsOrARest) {
  constexpr uint64_t kKeys = 60'000;
  tuning_.burst_changes = 500;
  tuning_.upkeep_interval = absl::Hours(1);
  std::vector<double> bytes;
  std::vector<size_t> most_runs;
  for (const bool looks_up : {true, false}) {
    StartAfresh();
    Open();
    size_t& most = most_runs.emplace_back();
    for (uint64_t i = 0; i < kKeys; ++i) {
      const std::string key = NumberKey(Scattered(i, kKeys));
      if (looks_up) ASSERT_EQ(Get(key), kAbsent);
      Put(key, Noise(i, 20));
      if (i % 64 > 0) continue;
      executor_->RunDue();
      most = std::max(most, CurrentTree()->runs().size());
    }
    Settle();
    EXPECT_LE(CurrentTree()->runs().size(), most_runs.front());
    bytes.push_back(CompactionBytes());
  }
  EXPECT_LT(bytes[1], 0.7 * bytes[0]);
  EXPECT_GT(most_runs[1], 2 * most_runs[0]);
}

TEST_F(Growth, OverwritesLeaveLittleDeadSpace) {
  constexpr uint64_t kKeys = 10'000;
  Open();
  FillAndCompact(kKeys);
  const double live = TableBytes();
  for (uint64_t i = 0; i < 3 * kKeys; ++i) {
    Put(NumberKey(2 * Scattered(i, kKeys)), Noise(i, 20));
    if (i % 500 > 0) continue;
    Need(db_->WaitForCompaction());
    ASSERT_LT(TableBytes(), 1.55 * live) << i;
  }
}

TEST_F(Growth, CompactingOneKeyRewritesOneTableOfEachRun) {
  tuning_.tables_per_run = UINT64_MAX;
  const auto [small, large] = AtTwoSizes(2000, [&](uint64_t keys) {
    FillAndCompact(keys);
    for (const uint64_t number : {uint64_t{1}, keys + 1, 2 * keys - 1}) Put(NumberKey(number), "v");
    const double before = CompactionBytes();
    Need(db_->Compact(NumberKey(keys + 1), NumberKey(keys + 2)));
    EXPECT_EQ(Need(db_->Explain(NumberKey(keys + 1))).steps.back().level,
              db_->GetStats().levels.back().level);
    EXPECT_TRUE(HoldsAcknowledged());
    return CompactionBytes() - before;
  });
  EXPECT_LT(large, 2 * small);
}

TEST_F(Growth, CompactNeedsLittleSpareDisk) {
  Open();
  FillEven(50'000, false);
  Settle();
  files_->SetCapacity(files_->UsedBytes() + files_->UsedBytes() / 8);
  EXPECT_OK(db_->Compact());
  EXPECT_EQ(CurrentTree()->runs().size(), 1);
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(Growth, OpeningToPutOneKeyNeverRewritesTheStore) {
  const auto [small, large] = AtTwoSizes(2000, [&](uint64_t keys) {
    FillAndCompact(keys);
    double bytes = 0;
    for (uint64_t i = 0; i < 50; ++i) {
      Open();
      Put(NumberKey(2 * Scattered(i, keys)), "v");
      Need(db_->WaitForCompaction());
      bytes += CompactionBytes();
    }
    EXPECT_LT(CurrentTree()->runs().size(), 10);
    return bytes;
  });
  EXPECT_LT(large, 1.5 * small);
}

TEST_F(Growth, NestedRangeDeletesUnderASnapshotAreStoredOnceForEachTable) {
  tuning_.tables_per_run = UINT64_MAX;
  const auto [small, large] = AtTwoSizes(1000, [&](uint64_t keys) {
    FillAndCompact(keys);
    const Snapshot snapshot = db_->GetSnapshot();
    for (uint64_t i = 10; i <= 2 * keys; i += 10) DeleteRange("", NumberKey(i));
    Need(db_->Compact());
    EXPECT_EQ(Get(NumberKey(0), &snapshot), Noise(0, 20));
    EXPECT_TRUE(HoldsAcknowledged());
    size_t tombstones = 0;
    for (const TableRef& table : CurrentTree()->version().Tables()) {
      tombstones += table->range_tombstones().size();
    }
    return tombstones;
  });
  EXPECT_LT(large, 12 * small);
}

TEST_F(Growth, AFlushLeavesTheRangeTombstonesOfOtherRunsAlone) {
  Open();
  FillAndCompact(1000);
  const Snapshot snapshot = db_->GetSnapshot();
  DeleteRange(NumberKey(10), NumberKey(20));
  Flush();
  const RangeTombstoneSets before = CurrentTree()->range_tombstones();
  ASSERT_EQ(before.size(), 1);
  Put(NumberKey(1), "v");
  Flush();
  EXPECT_EQ(CurrentTree()->range_tombstones(), before);
}

TEST_F(Growth, TablesThatARangeDeleteCoversAreDroppedUnread) {
  tuning_.tables_per_run = UINT64_MAX;
  const auto [small, large] = AtTwoSizes(2000, [&](uint64_t keys) {
    FillAndCompact(keys);
    DeleteRange(NumberKey(1), NumberKey(2 * keys));
    const std::vector<TableRef> tables = CurrentTree()->version().Tables();
    files_->TraceReads();
    Settle();
    EXPECT_EQ(TableCount(*db_), 1);
    const std::vector<TracedRead> reads = files_->TakeReads();
    return std::ranges::count_if(tables, [&](const TableRef& table) {
      return std::ranges::find(reads, table->path(), &TracedRead::path) != reads.end();
    });
  });
  EXPECT_EQ(small, 1);  // The one that holds the key that is left.
  EXPECT_EQ(large, 1);
}

TEST_F(Growth, ADeleteOfAKeyThatNoTableHasIsNotFlushed) {
  Open();
  FillAndCompact(1000);
  for (uint64_t i = 0; i < 100; ++i) Delete(NumberKey(2 * i + 1));
  Flush();
  EXPECT_LT(db_->GetStats().table_keys, 1010);
}

TEST_F(Growth, AReaderRemovesNoFile) {
  Open();
  FillAndCompact(1000);
  auto iterator = db_->NewIterator();
  ASSERT_OK(db_->Compact());
  const uint64_t removals = files_->Count(FileCall::kRemove);
  iterator.reset();
  EXPECT_EQ(files_->Count(FileCall::kRemove), removals);
  executor_->RunFor(tuning_.upkeep_interval);
  EXPECT_EQ(NamesEndingIn(".sst").size(), TableCount(*db_));
}

// Runs `beside` on this thread, while a Compact on another is held at the first file call that
// `holds_it` chooses.
class ConcurrentCompact : public Growth {
 protected:
  ConcurrentCompact() {
    real_threads_ = true;
    Open();
    for (uint64_t i = 0; i < 5000; ++i) Put(NumberKey(2 * Scattered(i, 5000)), Noise(i, 20));
    Settle();
  }

  void HoldCompact(const std::function<bool(const FileCall&)>& holds_it,
                   const std::function<void()>& beside) {
    std::promise<void> held;
    std::promise<void> released;
    static thread_local bool is_compacting = false;
    files_->SetHook([&](const FileCall& call) -> std::optional<Fault> {
      if (!is_compacting || !holds_it(call)) return std::nullopt;
      is_compacting = false;
      held.set_value();
      released.get_future().wait();
      return std::nullopt;
    });
    std::jthread compactor([&] {
      is_compacting = true;
      EXPECT_OK(db_->Compact());
    });
    held.get_future().wait();
    beside();
    released.set_value();
    compactor.join();
    db_.reset();
    files_->ClearFaults();
    Open();
    EXPECT_TRUE(HoldsAcknowledged());
  }
};

TEST_F(ConcurrentCompact, WritersGoOnForLongerThanFlushedRunsCouldHold) {
  HoldCompact([](const FileCall& call) { return call.kind == FileCall::kCreateFile; },
              [&] {
                for (uint64_t table = 0; table < 2 * tuning_.stop_runs; ++table, Flush()) {
                  for (const uint64_t number : {table, 10'000 - table}) Put(NumberKey(number), "v");
                }
              });
}

TEST_F(ConcurrentCompact, AWriterStartsANewLogWhileFiltersAreLoaded) {
  // A new table's filter is read twice: for its shape, and then to load it.
  std::set<std::pair<std::string, uint64_t>> reads;
  std::set<std::string> created;
  const auto loads_a_filter = [&](const FileCall& call) {
    if (call.kind == FileCall::kCreateFile) created.emplace(call.path);
    return call.kind == FileCall::kRead && created.contains(std::string(call.path)) &&
           !reads.emplace(call.path, call.offset).second;
  };
  HoldCompact(loads_a_filter, [&] {
    const size_t logs = NamesEndingIn(".log").size();
    for (int i = 0; NamesEndingIn(".log").size() == logs; ++i) Put(Cat(i), Noise(i, 1000));
  });
}

}  // namespace
}  // namespace winnow::test
