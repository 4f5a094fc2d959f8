// The order of a frontier's queued tasks: lanes within a group, and turns and rests among groups.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include "collections/frontier/draft.h"

namespace winnow {

// It keeps the tally's count of queued tasks true.
class TaskQueue {
 public:
  enum class End : uint8_t { kFront, kBack };

  explicit TaskQueue(TaskDraft& draft) : draft_(draft) {}

  // At one end of its lane.
  absl::Status Add(const StoredTask& stored, End end);
  // Makes the groups whose rest is over ready.
  absl::Status Wake(Micros now);
  // Takes out the best task of the groups that are ready. Its group then rests for the task's own
  // delay, or else for the usual one.
  absl::StatusOr<std::optional<StoredTask>> TakeBest(Micros now, Micros usual_delay);

 private:
  absl::StatusOr<StoredGroup> ReadGroup(std::string_view name) const;
  // Gives a group that is not resting the last turn, or forgets it if it has no tasks.
  void MakeReady(std::string_view name, StoredGroup group);
  absl::Status MoveToNextLane(std::string_view name, StoredGroup& group);

  TaskDraft& draft_;
};

// For a record that the others call for, and that is not there.
absl::Status MissingTaskRecordError(const TaskStore& store);

// It stops at kNever.
inline Micros TimeAfter(Micros now, Micros wait) { return now + std::min(wait, kNever - now); }

}  // namespace winnow
