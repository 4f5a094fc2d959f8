#include "tests/peers/peer.h"

#include <iostream>
#include <utility>

#include "tests/peers/calls.h"
#include "tests/simulator/read_checks.h"

namespace winnow::test {
namespace {

// Lets the other processes run while this one waits for its own tasks.
class PoliteExecutor final : public Executor {
 public:
  PoliteExecutor(std::shared_ptr<SimExecutor> tasks, Clock& clock)
      : tasks_(std::move(tasks)), clock_(clock) {}

  void Post(Lane lane, absl::Duration delay, Task task) override {
    tasks_->Post(lane, delay, std::move(task));
  }
  void Await(std::condition_variable& progress, std::unique_lock<std::mutex>& lock) override {
    clock_.Sleep(absl::ZeroDuration());
    tasks_->Await(progress, lock);
  }
  void Stop() override { tasks_->Stop(); }

 private:
  const std::shared_ptr<SimExecutor> tasks_;
  Clock& clock_;
};

}  // namespace

void PeerMachine::Note(std::string_view line) const {
  if (traces) std::cout << absl::FormatDuration(clock->Elapsed()) << " " << line << "\n";
}

Peer::~Peer() {
  if (files != nullptr) files->Kill();
}

absl::Status Peer::Open() {
  if (!is_dead()) Kill();
  claim.reset();
  set.reset();
  db.reset();
  machine.Note(Cat(name, " opens"));
  files = machine.files->NewProcess(
      [&clock = *machine.clock](absl::Duration wait) { clock.Sleep(wait); });
  const uint64_t seed = ++machine.last_number;
  executor = std::make_shared<SimExecutor>(machine.clock, seed);
  const Environment environment = {files, machine.clock,
                                   std::make_shared<PoliteExecutor>(executor, *machine.clock), seed,
                                   tuning};
  WINNOW_ASSIGN_OR_RETURN(db, OpenIn(environment, PeerMachine::kPath, options));
  WINNOW_ASSIGN_OR_RETURN(set, Set::Open(*db, "items"));
  return absl::OkStatus();
}

absl::Status Peer::Close() {
  EndClaim();
  return Make({"close",
               {.apply = [](auto&) { return ""; }, .is_durable = true},
               [](Peer& peer) -> absl::StatusOr<std::string> {
                 WINNOW_RETURN_IF_ERROR(peer.db->Close());
                 return "";
               }});
}

void Peer::Kill() {
  machine.Note(Cat(name, " is killed"));
  files->Kill();
  machine.history.Return(machine.history.Begin(ReleaseOf(std::exchange(claim_name, ""))), "");
}

absl::Status Peer::Make(const Call& call) {
  if (is_dead()) return absl::UnavailableError("the process is dead");
  machine.Note(Cat(name, " begins: ", call.name));
  const Linearizer::CallId id = machine.history.Begin(call.effect);
  const absl::StatusOr<std::string> answer = call.make(*this);
  machine.Note(Cat(name, " ends: ", answer.ok() ? *answer : answer.status().ToString()));
  if (is_dead() || !answer.ok()) {
    const bool is_refused = !is_dead() && absl::IsUnavailable(answer.status());
    is_refused ? machine.history.Refuse(id) : machine.history.Abandon(id);
    return is_dead() ? absl::UnavailableError("the process is dead") : answer.status();
  }
  try {
    machine.history.Return(id, *answer);
  } catch (const Violation& wrong) {
    throw Violation(Cat(name, ": ", call.name, ": ", wrong.what()));
  }
  return absl::OkStatus();
}

void Peer::EndClaim() {
  if (!claim || is_dead()) return;
  const Linearizer::CallId id = machine.history.Begin(ReleaseOf(claim_name));
  claim.reset();
  claim_name = "";
  machine.history.Return(id, "");
}

}  // namespace winnow::test
