#pragma once

#include <cerrno>
#include <string>
#include <utility>

#include <sys/types.h>
#include "util/fork.h"

namespace winnow {

// One of the library's file descriptors, which keeps out of the host program's way. It is never 0,
// 1 or 2, so nothing that the program prints can reach it. It is closed by exec. It is closed in a
// forked child too, if it holds a lock or if its owner cannot be used there; any call on it then
// fails.
class Descriptor {
 public:
  explicit Descriptor(std::string path) : path_(std::move(path)) {}
  Descriptor(const Descriptor&) = delete;
  ~Descriptor();

  // As openat, and returns an errno value or 0. Call it until it succeeds once. Only a descriptor
  // that is opened as `lockable` may be locked.
  int Open(int base, const char* name, int flags, bool lockable = false, mode_t mode = 0666);

  // These two are flock, with no waiting.
  int Lock(bool is_shared);
  void Unlock();
  // For one that is to hold locks of another kind.
  void KeepFromChildren() { holds_lock_ = true; }

  // Hands the descriptor over to the caller.
  int Release();

  int number() const { return number_; }
  // For messages.
  const std::string& path() const { return path_; }

 private:
  static void CloseInChild();

  const std::string path_;
  const ForkWatch owner_{ForkWatch::Forks::kAmongThreads};
  int number_ = -1;
  bool holds_lock_ = false;
  // In the list of all that are open.
  Descriptor* next_ = nullptr;
  Descriptor** link_to_this_ = nullptr;
};

// Repeats a system call until no signal interrupts it.
template <typename Call>
auto RetryInterrupted(const Call& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

}  // namespace winnow
