#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <mutex>

#include "absl/status/status.h"
#include "util/executor.h"

namespace winnow {

// Pieces of one job, which its thread shares with any idle threads of the compaction lane. It does
// whichever they have not begun, so it never waits for a task to start.
class SharedWork {
 public:
  explicit SharedWork(Executor& executor) : executor_(executor) {}
  SharedWork(const SharedWork&) = delete;
  // Drops the pieces that have not begun, and waits for the others.
  ~SharedWork();

  void Add(std::function<absl::Status()> piece);
  // Works or waits until no more than that many pieces are unfinished. Returns the first error of
  // any piece, after which no other begins.
  absl::Status Finish(size_t most_unfinished = 0);

 private:
  struct State {
    // Returns false if none is waiting.
    bool RunOne(std::unique_lock<std::mutex>& lock) noexcept;

    std::mutex mutex;
    std::condition_variable piece_ended;
    std::list<std::function<absl::Status()>> waiting;
    size_t running = 0;
    absl::Status status;
  };

  Executor& executor_;
  const std::shared_ptr<State> state_ = std::make_shared<State>();  // Tasks may outlive this.
};

}  // namespace winnow
