// The calls about a frontier's tasks.
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "collections/frontier/state.h"
#include "util/out_of_memory.h"
#include "util/status.h"
#include "winnow/frontier.h"

namespace winnow {
namespace {

absl::Status CheckTaskPart(std::string_view part, std::string_view bytes, size_t most) {
  if (bytes.size() <= most) return absl::OkStatus();
  return absl::InvalidArgumentError(
      Cat("a task's ", part, " of ", bytes.size(), " bytes is over the limit of ", most, " bytes"));
}

absl::Status CheckTaskWait(std::string_view what, absl::Duration wait) {
  if (wait >= absl::ZeroDuration() && wait != absl::InfiniteDuration()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      Cat(what, " is ", absl::FormatDuration(wait), ", but must be finite and not negative"));
}

absl::Status CheckNewTask(const NewTask& task) {
  WINNOW_RETURN_IF_ERROR(CheckTaskPart("key", task.key, kMaxTaskKeyBytes));
  WINNOW_RETURN_IF_ERROR(CheckTaskPart("payload", task.payload, kMaxTaskPayloadBytes));
  WINNOW_RETURN_IF_ERROR(CheckTaskPart("group", task.group, kMaxTaskGroupBytes));
  return task.delay ? CheckTaskWait("a task's delay", *task.delay) : absl::OkStatus();
}

absl::Status PushTasks(Frontier::State& frontier, std::span<const NewTask> tasks,
                       std::span<uint8_t> was_queued) {
  return frontier.Change([&](TaskLifecycle& lifecycle) -> absl::Status {
    for (const NewTask& task : tasks) WINNOW_RETURN_IF_ERROR(CheckNewTask(task));
    for (size_t i = 0; i < tasks.size(); ++i) {
      WINNOW_RETURN_IF_ERROR(lifecycle.draft().WriteIfLarge());
      WINNOW_ASSIGN_OR_RETURN(const std::optional<StoredTask> stored, lifecycle.Admit(tasks[i]));
      was_queued[i] = stored.has_value();
      if (stored) WINNOW_RETURN_IF_ERROR(lifecycle.queue().Add(*stored, LaneEnd::kBack));
    }
    return absl::OkStatus();
  });
}

// Takes back a lease, for `place` to put its task somewhere.
absl::Status EndLease(Frontier::State& frontier, const Lease& lease,
                      absl::FunctionRef<absl::Status(TaskLifecycle&, StoredTask&)> place) {
  return frontier.Change([&](TaskLifecycle& tasks) -> absl::Status {
    WINNOW_ASSIGN_OR_RETURN(StoredTask stored, tasks.TakeBackHeld(lease));
    return place(tasks, stored);
  });
}

absl::Status NoteSetback(const Setback& setback, Task& task) {
  WINNOW_RETURN_IF_ERROR(
      CheckTaskPart("payload", setback.payload.value_or(""), kMaxTaskPayloadBytes));
  task.reason = setback.reason.substr(0, kMaxTaskReasonBytes);
  if (setback.payload) task.payload = *setback.payload;
  task.priority = setback.priority.value_or(task.priority);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<bool> Frontier::Push(const NewTask& task) {
  uint8_t was_queued = 0;
  WINNOW_RETURN_IF_ERROR(PushTasks(*state_, {&task, 1}, {&was_queued, 1}));
  return was_queued != 0;
}

DB::Flags Frontier::PushMany(std::span<const NewTask> tasks) {
  return CatchOutOfMemory([&]() -> DB::Flags {
    std::vector<uint8_t> was_queued(tasks.size());
    WINNOW_RETURN_IF_ERROR(PushTasks(*state_, tasks, was_queued));
    return was_queued;
  });
}

Frontier::MaybeTask Frontier::Pop() {
  return state_->Lend([&](TaskLifecycle& tasks, Micros now) -> TaskLifecycle::MaybeStored {
    WINNOW_RETURN_IF_ERROR(tasks.CatchUp(now));
    return tasks.queue().TakeBest(now, MicrosIn(state_->options.delay));
  });
}

Frontier::MaybeTask Frontier::Take(const NewTask& task) {
  return state_->Lend([&](TaskLifecycle& tasks, Micros) -> TaskLifecycle::MaybeStored {
    WINNOW_RETURN_IF_ERROR(CheckNewTask(task));
    return tasks.Admit(task);
  });
}

absl::StatusOr<FrontierOutlook> Frontier::Peek() {
  FrontierOutlook outlook;
  WINNOW_RETURN_IF_ERROR(state_->Change([&](TaskLifecycle& tasks) -> absl::Status {
    const Micros now = state_->Now();
    WINNOW_RETURN_IF_ERROR(tasks.CatchUp(now));
    outlook.counts = tasks.draft().tally().counts;
    WINNOW_ASSIGN_OR_RETURN(outlook.priority, tasks.queue().BestPriority(now));
    WINNOW_ASSIGN_OR_RETURN(const Micros next, outlook.priority ? now : tasks.NextTimer());
    outlook.wait = next == kNever ? absl::InfiniteDuration() : absl::Microseconds(next - now);
    return absl::OkStatus();
  }));
  return outlook;
}

absl::Status Frontier::Done(const Lease& lease) {
  return EndLease(*state_, lease, [&](TaskLifecycle& tasks, StoredTask& stored) {
    tasks.Finish(stored, TimeAfter(state_->Now(), MicrosIn(state_->options.revisit)));
    return absl::OkStatus();
  });
}

absl::Status Frontier::Retry(const Lease& lease, absl::Duration after, const Setback& setback) {
  return EndLease(*state_, lease, [&](TaskLifecycle& tasks, StoredTask& stored) -> absl::Status {
    WINNOW_RETURN_IF_ERROR(CheckTaskWait("the time before a retry", after));
    WINNOW_RETURN_IF_ERROR(NoteSetback(setback, stored.task));
    std::optional<Micros> due;
    if (after > absl::ZeroDuration()) due = TimeAfter(state_->Now(), MicrosIn(after));
    return tasks.Retry(std::move(stored), LaneEnd::kBack, due);
  });
}

absl::Status Frontier::Fail(const Lease& lease, const Setback& setback) {
  return EndLease(*state_, lease, [&](TaskLifecycle& tasks, StoredTask& stored) -> absl::Status {
    WINNOW_RETURN_IF_ERROR(NoteSetback(setback, stored.task));
    tasks.Fail(std::move(stored));
    return absl::OkStatus();
  });
}

absl::Status Frontier::Release(const Lease& lease) {
  return EndLease(*state_, lease, [&](TaskLifecycle& tasks, StoredTask& stored) {
    return tasks.GiveBack(std::move(stored));
  });
}

absl::Status Frontier::Forget(const Lease& lease) {
  return EndLease(*state_, lease, [&](TaskLifecycle& tasks, StoredTask& stored) {
    tasks.Forget(stored);
    return absl::OkStatus();
  });
}

absl::Status Frontier::Extend(const Lease& lease) {
  return EndLease(*state_, lease, [&](TaskLifecycle& tasks, StoredTask& stored) {
    tasks.Lend(stored, lease, TimeAfter(state_->Now(), MicrosIn(state_->options.lease)));
    return absl::OkStatus();
  });
}

absl::StatusOr<bool> Frontier::Contains(std::string_view key) const {
  return CatchOutOfMemory([&]() -> absl::StatusOr<bool> {
    WINNOW_RETURN_IF_ERROR(state_->CheckOpen());
    WINNOW_RETURN_IF_ERROR(CheckTaskPart("key", key, kMaxTaskKeyBytes));
    // In this order, since a task may be done between the two reads.
    WINNOW_ASSIGN_OR_RETURN(const auto known, state_->store->Read(TaggedKey(TaskTag::kKnown, key)));
    return known ? true : IsTaskDone(*state_->store, key);
  });
}

absl::StatusOr<FrontierCounts> Frontier::Counts() const {
  return CatchOutOfMemory([&]() -> absl::StatusOr<FrontierCounts> {
    WINNOW_RETURN_IF_ERROR(state_->CheckOpen());
    WINNOW_ASSIGN_OR_RETURN(const FrontierTally tally, state_->store->ReadTally());
    return tally.counts;
  });
}

absl::Status Frontier::ForEachFailure(absl::FunctionRef<bool(const Task&)> visit,
                                      std::string_view first_key) const {
  return CatchOutOfMemory([&]() -> absl::Status {
    WINNOW_RETURN_IF_ERROR(state_->CheckOpen());
    const TaskStore& store = *state_->store;
    const auto records =
        store.set->store.NewIterator(store.space, {.prefix = TaggedKey(TaskTag::kFailed)});
    for (records->Seek(TaggedKey(TaskTag::kFailed, first_key)); records->Valid(); records->Next()) {
      WINNOW_ASSIGN_OR_RETURN(const StoredTask stored, StoredTask::Parse(records->value()));
      if (!visit(stored.task)) break;
    }
    return records->status();
  });
}

absl::StatusOr<uint64_t> Frontier::RetryFailed() {
  uint64_t count = 0;
  WINNOW_RETURN_IF_ERROR(state_->Change([&](TaskLifecycle& tasks) -> absl::Status {
    WINNOW_ASSIGN_OR_RETURN(count, tasks.RetryFailed());
    return absl::OkStatus();
  }));
  return count;
}

}  // namespace winnow
