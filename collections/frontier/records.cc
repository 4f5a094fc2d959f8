#include "collections/frontier/records.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "util/coding.h"
#include "util/keys.h"
#include "util/status.h"

namespace winnow {
namespace {

constexpr size_t kNumberBytes = sizeof(uint64_t);
// Flipping these bits makes higher priorities sort first.
constexpr uint64_t kPriorityFlip = std::numeric_limits<int64_t>::max();

template <typename Record>
absl::StatusOr<Record> IfFinished(const Decoder& in, Record record) {
  if (!in.finished()) return absl::DataLossError("a record of a frontier is malformed");
  return record;
}

void AppendSortable(std::string& out, uint64_t number) {
  AppendFixed(out, __builtin_bswap64(number));
}

// So that a small negative number is short too.
uint64_t Zigzag(int64_t number) {
  return static_cast<uint64_t>(number) << 1 ^ static_cast<uint64_t>(number >> 63);
}

void AppendSigned(std::string& out, int64_t number) { AppendVarint(out, Zigzag(number)); }

int64_t TakeSigned(Decoder& in) {
  const uint64_t zigzag = in.Varint();
  return static_cast<int64_t>(zigzag >> 1 ^ -(zigzag & 1));
}

// 0 is none, and any other number is one more than the time.
void AppendMicros(std::string& out, std::optional<Micros> micros) {
  AppendVarint(out, micros ? static_cast<uint64_t>(*micros) + 1 : 0);
}

std::optional<Micros> TakeMicros(Decoder& in) {
  const uint64_t number = in.Varint();
  if (number > uint64_t{kNever} + 1) in.Fail();
  return number == 0 ? std::nullopt : std::optional(static_cast<Micros>(number - 1));
}

void AppendLane(std::string& out, const TaskLane& lane) {
  AppendSigned(out, lane.priority);
  AppendSigned(out, lane.head);
  AppendSigned(out, lane.tail);
}

TaskLane TakeLane(Decoder& in) {
  constexpr int64_t kMostPlaces = int64_t{1} << 62;
  const TaskLane lane = {TakeSigned(in), TakeSigned(in), TakeSigned(in)};
  if (lane.head < -kMostPlaces || lane.head >= lane.tail || lane.tail > kMostPlaces) in.Fail();
  return lane;
}

void AppendLanes(std::string& out, const TaskLanes& lanes) {
  AppendVarint(out, lanes.best.size());
  for (const TaskLane& lane : lanes.best) AppendLane(out, lane);
  AppendVarint(out, lanes.others);
}

TaskLanes TakeLanes(Decoder& in) {
  TaskLanes lanes;
  for (uint64_t left = in.Varint(); left > 0 && in.ok(); --left) lanes.best.push_back(TakeLane(in));
  lanes.others = in.Varint();
  if (lanes.best.empty() && lanes.others > 0) in.Fail();
  return lanes;
}

// With room for `group` and three numbers, so that it is allocated once.
std::string NewKey(TaskTag tag, std::string_view group = {}) {
  std::string key;
  key.reserve(group.size() + 4 * kNumberBytes);
  key.push_back(static_cast<char>(tag));
  return key;
}

}  // namespace

absl::StatusOr<FrontierTally> FrontierTally::Parse(std::string_view bytes) {
  Decoder in(bytes);
  FrontierTally tally = {in.Varint(),
                         in.Varint(),
                         {in.Varint(), in.Varint(), in.Varint(), in.Varint()},
                         TakeLanes(in)};
  while (!in.empty())
    tally.owners.push_back({in.Varint(), in.Varint(), TakeMicros(in).value_or(kNever)});
  return IfFinished(in, std::move(tally));
}

std::string FrontierTally::Encode() const {
  std::string out;
  out.reserve(8 * kNumberBytes);
  for (const uint64_t number :
       {version, last_number, counts.queued, counts.leased, counts.done, counts.failed}) {
    AppendVarint(out, number);
  }
  AppendLanes(out, turns);
  for (const Owner& owner : owners) {
    AppendVarint(out, owner.number);
    AppendVarint(out, owner.leases);
    AppendMicros(out, owner.indexed_until);
  }
  return out;
}

absl::StatusOr<StoredTask> StoredTask::Parse(std::string_view bytes) {
  Decoder in(bytes);
  StoredTask stored = {{std::string(in.Sized()), std::string(in.Sized()), TakeSigned(in),
                        std::string(in.Sized()), in.Varint(), std::string(in.Sized())},
                       TakeMicros(in),
                       TakeMicros(in).value_or(kNever),
                       in.Varint() != 0};
  if (stored.task.key.size() > kMaxTaskKeyBytes || stored.task.group.size() > kMaxTaskGroupBytes)
    in.Fail();
  return IfFinished(in, std::move(stored));
}

std::string StoredTask::Encode() const {
  std::string out;
  out.reserve(task.key.size() + task.payload.size() + task.group.size() + task.reason.size() +
              4 * kNumberBytes);
  AppendSized(out, task.key);
  AppendSized(out, task.payload);
  AppendSigned(out, task.priority);
  AppendSized(out, task.group);
  AppendVarint(out, task.attempt);
  AppendSized(out, task.reason);
  AppendMicros(out, delay);
  AppendMicros(out, deadline == kNever ? std::nullopt : std::optional(deadline));
  AppendVarint(out, is_last_attempt);
  return out;
}

absl::StatusOr<TaskLane> TaskLane::Parse(std::string_view bytes) {
  Decoder in(bytes);
  const TaskLane lane = TakeLane(in);
  return IfFinished(in, lane);
}

std::string TaskLane::Encode() const {
  std::string out;
  AppendLane(out, *this);
  return out;
}

absl::StatusOr<StoredGroup> StoredGroup::Parse(std::string_view bytes) {
  Decoder in(bytes);
  StoredGroup group = {TakeLanes(in), TakeMicros(in).value_or(0)};
  if (!in.empty()) group.turn = {TakeSigned(in), TakeSigned(in)};
  return IfFinished(in, std::move(group));
}

std::string StoredGroup::Encode() const {
  std::string out;
  out.reserve(4 * kNumberBytes);
  AppendLanes(out, lanes);
  AppendMicros(out, rest_end);
  if (turn) {
    AppendSigned(out, turn->priority);
    AppendSigned(out, turn->place);
  }
  return out;
}

std::string TaggedKey(TaskTag tag, std::string_view rest) {
  std::string key = NewKey(tag, rest);
  key += rest;
  return key;
}

std::string PlaceKey(TaskTag tag, std::string_view group, int64_t priority, int64_t place) {
  std::string key = LanesPrefix(tag, group);
  AppendSigned(key, priority);
  key += OrderedNumber(Zigzag(place));
  return key;
}

std::string LanesPrefix(TaskTag tag, std::string_view group) {
  std::string key = NewKey(tag, group);
  AppendSized(key, group);
  return key;
}

std::string LaneKey(TaskTag tag, std::string_view group, int64_t priority) {
  std::string key = LanesPrefix(tag, group);
  AppendSortable(key, static_cast<uint64_t>(priority) ^ kPriorityFlip);
  return key;
}

std::string RestingKey(Micros until, std::string_view group) {
  std::string key = NewKey(TaskTag::kResting, group);
  AppendSortable(key, static_cast<uint64_t>(until));
  key += group;
  return key;
}

std::string LeasesPrefix(uint64_t owner) {
  std::string key = NewKey(TaskTag::kLeased);
  AppendSortable(key, owner);
  return key;
}

std::string LeasedKey(const Lease& lease) {
  std::string key = LeasesPrefix(lease.owner);
  AppendSortable(key, lease.number);
  return key;
}

std::string DeadlineKey(Micros deadline, const Lease& lease) {
  std::string key = NewKey(TaskTag::kDeadline);
  for (const uint64_t number : {static_cast<uint64_t>(deadline), lease.owner, lease.number})
    AppendSortable(key, number);
  return key;
}

Micros TimeInKey(std::string_view resting_or_deadline_key) {
  return static_cast<Micros>(KeyHead(resting_or_deadline_key, 1));
}

std::string_view GroupInRestingKey(std::string_view key) {
  return key.substr(std::min(key.size(), 1 + kNumberBytes));
}

Lease LeaseInKey(std::string_view leased_or_deadline_key) {
  const std::string_view key = leased_or_deadline_key;
  const size_t start = key.size() - std::min(key.size(), 2 * kNumberBytes);
  return {KeyHead(key, start), KeyHead(key, start + kNumberBytes)};
}

absl::StatusOr<std::optional<std::string>> ReadTaskRecord(const Spaces& store,
                                                          const KeySpace& space,
                                                          std::string_view key) {
  std::optional<std::string> record;
  WINNOW_RETURN_IF_ERROR(
      store.Find(space, {&key, 1}, 0, {}, [&](size_t, std::string_view value) { record = value; }));
  return record;
}

TaskChange TaskChange::Take(Decoder& in) {
  TaskChange change = {static_cast<Kind>(in.Fixed<uint8_t>()), in.Sized()};
  if (change.kind == Kind::kPut) {
    change.value = in.Sized();
  } else if (change.kind == Kind::kMarkDone) {
    change.expiry = TakeMicros(in).value_or(kNever);
  } else if (change.kind != Kind::kDelete) {
    in.Fail();
  }
  if (change.key.size() > kMaxTaskKeyBytes + 1 || change.value.size() > kMaxValueBytes) in.Fail();
  return change;
}

void TaskChange::AppendTo(std::string& out) const {
  out.push_back(static_cast<char>(kind));
  AppendSized(out, key);
  if (kind == Kind::kPut) AppendSized(out, value);
  if (kind == Kind::kMarkDone) AppendMicros(out, expiry);
}

}  // namespace winnow
