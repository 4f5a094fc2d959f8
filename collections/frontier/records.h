// What a frontier stores, in KeySpace::Tasks. The keys that are done are in its set.
//
// A group's tasks of one priority are a lane, in which they have consecutive places. So the next
// task is found by a lookup, and never by a seek past the deleted ones before it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "db/spaces.h"
#include "util/coding.h"
#include "winnow/frontier.h"

namespace winnow {

// The first byte of a record's key. The comments give the rest of the key, and then the value.
enum class TaskTag : char {
  // Each task is in just one of these, as a StoredTask.
  kQueued = 'q',    // Its group, priority and place.
  kLeased = 'l',    // Its lease. One that waits for a retry is leased to kNobody.
  kFailed = 'f',    // Its key.
  kSalvaged = 's',  // Its key. Only while the frontier is rebuilt.
  // These follow from the tasks.
  kKnown = 'k',     // The key of each task; nothing.
  kGroup = 'g',     // A group that has tasks or is resting; a StoredGroup.
  kLane = 'p',      // A group and a priority other than its highest; a TaskLane.
  kReady = 'r',     // The highest priority and the turn of a group that is not resting; the group.
  kResting = 'w',   // When a group's rest ends, and the group; nothing.
  kDeadline = 'd',  // When a lease lapses, and the lease; nothing.
};

inline constexpr std::string_view kFrontierTallyKey = "h";
// The value of kLastRepairRecord when the frontier was last known to be whole.
inline constexpr std::string_view kFrontierRepairKey = "x";

inline constexpr uint64_t kNobody = 0;

// What each change to a frontier reads, and keeps true in the same write.
struct FrontierTally {
  struct Owner {
    uint64_t number;
    uint64_t leases;
  };

  static absl::StatusOr<FrontierTally> Parse(std::string_view bytes);
  std::string Encode() const;

  // It differs after each write, which tells a handle whether what it has in memory still holds.
  uint64_t version = 0;
  // The last number that was given to a group's turn or to a lease.
  uint64_t last_number = 0;
  FrontierCounts counts = {};
  std::vector<Owner> owners = {};  // Those that have leases.
};

struct StoredTask {
  static absl::StatusOr<StoredTask> Parse(std::string_view bytes);
  std::string Encode() const;

  Task task = {};  // Its `attempt` counts those that have begun, and its lease is not stored.
  std::optional<Micros> delay = {};
  // These two mean something only while it is leased.
  Micros deadline = kNever;
  bool is_last_attempt = false;
};

struct TaskLane {
  // There is room before it for the tasks that are given back.
  static constexpr uint64_t kFirstPlace = uint64_t{1} << 39;

  static absl::StatusOr<TaskLane> Parse(std::string_view bytes);
  std::string Encode() const;
  bool empty() const { return head == tail; }

  int64_t priority = 0;
  uint64_t head = kFirstPlace;
  uint64_t tail = kFirstPlace;  // One past the last task.
};

struct StoredGroup {
  static absl::StatusOr<StoredGroup> Parse(std::string_view bytes);
  std::string Encode() const;

  TaskLane best = {};  // Empty only if the group has no tasks.
  uint64_t other_lanes = 0;
  bool is_resting = false;
  uint64_t turn = 0;  // If it is ready.
};

std::string TaggedKey(TaskTag tag, std::string_view rest = {});
std::string QueuedKey(std::string_view group, int64_t priority, uint64_t place);
std::string LanesPrefix(std::string_view group);
std::string LaneKey(std::string_view group, int64_t priority);
std::string ReadyKey(int64_t priority, uint64_t turn);
std::string RestingKey(Micros until, std::string_view group);
std::string LeasesPrefix(uint64_t owner);
std::string LeasedKey(const Lease& lease);
std::string DeadlineKey(Micros deadline, const Lease& lease);

// These take keys apart, and give some answer even for one that is malformed.
int64_t PriorityInReadyKey(std::string_view key);
Micros TimeInKey(std::string_view resting_or_deadline_key);
std::string_view GroupInRestingKey(std::string_view key);
Lease LeaseInKey(std::string_view leased_or_deadline_key);

absl::StatusOr<std::optional<std::string>> ReadTaskRecord(const Spaces& store,
                                                          const KeySpace& space,
                                                          std::string_view key);

// A change to a frontier, as Export gives it.
struct TaskChange {
  enum class Kind : uint8_t { kPut = 1, kDelete = 2, kMarkDone = 3 };

  // Check `in.ok()` afterwards.
  static TaskChange Take(Decoder& in);
  void AppendTo(std::string& out) const;

  Kind kind = Kind::kPut;
  std::string_view key = {};
  std::string_view value = {};  // Of a put.
  Micros expiry = kNever;       // Of a mark.
};

}  // namespace winnow
