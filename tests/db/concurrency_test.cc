#include <atomic>
#include <functional>
#include <latch>
#include <thread>

#include "tests/fixture/store_fixture.h"
#include "tests/support/test_util.h"
#include "util/hash.h"

namespace winnow::test {
namespace {

class ConcurrentStore : public StoreFixture {
 protected:
  ConcurrentStore() {
    real_threads_ = true;
    options_ = {.write_buffer_size = 32 << 10, .block_cache_size = 16 << 10, .max_open_files = 4};
  }

  static uint64_t NumberIn(std::string_view text) { return std::stoull(std::string(text)); }

  // Each batch gives all of a writer's keys one number, so a reader must never see two.
  static constexpr uint64_t kKeysPerWriter = 8;
  static std::string KeyOf(int writer, uint64_t i) { return Cat(writer, "/", i); }

  void WriteRound(int writer, uint64_t round) {
    WriteBatch batch;
    if (round % 16 == 0) batch.DeleteRange(Cat(writer, "/"), Cat(writer, "0"));
    for (uint64_t i = 0; i < kKeysPerWriter; ++i) {
      batch.Put(KeyOf(writer, i), Cat(round, " ", Noise(round + i, 50)));
    }
    batch.Put(Cat("filler", Mix(round), writer), Noise(round, 100), absl::Hours(1));
    ASSERT_OK(db_->Write(batch, {.sync = round % 50 == 0}));
    ASSERT_EQ(NumberIn(Get(KeyOf(writer, 0))), round);
  }

  void CheckOneMoment(int writer, uint64_t& latest) {
    const Snapshot snapshot = db_->GetSnapshot();
    const uint64_t round = NumberIn(Get(KeyOf(writer, 3), &snapshot));
    ASSERT_GE(round, latest);
    const auto iterator = db_->NewIterator({.snapshot = &snapshot, .prefix = Cat(writer, "/")});
    uint64_t keys = 0;
    for (iterator->SeekToLast(); iterator->Valid(); iterator->Prev(), ++keys) {
      ASSERT_EQ(NumberIn(iterator->value()), round);
    }
    ASSERT_EQ(keys, kKeysPerWriter);
    const auto ends = db_->MultiGet({KeyOf(writer, 0), KeyOf(writer, kKeysPerWriter - 1)});
    latest = NumberIn(ends[0].value().value());
    ASSERT_EQ(NumberIn(ends[1].value().value()), latest);
    ASSERT_EQ(Get(Cat(writer, "/absent")), kAbsent);
  }
};

TEST_F(ConcurrentStore, ReadersSeeWholeBatchesAndNeverGoBack) {
  Open();
  WriteRound(0, 0);
  WriteRound(1, 0);
  std::atomic<int> writing = 2;
  RunThreads(5, [&](int thread) {
    uint64_t latest = 0;
    if (thread < 2) {
      for (uint64_t round = 1; round < 1500 && !HasFailure(); ++round) WriteRound(thread, round);
      --writing;
    } else if (thread < 4) {
      while (writing > 0 && !HasFailure()) CheckOneMoment(thread - 2, latest);
    } else {
      for (int i = 0; writing > 0 && i < 20; ++i) {
        EXPECT_OK(i % 2 == 0 ? db_->Compact("0", "1") : db_->Checkpoint(Cat("/copy", i)));
        EXPECT_LE(db_->GetStats().block_cache_memory_bytes, options_.block_cache_size);
      }
    }
  });
  EXPECT_GT(db_->GetStats().compactions, 5);
}

TEST_F(ConcurrentStore, PutIfAbsentSucceedsOnceForEachKey) {
  constexpr uint64_t kKeys = 100000;
  options_.write_buffer_size = 256 << 10;
  Open();
  std::atomic<uint64_t> successes = 0;
  RunThreads(2, [&](int thread) {
    for (uint64_t i = 0; i < kKeys; ++i) {
      successes += db_->PutIfAbsent(NumberKey(Scattered(i, kKeys)), Cat(thread)).value();
    }
  });
  EXPECT_EQ(successes, kKeys);
}

TEST_F(ConcurrentStore, CompareAndSwapLosesNoIncrement) {
  Open();
  Put("counter", "0");
  RunThreads(3, [&](int thread) {
    for (uint64_t done = 0; done < 2000;) {
      const std::string seen = Get("counter");
      done += db_->CompareAndSwap("counter", seen, Cat(NumberIn(seen) + 1)).value();
      Put(Cat(thread, done), "enough other writes to flush");
    }
  });
  EXPECT_EQ(Get("counter"), "6000");
}

// Each interference comes while the conditional write is reading the key from disk.
TEST_F(ConcurrentStore, AConditionalWritesDiskReadHoldsUpNobodyAndMissesNothing) {
  const std::pair<std::function<void()>, bool> cases[] = {
      {[&] { Put("other", "1"); }, true},
      {[&] { Put("k", "changed"); }, false},
      {[&] { EXPECT_OK(db_->DeleteRange("a", "z")); }, false},
      {[&] { clock_->Advance(absl::Hours(2)); }, false},
      {[&] { Put("k", "changed"), Flush(); }, false},
      {[&] { Put("other", "1"), Flush(); }, true}};
  options_ = {.write_buffer_size = 32 << 10, .block_cache_size = 0};
  OpenWithoutCompaction();
  for (const auto& each : cases) {
    Put("k", "old", {.ttl = absl::Hours(1)});
    Flush();
    std::atomic<bool> armed = true;
    files_->SetHook([&](const FileCall& call) {
      if (call.kind == FileCall::kRead && armed.exchange(false)) std::jthread(each.first).join();
      return std::nullopt;
    });
    EXPECT_EQ(db_->CompareAndSwap("k", "old", "swapped").value(), each.second);
    files_->ClearFaults();
  }
}

TEST_F(ConcurrentStore, MoreReadersThanSlotsCanHoldValuesAtOnce) {
  constexpr int kReaders = 80;
  Open();
  Put("k", "value");
  Flush();
  std::latch all_inside(kReaders);
  RunThreads(kReaders, [&](int) {
    EXPECT_OK(db_->Read("k", [&](std::string_view value) {
      all_inside.arrive_and_wait();
      EXPECT_EQ(value, "value");
    }));
  });
  EXPECT_EQ(db_->GetStats().filter_probes, kReaders);
}

TEST_F(ConcurrentStore, CloseBesideBusyCallersLosesNoAcknowledgedWrite) {
  Open();
  std::latch under_way(3);
  uint64_t acknowledged[3] = {};
  RunThreads(4, [&](int thread) {
    if (thread == 3) {
      under_way.wait();
      EXPECT_OK(db_->Close());
      return;
    }
    absl::Status status;
    for (uint64_t& i = acknowledged[thread]; status.ok();) {
      if (i == 500) under_way.count_down();
      status = db_->Put(KeyOf(thread, i), Noise(i, 100));
      if (!status.ok()) break;
      status = ++i % 200 == 0 ? db_->Compact() : db_->Get(KeyOf(thread, i / 2)).status();
    }
    EXPECT_ERROR(status, kFailedPrecondition, "closed");
  });
  Open();
  for (int thread = 0; thread < 3; ++thread) {
    for (uint64_t i = 0; i < acknowledged[thread]; ++i) {
      ASSERT_EQ(Get(KeyOf(thread, i)), Noise(i, 100));
    }
  }
}

}  // namespace
}  // namespace winnow::test
