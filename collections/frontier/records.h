// What a frontier stores, in KeySpace::Tasks. The keys that are done are in its set.
//
// A group's tasks of one priority are a lane, in which they have consecutive places, and so are the
// groups whose best tasks have one priority. So a pop makes only lookups, and never a seek.
//
// These layouts reach the disk, in the notation of docs/formats.md. "Signed" is a zigzag varint,
// "moment" a varint of the time plus 1 or else 0 for none, and "big" a big-endian u64.
//
//   task  = key (sized) | payload (sized) | priority (signed) | group (sized)
//           | attempts begun (varint) | last reason (sized) | its own delay (moment)
//           | its lease's deadline (moment) | whether this is its last attempt (varint)
//   lane  = priority (signed) | first place (signed) | one past the last place (signed)
//   lanes = count (varint) | that many lanes, from the highest priority
//           | how many lower lanes have records of their own (varint)
//   group = lanes | when its rest ends (moment) | if it has a turn, its priority and place (signed)
//   tally = version, last lease's number, and counts of queued, leased, done and failed (varints)
//           | the turns' lanes | for each owner: its number and its count of leases (varints),
//             and the moment before which they have kDeadline records
//
// In a key, a place is a group (sized), a priority (signed), and the ordered number of the zigzag
// of a place in that lane. A lower lane is a group (sized), and its priority XOR 2^63 - 1 (big).
// A time is big, and so are a lease's owner and number.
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
  kLane = 'p',      // A group and one of its lower priorities; a TaskLane.
  kTurn = 'r',      // The priority and place of a group's turn; the group.
  kTurnLane = 'o',  // One of the lower priorities of turns; a TaskLane.
  kResting = 'w',   // When the rest ends of a group that has no turn, and the group; nothing.
  kDeadline = 'd',  // When a lease may lapse, and the lease; nothing.
};

inline constexpr std::string_view kFrontierTallyKey = "h";
// The value of kLastRepairRecord when the frontier was last known to be whole.
inline constexpr std::string_view kFrontierRepairKey = "x";

inline constexpr uint64_t kNobody = 0;

struct TaskLane {
  static absl::StatusOr<TaskLane> Parse(std::string_view bytes);
  std::string Encode() const;

  int64_t priority = 0;
  int64_t head = 0;
  int64_t tail = 0;  // One past the last.
};

// The lanes of a group's tasks, or of all the turns. None is empty.
struct TaskLanes {
  std::vector<TaskLane> best = {};  // From the highest priority. Empty only if there are no others.
  uint64_t others = 0;              // They are lower than those, and have records of their own.
};

// What each change to a frontier reads, and keeps true in the same write.
struct FrontierTally {
  struct Owner {
    uint64_t number;
    uint64_t leases;
    // Its leases that end before this have kDeadline records. Most end before they need one.
    Micros indexed_until;
  };

  static absl::StatusOr<FrontierTally> Parse(std::string_view bytes);
  std::string Encode() const;

  // It differs after each write, which tells a handle whether what it has in memory still holds.
  uint64_t version = 0;
  // The last number that was given to a lease.
  uint64_t last_number = 0;
  FrontierCounts counts = {};
  TaskLanes turns = {};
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

struct StoredGroup {
  struct Turn {
    int64_t priority;
    int64_t place;
  };

  static absl::StatusOr<StoredGroup> Parse(std::string_view bytes);
  std::string Encode() const;

  TaskLanes lanes = {};
  Micros rest_end = 0;
  // One that is stored has either a turn or a kResting record.
  std::optional<Turn> turn = {};
};

std::string TaggedKey(TaskTag tag, std::string_view rest = {});
// The tag is kQueued, or kTurn with no group.
std::string PlaceKey(TaskTag tag, std::string_view group, int64_t priority, int64_t place);
// The tag is kLane, or kTurnLane with no group.
std::string LanesPrefix(TaskTag tag, std::string_view group);
std::string LaneKey(TaskTag tag, std::string_view group, int64_t priority);
std::string RestingKey(Micros until, std::string_view group);
std::string LeasesPrefix(uint64_t owner);
std::string LeasedKey(const Lease& lease);
std::string DeadlineKey(Micros deadline, const Lease& lease);

// These take keys apart, and give some answer even for one that is malformed.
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
