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
  const std::string known = TaggedKey(TaskTag::kKnown, task.key);
  WINNOW_ASSIGN_OR_RETURN(const auto record, draft_.Get(known));
  if (record) return std::optional<StoredTask>();
  draft_.Put(known, "");
  StoredTask stored = {
      {std::string(task.key), std::string(task.payload), task.priority, std::string(task.group)}};
  if (task.delay) stored.delay = MicrosIn(*task.delay);
  return std::optional(std::move(stored));
}

TaskLifecycle::MaybeStored TaskLifecycle::TakeBack(const Lease& lease) {
  const std::string key = LeasedKey(lease);
  WINNOW_ASSIGN_OR_RETURN(const auto record, draft_.Get(key));
  if (!record) return std::optional<StoredTask>();
  WINNOW_ASSIGN_OR_RETURN(StoredTask stored, StoredTask::Parse(*record));
  draft_.Delete(key);
  stored.deadline = kNever;
  FrontierTally& tally = draft_.tally();
  --(lease.owner == kNobody ? tally.counts.queued : tally.counts.leased);
  const auto owner = FindOwner(lease.owner);
  if (owner != tally.owners.end() && --owner->leases == 0) tally.owners.erase(owner);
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
  FrontierTally& tally = draft_.tally();
  if (lease.owner == kNobody) {
    ++tally.counts.queued;
    return draft_.Put(DeadlineKey(deadline, lease), "");
  }
  ++tally.counts.leased;
  auto owner = FindOwner(lease.owner);
  if (owner == tally.owners.end()) owner = tally.owners.insert(owner, {lease.owner, 0, kNever});
  ++owner->leases;
  owner->indexed_until = std::min(owner->indexed_until, deadline);
}

absl::Status TaskLifecycle::Retry(StoredTask stored, LaneEnd end, std::optional<Micros> due) {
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
  return queue_.Add(stored, LaneEnd::kFront);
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
  draft_.Add({TaskChange::Kind::kMarkDone, stored.task.key, {}, expiry});
  ++draft_.tally().counts.done;
}

absl::Status TaskLifecycle::CatchUp(Micros now) {
  WINNOW_RETURN_IF_ERROR(EndOrphanedLeases());
  for (size_t i = 0; i < draft_.tally().owners.size(); ++i) {
    if (draft_.tally().owners[i].indexed_until <= now) WINNOW_RETURN_IF_ERROR(IndexDeadlines(i));
  }
  while (true) {
    WINNOW_ASSIGN_OR_RETURN(const auto* const first, draft_.First(TaskTag::kDeadline));
    if (first == nullptr || TimeInKey(first->first) > now) return queue_.Wake(now);
    const Lease lease = LeaseInKey(first->first);
    draft_.Delete(first->first);
    WINNOW_RETURN_IF_ERROR(EndIfDue(lease, now));
    WINNOW_RETURN_IF_ERROR(draft_.WriteIfLarge());
  }
}

absl::StatusOr<Micros> TaskLifecycle::NextTimer() {
  Micros next = kNever;
  for (const FrontierTally::Owner& owner : draft_.tally().owners)
    next = std::min(next, owner.indexed_until);
  for (const TaskTag tag : {TaskTag::kResting, TaskTag::kDeadline}) {
    WINNOW_ASSIGN_OR_RETURN(const auto* const first, draft_.First(tag));
    if (first != nullptr) next = std::min(next, TimeInKey(first->first));
  }
  return next;
}

absl::Status TaskLifecycle::IndexDeadlines(size_t owner) {
  const auto index = [&](const std::string& key, const std::string& value) -> absl::Status {
    WINNOW_ASSIGN_OR_RETURN(const StoredTask stored, StoredTask::Parse(value));
    if (stored.deadline != kNever) draft_.Put(DeadlineKey(stored.deadline, LeaseInKey(key)), "");
    return absl::OkStatus();
  };
  WINNOW_RETURN_IF_ERROR(ForEach(LeasesPrefix(draft_.tally().owners[owner].number), index));
  draft_.tally().owners[owner].indexed_until = kNever;
  draft_.NoteTallyChanged();
  return absl::OkStatus();
}

// The lease may have ended or been extended since its deadline was indexed.
absl::Status TaskLifecycle::EndIfDue(const Lease& lease, Micros now) {
  WINNOW_ASSIGN_OR_RETURN(const auto record, draft_.Get(LeasedKey(lease)));
  if (!record) return absl::OkStatus();
  WINNOW_ASSIGN_OR_RETURN(const StoredTask leased, StoredTask::Parse(*record));
  if (leased.deadline > now) return absl::OkStatus();
  WINNOW_ASSIGN_OR_RETURN(std::optional<StoredTask> stored, TakeBack(lease));
  if (lease.owner == kNobody) return queue_.Add(*stored, LaneEnd::kBack);
  stored->task.reason = "its lease lapsed";
  return Retry(*std::move(stored), LaneEnd::kFront);
}

absl::Status TaskLifecycle::EndLeasesOf(uint64_t owner, Departure departure) {
  if (FindOwner(owner) == draft_.tally().owners.end()) return absl::OkStatus();
  return ForEach(LeasesPrefix(owner), [&](const std::string& key, const std::string&) {
    absl::StatusOr<StoredTask> stored = TakeBackHeld(LeaseInKey(key));
    if (!stored.ok()) return stored.status();
    if (departure == Departure::kClosed) return GiveBack(*std::move(stored));
    stored->task.reason = "its worker died";
    return Retry(*std::move(stored), LaneEnd::kFront);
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
    return queue_.Add(stored, LaneEnd::kBack);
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
       {kQueued, kLeased, kFailed, kKnown, kGroup, kLane, kTurn, kTurnLane, kResting, kDeadline}) {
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
  tally.turns = {};
  tally.owners.clear();
  const auto queue_again = [&](const std::string& key, const std::string& value) -> absl::Status {
    WINNOW_ASSIGN_OR_RETURN(StoredTask stored, StoredTask::Parse(value));
    stored.task.attempt = 0;
    draft_.Delete(key);
    draft_.Put(TaggedKey(kKnown, stored.task.key), "");
    return queue_.Add(stored, LaneEnd::kBack);
  };
  return ForEach(TaggedKey(kSalvaged), queue_again);
}

absl::Status TaskLifecycle::ForEach(std::string_view prefix, Visit visit) {
  constexpr size_t kRecordsAtOnce = 1024;
  TaskStretch stretch;
  do {
    WINNOW_ASSIGN_OR_RETURN(stretch, draft_.Scan(prefix, kRecordsAtOnce, stretch.end));
    for (const auto& [key, value] : stretch.records) {
      WINNOW_RETURN_IF_ERROR(visit(key, value));
      WINNOW_RETURN_IF_ERROR(draft_.WriteIfLarge());
    }
  } while (!stretch.records.empty());
  return absl::OkStatus();
}

std::vector<FrontierTally::Owner>::iterator TaskLifecycle::FindOwner(uint64_t number) {
  return std::ranges::find(draft_.tally().owners, number, &FrontierTally::Owner::number);
}

}  // namespace winnow
