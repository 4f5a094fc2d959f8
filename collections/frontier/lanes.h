// Places in the order of priority and then of arrival, with no seek in the usual case.
#pragma once

#include <cstdint>
#include <string_view>

#include "collections/frontier/draft.h"

namespace winnow {

enum class LaneEnd : uint8_t { kFront, kBack };

// Changes the lanes of one group's tasks, or those of the turns. The caller stores `lanes`, and
// what is in each place.
class LaneKeeper {
 public:
  // `tag` and `group` name the records of the lower lanes.
  LaneKeeper(TaskDraft& draft, TaskLanes& lanes, TaskTag tag, std::string_view group = {})
      : draft_(draft), lanes_(lanes), tag_(tag), group_(group) {}

  // Returns a new place in the lane of this priority.
  absl::StatusOr<int64_t> Join(int64_t priority, LaneEnd end);
  // Gives up the head of the first lane, which must exist.
  absl::Status Advance();

 private:
  TaskDraft& draft_;
  TaskLanes& lanes_;
  const TaskTag tag_;
  const std::string_view group_;
};

// For a record that the others call for, and that is not there.
absl::Status MissingTaskRecordError(const TaskStore& store);

}  // namespace winnow
