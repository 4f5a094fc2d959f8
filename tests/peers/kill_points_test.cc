// A process is killed at each step of one call in turn, and then so is the one that takes over.
#include <functional>
#include <ostream>
#include <string>

#include "db/format/file_names.h"
#include "tests/peers/calls.h"
#include "tests/simulator/read_checks.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

struct Scene {
  std::string name;
  std::function<void(Peer& victim)> prepare;
  std::function<void(Peer& victim)> act;
};

void PrintTo(const Scene& scene, std::ostream* out) { *out << scene.name; }

std::function<void(Peer&)> Making(const Call& call) {
  return [=](Peer& peer) { peer.Make(call).IgnoreError(); };
}

void FillMemtable(Peer& peer) {
  for (int i = 0; i < 5; ++i) Need(peer.Make(PutCall(Cat("k", i), {Cat("full", i), 3000})));
}

void RunJobs(Peer& peer) { peer.executor->RunDue(); }

std::vector<Scene> Scenes() {
  const auto nothing = [](Peer&) {};
  const Call sealing_put = PutCall("k0", {"seals", 3000});
  const auto seal = [=](Peer& peer) {
    FillMemtable(peer);
    Need(peer.Make(sealing_put));
  };
  const auto claim = [](Peer& peer) {
    BeginClaim(peer);
    Need(peer.Make(ClaimCall(peer, "i1")));
  };
  const auto sealed_claim = [=](Peer& peer) {
    claim(peer);
    seal(peer);
  };
  const auto commit = [](Peer& peer) { peer.Make(CommitCall(peer)).IgnoreError(); };
  return {{"PutIntoTheRing", nothing, Making(PutCall("k1", {"new"}))},
          {"PutThatDrainsTheRing", nothing, Making(PutCall("k1", {"new", 1000}))},
          {"PutThatSyncs", seal, Making(PutCall("k1", {"new"}, /*sync=*/true))},
          {"PutOfALargeValue", Making(PutCall("k2", {"large", 5000})),
           Making(PutCall("k1", {"new", 5000}))},
          {"PutThatStartsALog", FillMemtable, Making(sealing_put)},
          {"Commit", claim, commit},
          {"CommitOfAClaimThatAwaitsAFlush", sealed_claim, commit},
          {"Flush", seal, RunJobs},
          {"Compact", Making(FlushCall()), Making(CompactCall())},
          {"Load", nothing, Making(LoadCall({"k1", "k2"}, {"loaded"}))},
          {"Join", nothing, [](Peer& peer) { peer.Open().IgnoreError(); }},
          {"Close", nothing, [](Peer& peer) { peer.Close().IgnoreError(); }}};
}

class Stage {
 public:
  explicit Stage(const Scene& scene) {
    for (Peer* peer : {&victim_, &heir_, &witness_}) Need(peer->Open());
    for (const Call& call :
         {PutCall("k1", {"old"}), AddCall("i0"), FlushCall(), PutCall("k3", {"logged"})})
      Need(heir_.Make(call));
    scene.prepare(victim_);
  }

  // These return false if the peer took fewer steps, and so was not killed.
  bool KillVictimAt(uint64_t step, const Scene& scene) { return KillAt(step, victim_, scene.act); }
  bool KillHeirAt(uint64_t step) {
    return KillAt(step, heir_, [](Peer& heir) {
      heir.Make(PutCall("k4", {"heir"})).IgnoreError();
      heir.Make(FlushCall()).IgnoreError();
    });
  }

  void CheckThatTheOthersGoOn(uint64_t seed) {
    const std::string shown = ShownToAReader();
    if (seed % 3 == 1) witness_.executor->RunFor(absl::Seconds(2));
    const absl::Duration start = machine_.clock->Elapsed();
    if (seed % 3 == 2) Need(witness_.Make(AddCall("i1")));
    for (const Call& call : {ScanCall(), PutCall("last", {"synced"}, /*sync=*/true), AddCall("i1"),
                             CountCall(), ScanCall()})
      Need(witness_.Make(call));
    EXPECT_EQ(ShownToAReader(), shown);
    if (seed % 3 == 0) {
      Need(witness_.Make(CompactCall()));
      EXPECT_LT(machine_.clock->Elapsed() - start, absl::Seconds(1));
      CheckThatNoFileIsLeft();
    }

    machine_.files->LosePower(seed);
    machine_.files->Restart();
    machine_.history.LosePower();
    Need(witness_.Open());
    Need(witness_.Make(ScanCall()));
  }

 private:
  bool KillAt(uint64_t step, Peer& peer, const std::function<void(Peer&)>& act) {
    machine_.files->SetHook([&](const FileCall&) {
      if (step > 0 && --step == 0) peer.Kill();
      return std::nullopt;
    });
    act(peer);
    machine_.files->SetHook(nullptr);
    return step == 0;
  }

  // What a read-only store has shown must never be taken back.
  std::string ShownToAReader() {
    const auto reader =
        Need(OpenIn({machine_.files, machine_.clock}, PeerMachine::kPath, {.read_only = true}));
    return Cat(Need(reader->Get("k0")).value_or(""), Need(reader->Get("k1")).value_or(""));
  }

  void CheckThatNoFileIsLeft() {
    const Folder folder = Need(Folder::Open(machine_.files, std::string(PeerMachine::kPath)));
    const std::set<std::string> listed = Need(LoadManifest(folder)).FileNames();
    for (const std::string& name : Need(folder.List()))
      EXPECT_TRUE(!NumberedFile::Parse(name) || listed.contains(name)) << name;
  }

  PeerMachine machine_;
  Peer victim_{machine_, "the victim"};
  Peer heir_{machine_, "the heir"};
  Peer witness_{machine_, "the witness"};
};

class KillPoints : public testing::TestWithParam<Scene> {};

TEST_P(KillPoints, LeaveTheOthersGoingOnWithNothingLost) {
  uint64_t step = 1;
  for (bool is_killed = true; is_killed && !HasFailure(); ++step) {
    SCOPED_TRACE(Cat("step ", step));
    for (const uint64_t seed : {3 * step, 3 * step + 1, 3 * step + 2}) {
      Stage stage(GetParam());
      is_killed = stage.KillVictimAt(step, GetParam());
      EXPECT_NO_THROW(stage.CheckThatTheOthersGoOn(seed));
    }
  }
  EXPECT_GT(step, 3);
}

// By default it tries a share of the pairs of steps. WINNOW_RUNS=1 tries them all.
TEST_P(KillPoints, SlowOfATakeoverDoTheSame) {
  const uint64_t stride = NumberFromEnvironment("WINNOW_RUNS", 0) == 0 ? 23 : 1;
  for (uint64_t step = 1; !HasFailure(); ++step) {
    for (uint64_t heirs_step = 1 + step % stride; !HasFailure(); heirs_step += stride) {
      SCOPED_TRACE(Cat("step ", step, ", and the heir's step ", heirs_step));
      Stage stage(GetParam());
      if (!stage.KillVictimAt(step, GetParam())) return;
      if (!stage.KillHeirAt(heirs_step)) break;
      EXPECT_NO_THROW(stage.CheckThatTheOthersGoOn(step + heirs_step));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Of, KillPoints, testing::ValuesIn(Scenes()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace winnow::test
