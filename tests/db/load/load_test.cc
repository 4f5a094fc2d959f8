#include "tests/fixture/store_fixture.h"
#include "tests/support/sim_random.h"

namespace winnow::test {
namespace {

class Loading : public StoreFixture {
 protected:
  // Of scattered even numbers, with values that name the load.
  absl::Status TryLoad(uint64_t keys, std::string_view tag) {
    Contents loaded;
    WINNOW_RETURN_IF_ERROR(db_->Load([&](Loader& loader) {
      for (uint64_t i = 0; i < keys; ++i) {
        const std::string key = NumberKey(2 * Scattered(i, keys));
        WINNOW_RETURN_IF_ERROR(loader.Put(key, loaded[key].value = Cat(tag, Noise(i, 20))));
      }
      return absl::OkStatus();
    }));
    loaded.merge(acknowledged_);
    acknowledged_ = std::move(loaded);
    return absl::OkStatus();
  }
};

TEST_F(Loading, SortsAnyKeysInAnyMemoryAndKeepsTheLastOfEach) {
  const uint64_t seed = TestSeed();
  SCOPED_TRACE(Cat("WINNOW_SEED=", seed));
  SimRandom random(seed);
  for (const size_t memory : {16 << 10, 100 << 10, 4 << 20}) {
    StartAfresh();
    options_.write_buffer_size = memory;
    Open();
    ASSERT_OK(db_->Load([&](Loader& loader) {
      for (uint64_t i = 0; i < 8000; ++i) {
        std::string key = random.Pick<std::string>({"", "https://host/", "\xff\xff"});
        for (uint64_t left = random.Below(11); left > 0; --left)
          key += random.Pick({'\0', 'a', '\xff'});
        const std::string value = Noise(i, random.OneIn(200) ? 20'000 : random.Below(20));
        acknowledged_[key] = {value};
        WINNOW_RETURN_IF_ERROR(loader.Put(key, value));
      }
      return absl::OkStatus();
    }));
    EXPECT_EQ(db_->GetStats().table_keys, acknowledged_.size());
    LosePower(seed, Survival::kNothing);
    Open();
    ASSERT_TRUE(HoldsAcknowledged());
  }
}

TEST_F(Loading, IsOneWriteAtItsEnd) {
  Open();
  Put("a", "before");
  std::optional<Snapshot> during;
  ASSERT_OK(db_->Load([&](Loader& loader) {
    Need(loader.Put("a", "loaded"));
    Need(loader.Put("b", "loaded"));
    Need(db_->Put("b", "meanwhile"));
    EXPECT_EQ(Get("a"), "before");
    during = db_->GetSnapshot();
    return absl::OkStatus();
  }));
  EXPECT_EQ(Scan(), "a=loaded b=loaded ");
  Put("a", "after");
  ASSERT_OK(db_->Compact());
  EXPECT_EQ(Scan(), "a=after b=loaded ");
  EXPECT_EQ(Scan({.snapshot = &*during}), "a=before b=meanwhile ");
}

TEST_F(Loading, ThatFailsLeavesNothingEvenIfItsSourceGoesOn) {
  Open();
  ASSERT_OK(TryLoad(10, "first"));
  const Image before = TakeImage();
  const auto load_and = [&](const std::function<absl::Status(Loader&)>& last) {
    return db_->Load([&](Loader& loader) {
      for (int i = 0; i < 20'000; ++i) Need(loader.Put(NumberedKey(i)));
      return last(loader);
    });
  };
  EXPECT_ERROR(load_and([](Loader&) { return absl::CancelledError("enough"); }), kCancelled,
               "enough");
  EXPECT_THROW(load_and([](Loader&) -> absl::Status { throw std::logic_error(""); }).IgnoreError(),
               std::logic_error);
  const auto too_long = [](Loader& loader) {
    loader.Put(std::string(kMaxKeyBytes + 1, 'k')).IgnoreError();
    return absl::OkStatus();
  };
  EXPECT_ERROR(load_and(too_long), kInvalidArgument, "over the limit");
  EXPECT_ERROR(db_->Load(too_long, absl::ZeroDuration()), kInvalidArgument, "TTL");
  for (const uint64_t room : {50'000, 900'000}) {
    files_->SetCapacity(files_->UsedBytes() + room);
    EXPECT_EQ(CauseOf(TryLoad(20'000, "too much")), Cause::kDiskFull);
  }
  EXPECT_TRUE(TakeImage() == before);
  EXPECT_TRUE(HoldsAcknowledged());
  EXPECT_ERROR(load_and([&](Loader&) { return db_->Close(); }), kFailedPrecondition, "closed");
}

TEST_F(Loading, MakesNoFileOnceItsStoreIsClosed) {
  options_.write_buffer_size = 16 << 10;
  Open();
  uint64_t files_made = 0;
  const auto close_and_go_on = [&](Loader& loader) {
    Need(db_->Close());
    files_made = files_->Count(FileCall::kCreateFile);
    for (int i = 0; i < 2000; ++i) loader.Put(NumberKey(i), "value").IgnoreError();
    return absl::OkStatus();
  };
  EXPECT_ERROR(db_->Load(close_and_go_on), kFailedPrecondition, "closed");
  EXPECT_EQ(files_->Count(FileCall::kCreateFile), files_made);
}

TEST_F(Loading, BuildsAgainIfWritersOvertakeIt) {
  tuning_.least_load_gap = 1;
  Open();
  int builds = 0;
  files_->SetHook([&](const FileCall& call) {
    if (call.kind == FileCall::kSyncFile && call.path.ends_with(".sst") && ++builds == 1) {
      for (int i = 0; i < 100; ++i) Need(db_->Put(NumberKey(0), "overtaking"));
    }
    return std::nullopt;
  });
  ASSERT_OK(TryLoad(2, "loaded"));
  files_->ClearFaults();
  EXPECT_EQ(builds, 3);  // With the flush of those writes.
  Put(NumberKey(2), "after");
  Kill();
  Open();
  EXPECT_TRUE(HoldsAcknowledged());
}

// The older tables' filters are being narrowed then, which gives the hook its file calls.
TEST_F(Loading, SlowIsWholeInACheckpointThatIsMadeAsItsTablesAppear) {
  options_.filter = {.bits_per_key = 24, .memory_limit = 800'000};
  Open();
  ASSERT_OK(TryLoad(300'000, "first"));
  const uint64_t keys_before = db_->GetStats().table_keys;
  bool is_in_hook = false;
  bool has_checkpoint = false;
  files_->SetHook([&](const FileCall&) {
    if (has_checkpoint || std::exchange(is_in_hook, true)) return std::nullopt;
    has_checkpoint =
        db_->GetStats().table_keys > keys_before && Get(NumberKey(0)).starts_with("first");
    if (has_checkpoint) Need(db_->Checkpoint("/copy"));
    is_in_hook = false;
    return std::nullopt;
  });
  ASSERT_OK(TryLoad(80'000, "second"));
  files_->ClearFaults();
  ASSERT_TRUE(has_checkpoint);
  const auto copy = Need(OpenIn(NewEnvironment(), "/copy", {.read_only = true}));
  EXPECT_TRUE(Holds(*copy, acknowledged_));
}

TEST_F(Loading, ThatFailedAtItsLastSyncIsMadeDurableByAnOpenOnAFullDisk) {
  Open();
  Put("a", "");
  Flush();
  files_->SetHook([&](const FileCall& call) {
    if (call.kind == FileCall::kRename)
      files_->FailAll(FileCall::kSyncDirectory, {.error_number = EIO});
    return std::nullopt;
  });
  EXPECT_FALSE(TryLoad(10, "loaded").ok());
  Kill();
  files_->ClearFaults();
  files_->SetCapacity(files_->UsedBytes());
  Open();
  const std::string recovered = Scan();
  EXPECT_THAT(recovered, testing::HasSubstr("loaded"));
  Flush();
  LosePower(1, Survival::kNothing);
  Open();
  EXPECT_EQ(Scan(), recovered);
}

TEST_F(Loading, OfNothingMakesEarlierWritesDurable) {
  Open();
  Put("a", "unsynced");
  ASSERT_OK(TryLoad(0, ""));
  LosePower(1, Survival::kNothing);
  Open();
  EXPECT_EQ(Get("a"), "unsynced");
}

TEST_F(Loading, IsRefusedWhileATransactionHoldsUpOtherWriters) {
  Open();
  int runs = 0;
  const auto body = [&](Transaction& transaction) {
    transaction.Put("b", Need(transaction.Get("a")).value_or(""));
    return ++runs <= 8 ? db_->Put("a", Cat(runs)) : TryLoad(1, "");
  };
  EXPECT_ERROR(db_->Transact(body), kFailedPrecondition, "cannot make a load");
}

TEST_F(Loading, WritesEachKeyOnceBesideAFewOthers) {
  Open();
  Put("z", "");
  ASSERT_OK(TryLoad(60'000, "loaded"));
  Settle();
  const Stats stats = db_->GetStats();
  EXPECT_GT(stats.tables, 10);
  EXPECT_LT(stats.compaction_bytes_written, files_->UsedBytes() / 8);
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(Loading, ConcurrentLoadsAndWritersLoseNothing) {
  real_threads_ = true;
  tuning_.least_piece_bytes = 1;
  options_.write_buffer_size = 64 << 10;
  Open();
  std::atomic<int> loading = 2;
  int64_t increments = 0;
  RunThreads(3, [&](int thread) {
    for (; thread == 2 && loading > 0; ++increments) Need(db_->Increment("count"));
    if (thread == 2) return;
    for (int round = 0; round < 3; ++round) {
      EXPECT_OK(db_->Load([&](Loader& loader) {
        for (uint64_t i = 0; i < 4000; ++i)
          Need(loader.Put(NumberKey(Scattered(i, 4000)), Cat(thread, Noise(round, 60))));
        return absl::OkStatus();
      }));
      const auto both = db_->MultiGet({NumberKey(0), NumberKey(3999)});
      EXPECT_EQ(Need(both[0]), Need(both[1]));
    }
    --loading;
  });
  EXPECT_EQ(Need(db_->Increment("count", 0)), increments);
  EXPECT_EQ(Need(ScanAll(*db_)).size(), 4001);
}

}  // namespace
}  // namespace winnow::test
