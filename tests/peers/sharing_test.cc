// What the peers of a shared store can count on, one case at a time.
#include <string>
#include <vector>

#include "db/base/store_errors.h"
#include "db/db_parts.h"
#include "db/format/file_names.h"
#include "tests/fixture/store_fixture.h"
#include "tests/peers/calls.h"
#include "tests/support/allocation_faults.h"
#include "winnow/backup.h"
#include "winnow/frontier.h"

namespace winnow::test {
namespace {

class Sharing : public testing::Test {
 protected:
  Sharing() {
    Need(a_.Open());
    Need(b_.Open());
  }

  // Runs `meanwhile` as if the peer that makes the next such call were stopped just before it.
  void StopAt(FileCall::Kind kind, const std::string& ending,
              const std::function<void()>& meanwhile) {
    machine_.files->SetHook([=, this](const FileCall& call) {
      if (call.kind == kind && call.path.ends_with(ending)) {
        machine_.files->ClearFaults();
        meanwhile();
      }
      return std::nullopt;
    });
  }

  static void Fill(Peer& peer, int count) {
    for (int i = 0; i < count; ++i) Need(peer.db->Put(Cat("k", i % 20), Noise(i, 1000)));
  }

  absl::StatusOr<std::unique_ptr<DB>> OpenAlone(const Options& options = {}) {
    return OpenIn({machine_.files, machine_.clock}, PeerMachine::kPath, options);
  }

  PeerMachine machine_;
  Peer a_{machine_, "a"};
  Peer b_{machine_, "b"};
};

TEST_F(Sharing, IsForAllWritersOrNone) {
  EXPECT_ERROR(OpenAlone(), kFailedPrecondition, "the option `shared` joins them");
  EXPECT_ERROR(RepairIn({machine_.files}, PeerMachine::kPath), kFailedPrecondition, "is locked");
  ASSERT_OK(a_.Close());
  EXPECT_EQ(CauseOf(OpenAlone().status()), Cause::kLocked);
  ASSERT_OK(b_.Close());
  ASSERT_OK_AND_ASSIGN(const auto alone, OpenAlone());
  EXPECT_ERROR(a_.Open(), kFailedPrecondition, "several can write if all set the option `shared`");
  EXPECT_ERROR(OpenAlone({.read_only = true, .shared = true}), kInvalidArgument, "read_only");
  EXPECT_ERROR(OpenAlone({.map_files = false, .shared = true}), kInvalidArgument, "map_files");
}

TEST_F(Sharing, RefusesToJoinOnceItsFileHasBeenRemoved) {
  machine_.files->Erase(PathIn(PeerMachine::kPath, kSharedName));
  EXPECT_ERROR(a_.Open(), kFailedPrecondition, "SHARED has been removed");
  ASSERT_OK(b_.Make(PutCall("k", {"v"})));
  ASSERT_OK(b_.Close());
  ASSERT_OK(a_.Open());
  EXPECT_OK(a_.Make(GetCall("k")));
}

TEST_F(Sharing, TheLastToCloseRecordsTheLengthOfTheLog) {
  const auto last_log = [&] {
    return Need(LoadManifest(Need(Folder::Open(machine_.files, "/store")))).logs.back();
  };
  ASSERT_OK(a_.Close());
  EXPECT_FALSE(last_log().closed_bytes);
  ASSERT_OK(b_.Close());
  EXPECT_TRUE(last_log().closed_bytes);
  EXPECT_EQ(last_log().ring_bytes, 0);
}

TEST_F(Sharing, APeerThatIsStoppedInAWriteMakesWritesFailButNotReads) {
  ASSERT_OK(a_.Make(PutCall("k", {"old"})));
  absl::Duration waited;
  StopAt(FileCall::kStore, ".ring", [&] {
    const absl::Duration start = machine_.clock->Elapsed();
    EXPECT_OK(b_.Make(GetCall("k")));
    for (int i = 0; i < 2; ++i) {
      EXPECT_ERROR(b_.Make(DeleteCall("k")), kUnavailable,
                   Cat("process ", getpid(), " has been stopped"));
    }
    waited = machine_.clock->Elapsed() - start;
  });
  ASSERT_OK(a_.Make(PutCall("k", {"new"})));
  EXPECT_THAT(absl::ToDoubleSeconds(waited), testing::DoubleNear(5, 0.1));
  EXPECT_OK(b_.Make(SwapCall("k", "other")));
}

TEST_F(Sharing, APeerThatIsOnlySlowIsWaitedFor) {
  ASSERT_OK(PartsOf(*a_.db)->state->peers->turn().Take());
  const absl::Duration end = machine_.clock->Elapsed() + absl::Seconds(20);
  machine_.clock->on_wait = [&] {
    a_.executor->RunOne(Executor::Lane::kLog);
    if (machine_.clock->Elapsed() >= end) PartsOf(*a_.db)->state->peers->turn().Release();
  };
  EXPECT_OK(b_.Make(PutCall("k", {"v"})));
  EXPECT_GE(machine_.clock->Elapsed(), end);
}

TEST_F(Sharing, APeerThatIsStoppedInAJobLosesItAndHoldsNoSpace) {
  for (const bool is_merge : {false, true}) {
    Fill(a_, 40);
    if (is_merge) ASSERT_OK(a_.db->Flush());
    uint64_t bytes_after_some = 0;
    StopAt(FileCall::kSyncFile, ".sst", [&] {
      const absl::Duration start = machine_.clock->Elapsed();
      ASSERT_OK(b_.db->Compact());
      EXPECT_LT(machine_.clock->Elapsed() - start, absl::Seconds(1.5));
      for (const int count : {200, 2000}) {
        Fill(b_, count);
        ASSERT_OK(b_.db->Compact());
        if (bytes_after_some == 0) bytes_after_some = machine_.files->UsedBytes();
      }
      EXPECT_LT(machine_.files->UsedBytes(), bytes_after_some + 5000);
    });
    a_.executor->RunDue();
    ASSERT_OK(a_.db->Compact());
    EXPECT_GT(bytes_after_some, 0);
    EXPECT_TRUE(Need(a_.db->Get("k19")) == Noise(1999, 1000));
  }
}

TEST_F(Sharing, AnIdlePeerFlushesForADeadOneAndLetsGoOfDeadFiles) {
  Fill(a_, 200);
  a_.Kill();
  b_.executor->RunFor(absl::Seconds(5));
  EXPECT_GT(b_.db->GetStats().flushes, 0);

  ASSERT_OK(a_.Open());
  ASSERT_OK(a_.db->DeleteRange("k", "l"));
  ASSERT_OK(a_.db->Compact());
  EXPECT_GT(machine_.files->UsedBytes(), 20'000);
  b_.executor->RunFor(absl::Seconds(5));
  EXPECT_LT(machine_.files->UsedBytes(), 10'000);
}

TEST_F(Sharing, SnapshotsAndIteratorsOutliveThePeersMerges) {
  b_.options.max_open_files = 1;
  ASSERT_OK(b_.Open());
  ASSERT_OK(a_.db->Put("large", Noise(1, 5000)));
  Fill(a_, 20);
  const Snapshot snapshot = b_.db->GetSnapshot();
  const auto keys = b_.db->NewIterator();
  ASSERT_OK(a_.db->DeleteRange("k", "m"));
  ASSERT_OK(a_.db->Compact());
  EXPECT_EQ(Need(b_.db->Get("large")), std::nullopt);
  EXPECT_EQ(Need(b_.db->Get("large", {&snapshot})), Noise(1, 5000));
  int count = 0;
  for (keys->SeekToFirst(); keys->Valid(); keys->Next()) ++count;
  EXPECT_EQ(count, 21);
}

TEST_F(Sharing, CopiesHoldOneMomentThoughAPeerMergesMeanwhile) {
  for (const bool is_checkpoint : {true, false}) {
    ASSERT_OK(a_.db->Put("large", Noise(1, 5000)));
    Fill(a_, 20);
    ASSERT_OK(a_.db->Flush());
    ASSERT_OK(a_.db->Put("logged", Noise(2, 5000)));
    StopAt(FileCall::kCreateFile, ".sst", [&] {
      ASSERT_OK(a_.db->DeleteRange("k", "m"));
      ASSERT_OK(a_.db->Compact());
    });
    const std::string path = is_checkpoint ? "/checkpoint" : "/copy";
    ASSERT_OK(is_checkpoint ? b_.db->Checkpoint(path) : CopyStore(*b_.db, path));
    EXPECT_EQ(Need(b_.db->Get("large")), std::nullopt);
    const Contents copied =
        Need(ScanAll(*Need(OpenIn({machine_.files}, path, {.read_only = true}))));
    EXPECT_EQ(copied.size(), 22);
    EXPECT_TRUE(copied.at("large").value == Noise(1, 5000) &&
                copied.at("logged").value == Noise(2, 5000));
  }
}

// The put follows a manifest and a log, and then starts a log of its own.
TEST_F(Sharing, APeerThatRunsOutOfMemoryLosesNothingAndHoldsNobodyUp) {
  const std::string value = Noise(1, 5000);
  uint64_t nth = 1;
  for (bool has_failed = true; has_failed && !HasFailure(); ++nth) {
    SCOPED_TRACE(Cat("allocation ", nth));
    PeerMachine machine;
    Peer poor(machine, "poor");
    Peer other(machine, "other");
    for (Peer* peer : {&poor, &other}) ASSERT_OK(peer->Open());
    for (const Call& call : {PutCall("k", {"old"}), FlushCall(), BatchCall("a", "b", "c", {"new"})})
      ASSERT_OK(other.Make(call));
    const bool is_put = [&] {
      const FailingAllocations failing(nth, nth % 2 == 0 ? 1 : FailingAllocations::kForever);
      return poor.db->Put("large", value).ok();
    }();
    has_failed = FailingAllocations::any_failed();
    EXPECT_EQ(Need(other.db->Contains("large")), is_put);
    ASSERT_OK(other.db->Delete("large"));
    for (const Call& call : {PutCall("k", {"later"}), FlushCall(), ScanCall()}) {
      for (Peer* peer : {&poor, &other}) ASSERT_OK(peer->Make(call));
    }
  }
  EXPECT_GT(nth, 100);
}

TEST_F(Sharing, AKeyThatHasExpiredForOnePeerHasForAll) {
  ASSERT_OK(a_.db->Put("k", "v", {.ttl = absl::Minutes(1)}));
  EXPECT_TRUE(Need(b_.db->Contains("k")));
  machine_.clock->Jump(absl::Hours(1));
  EXPECT_FALSE(Need(b_.db->Contains("k")));
  machine_.clock->Jump(-absl::Hours(1));
  EXPECT_FALSE(Need(a_.db->Contains("k")));
  a_.options.rewind_time = true;
  EXPECT_ERROR(a_.Open(), kFailedPrecondition, "while other processes have it open");
}

TEST_F(Sharing, AKeyThatAPeerRenewsInTimeIsNeverAbsent) {
  ASSERT_OK(a_.db->Put("k", "v", {.ttl = absl::Minutes(1)}));
  ASSERT_OK(a_.db->Flush());
  StopAt(FileCall::kRead, ".sst", [&] {
    EXPECT_TRUE(Need(a_.db->SetExpiry("k", absl::Hours(1))));
    machine_.clock->Jump(absl::Minutes(2));
  });
  EXPECT_THAT(Need(b_.db->MultiContains({"k", "other"})), testing::ElementsAre(1, 0));
}

TEST_F(Sharing, PeersThatAreStoppedTogetherGoOnTogether) {
  SharedLock& turn = PartsOf(*a_.db)->state->peers->turn();
  ASSERT_OK(turn.Take());
  machine_.clock->on_wait = [&, waits = 0]() mutable {
    ++waits == 1 ? machine_.clock->Advance(absl::Minutes(1)) : turn.Release();
  };
  EXPECT_OK(b_.Make(PutCall("k", {"v"})));
}

TEST_F(Sharing, OneOfThePeersThatAskForALaneGetsIt) {
  Peer c(machine_, "c");
  ASSERT_OK(c.Open());
  const auto lane = [](Peer& peer) -> SharedLock& {
    return PartsOf(*peer.db)->state->peers->merging();
  };
  const auto ask = [&](Peer& peer) {
    return lane(peer).TakeOver() || (lane(peer).Request(), false);
  };
  ASSERT_TRUE(ask(c));
  ASSERT_FALSE(ask(a_) || ask(b_));
  lane(c).Release();
  EXPECT_TRUE(ask(a_) || ask(b_));
}

TEST_F(Sharing, ATableThatAPeerHasMergedAwayIsNotQuarantined) {
  Fill(a_, 10);
  ASSERT_OK(a_.db->Flush());
  DB::Parts& parts = *PartsOf(*a_.db);
  const Edit edit = {
      .tables = {.quarantined = parts.state->views.Current()->tree->version().Tables().front()}};
  Fill(b_, 10);
  ASSERT_OK(b_.db->Compact());
  EXPECT_TRUE(IsSuperseded(parts.installer->Install(edit)));
}

TEST_F(Sharing, ADamagedFilterIsReportedOutsideTheCallThatMeetsIt) {
  int reports = 0;
  b_.options.on_event = [&](const Event& event) {
    reports += event.kind == Event::Kind::kDamage && b_.db->Contains("k1").value_or(false);
  };
  ASSERT_OK(b_.Open());
  Fill(a_, 10);
  ASSERT_OK(a_.db->Flush());
  const TableRef table = PartsOf(*a_.db)->state->views.Current()->tree->version().Tables().front();
  std::string bytes = machine_.files->Contents(table->path());
  bytes[table->sections().Find(Section::kFilter).begin] ^= 1;
  machine_.files->SetContents(table->path(), bytes);
  EXPECT_TRUE(Need(b_.db->Contains("k1")));
  EXPECT_EQ(reports, 0);
  b_.executor->RunFor(absl::Milliseconds(200));
  EXPECT_EQ(reports, 1);
}

TEST_F(Sharing, APeerThatIsStoppedInAJobKeepsNoFileOfADeadOne) {
  Fill(a_, 20);
  std::string orphan;
  StopAt(FileCall::kSyncFile, ".sst", [&] {
    Peer c(machine_, "c");
    ASSERT_OK(c.Open());
    machine_.files->SetHook([&](const FileCall& call) {
      if (call.kind == FileCall::kSyncFile && call.path.ends_with(".sst")) {
        orphan = call.path;
        c.Kill();
      }
      return std::nullopt;
    });
    c.db->Flush().IgnoreError();
    machine_.files->ClearFaults();
    ASSERT_TRUE(machine_.files->Exists(orphan));
    ASSERT_OK(b_.db->Flush());
    EXPECT_FALSE(machine_.files->Exists(orphan));
  });
  a_.executor->RunDue();
  EXPECT_NE(orphan, "");
}

TEST_F(Sharing, AClaimSurvivesAPeersMergesButNotItsClear) {
  Claim kept = a_.set->NewClaim();
  ASSERT_TRUE(Need(kept.Add("kept")));
  ASSERT_OK(b_.db->Compact());
  EXPECT_FALSE(Need(b_.set->Add("kept")));
  ASSERT_OK(kept.Commit());
  EXPECT_TRUE(Need(b_.set->Contains("kept")));

  Claim cleared = a_.set->NewClaim();
  ASSERT_TRUE(Need(cleared.Add("cleared")));
  ASSERT_OK(b_.set->Clear());
  EXPECT_ERROR(cleared.Commit(), kAborted, "cleared or dropped");
  EXPECT_EQ(Need(a_.set->Count()), 0);
}

TEST_F(Sharing, HasALimitOnOpenClaimsWhichThoseOfTheDeadDoNotCountToward) {
  std::vector<Claim> claims;
  for (size_t i = 0; i < kMaxSharedClaims; ++i)
    ASSERT_OK(claims.emplace_back(a_.set->NewClaim()).Add(Cat(i)));
  EXPECT_ERROR(b_.set->NewClaim().Add("more"), kResourceExhausted, "only 4096 open claims");
  a_.Kill();
  EXPECT_TRUE(Need(b_.set->NewClaim().Add("0")));
}

TEST_F(Sharing, TheOwnKeysAreCountedRightWhenAnotherPeerWritesThem) {
  Set own = Need(Set::Open(*a_.db));
  ASSERT_TRUE(Need(own.Add("added")));
  ASSERT_OK(b_.db->Put("put", ""));
  EXPECT_EQ(Need(own.Count()), 2);
  ASSERT_OK(b_.db->Put("another", ""));
  EXPECT_EQ(Need(own.Count()), 3);
}

TEST_F(Sharing, ALeaseEndsWithItsProcess) {
  Frontier mine = Need(Frontier::Open(*a_.db, "pages"));
  ASSERT_OK(mine.Push({"/"}));
  ASSERT_TRUE(Need(mine.Pop()));
  Frontier yours = Need(Frontier::Open(*b_.db, "pages"));
  EXPECT_FALSE(Need(yours.Pop()));
  a_.Kill();
  const std::optional<Task> task = Need(yours.Pop());
  ASSERT_TRUE(task);
  EXPECT_EQ(task->reason, "its worker died");
}

TEST_F(Sharing, NoPeerWritesOnAfterAnAppendThatFailed) {
  ASSERT_OK(a_.db->Put("k", "drained", {.sync = true}));
  machine_.files->FailNth(FileCall::kAppend, 1, {EIO, UINT64_MAX}, ".log");
  ASSERT_FALSE(a_.db->Put("k", Noise(1, 1000)).ok());
  ASSERT_OK(b_.db->Put("k", "v"));
  EXPECT_EQ(Need(Need(OpenAlone({.read_only = true}))->Get("k")), "v");
}

TEST_F(Sharing, ALoadThatOnePeerHasSeenIsSeenByAll) {
  Peer c(machine_, "c");
  ASSERT_OK(c.Open());
  ASSERT_OK(a_.Make(PutCall("k", {"old"})));
  ASSERT_OK(a_.db->Flush());
  ASSERT_OK(c.Make(GetCall("k")));
  bool has_looked = false;
  StopAt(FileCall::kRename, "MANIFEST", [&] {
    StopAt(FileCall::kSyncDirectory, "", [&] {
      for (Peer* peer : {&b_, &c}) EXPECT_EQ(Need(peer->db->Get("k")), "loaded");
      has_looked = true;
    });
  });
  ASSERT_OK(a_.db->Load([](Loader& loader) { return loader.Put("k", "loaded"); }));
  EXPECT_TRUE(has_looked);
}

TEST_F(Sharing, AFailedSyncHaltsEveryPeer) {
  machine_.files->FailNth(FileCall::kSyncFile, 1, {}, ".log");
  EXPECT_ERROR(a_.db->Put("k", "v", {.sync = true}), kInternal, "every process must close it");
  EXPECT_ERROR(b_.db->Put("k", "v"), kInternal, "another process has failed to sync it");
  EXPECT_OK(b_.db->Get("k"));
  for (Peer* peer : {&a_, &b_}) peer->Close().IgnoreError();
  ASSERT_OK(a_.Open());
  EXPECT_OK(a_.db->Put("k", "v"));
}

TEST_F(Sharing, AFullDiskTakesDeletesFromAnyPeerAndThenPutsAgain) {
  machine_.files->SetCapacity(1 << 20);
  int count = 0;
  while ((count % 3 == 0 ? a_ : b_).db->Put(Cat("k", count), Noise(count, 1000)).ok()) ++count;
  EXPECT_GT(count, 300);
  for (Peer* peer : {&a_, &b_}) {
    EXPECT_EQ(CauseOf(peer->db->Put("more", Noise(0, 30'000))), Cause::kDiskFull);
    EXPECT_EQ(Need(peer->db->Get(Cat("k", count - 1))), Noise(count - 1, 1000));
  }
  ASSERT_OK(b_.db->DeleteRange("k", "l"));
  for (int round = 0; round < 10; ++round) {
    for (Peer* peer : {&a_, &b_}) peer->executor->RunFor(absl::Milliseconds(500));
  }
  EXPECT_OK(a_.db->Put("more", Noise(0, 30'000)));
}

TEST_F(Sharing, WritesAndReadsAmongPeersMakeAlmostNoSystemCall) {
  for (Peer* peer : {&a_, &b_}) {
    peer->options = {.shared = true};
    ASSERT_OK(peer->Close());
  }
  for (Peer* peer : {&a_, &b_}) ASSERT_OK(peer->Open());
  Fill(a_, 2000);
  const auto calls = [&] {
    return machine_.files->Count(FileCall::kAny) - machine_.files->Count(FileCall::kStore);
  };
  const uint64_t before = calls();
  for (int i = 0; i < 10'000; ++i) {
    ASSERT_TRUE(Need(a_.set->Add(Cat(i))));
    ASSERT_FALSE(Need(b_.set->Add(Cat(i))));
  }
  EXPECT_LT(calls() - before, 300);
}

}  // namespace
}  // namespace winnow::test
