#include "collections/frontier/lanes.h"

#include <algorithm>
#include <string>
#include <vector>

#include "util/status.h"

namespace winnow {
namespace {

constexpr size_t kMostBestLanes = 16;

int64_t JoinLane(TaskLane& lane, LaneEnd end) {
  return end == LaneEnd::kFront ? --lane.head : lane.tail++;
}

}  // namespace

absl::Status MissingTaskRecordError(const TaskStore& store) {
  return store.Error(absl::StatusCode::kDataLoss,
                     "lacks one of its records; `winnow repair` rebuilds it from the rest");
}

absl::StatusOr<int64_t> LaneKeeper::Join(int64_t priority, LaneEnd end) {
  std::vector<TaskLane>& best = lanes_.best;
  auto lane =
      std::ranges::find_if(best, [&](const TaskLane& each) { return each.priority <= priority; });
  if (lane == best.end() && lanes_.others > 0) {
    const std::string key = LaneKey(tag_, group_, priority);
    WINNOW_ASSIGN_OR_RETURN(const auto record, draft_.Get(key));
    WINNOW_ASSIGN_OR_RETURN(TaskLane other, record ? TaskLane::Parse(*record) : TaskLane{priority});
    const int64_t place = JoinLane(other, end);
    draft_.Put(key, other.Encode());
    lanes_.others += !record;
    return place;
  }

  if (lane == best.end() || lane->priority != priority) lane = best.insert(lane, {priority});
  const int64_t place = JoinLane(*lane, end);
  if (best.size() > kMostBestLanes) {
    draft_.Put(LaneKey(tag_, group_, best.back().priority), best.back().Encode());
    best.pop_back();
    ++lanes_.others;
  }
  return place;
}

absl::Status LaneKeeper::Advance() {
  std::vector<TaskLane>& best = lanes_.best;
  if (++best.front().head < best.front().tail) return absl::OkStatus();
  const int64_t priority = best.front().priority;
  best.erase(best.begin());
  if (!best.empty() || lanes_.others == 0) return absl::OkStatus();

  // A seek from the start would pass over the deleted records of all the higher lanes.
  WINNOW_ASSIGN_OR_RETURN(
      const TaskStretch next,
      draft_.Scan(LanesPrefix(tag_, group_), kMostBestLanes, LaneKey(tag_, group_, priority)));
  for (const auto& [key, record] : next.records) {
    if (best.size() == kMostBestLanes || lanes_.others == 0) break;
    WINNOW_ASSIGN_OR_RETURN(best.emplace_back(), TaskLane::Parse(record));
    draft_.Delete(key);
    --lanes_.others;
  }
  return best.empty() ? MissingTaskRecordError(draft_.store()) : absl::OkStatus();
}

}  // namespace winnow
