// What a read costs must not follow what the store has been through. Each test counts the steps
// that iterators spend on entries that they do not show, after a short history and a long one.
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "db/db_parts.h"
#include "tests/fixture/store_fixture.h"
#include "tests/support/allocation_faults.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

std::string Job(uint64_t number, std::string_view queue = "job/") {
  return Cat(queue, NumberKey(number));
}

// The first key, or the last, by a new iterator.
std::string End(const DB& db, bool first, const IteratorOptions& options = {.prefix = "job/"}) {
  const auto iterator = db.NewIterator(options);
  first ? iterator->SeekToFirst() : iterator->SeekToLast();
  Need(iterator->status());
  return std::string(iterator->Valid() ? iterator->key() : kAbsent);
}

uint64_t SkipsOf(const DB& db, const std::function<void()>& work) {
  const uint64_t before = PartsOf(db)->reader->iterator_skips();
  work();
  return PartsOf(db)->reader->iterator_skips() - before;
}

// The parameter says whether the reads go forward.
class LongHistory : public StoreFixture, public testing::WithParamInterface<bool> {
 protected:
  LongHistory() { options_.write_buffer_size = 4 << 20; }

  // The job that a read in this direction meets as its `number`th.
  static std::string Nth(uint64_t number, std::string_view queue = "job/") {
    return Job(GetParam() ? number : 9'999'999 - number, queue);
  }
  std::string Head(const IteratorOptions& options = {.prefix = "job/"}) const {
    return End(*db_, GetParam(), options);
  }
  void FinishJobs(uint64_t count) {
    for (uint64_t i = 0; i < count; ++i) {
      Need(db_->Put(Nth(i), ""));
      Need(db_->Delete(Nth(i)));
    }
  }
  void Pop(const std::string& wanted, const std::string& queue = "job/") {
    if (Head({.prefix = queue}) != wanted) throw Violation(Cat("the head is not ", wanted));
    Need(db_->Delete(wanted));
  }

  // `measure(n)` starts on an empty store, and returns a count of work.
  void ExpectFlat(uint64_t most, const std::function<uint64_t(uint64_t)>& measure) {
    std::vector<uint64_t> counts;
    for (const uint64_t n : {500, 5000}) {
      StartAfresh();
      Open();
      counts.push_back(measure(n));
    }
    EXPECT_LE(counts[1], most) << "and " << counts[0] << " at a tenth of the size";
    EXPECT_LE(counts[1], counts[0] * 3 / 2 + 4);
  }
};

TEST_P(LongHistory, APopCostsTheSameAfterManyAmongOtherData) {
  options_.write_buffer_size = 64 << 10;
  ExpectFlat(40, [&](uint64_t pops) {
    FillEven(2000, false);
    Need(Fill(0, 2000));
    for (uint64_t i = 0; i < 100; ++i) Put(Nth(i), "");
    return SkipsOf(*db_,
                   [&] {
                     for (uint64_t i = 0; i < pops; ++i) {
                       Need(db_->Put(Nth(i + 100), ""));
                       Pop(Nth(i));
                       executor_->RunDue();
                     }
                   }) /
           pops;
  });
}

TEST_P(LongHistory, ManyQueuesEachKeepTheirPlace) {
  ExpectFlat(30, [&](uint64_t n) {
    constexpr uint64_t kQueues = 25;
    const auto queue = [](uint64_t i) { return Cat("host", i % kQueues, "/"); };
    return SkipsOf(*db_,
                   [&] {
                     for (uint64_t i = 0; i < n; ++i) {
                       Need(db_->Put(Nth(i, queue(i)), ""));
                       Pop(Nth(i, queue(i)), queue(i));
                     }
                   }) /
           n;
  });
}

TEST_P(LongHistory, APriorityQueueTakesWritesBeforeItsHead) {
  ExpectFlat(40, [&](uint64_t n) {
    FinishJobs(n);
    Put(Nth(n), "");
    Head();
    return SkipsOf(*db_,
                   [&] {
                     for (uint64_t i = 0; i < n; ++i) {
                       Need(db_->Put(Nth(Scattered(i, n)), ""));
                       Pop(Nth(Scattered(i, n)));
                       if (i % 2 == 1) continue;
                       EXPECT_EQ(Head(), Nth(n));
                     }
                   }) /
           n;
  });
}

TEST_P(LongHistory, PollingADrainedQueueReadsNoBlockOfIt) {
  tuning_.automatic_compaction = false;
  ExpectFlat(3, [&](uint64_t n) {
    for (uint64_t i = 0; i < n; ++i) Put(Nth(i), "");
    Flush();
    for (uint64_t i = 0; i < n; ++i) {
      Delete(Nth(i));
      if (i == n / 2) Flush();
    }
    EXPECT_GE(SkipsOf(*db_, [&] { Head(); }), n);
    Put("other", "");
    const uint64_t reads = db_->GetStats().block_reads;
    const uint64_t skips = SkipsOf(*db_, [&] { EXPECT_EQ(Head(), kAbsent); });
    EXPECT_EQ(db_->GetStats().block_reads, reads);
    return skips;
  });
}

TEST_P(LongHistory, AScanJumpsADeadRangeInItsWay) {
  ExpectFlat(16, [&](uint64_t n) {
    FinishJobs(n);
    Put("a", "");
    Put("z", "");
    const auto scan = [&] {
      CheckedIterator({*db_, nullptr, acknowledged_, absl::UnixEpoch()}, {})
          .ScanToTheEnd(GetParam());
    };
    scan();
    return SkipsOf(*db_, scan);
  });
}

TEST_P(LongHistory, ExpiredAndRangeDeletedJobsAreJumpedToo) {
  ExpectFlat(3, [&](uint64_t n) {
    for (uint64_t i = 0; i < n; ++i) {
      Put(Nth(i), "", {.ttl = absl::Seconds(1)});
      if (i % 2 == 0) DeleteRange(Nth(i), KeyAfter(Nth(i)));
    }
    const Snapshot before_expiry = db_->GetSnapshot();
    clock_->Advance(absl::Seconds(1));
    EXPECT_EQ(Head(), kAbsent);
    EXPECT_EQ(Head({.snapshot = &before_expiry, .prefix = "job/"}), Nth(1));
    return SkipsOf(*db_, [&] { EXPECT_EQ(Head(), kAbsent); });
  });
}

TEST_P(LongHistory, OneRangeTombstoneIsCrossedAtOnceInTheMemtable) {
  ExpectFlat(3, [&](uint64_t n) {
    for (uint64_t i = 0; i < n; ++i) Put(Nth(i), "");
    DeleteRange("job/", "job0");
    Put(Nth(n / 2), "");
    return SkipsOf(*db_, [&] { EXPECT_EQ(Head(), Nth(n / 2)); });
  });
}

TEST_P(LongHistory, ASnapshotPassesLaterWritesAtOnce) {
  tuning_.automatic_compaction = false;
  ExpectFlat(4, [&](uint64_t n) {
    Put(Nth(n), "");
    Flush();
    const Snapshot snapshot = db_->GetSnapshot();
    for (uint64_t i = 0; i < n; ++i) {
      Put(Nth(i), "");
      if (i == n / 2) Flush();
    }
    return SkipsOf(*db_, [&] { EXPECT_EQ(Head({.snapshot = &snapshot}), Nth(n)); });
  });
}

TEST_P(LongHistory, ASnapshotAndTheLatestReadersEachKeepTheirNote) {
  ExpectFlat(6, [&](uint64_t n) {
    FinishJobs(n);
    Put(Nth(n), "");
    const Snapshot snapshot = db_->GetSnapshot();
    Delete(Nth(n));
    const auto poll_both = [&] {
      EXPECT_EQ(Head(), kAbsent);
      EXPECT_EQ(Head({.snapshot = &snapshot}), Nth(n));
    };
    poll_both();
    return SkipsOf(*db_, poll_both);
  });
}

TEST_P(LongHistory, AHotKeysVersionsAreNotWalked) {
  ExpectFlat(80, [&](uint64_t n) {
    for (const char* key : {"a", "z"}) Put(key, "");
    std::optional<Snapshot> snapshot;
    for (uint64_t i = 0; i < n; ++i) {
      Put("hot", Cat(i));
      if (i == n / 2) snapshot = db_->GetSnapshot();
    }
    EXPECT_EQ(Get("hot", &*snapshot), Cat(n / 2));
    return SkipsOf(*db_, [&] {
      EXPECT_EQ(Scan(), Cat("a= hot=", n - 1, " z= "));
      EXPECT_EQ(Scan({.snapshot = &*snapshot}), Cat("a= hot=", n / 2, " z= "));
    });
  });
}

TEST_P(LongHistory, AnIteratorAllocatesTheSameAmongManyTables) {
  tuning_.table_bytes = 4000;
  ExpectFlat(30, [&](uint64_t n) {
    FillEven(n, false, 100);
    Need(db_->Compact());
    EXPECT_GT(TableCount(*db_), n / 100);
    const uint64_t before = AllocationsOfThisThread();
    Head({});
    return AllocationsOfThisThread() - before;
  });
}

TEST_P(LongHistory, AWriteIntoANotedRangeIsSeenWhereverItHasMoved) {
  Open();
  FinishJobs(200);
  EXPECT_EQ(Head(), kAbsent);
  Put(Nth(150), "");
  EXPECT_EQ(Head(), Nth(150));
  Put(Nth(100), "");
  Flush();
  EXPECT_EQ(Head(), Nth(100));
  Put(Nth(50), "");
  ASSERT_OK(db_->Compact());
  EXPECT_EQ(Head(), Nth(50));
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_P(LongHistory, AReadOnlyStoreKeepsItsNotesAcrossARefresh) {
  ExpectFlat(4, [&](uint64_t n) {
    FinishJobs(n);
    const auto reader = Need(OpenIn(NewEnvironment(), kStore, {.read_only = true}));
    Need(reader->Refresh());
    EXPECT_EQ(End(*reader, GetParam()), kAbsent);
    Put(Nth(n / 2), "");
    Need(reader->Refresh());
    return SkipsOf(*reader, [&] { EXPECT_EQ(End(*reader, GetParam()), Nth(n / 2)); });
  });
}

TEST_P(LongHistory, AReadOnlyStoreForgetsADeleteThatIsTakenBack) {
  Open();
  FinishJobs(100);
  Put(Nth(100), "");
  const auto reader = Need(OpenIn(NewEnvironment(), kStore, {.read_only = true}));
  files_->FailNth(FileCall::kAppend, 1, {.bytes_written = 1000}, ".log");
  EXPECT_FALSE(db_->Delete(Nth(100)).ok());
  ASSERT_OK(reader->Refresh());
  EXPECT_EQ(End(*reader, GetParam()), kAbsent);
  Put("takes the sequence of the delete", "");
  ASSERT_OK(reader->Refresh());
  EXPECT_EQ(End(*reader, GetParam()), Nth(100));
}

// Each job is claimed once, and a worker always finds the urgent job that it has just put among
// the finished ones.
TEST_P(LongHistory, ConcurrentWorkersMissNoJob) {
  constexpr uint64_t kWorkers = 4;
  constexpr uint64_t kJobs = 1200;
  real_threads_ = true;
  options_.write_buffer_size = 32 << 10;
  tuning_.skips_before_note = 2;
  Open();
  for (uint64_t i = 0; i < kJobs; ++i) Put(Nth(i), "");
  std::atomic<uint64_t> claimed = 0;
  RunThreads(kWorkers, [&](int worker) {
    for (std::string head; (head = Head()) != kAbsent;) {
      if (!Need(db_->CompareAndSwap(head, "", std::nullopt))) continue;
      const std::string urgent = Cat(Nth(claimed++ / 2), "/", worker);
      Need(db_->Put(urgent, "taken"));
      const std::string seen = Head();
      EXPECT_TRUE(seen != kAbsent && (GetParam() ? seen <= urgent : seen >= urgent)) << urgent;
      Need(db_->Delete(urgent));
    }
  });
  EXPECT_EQ(claimed, kJobs);
}

using Queue = StoreFixture;

TEST_F(Queue, APopReadsNoTableThatOnlySurroundsIt) {
  OpenWithoutCompaction();
  for (int table = 0; table < 4; ++table) {
    for (const char* key : {"a", "z"}) Put(Cat(key, table), "");
    Flush();
  }
  const auto pop = [&](uint64_t first, uint64_t last) {
    for (uint64_t i = first; i < last; ++i) {
      Put(Job(i), "");
      EXPECT_EQ(End(*db_, true, {.lower_bound = "job/"}), Job(i));
      Delete(Job(i));
    }
  };
  pop(0, 50);
  const uint64_t reads = db_->GetStats().block_reads;
  pop(50, 500);
  EXPECT_EQ(db_->GetStats().block_reads, reads);
  EXPECT_EQ(Scan({.lower_bound = "job/"}), "z0= z1= z2= z3= ");
}

INSTANTIATE_TEST_SUITE_P(, LongHistory, testing::Bool(),
                         [](const auto& info) { return info.param ? "Forward" : "Backward"; });

TEST(DeadRanges, StayWithinTheirMemoryAndKeepTheWorthiest) {
  DeadRanges notes(20'000);
  for (uint64_t i = 0; i < 1000; ++i) {
    notes.Add({Job(i), KeyAfter(Job(i))}, i == 900 ? 100'000 : 20);
    ASSERT_LE(notes.memory_bytes(), 20'000);
  }
  EXPECT_GT(notes.memory_bytes(), 10'000);
  EXPECT_NE(notes.Find(Job(900), {}, 0), nullptr);
}

TEST(DeadRanges, ANewNoteSplitsAnOlderOne) {
  DeadRanges notes(20'000);
  notes.Add({"b", std::nullopt, {.sequence = 1}}, 1);
  notes.Add({"d", "f", {.sequence = 2}}, 1);
  const auto describe = [](const std::shared_ptr<const DeadRange>& note) {
    return note ? Cat(note->begin, note->end.value_or("-"), note->moment.sequence) : "none";
  };
  const Moment now = {.sequence = 2};
  EXPECT_EQ(describe(notes.Find("a", now, 0)), "none");
  EXPECT_EQ(describe(notes.Find("b", now, 0)), "bd1");
  EXPECT_EQ(describe(notes.Find("d", now, 0)), "df2");
  EXPECT_EQ(describe(notes.Find("f", now, 0)), "f-1");
  EXPECT_EQ(describe(notes.FindBefore("b", now, 0)), "none");
  EXPECT_EQ(describe(notes.FindBefore("f", now, 0)), "df2");
  EXPECT_EQ(describe(notes.FindBefore(std::nullopt, now, 0)), "f-1");
}

}  // namespace
}  // namespace winnow::test
