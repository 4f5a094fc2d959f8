#include "collections/frontier/lifecycle.h"

#include <algorithm>
#include <utility>

#include "util/status.h"

namespace winnow {

absl::StatusOr<bool> IsTaskDone(const TaskStore& store, std::string_view key) {
  bool is_done = false;
  WINNOW_RETURN_IF_ERROR(store.set->store.Find(store.set->space, {&key, 1}, 1, {},
                                               [&](size_t, std::string_view) { is_done = true; }));
  return is_done;
}

TaskLifecycle::MaybeStored TaskLifecycle::Admit(const NewTask& task) {
  if (!task.even_if_done) {
    WINNOW_ASSIGN_OR_RETURN(const bool is_done, IsTaskDone(draft_.store(), task.key));
    if (is_done) return std::optional<StoredTask>();
  }
  std::string known = TaggedKey(TaskTag::kKnown, task.key);
  WINNOW_ASSIGN_OR_RETURN(const auto record, draft_.Get(known));
  if (record) return std::optional<StoredTask>();
  draft_.Put(std::move(known), "");
  StoredTask stored = {
      {std::string(task.key), std::string(task.payload), task.priority, std::string(task.group)}};
  if (task.delay) stored.delay = MicrosIn(*task.delay);
  return std::optional(std::move(stored));
}

TaskLifecycle::MaybeStored TaskLifecycle::TakeBack(const Lease& lease) {
  std::string key = LeasedKey(lease);
  WINNOW_ASSIGN_OR_RETURN(const auto record, draft_.Get(key));
  if (!record) return std::optional<StoredTask>();
  WINNOW_ASSIGN_OR_RETURN(StoredTask stored, StoredTask::Parse(*record));
  draft_.Delete(std::move(key));
  if (stored.deadline != kNever)
    draft_.Delete(DeadlineKey(std::exchange(stored.deadline, kNever), lease));
  CountLease(lease.owner, /*begins=*/false);
  return std::optional(std::move(stored));
}

absl::StatusOr<StoredTask> TaskLifecycle::TakeBackHeld(const Lease& lease) {
  if (lease.owner != kNobody) {
    WINNOW_ASSIGN_OR_RETURN(std::optional<StoredTask> stored, TakeBack(lease));
    if (stored) return *std::move(stored);
  }
  return draft_.store().Error(absl::StatusCode::kAborted,
                              "has no such lease: it has ended, or lapsed and been taken back");
}

void TaskLifecycle::Lend(StoredTask& stored, const Lease& lease, Micros deadline) {
  stored.task.lease = lease;
  stored.deadline = deadline;
  draft_.Put(LeasedKey(lease), stored.Encode());
  if (deadline != kNever) draft_.Put(DeadlineKey(deadline, lease), "");
  CountLease(lease.owner, /*begins=*/true);
}

absl::Status TaskLifecycle::Retry(StoredTask stored, TaskQueue::End end,
                                  std::optional<Micros> due) {
  if (stored.is_last_attempt) {
    Fail(std::move(stored));
  } else if (due) {
    Lend(stored, {kNobody, ++draft_.tally().last_number}, *due);
  } else {
    return queue_.Add(stored, end);
  }
  return absl::OkStatus();
}

absl::Status TaskLifecycle::GiveBack(StoredTask stored) {
  --stored.task.attempt;
  return queue_.Add(stored, TaskQueue::End::kFront);
}

void TaskLifecycle::Fail(StoredTask stored) {
  stored.is_last_attempt = false;
  draft_.Put(TaggedKey(TaskTag::kFailed, stored.task.key), stored.Encode());
  ++draft_.tally().counts.failed;
}

void TaskLifecycle::Forget(const StoredTask& stored) {
  draft_.Delete(TaggedKey(TaskTag::kKnown, stored.task.key));
}

void TaskLifecycle::Finish(const StoredTask& stored, Micros expiry) {
  Forget(stored);
  draft_.MarkDone(stored.task.key, expiry);
  ++draft_.tally().counts.done;
}

absl::Status TaskLifecycle::CatchUp(Micros now) {
  WINNOW_RETURN_IF_ERROR(EndOrphanedLeases());
  while (true) {
    WINNOW_ASSIGN_OR_RETURN(const auto* const first, draft_.First(TaskTag::kDeadline));
    if (first == nullptr || TimeInKey(first->first) > now) return queue_.Wake(now);
    const Lease lease = LeaseInKey(first->first);
    draft_.Delete(first->first);
    WINNOW_ASSIGN_OR_RETURN(std::optional<StoredTask> stored, TakeBack(lease));
    if (!stored) return MissingTaskRecordError(draft_.store());
    const bool has_lapsed = lease.owner != kNobody;
    if (has_lapsed) stored->task.reason = "its lease lapsed";
    WINNOW_RETURN_IF_ERROR(
        Retry(*std::move(stored), has_lapsed ? TaskQueue::End::kFront : TaskQueue::End::kBack));
    WINNOW_RETURN_IF_ERROR(draft_.WriteIfLarge());
  }
}

absl::Status TaskLifecycle::EndLeasesOf(uint64_t owner, Departure departure) {
  const auto is_it = [&](const FrontierTally::Owner& each) { return each.number == owner; };
  if (std::ranges::none_of(draft_.tally().owners, is_it)) return absl::OkStatus();
  return ForEach(LeasesPrefix(owner), [&](const std::string& key, const std::string&) {
    absl::StatusOr<StoredTask> stored = TakeBackHeld(LeaseInKey(key));
    if (!stored.ok()) return stored.status();
    if (departure == Departure::kClosed) return GiveBack(*std::move(stored));
    stored->task.reason = "its worker died";
    return Retry(*std::move(stored), TaskQueue::End::kFront);
  });
}

absl::Status TaskLifecycle::EndOrphanedLeases() {
  const OpenClaims& claims = draft_.store().set->store.claims();
  const auto owners = draft_.tally().owners;  // A copy, since an owner goes with its last lease.
  for (const FrontierTally::Owner& owner : owners) {
    if (owner.number < Frontier::kFirstClient && !claims.IsOpen(owner.number))
      WINNOW_RETURN_IF_ERROR(EndLeasesOf(owner.number, Departure::kDied));
  }
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> TaskLifecycle::RetryFailed() {
  uint64_t count = 0;
  const auto queue_again = [&](const std::string& key, const std::string& value) -> absl::Status {
    WINNOW_ASSIGN_OR_RETURN(StoredTask stored, StoredTask::Parse(value));
    stored.task.attempt = 0;
    draft_.Delete(key);
    --draft_.tally().counts.failed;
    ++count;
    return queue_.Add(stored, TaskQueue::End::kBack);
  };
  if (draft_.tally().counts.failed > 0)
    WINNOW_RETURN_IF_ERROR(ForEach(TaggedKey(TaskTag::kFailed), queue_again));
  return count;
}

// Repair may have lost any record, or uncovered an old one. A task that is stored twice is salvaged
// once, and a key whose task is lost becomes new again.
absl::Status TaskLifecycle::Rebuild() {
  using enum TaskTag;
  for (const TaskTag tag :
       {kQueued, kLeased, kFailed, kKnown, kGroup, kLane, kReady, kResting, kDeadline}) {
    const auto salvage = [&](const std::string& key, const std::string& value) -> absl::Status {
      draft_.Delete(key);
      if (tag != kQueued && tag != kLeased && tag != kFailed) return absl::OkStatus();
      WINNOW_ASSIGN_OR_RETURN(const StoredTask stored, StoredTask::Parse(value));
      draft_.Put(TaggedKey(kSalvaged, stored.task.key), value);
      return absl::OkStatus();
    };
    WINNOW_RETURN_IF_ERROR(ForEach(TaggedKey(tag), salvage));
  }
  FrontierTally& tally = draft_.tally();
  tally.counts = {.done = tally.counts.done};
  tally.owners.clear();
  const auto queue_again = [&](const std::string& key, const std::string& value) -> absl::Status {
    WINNOW_ASSIGN_OR_RETURN(StoredTask stored, StoredTask::Parse(value));
    stored.task.attempt = 0;
    draft_.Delete(key);
    draft_.Put(TaggedKey(kKnown, stored.task.key), "");
    return queue_.Add(stored, TaskQueue::End::kBack);
  };
  return ForEach(TaggedKey(kSalvaged), queue_again);
}

absl::Status TaskLifecycle::ForEach(std::string_view prefix, Visit visit) {
  constexpr size_t kRecordsAtOnce = 1024;
  TaskStretch stretch;
  do {
    WINNOW_ASSIGN_OR_RETURN(stretch, draft_.Scan(prefix, kRecordsAtOnce, stretch.end));
    for (const auto& [key, value] : stretch.records) WINNOW_RETURN_IF_ERROR(visit(key, value));
    WINNOW_RETURN_IF_ERROR(draft_.WriteIfLarge());
  } while (!stretch.records.empty());
  return absl::OkStatus();
}

void TaskLifecycle::CountLease(uint64_t owner, bool begins) {
  FrontierTally& tally = draft_.tally();
  const uint64_t step = begins ? 1 : -uint64_t{1};
  (owner == kNobody ? tally.counts.queued : tally.counts.leased) += step;
  if (owner == kNobody) return;
  auto found = std::ranges::find(tally.owners, owner, &FrontierTally::Owner::number);
  if (found == tally.owners.end()) found = tally.owners.insert(found, {owner, 0});
  if ((found->leases += step) == 0) tally.owners.erase(found);
}

}  // namespace winnow
