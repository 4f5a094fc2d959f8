#include "util/descriptor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <optional>

#include "util/assert.h"

namespace winnow {
namespace {

constexpr int kStandardDescriptors = 3;

// Guards the list, and is held across a fork.
std::mutex list_mutex;
Descriptor* first_open = nullptr;

// A placeholder counts as closed here, since poll refuses O_PATH descriptors.
bool AnyStandardDescriptorIsClosed() {
  std::array<pollfd, kStandardDescriptors> all = {{{0, 0, 0}, {1, 0, 0}, {2, 0, 0}}};
  return poll(all.data(), all.size(), 0) < 0 || std::ranges::any_of(all, [](const pollfd& each) {
           return (each.revents & POLLNVAL) != 0;
         });
}

// Fills the standard descriptors that are closed, for as long as it lives. Moving a descriptor away
// after the open would leave a moment in which another thread could print into the file. Reads and
// writes on a placeholder fail just as on a closed descriptor.
class Placeholders {
 public:
  Placeholders() {
    while (count_ < numbers_.size()) {
      const int number = open("/", O_PATH | O_CLOEXEC);
      if (number >= kStandardDescriptors) close(number);
      if (number < 0 || number >= kStandardDescriptors) break;
      numbers_[count_++] = number;
    }
  }
  Placeholders(const Placeholders&) = delete;
  ~Placeholders() {
    while (count_ > 0) close(numbers_[--count_]);
  }

 private:
  std::array<int, kStandardDescriptors> numbers_ = {};
  size_t count_ = 0;
};

}  // namespace

Descriptor::~Descriptor() {
  if (const int number = Release(); number >= 0) close(number);
}

int Descriptor::Open(int base, const char* name, int flags, bool lockable, mode_t mode) {
  [[maybe_unused]] static const bool handles_forks =
      (HandleForks([] { list_mutex.lock(); }, [] { list_mutex.unlock(); }, CloseInChild), true);
  WINNOW_ASSERT(number_ < 0);

  // A child that got a copy before it was listed would share any lock that is later taken on it.
  std::unique_lock lock(list_mutex, std::defer_lock);
  const bool needs_placeholders = AnyStandardDescriptorIsClosed();
  if (lockable || needs_placeholders) lock.lock();
  std::optional<Placeholders> placeholders;
  if (needs_placeholders) placeholders.emplace();
  number_ = RetryInterrupted([&] { return openat(base, name, flags | O_CLOEXEC, mode); });
  if (number_ < 0) return errno;

  if (!lock) lock.lock();
  next_ = std::exchange(first_open, this);
  link_to_this_ = &first_open;
  if (next_ != nullptr) next_->link_to_this_ = &next_;
  return 0;
}

int Descriptor::Release() {
  const std::lock_guard lock(list_mutex);
  if (link_to_this_ == nullptr) return -1;
  if (next_ != nullptr) next_->link_to_this_ = link_to_this_;
  *std::exchange(link_to_this_, nullptr) = next_;
  return std::exchange(number_, -1);
}

int Descriptor::Lock(bool is_shared) {
  if (flock(number_, (is_shared ? LOCK_SH : LOCK_EX) | LOCK_NB) < 0) return errno;
  holds_lock_ = true;
  return 0;
}

// Closing is not enough: a child made by vfork or clone runs no handler, and shares the lock.
void Descriptor::Unlock() {
  if (std::exchange(holds_lock_, false)) flock(number_, LOCK_UN);
}

void Descriptor::CloseInChild() {
  for (Descriptor* each = first_open; each != nullptr; each = each->next_) {
    if (each->number_ >= 0 && (each->holds_lock_ || each->owner_.has_forked())) {
      close(std::exchange(each->number_, -1));
    }
  }
  list_mutex.unlock();
}

}  // namespace winnow
