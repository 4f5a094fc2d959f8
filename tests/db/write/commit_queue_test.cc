#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <latch>
#include <mutex>
#include <thread>

#include "db/write/commit_queue.h"
#include "tests/simulator/model.h"
#include "tests/support/sim_clock.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

TEST(ConcurrentCommitQueue, CommitsEachWriteOnceAndSharesGroups) {
  Clock clock;
  std::string committed;
  size_t largest_group = 0;
  CommitQueue queue(
      [&](std::span<const Changes> group, bool sync) {
        largest_group = std::max(largest_group, group.size());
        EXPECT_EQ(sync, group.front().encoded == "s");
        for (const Changes& changes : group) {
          committed += changes.encoded;
          EXPECT_TRUE(sync || changes.encoded != "s");
        }
        std::this_thread::yield();
        return absl::AbortedError("shared by the group");
      },
      /*most_group_bytes=*/3, clock);
  RunThreads(6, [&](int thread) {
    for (int i = 0; i < 300; ++i) {
      const bool sync = thread % 2 == 0;
      EXPECT_ERROR(queue.Write({sync ? "s" : "w", 1}, sync), kAborted, "shared");
    }
  });
  EXPECT_EQ(std::count(committed.begin(), committed.end(), 's'), 900);
  EXPECT_EQ(committed.size(), 1800);
  EXPECT_THAT(largest_group, testing::AnyOf(2, 3));
}

// Its timed waits never run out, and it tells a test who is waiting.
class PatientClock final : public SimClock {
 public:
  void Wait(std::condition_variable& changed, std::unique_lock<std::mutex>& lock,
            absl::Duration timeout, absl::FunctionRef<bool()> done) override {
    if (timeout == absl::ZeroDuration()) return;
    if (timeout != absl::InfiniteDuration()) timeouts.push_back(timeout);
    ++waits;
    waits.notify_all();
    changed.wait(lock, done);
  }

  void AwaitWaits(int count) const {
    for (int seen = waits; seen < count; seen = waits) waits.wait(seen);
  }

  std::atomic<int> waits = 0;
  std::vector<absl::Duration> timeouts;
};

// Seven writers queue during the first one's sync. The next leader must wait for that one to
// return.
TEST(ConcurrentCommitQueue, WritersThatSyncInALoopComeToShareEachSync) {
  for (const absl::Duration sync_time : {absl::Microseconds(100), absl::Seconds(1)}) {
    PatientClock clock;
    std::latch first_is_syncing(1);
    std::vector<size_t> groups;
    CommitQueue queue(
        [&](std::span<const Changes> group, bool) {
          groups.push_back(group.size());
          if (groups.size() == 1) first_is_syncing.count_down(), clock.AwaitWaits(7);
          if (groups.size() == 2) ++clock.waits, clock.waits.notify_all();
          clock.Advance(sync_time);
          return absl::OkStatus();
        },
        /*most_group_bytes=*/100, clock);
    RunThreads(8, [&](int thread) {
      if (thread > 0) first_is_syncing.wait();
      EXPECT_OK(queue.Write({"s", 1}, true));
      if (thread > 0) return;
      clock.AwaitWaits(8);  // The next leader is gathering, or has gone on without this one.
      EXPECT_OK(queue.Write({"s", 1}, true));
    });
    EXPECT_THAT(groups, testing::ElementsAre(1, 8));
    EXPECT_THAT(clock.timeouts,
                testing::ElementsAre(std::min(sync_time / 2, absl::Milliseconds(1))));
  }
}

}  // namespace
}  // namespace winnow::test
