// The order of a frontier's queued tasks: lanes within a group, and turns and rests among groups.
//
// A group that has given a task takes the last turn at once. Only if that turn comes before its
// rest is over is it set aside, so with many groups a delay costs nothing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "collections/frontier/draft.h"
#include "collections/frontier/lanes.h"

namespace winnow {

// It keeps the tally's count of queued tasks true. All but Add may write the draft before they take
// anything out.
class TaskQueue {
 public:
  explicit TaskQueue(TaskDraft& draft) : draft_(draft) {}

  // At one end of its lane.
  absl::Status Add(const StoredTask& stored, LaneEnd end);
  // Gives turns to the groups that were set aside, and whose rest is over.
  absl::Status Wake(Micros now);
  // That of the task which TakeBest would give.
  absl::StatusOr<std::optional<int64_t>> BestPriority(Micros now);
  // Its group then rests for the task's own delay, or else for the usual one.
  absl::StatusOr<std::optional<StoredTask>> TakeBest(Micros now, Micros usual_delay);

 private:
  struct Group {
    std::string name;
    StoredGroup stored;
  };

  absl::StatusOr<std::optional<StoredGroup>> ReadGroup(std::string_view name) const;
  // Sets groups aside until one that is not resting has the first turn.
  absl::StatusOr<std::optional<Group>> FindFirstReady(Micros now);
  absl::Status EndFirstTurn();
  // These two store a group that has no turn.
  absl::Status GiveTurn(std::string_view name, StoredGroup& group);
  void SetAside(std::string_view name, StoredGroup& group);

  TaskDraft& draft_;
};

// It stops at kNever.
inline Micros TimeAfter(Micros now, Micros wait) { return now + std::min(wait, kNever - now); }

}  // namespace winnow
