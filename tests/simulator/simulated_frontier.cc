#include "tests/simulator/simulated_frontier.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "tests/simulator/set_checks.h"
#include "util/status.h"

namespace winnow::test {
namespace {

// So few that each call is one write.
constexpr uint64_t kTaskKeys = 16;

using TaskState = ModelTask::State;

}  // namespace

void SimulatedFrontier::Plan::Put(const std::string& key, const Stored& stored) {
  changes.push_back({.key = key, .stored = stored});
}

void SimulatedFrontier::Plan::Delete(const std::string& key) {
  changes.push_back({Change::Kind::kDelete, key});
}

void SimulatedFrontier::Plan::Set(const std::string& key, const ModelTask& task,
                                  std::optional<absl::Time> until) {
  tasks[key] = task;
  Put(Cat(kTaskPrefix, key), {task.Encode()});
  until ? Put(Cat(kTimerPrefix, key), {"", *until}) : Delete(Cat(kTimerPrefix, key));
}

void SimulatedFrontier::Plan::Remove(const std::string& key) {
  Delete(Cat(kTaskPrefix, key));
  Delete(Cat(kTimerPrefix, key));
  tasks.erase(key);
}

void SimulatedFrontier::Plan::Retry(const std::string& key, std::optional<absl::Time> due) {
  ModelTask task = tasks.at(key);
  task.state = task.is_last_attempt ? TaskState::kFailed : TaskState::kQueued;
  Set(key, task, task.is_last_attempt ? std::nullopt : due);
}

SimulatedFrontier::Plan SimulatedFrontier::NewPlan() const {
  Plan plan;
  const Contents& all = store_.set_history.latest();
  for (auto at = all.lower_bound(kTaskPrefix);
       at != all.end() && at->first.starts_with(kTaskPrefix); ++at) {
    plan.tasks[at->first.substr(kTaskPrefix.size())] = ModelTask::Parse(at->second.value);
  }
  return plan;
}

bool SimulatedFrontier::IsLive(const std::string& model_key) const {
  return FindLive(store_.set_history.latest(), model_key, store_.clock->highest()) != nullptr;
}

bool SimulatedFrontier::IsLent(const std::string& key) const {
  return std::ranges::count(loans_, key, &Loan::key) > 0;
}

void SimulatedFrontier::TakeBack(Plan& plan, bool lapsed_too) const {
  for (const auto& [key, task] : plan.tasks) {
    if (task.state != TaskState::kLeased) continue;
    if (!IsLent(key) || (lapsed_too && !IsLive(Cat(kTimerPrefix, key)))) plan.Retry(key);
  }
}

bool SimulatedFrontier::Record(const absl::Status& status, const Plan& plan, bool sync) {
  const bool succeeded = store_.Succeeded(status);
  store_.Record(store_.set_history, succeeded, plan.changes, sync);
  std::erase_if(loans_, [&](const Loan& loan) {
    const auto task = plan.tasks.find(loan.key);
    if (!succeeded || (task != plan.tasks.end() && task->second.state == TaskState::kLeased))
      return false;
    ended_lease_ = loan.lease;
    return true;
  });
  return succeeded;
}

void SimulatedFrontier::Use() {
  std::optional<Worker>& worker = workers_[random_.OneIn(4) ? 1 : 0];
  if (!worker) Open(worker);
  for (uint64_t left = random_.Between(1, 6); left > 0 && worker && !store_.files->is_down();
       --left) {
    const uint64_t choice = random_.Below(60);
    if (choice == 0) {
      Close(worker);
    } else if (choice < 3) {
      RetryFailed(*worker);
    } else if (choice < 22) {
      Push(worker, /*takes=*/choice < 6);
    } else {
      choice < 42 ? Pop(worker) : EndALease(*worker);
    }
  }
}

void SimulatedFrontier::ForgetHandles() {
  loans_.clear();
  ended_lease_.reset();
  workers_ = {};
}

void SimulatedFrontier::Open(std::optional<Worker>& worker) {
  store_.Note("open the frontier");
  if (const std::string key = SettingsKeyOf(kFrontierName); !IsLive(key)) {  // A write of its own.
    absl::Status status;
    store_.faults.Expose([&] { status = Set::Open(*store_.db, kFrontierName).status(); });
    Plan plan = NewPlan();
    plan.Put(key, {SettingsOf(absl::InfiniteDuration())});
    if (!Record(status, plan, /*sync=*/false) || store_.files->is_down()) return;
  }
  const auto any_time = [&](absl::Duration otherwise) {
    return random_.OneIn(3) ? otherwise : store_.workload.Pause() + absl::Microseconds(1);
  };
  const FrontierOptions options = {any_time(absl::InfiniteDuration()), random_.Between(1, 4),
                                   any_time(absl::InfiniteDuration()),
                                   any_time(absl::ZeroDuration()), random_.OneIn(8)};
  Plan plan = NewPlan();
  if (!IsLive(std::string(kDoneCountKey))) plan.Put(std::string(kDoneCountKey), {"0"});
  const size_t changes_before = plan.changes.size();
  TakeBack(plan, /*lapsed_too=*/false);
  absl::StatusOr<Frontier> opened;
  store_.faults.Expose([&] { opened = Frontier::Open(*store_.db, kFrontierName, options); });
  if (!Record(opened.status(), plan, options.sync)) return;
  leases_taken_back_ += (plan.changes.size() - changes_before) / 2;
  worker = {*opened, options};
}

void SimulatedFrontier::Close(std::optional<Worker>& worker) {
  store_.Note("close the frontier");
  Plan plan = NewPlan();
  for (const Loan& loan : loans_) {
    if (loan.worker != &worker) continue;
    ModelTask task = plan.tasks.at(loan.key);
    task.state = TaskState::kQueued;
    --task.attempt;
    plan.Set(loan.key, task);
  }
  absl::Status status;
  store_.faults.Expose([&] { status = worker->frontier.Close(); });
  Record(status, plan, worker->options.sync && !plan.changes.empty());
  std::erase_if(loans_, [&](const Loan& loan) { return loan.worker == &worker; });
  worker.reset();
}

void SimulatedFrontier::Push(std::optional<Worker>& worker, bool takes) {
  const std::string key = Cat("task", random_.Below(kTaskKeys));
  const ModelTask model = {.priority = static_cast<int64_t>(random_.Below(4)) - 1,
                           .group = random_.Pick<std::string>({"", "a", "b", "c"}),
                           .payload = store_.workload.Value()};
  const NewTask task = {key, model.payload, model.priority, model.group, {}, random_.OneIn(3)};
  store_.Note(Cat(takes ? "take " : "push ", key));
  Plan plan = NewPlan();
  const bool is_new = !plan.tasks.contains(key) &&
                      (task.even_if_done || !IsLive(ItemPrefixOf(kFrontierName) + key));
  if (is_new) plan.Set(key, model);
  if (is_new && takes) plan = PlanToLend(plan, key, worker->options);

  Frontier::MaybeTask taken;
  absl::StatusOr<bool> pushed;
  store_.faults.Expose([&] {
    if (takes) taken = worker->frontier.Take(task);
    if (!takes) pushed = worker->frontier.Push(task);
  });
  if (!Record(takes ? taken.status() : pushed.status(), plan, worker->options.sync)) return;
  if ((takes ? taken->has_value() : *pushed) != is_new)
    throw Violation(Cat("the frontier is wrong about whether ", key, " is new"));
  if (is_new && takes) NoteLoan(**taken, plan, worker);
}

void SimulatedFrontier::Pop(std::optional<Worker>& worker) {
  store_.Note("pop");
  const FrontierOptions& options = worker->options;
  Plan caught_up = NewPlan();
  const Plan before = caught_up;
  TakeBack(caught_up, /*lapsed_too=*/true);

  // Any task of the highest priority that is due may come.
  std::map<std::string, Plan> outcomes;
  int64_t highest = INT64_MIN;
  for (const auto& [key, task] : caught_up.tasks) {
    const bool waits =
        before.tasks.at(key).state == TaskState::kQueued && IsLive(Cat(kTimerPrefix, key));
    if (task.state != TaskState::kQueued || waits || IsLive(Cat(kRestPrefix, task.group)) ||
        task.priority < highest)
      continue;
    if (std::exchange(highest, task.priority) < task.priority) outcomes.clear();
    Plan& plan = outcomes[key] = PlanToLend(caught_up, key, options);
    if (!task.group.empty())
      plan.Put(Cat(kRestPrefix, task.group), {"", store_.clock->highest() + options.delay});
  }

  Frontier::MaybeTask popped;
  store_.faults.Expose([&] { popped = worker->frontier.Pop(); });
  if (popped.ok() && (*popped ? !outcomes.contains((*popped)->key) : !outcomes.empty()))
    throw Violation(Cat("a pop gave ", *popped ? (*popped)->key : "nothing"));
  if (outcomes.empty()) outcomes[""] = caught_up;
  for (const auto& [key, plan] : outcomes) {
    if (!popped.ok() || !*popped || key == (*popped)->key)
      Record(popped.status(), plan, options.sync);
  }
  if (popped.ok()) leases_taken_back_ += caught_up.changes.size() / 2;
  if (popped.ok() && *popped) NoteLoan(**popped, outcomes.at((*popped)->key), worker);
}

SimulatedFrontier::Plan SimulatedFrontier::PlanToLend(Plan plan, const std::string& key,
                                                      const FrontierOptions& options) const {
  ModelTask task = plan.tasks.at(key);
  task.state = TaskState::kLeased;
  task.is_last_attempt = ++task.attempt >= options.attempts;
  plan.Set(key, task, store_.clock->highest() + options.lease);
  return plan;
}

void SimulatedFrontier::NoteLoan(const Task& task, const Plan& plan,
                                 const std::optional<Worker>& worker) {
  const ModelTask& wanted = plan.tasks.at(task.key);
  if (task.payload != wanted.payload || task.group != wanted.group ||
      task.priority != wanted.priority || task.attempt != wanted.attempt) {
    throw Violation(Cat("the task ", task.key, " is not ", Show(wanted.Encode())));
  }
  // Its earlier lease may have lapsed in the very call that gave this one.
  const auto earlier = std::ranges::find(loans_, task.key, &Loan::key);
  if (earlier != loans_.end()) {
    ended_lease_ = earlier->lease;
    loans_.erase(earlier);
  }
  loans_.push_back({task.key, task.lease, &worker});
}

void SimulatedFrontier::EndALease(Worker& worker) {
  Frontier& frontier = worker.frontier;
  if (ended_lease_ && random_.OneIn(4)) {
    const absl::Status status = frontier.Done(*ended_lease_);
    if (!absl::IsAborted(status) && store_.Succeeded(status))
      throw Violation("a lease that had ended was used");
    return;
  }
  if (loans_.empty()) return;
  const auto [key, lease, lent_to] = loans_[random_.Below(loans_.size())];
  const absl::Time now = store_.clock->highest();
  const absl::Duration after = random_.OneIn(2) ? store_.workload.Pause() : absl::ZeroDuration();
  Plan plan = NewPlan();
  ModelTask task = plan.tasks.at(key);
  const uint64_t choice = random_.Below(10);
  store_.Note(Cat("end the lease of ", key, " in way ", choice));
  std::function<absl::Status(const Lease&)> call;
  if (choice < 4) {
    const Stored& done = store_.set_history.latest().find(kDoneCountKey)->second;
    plan.Remove(key);
    plan.Put(ItemPrefixOf(kFrontierName) + key, {"", now + worker.options.revisit});
    plan.Put(std::string(kDoneCountKey), {Cat(std::stoull(done.value) + 1)});
    call = [&](const Lease& held) { return frontier.Done(held); };
  } else if (choice < 6) {
    plan.Retry(key, now + after);
    call = [&](const Lease& held) { return frontier.Retry(held, after); };
  } else if (choice == 6) {
    task.state = TaskState::kFailed;
    plan.Set(key, task);
    call = [&](const Lease& held) { return frontier.Fail(held); };
  } else if (choice == 7) {
    task.state = TaskState::kQueued;
    --task.attempt;
    plan.Set(key, task);
    call = [&](const Lease& held) { return frontier.Release(held); };
  } else if (choice == 8) {
    plan.Remove(key);
    call = [&](const Lease& held) { return frontier.Forget(held); };
  } else {
    plan.Set(key, task, now + worker.options.lease);
    call = [&](const Lease& held) { return frontier.Extend(held); };
  }
  absl::Status status;
  store_.faults.Expose([&, &held = lease] { status = call(held); });
  if (Record(status, plan, worker.options.sync) && choice < 4) ++tasks_done_;
}

void SimulatedFrontier::RetryFailed(Worker& worker) {
  store_.Note("retry the failures");
  Plan plan = NewPlan();
  uint64_t failures = 0;
  for (auto [key, task] : NewPlan().tasks) {
    if (task.state != TaskState::kFailed) continue;
    task.state = TaskState::kQueued;
    task.attempt = 0;
    plan.Set(key, task);
    ++failures;
  }
  absl::StatusOr<uint64_t> count;
  store_.faults.Expose([&] { count = worker.frontier.RetryFailed(); });
  if (Record(count.status(), plan, worker.options.sync) && *count != failures)
    throw Violation(Cat(*count, " failures were queued again, not ", failures));
}

}  // namespace winnow::test
