#include "collections/frontier/queue.h"

#include <utility>

#include "util/status.h"

namespace winnow {
namespace {

std::string TurnKey(int64_t priority, int64_t place) {
  return PlaceKey(TaskTag::kTurn, {}, priority, place);
}

}  // namespace

absl::Status TaskQueue::Add(const StoredTask& stored, LaneEnd end) {
  const std::string& name = stored.task.group;
  const int64_t priority = stored.task.priority;
  WINNOW_ASSIGN_OR_RETURN(std::optional<StoredGroup> found, ReadGroup(name));
  const bool is_new = !found;
  StoredGroup& group = is_new ? found.emplace() : *found;
  WINNOW_ASSIGN_OR_RETURN(
      const int64_t place,
      LaneKeeper(draft_, group.lanes, TaskTag::kLane, name).Join(priority, end));
  draft_.Put(PlaceKey(TaskTag::kQueued, name, priority, place), stored.Encode());
  ++draft_.tally().counts.queued;

  const bool outranks_its_turn = group.turn && priority > group.turn->priority;
  // That leaves a hole in the lane, which FindFirstReady passes over.
  if (outranks_its_turn) draft_.Delete(TurnKey(group.turn->priority, group.turn->place));
  if (is_new || outranks_its_turn) return GiveTurn(name, group);
  draft_.Put(TaggedKey(TaskTag::kGroup, name), group.Encode());
  return absl::OkStatus();
}

absl::Status TaskQueue::Wake(Micros now) {
  while (true) {
    WINNOW_ASSIGN_OR_RETURN(const auto* const first, draft_.First(TaskTag::kResting));
    if (first == nullptr || TimeInKey(first->first) > now) return absl::OkStatus();
    const std::string name(GroupInRestingKey(first->first));
    draft_.Delete(first->first);
    WINNOW_ASSIGN_OR_RETURN(std::optional<StoredGroup> group, ReadGroup(name));
    if (!group) return MissingTaskRecordError(draft_.store());
    WINNOW_RETURN_IF_ERROR(GiveTurn(name, *group));
    WINNOW_RETURN_IF_ERROR(draft_.WriteIfLarge());
  }
}

absl::StatusOr<std::optional<int64_t>> TaskQueue::BestPriority(Micros now) {
  WINNOW_ASSIGN_OR_RETURN(const std::optional<Group> first, FindFirstReady(now));
  return first ? std::optional(first->stored.lanes.best.front().priority) : std::nullopt;
}

absl::StatusOr<std::optional<StoredTask>> TaskQueue::TakeBest(Micros now, Micros usual_delay) {
  WINNOW_ASSIGN_OR_RETURN(std::optional<Group> first, FindFirstReady(now));
  if (!first) return std::optional<StoredTask>();
  auto& [name, group] = *first;
  WINNOW_RETURN_IF_ERROR(EndFirstTurn());

  const TaskLane& lane = group.lanes.best.front();
  const std::string key = PlaceKey(TaskTag::kQueued, name, lane.priority, lane.head);
  WINNOW_ASSIGN_OR_RETURN(const auto record, draft_.Get(key));
  if (!record) return MissingTaskRecordError(draft_.store());
  WINNOW_ASSIGN_OR_RETURN(StoredTask stored, StoredTask::Parse(*record));
  draft_.Delete(key);
  --draft_.tally().counts.queued;
  WINNOW_RETURN_IF_ERROR(LaneKeeper(draft_, group.lanes, TaskTag::kLane, name).Advance());

  const Micros delay = name.empty() ? 0 : stored.delay.value_or(usual_delay);
  group.rest_end = delay > 0 ? TimeAfter(now, delay) : 0;
  if (group.lanes.best.empty() && delay > 0) {
    SetAside(name, group);
  } else {
    WINNOW_RETURN_IF_ERROR(GiveTurn(name, group));
  }
  return std::optional(std::move(stored));
}

absl::StatusOr<std::optional<StoredGroup>> TaskQueue::ReadGroup(std::string_view name) const {
  if (name.size() > kMaxTaskGroupBytes) return MissingTaskRecordError(draft_.store());
  WINNOW_ASSIGN_OR_RETURN(const auto record, draft_.Get(TaggedKey(TaskTag::kGroup, name)));
  if (!record) return std::optional<StoredGroup>();
  WINNOW_ASSIGN_OR_RETURN(StoredGroup group, StoredGroup::Parse(*record));
  return std::optional(std::move(group));
}

absl::StatusOr<std::optional<TaskQueue::Group>> TaskQueue::FindFirstReady(Micros now) {
  const TaskLanes& turns = draft_.tally().turns;
  while (!turns.best.empty()) {
    WINNOW_ASSIGN_OR_RETURN(
        auto name, draft_.Get(TurnKey(turns.best.front().priority, turns.best.front().head)));
    if (name) {
      WINNOW_ASSIGN_OR_RETURN(std::optional<StoredGroup> group, ReadGroup(*name));
      if (!group || group->lanes.best.empty()) return MissingTaskRecordError(draft_.store());
      if (group->rest_end <= now) return std::optional(Group{*std::move(name), *std::move(group)});
      SetAside(*name, *group);
    }
    WINNOW_RETURN_IF_ERROR(EndFirstTurn());
    WINNOW_RETURN_IF_ERROR(draft_.WriteIfLarge());
  }
  return std::optional<Group>();
}

absl::Status TaskQueue::EndFirstTurn() {
  TaskLanes& turns = draft_.tally().turns;
  draft_.Delete(TurnKey(turns.best.front().priority, turns.best.front().head));
  return LaneKeeper(draft_, turns, TaskTag::kTurnLane).Advance();
}

absl::Status TaskQueue::GiveTurn(std::string_view name, StoredGroup& group) {
  const std::string key = TaggedKey(TaskTag::kGroup, name);
  if (group.lanes.best.empty()) {
    draft_.Delete(key);
    return absl::OkStatus();
  }
  const int64_t priority = group.lanes.best.front().priority;
  WINNOW_ASSIGN_OR_RETURN(
      const int64_t place,
      LaneKeeper(draft_, draft_.tally().turns, TaskTag::kTurnLane).Join(priority, LaneEnd::kBack));
  group.turn = {priority, place};
  draft_.Put(TurnKey(priority, place), name);
  draft_.Put(key, group.Encode());
  return absl::OkStatus();
}

void TaskQueue::SetAside(std::string_view name, StoredGroup& group) {
  group.turn.reset();
  draft_.Put(RestingKey(group.rest_end, name), "");
  draft_.Put(TaggedKey(TaskTag::kGroup, name), group.Encode());
}

}  // namespace winnow
