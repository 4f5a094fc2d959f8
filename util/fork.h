// A forked child has a copy of every object, but only the thread that forked. Any lock that another
// thread held stays held for ever, and whatever that thread was changing stays half changed.
#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace winnow {

// Tells an object that it is now in a child of the process that made it, with no system call.
class ForkWatch {
 public:
  enum class Forks {
    kAll,
    // Only those of a process that had other threads. After any other, a copy is sound.
    kAmongThreads,
  };

  explicit ForkWatch(Forks forks);

  bool has_forked() const { return count_->load(std::memory_order_relaxed) != count_at_start_; }

 private:
  const std::atomic<uint64_t>* count_;
  uint64_t count_at_start_;
};

// Registers handlers as pthread_atfork does. In `in_child`, every ForkWatch knows of the fork.
void HandleForks(void (*before)(), void (*in_parent)(), void (*in_child)());

// Keeps `object` from ever being destroyed.
template <typename Pointer>
void Abandon(Pointer object) {
  union Storage {
    ~Storage() {}  // NOLINT(modernize-use-equals-default): it must not destroy the member.
    Pointer object;
  };
  [[maybe_unused]] const Storage storage = {std::move(object)};
}

}  // namespace winnow
