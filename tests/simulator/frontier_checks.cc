#include "tests/simulator/frontier_checks.h"

#include <set>
#include <vector>

#include "absl/strings/str_split.h"
#include "collections/frontier/records.h"
#include "collections/set_state.h"
#include "tests/simulator/read_checks.h"
#include "util/status.h"

namespace winnow::test {

ModelTask ModelTask::Parse(std::string_view text) {
  const std::vector<std::string> parts = absl::StrSplit(ToAbsl(text), absl::MaxSplits(' ', 5));
  return {static_cast<State>(parts[0][0]), parts[1] == "1", std::stoll(parts[2]),
          std::stoull(parts[3]),           parts[4],        parts[5]};
}

std::string ModelTask::Encode() const {
  return Cat(std::string(1, static_cast<char>(state)), " ",
             state == State::kLeased && is_last_attempt, " ", priority, " ", attempt, " ", group,
             " ", payload);
}

void AddFrontierTo(Contents& sets, const DB& db) {
  const Spaces store(db);
  const auto description = Need(ReadDescription(store, kFrontierName));
  if (!description) return;
  const auto until = [](Micros time) {
    return Stored{"", time == kNever ? absl::InfiniteFuture() : absl::FromUnixMicros(time)};
  };
  FrontierCounts counted;
  FrontierCounts tallied;
  std::set<std::string> known;
  std::set<std::string> keys;
  const auto records = store.NewIterator(KeySpace::Tasks(description->number), {});
  for (records->SeekToFirst(); records->Valid(); records->Next()) {
    const auto tag = static_cast<TaskTag>(records->key()[0]);
    const std::string_view rest = records->key().substr(1);
    if (records->key() == kFrontierTallyKey) {
      tallied = Need(FrontierTally::Parse(records->value())).counts;
      counted.done = tallied.done;
      sets[std::string(kDoneCountKey)] = {Cat(tallied.done)};
    } else if (tag == TaskTag::kKnown) {
      known.emplace(rest);
    } else if (tag == TaskTag::kGroup) {
      sets[Cat(kRestPrefix, rest)] = until(Need(StoredGroup::Parse(records->value())).rest_end);
    } else if (tag == TaskTag::kQueued || tag == TaskTag::kLeased || tag == TaskTag::kFailed) {
      const auto [task, delay, deadline, is_last] = Need(StoredTask::Parse(records->value()));
      const bool waits = tag == TaskTag::kLeased && LeaseInKey(records->key()).owner == kNobody;
      const auto state = waits ? ModelTask::State::kQueued : static_cast<ModelTask::State>(tag);
      ++(state == ModelTask::State::kQueued   ? counted.queued
         : state == ModelTask::State::kLeased ? counted.leased
                                              : counted.failed);
      if (!keys.insert(task.key).second) throw Violation(Cat(Show(task.key), " has two tasks"));
      sets[Cat(kTaskPrefix, task.key)] = {
          ModelTask{state, is_last, task.priority, task.attempt, task.group, task.payload}
              .Encode()};
      if (tag == TaskTag::kLeased) sets[Cat(kTimerPrefix, task.key)] = until(deadline);
    }
  }
  Need(records->status());
  if (known != keys) throw Violation("the frontier's known keys are not those of its tasks");
  if (counted != tallied) throw Violation("the frontier's counts are not those of its tasks");
}

}  // namespace winnow::test
