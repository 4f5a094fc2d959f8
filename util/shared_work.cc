#include "util/shared_work.h"

#include <utility>

#include "util/out_of_memory.h"

namespace winnow {

SharedWork::~SharedWork() {
  std::unique_lock lock(state_->mutex);
  state_->waiting.clear();
  state_->piece_ended.wait(lock, [&] { return state_->running == 0; });
}

void SharedWork::Add(std::function<absl::Status()> piece) {
  {
    const std::lock_guard lock(state_->mutex);
    state_->waiting.push_back(std::move(piece));
  }
  executor_.PostHint(Executor::Lane::kCompaction, [state = state_] {
    std::unique_lock lock(state->mutex);
    state->RunOne(lock);
  });
}

absl::Status SharedWork::Finish(size_t most_unfinished) {
  State& state = *state_;
  std::unique_lock lock(state.mutex);
  const auto is_done = [&] { return state.waiting.size() + state.running <= most_unfinished; };
  while (!is_done() && state.RunOne(lock)) {
  }
  state.piece_ended.wait(lock, is_done);
  return state.status;
}

bool SharedWork::State::RunOne(std::unique_lock<std::mutex>& lock) noexcept {
  if (waiting.empty()) return false;
  std::function<absl::Status()> piece = std::move(waiting.front());
  waiting.pop_front();
  if (!status.ok()) return true;
  ++running;
  lock.unlock();
  absl::Status result = CatchOutOfMemory(piece);
  piece = nullptr;
  lock.lock();
  status.Update(std::move(result));
  --running;
  piece_ended.notify_all();
  return true;
}

}  // namespace winnow
