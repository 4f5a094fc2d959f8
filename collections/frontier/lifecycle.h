// The steps in a task's life: it is admitted, lent and taken back, until it is done or has failed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "collections/frontier/draft.h"
#include "collections/frontier/queue.h"

namespace winnow {

// Between two of its steps a task is in the caller's hands, and in no record but kKnown. So the
// draft may be written only once the task has been put somewhere.
class TaskLifecycle {
 public:
  explicit TaskLifecycle(TaskDraft& draft) : draft_(draft), queue_(draft) {}

  TaskDraft& draft() { return draft_; }
  TaskQueue& queue() { return queue_; }

  // These hand over a task. The first two give none for a key that is known, or a lease that is
  // not.
  using MaybeStored = absl::StatusOr<std::optional<StoredTask>>;
  MaybeStored Admit(const NewTask& task);
  MaybeStored TakeBack(const Lease& lease);
  // Aborted for a lease that has ended.
  absl::StatusOr<StoredTask> TakeBackHeld(const Lease& lease);

  // These put a task somewhere.
  void Lend(StoredTask& stored, const Lease& lease, Micros deadline);
  // Queues it for another attempt, at once or from `due`, unless it has had its last.
  absl::Status Retry(StoredTask stored, LaneEnd end, std::optional<Micros> due = {});
  absl::Status GiveBack(StoredTask stored);
  void Fail(StoredTask stored);
  void Forget(const StoredTask& stored);
  void Finish(const StoredTask& stored, Micros expiry);

  // The rest may write the draft.

  // Acts on all that has come due: lapsed leases, retries, and the ends of rests.
  absl::Status CatchUp(Micros now);
  // When there may next be something to catch up with.
  absl::StatusOr<Micros> NextTimer();
  enum class Departure : uint8_t { kClosed, kDied };
  absl::Status EndLeasesOf(uint64_t owner, Departure departure);
  // Those of the owners in this folder that have died.
  absl::Status EndOrphanedLeases();
  absl::StatusOr<uint64_t> RetryFailed();
  // Queues every task that is stored, and makes the other records anew. It may be begun again.
  absl::Status Rebuild();

 private:
  using Visit = absl::FunctionRef<absl::Status(const std::string& key, const std::string& value)>;
  absl::Status ForEach(std::string_view prefix, Visit visit);
  // Takes a place among the tally's owners.
  absl::Status IndexDeadlines(size_t owner);
  absl::Status EndIfDue(const Lease& lease, Micros now);
  std::vector<FrontierTally::Owner>::iterator FindOwner(uint64_t number);

  TaskDraft& draft_;
  TaskQueue queue_;
};

// Rounded up, and at most kNever.
inline Micros MicrosIn(absl::Duration duration) {
  return absl::ToInt64Microseconds(duration + absl::Nanoseconds(999));
}

// Whether a key is a member of a frontier's set.
absl::StatusOr<bool> IsTaskDone(const TaskStore& store, std::string_view key);

}  // namespace winnow
