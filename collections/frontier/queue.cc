#include "collections/frontier/queue.h"

#include <string>
#include <utility>

#include "util/status.h"

namespace winnow {

absl::Status MissingTaskRecordError(const TaskStore& store) {
  return store.Error(absl::StatusCode::kDataLoss,
                     "lacks one of its records; `winnow repair` rebuilds it from the rest");
}

absl::Status TaskQueue::Add(const StoredTask& stored, End end) {
  const std::string& name = stored.task.group;
  const int64_t priority = stored.task.priority;
  const auto join = [&](TaskLane& lane) {
    const uint64_t place = end == End::kFront ? --lane.head : lane.tail++;
    draft_.Put(QueuedKey(name, priority, place), stored.Encode());
    ++draft_.tally().counts.queued;
  };
  WINNOW_ASSIGN_OR_RETURN(StoredGroup group, ReadGroup(name));

  if (group.best.empty() || priority > group.best.priority) {
    if (!group.best.empty()) {
      draft_.Put(LaneKey(name, group.best.priority), group.best.Encode());
      ++group.other_lanes;
      if (!group.is_resting) draft_.Delete(ReadyKey(group.best.priority, group.turn));
    }
    group.best = {priority};
    join(group.best);
    if (!group.is_resting) {
      MakeReady(name, group);
      return absl::OkStatus();
    }
  } else if (priority == group.best.priority) {
    join(group.best);
  } else {
    WINNOW_ASSIGN_OR_RETURN(const auto record, draft_.Get(LaneKey(name, priority)));
    WINNOW_ASSIGN_OR_RETURN(TaskLane lane, record ? TaskLane::Parse(*record) : TaskLane{priority});
    join(lane);
    draft_.Put(LaneKey(name, priority), lane.Encode());
    if (record) return absl::OkStatus();
    ++group.other_lanes;
  }
  draft_.Put(TaggedKey(TaskTag::kGroup, name), group.Encode());
  return absl::OkStatus();
}

absl::Status TaskQueue::Wake(Micros now) {
  while (true) {
    WINNOW_ASSIGN_OR_RETURN(const auto* const first, draft_.First(TaskTag::kResting));
    if (first == nullptr || TimeInKey(first->first) > now) return absl::OkStatus();
    const std::string name(GroupInRestingKey(first->first));
    draft_.Delete(first->first);
    WINNOW_ASSIGN_OR_RETURN(const StoredGroup group, ReadGroup(name));
    MakeReady(name, group);
    WINNOW_RETURN_IF_ERROR(draft_.WriteIfLarge());
  }
}

absl::StatusOr<std::optional<StoredTask>> TaskQueue::TakeBest(Micros now, Micros usual_delay) {
  WINNOW_ASSIGN_OR_RETURN(const auto* const first, draft_.First(TaskTag::kReady));
  if (first == nullptr) return std::optional<StoredTask>();
  const std::string name = first->second;
  draft_.Delete(first->first);

  WINNOW_ASSIGN_OR_RETURN(StoredGroup group, ReadGroup(name));
  std::string key = QueuedKey(name, group.best.priority, group.best.head++);
  WINNOW_ASSIGN_OR_RETURN(const auto record, draft_.Get(key));
  if (!record) return MissingTaskRecordError(draft_.store());
  WINNOW_ASSIGN_OR_RETURN(StoredTask stored, StoredTask::Parse(*record));
  draft_.Delete(std::move(key));
  --draft_.tally().counts.queued;
  if (group.best.empty() && group.other_lanes > 0)
    WINNOW_RETURN_IF_ERROR(MoveToNextLane(name, group));

  if (const Micros delay = stored.delay.value_or(usual_delay); delay > 0 && !name.empty()) {
    group.is_resting = true;
    draft_.Put(RestingKey(TimeAfter(now, delay), name), "");
    draft_.Put(TaggedKey(TaskTag::kGroup, name), group.Encode());
  } else {
    MakeReady(name, group);
  }
  return std::optional(std::move(stored));
}

absl::StatusOr<StoredGroup> TaskQueue::ReadGroup(std::string_view name) const {
  if (name.size() > kMaxTaskGroupBytes) return MissingTaskRecordError(draft_.store());
  WINNOW_ASSIGN_OR_RETURN(const auto record, draft_.Get(TaggedKey(TaskTag::kGroup, name)));
  return record ? StoredGroup::Parse(*record) : StoredGroup();
}

void TaskQueue::MakeReady(std::string_view name, StoredGroup group) {
  if (group.best.empty()) return draft_.Delete(TaggedKey(TaskTag::kGroup, name));
  group.is_resting = false;
  group.turn = ++draft_.tally().last_number;
  draft_.Put(ReadyKey(group.best.priority, group.turn), std::string(name));
  draft_.Put(TaggedKey(TaskTag::kGroup, name), group.Encode());
}

absl::Status TaskQueue::MoveToNextLane(std::string_view name, StoredGroup& group) {
  // The lanes of higher priority are all gone, and a seek from the start would pass over them.
  const std::string from = LaneKey(name, group.best.priority);
  WINNOW_ASSIGN_OR_RETURN(const TaskStretch lanes, draft_.Scan(LanesPrefix(name), 1, from));
  if (lanes.records.empty()) return MissingTaskRecordError(draft_.store());
  const auto& [key, record] = *lanes.records.begin();
  WINNOW_ASSIGN_OR_RETURN(group.best, TaskLane::Parse(record));
  --group.other_lanes;
  draft_.Delete(key);
  return absl::OkStatus();
}

}  // namespace winnow
