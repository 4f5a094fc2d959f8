// Processes make random calls on one store, and take turns at every step of them.
#include <iostream>
#include <vector>

#include "tests/peers/calls.h"
#include "tests/peers/take_turns.h"
#include "tests/simulator/read_checks.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

struct PeerCounts {
  uint64_t calls = 0;
  uint64_t failed_calls = 0;
  uint64_t kills = 0;
  uint64_t stops = 0;
  uint64_t power_losses = 0;
  uint64_t compactions = 0;
};

class RandomPeers {
 public:
  RandomPeers(uint64_t seed, bool has_trouble, PeerCounts& counts)
      : random_(seed), has_trouble_(has_trouble), counts_(counts) {
    machine_.traces = NumberFromEnvironment("WINNOW_TRACE", 0) != 0;
    for (uint64_t count = random_.Between(2, 4); count > 0; --count)
      peers_.push_back(std::make_unique<Peer>(machine_, Cat("peer ", peers_.size())));
  }

  void Run() {
    machine_.clock->on_wait = [&] { turns_.Yield(); };
    machine_.files->SetHook([&](const FileCall& call) { return Step(call); });
    turns_.Run(peers_.size(), [&](size_t own) { Live(*peers_[own]); });
    machine_.files->SetHook(nullptr);

    Peer alone(machine_, "the last");
    alone.options.shared = false;
    Need(alone.Open());
    for (const Call& call : {ScanCall(), CountCall()}) Need(alone.Make(call));
    Need(alone.Close());
    const VerifyReport report = Need(VerifyIn({machine_.files}, PeerMachine::kPath));
    if (!report.ok()) throw Violation(report.damage.front().message);
  }

 private:
  static constexpr int kCallsPerPeer = 250;

  std::optional<Fault> Step(const FileCall& call) {
    Peer& peer = *peers_[turns_.current()];
    if (random_.OneIn(steps_per_turn_)) turns_.Yield();
    if (peer.is_dead()) return std::nullopt;
    machine_.Note(
        Cat("    ", peer.name, ": ", NameOf(call.kind), " ", call.path, " ", call.offset));
    if (!has_trouble_) return std::nullopt;
    // The steps of a write are few among all, and the ones that matter most.
    const uint64_t rarity = call.kind == FileCall::kStore ? 150 : 1500;
    if (random_.OneIn(rarity)) {
      ++counts_.kills;
      peer.Kill();
    } else if (random_.OneIn(2 * rarity)) {
      ++counts_.stops;
      turns_.Yield(random_.Pick({100, 400, 2000}));
    } else if (random_.OneIn(15 * rarity)) {
      LosePower();
    } else if (has_failed_calls_ && MayFail(call) && random_.OneIn(200)) {
      machine_.Note("that fails");
      const int error = call.kind == FileCall::kOpenFile ? EMFILE : random_.Pick({ENOSPC, EIO});
      return Fault{error, random_.Pick<uint64_t>({0, call.bytes / 2, call.bytes})};
    }
    return std::nullopt;
  }

  static bool MayFail(const FileCall& call) {
    return call.kind == FileCall::kAppend || call.kind == FileCall::kCreateFile ||
           call.kind == FileCall::kOpenFile;
  }

  void LosePower() {
    machine_.Note("the power goes");
    ++counts_.power_losses;
    machine_.files->LosePower(random_.Next());
    machine_.files->Restart();
    machine_.history.LosePower();
    for (const auto& peer : peers_) {
      if (peer->files != nullptr) peer->Kill();
    }
    for (const std::string& claim : claims_)
      machine_.history.Return(machine_.history.Begin(ReleaseOf(claim)), "");
  }

  // Returns whether the call succeeded.
  bool Check(const Peer& peer, const absl::Status& status) {
    if (status.ok()) return true;
    ++counts_.failed_calls;
    const std::string_view message = MessageOf(status);
    const auto says = [&](std::string_view words) {
      return message.find(words) != std::string_view::npos;
    };
    const bool is_of_a_stop = says("stopped") || CauseOf(status) == Cause::kLocked;
    const bool is_injected = says("No space") || says("Input/output") || says("Too many open");
    if (peer.is_dead() || (has_trouble_ && is_of_a_stop) || (has_failed_calls_ && is_injected))
      return false;
    throw Violation(Cat(peer.name, ": ", status.ToString()));
  }

  void Live(Peer& peer) {
    bool is_open = false;
    for (int calls = 0; calls < kCallsPerPeer && !turns_.has_failed(); ++calls, ++counts_.calls) {
      turns_.Yield();
      if (!is_open || peer.is_dead()) {
        ChooseOptions(peer);
        is_open = Check(peer, peer.Open());
      } else if (random_.OneIn(60)) {
        Check(peer, peer.Close());
        is_open = false;
      } else {
        MakeCall(peer);
        if (random_.OneIn(50)) machine_.clock->Advance(absl::Milliseconds(random_.Below(1000)));
        for (uint64_t tasks = random_.Below(4); tasks > 0; --tasks) peer.executor->RunOne();
      }
    }
    if (is_open && random_.OneIn(2)) Check(peer, peer.Close());
    if (peer.files != nullptr) peer.Kill();
  }

  void ChooseOptions(Peer& peer) {
    peer.options.write_buffer_size = random_.Pick({16 << 10, 16 << 10, 40 << 10});
    peer.options.large_value_bytes = random_.Pick({0, 500, 4096});
    peer.options.max_open_files = random_.Pick({2, 100, 100});
    peer.options.on_event = [&](const Event& event) {
      machine_.Note(Cat(peer.name, ": ", event.message));
      counts_.compactions += event.kind == Event::Kind::kCompaction;
      if (event.kind == Event::Kind::kDamage && !peer.is_dead()) ADD_FAILURE() << event.message;
    };
    peer.tuning.ring_bytes = random_.Pick({1024, 8192});
    peer.tuning.flushed_runs_to_merge = random_.Pick({2, 4});
    peer.tuning.table_bytes = random_.Pick({500, 0});
    peer.tuning.slice_bytes = random_.Pick({1000, 0});
    peer.tuning.skips_before_note = 1;
    peer.tuning.least_load_gap = random_.Pick({1, 1000});
  }

  void MakeCall(Peer& peer) {
    if (!random_.OneIn(5)) {
      Check(peer, peer.Make(AnyCall()));
      return;
    }
    if (!peer.claim) {
      BeginClaim(peer);
      claims_.push_back(peer.claim_name);
    }
    const uint64_t choice = random_.Below(6);
    if (choice == 0) return peer.EndClaim();
    // A claim whose add fails is released before that returns.
    Call call = choice == 1 ? CommitCall(peer) : ClaimCall(peer, Item());
    call.make = [&, make = call.make](Peer& owner) {
      absl::StatusOr<std::string> answer = make(owner);
      if (!answer.ok()) owner.EndClaim();
      return answer;
    };
    if (Check(peer, peer.Make(call)) && choice == 1) peer.EndClaim();
  }

  std::string Key() { return Cat("k", random_.Below(6)); }
  std::string Item() { return Cat("i", random_.Below(6)); }

  Call AnyCall() {
    const std::string key = Key();
    const std::string other = Key();
    const std::string item = Item();
    const Padded value = {
        Cat("v", ++machine_.last_number),
        random_.OneIn(60) ? size_t{50'000} : random_.Pick<size_t>({0, 0, 40, 400, 3000})};
    const bool sync = random_.OneIn(10);
    const auto dawdle = [&](Peer& peer) {
      turns_.Yield(random_.Pick({0, 200}));
      peer.executor->RunOne();
    };
    switch (random_.Below(20)) {
      case 0:
        return DeleteCall(key);
      case 1:
        return BatchCall(std::min(key, other), std::max(key, other), Key(), value);
      case 2:
        return PutIfAbsentCall(key, value, sync);
      case 3:
        return IncrementCall("count");
      case 4:
        return SwapCall(key, other);
      case 5:
        return ScanCall(dawdle);
      case 6:
      case 7:
        return GetCall(key);
      case 8:
      case 9:
        return AddCall(item);
      case 10:
      case 11:
        return DiscardCall(item);
      case 12:
        return ContainsCall(item);
      case 13:
        return CountCall();
      case 14:
        if (random_.OneIn(3)) return LoadCall({key, other}, value);
        return random_.OneIn(2) ? FlushCall() : CompactCall();
      default:
        return PutCall(key, value, sync);
    }
  }

  SimRandom random_;
  const bool has_trouble_;
  const bool has_failed_calls_ = has_trouble_ && random_.OneIn(3);
  const uint64_t steps_per_turn_ = random_.Pick({2, 8, 40});
  PeerCounts& counts_;
  PeerMachine machine_;
  TakeTurns turns_{random_};
  std::vector<std::string> claims_;
  std::vector<std::unique_ptr<Peer>> peers_;
};

// Runs `seeds` seeds in a row, or as many as $WINNOW_RUNS says.
PeerCounts RunPeers(bool has_trouble, uint64_t seeds) {
  PeerCounts counts;
  uint64_t seed = TestSeed();
  for (seeds = NumberFromEnvironment("WINNOW_RUNS", seeds);
       seeds > 0 && !testing::Test::HasFailure(); --seeds, ++seed) {
    SCOPED_TRACE(Cat("Replay it with WINNOW_SEED=", seed, " WINNOW_RUNS=1 WINNOW_TRACE=1"));
    EXPECT_NO_THROW(RandomPeers(seed, has_trouble, counts).Run());
  }
  std::cout << counts.calls << " calls, of which " << counts.failed_calls << " failed, "
            << counts.kills << " kills, " << counts.stops << " stops, " << counts.power_losses
            << " power losses, " << counts.compactions << " compactions\n";
  return counts;
}

TEST(Peers, MakeALinearizableHistory) {
  const PeerCounts counts = RunPeers(/*has_trouble=*/false, 3);
  EXPECT_EQ(counts.failed_calls, 0);
  EXPECT_GT(counts.compactions, 0);
}

TEST(Peers, KeepItLinearizableThroughKillsStopsAndPowerLosses) {
  RunPeers(/*has_trouble=*/true, 4);
}

TEST(Peers, SlowKeepItLinearizableOverManySeeds) {
  const PeerCounts counts = RunPeers(/*has_trouble=*/true, 30);
  if (NumberFromEnvironment("WINNOW_RUNS", 0) != 0) return;
  EXPECT_GT(counts.kills, 200);
  EXPECT_GT(counts.stops, 100);
  EXPECT_GT(counts.power_losses, 10);
  EXPECT_GT(counts.compactions, 300);
  EXPECT_LT(counts.failed_calls, counts.calls / 5);
}

TEST(Linearizer, RefusesAStaleReadAndAnItemThatIsNewTwice) {
  for (const Call& call : {GetCall("k"), AddCall("i")}) {
    Linearizer history;
    const Linearizer::CallId put = history.Begin(PutCall("k", {"v"}).effect);
    history.Return(history.Begin(GetCall("k").effect), "none");  // It overlaps the put.
    history.Return(put, "");
    history.Return(history.Begin(AddCall("i").effect), "1");
    const Linearizer::CallId wrong = history.Begin(call.effect);
    EXPECT_THROW(history.Return(wrong, call.effect.is_read ? "none" : "1"), Violation);
  }
}

}  // namespace
}  // namespace winnow::test
