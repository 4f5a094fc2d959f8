#include "util/mapping.h"

#include <linux/magic.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <ctime>

namespace winnow {
namespace {

// A quarter of the mappings that Linux allows a process.
constexpr size_t kMostMappings = 16384;
constexpr int64_t kNanosPerCheck = 10'000'000;

// The handler may interrupt anything, so these take no lock. A range is free while it has no
// bytes, and counts only while it has a start.
struct GuardedRange {
  std::atomic<uint64_t> bytes = 0;
  std::atomic<char*> start = nullptr;
  std::atomic<pid_t> only_in = 0;  // A child has something else there, unless this is 0.
};
constinit std::array<GuardedRange, kMostMappings> guarded_ranges;

// Written only while the handler is not installed, by the thread that holds `is_installing`.
struct sigaction host_action;
std::atomic<bool> is_installing = false;

bool ReplaceWithZeros(const void* address) {
  for (const GuardedRange& range : guarded_ranges) {
    char* const start = range.start;
    const uint64_t bytes = range.bytes;
    if (start == nullptr || address < start || address >= start + bytes || range.start != start ||
        (range.only_in != 0 && range.only_in != getpid())) {
      continue;
    }
    // All of it: patching page by page would run out of mappings.
    constexpr int kZeros = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    return mmap(start, bytes, PROT_READ, kZeros, -1, 0) != MAP_FAILED;
  }
  return false;
}

bool HasHandler(const struct sigaction& action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

// Does what the kernel would have done without the guard.
void PassToHost(int number, siginfo_t* info, void* context) {
  const struct sigaction host = host_action;
  const bool is_fault = info->si_code > 0;  // Otherwise somebody sent it.
  if (host.sa_handler == SIG_IGN && !is_fault) return;
  if (!HasHandler(host) || (host.sa_flags & SA_RESETHAND) != 0) signal(number, SIG_DFL);
  if (!HasHandler(host)) {
    raise(number);
  } else if ((host.sa_flags & SA_SIGINFO) != 0) {
    host.sa_sigaction(number, info, context);
  } else {
    host.sa_handler(number);
  }
}

void OnBusError(int number, siginfo_t* info, void* context) {
  const int error = errno;
  const bool is_ours = info->si_code > 0 && ReplaceWithZeros(info->si_addr);
  errno = error;
  if (!is_ours) PassToHost(number, info, context);
}

// Installs the handler, and takes it away if this code is unloaded.
class BusErrorGuard {
 public:
  ~BusErrorGuard() {
    if (struct sigaction current{}; Stands(current)) sigaction(SIGBUS, &host_action, nullptr);
  }

  // A handler that came after this one stays, since it may call this one in its turn.
  bool Ensure() {
    if (is_installing.exchange(true)) return Stands();
    if (struct sigaction current{}; !Stands(current) && !(was_installed_ && HasHandler(current))) {
      host_action = current;
      current.sa_sigaction = OnBusError;
      current.sa_flags |= SA_SIGINFO | SA_ONSTACK | (HasHandler(host_action) ? 0 : SA_RESTART);
      current.sa_flags &= static_cast<int>(~SA_RESETHAND);
      was_installed_ = sigaction(SIGBUS, &current, nullptr) == 0;
    }
    is_installing = false;
    return Stands();
  }

 private:
  static bool Stands(struct sigaction& current) {
    return sigaction(SIGBUS, nullptr, &current) == 0 && current.sa_sigaction == OnBusError &&
           (current.sa_flags & SA_SIGINFO) != 0;
  }
  static bool Stands() {
    struct sigaction current {};
    return Stands(current);
  }

  bool was_installed_ = false;
};
constinit BusErrorGuard bus_error_guard;

bool BlocksBusErrors() {
  sigset_t blocked;
  return pthread_sigmask(SIG_BLOCK, nullptr, &blocked) != 0 || sigismember(&blocked, SIGBUS) != 0;
}

// Elsewhere a fault may wait for a network, or come because another host has removed the file.
bool IsLocal(int descriptor) {
  constexpr uint32_t kZfs = 0x2fc12fc1;
  constexpr uint32_t kBcachefs = 0xca451a4e;
  constexpr uint32_t kLocal[] = {
      EXT4_SUPER_MAGIC,      XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
      TMPFS_MAGIC,           RAMFS_MAGIC,     SQUASHFS_MAGIC,    kZfs,
      OVERLAYFS_SUPER_MAGIC, kBcachefs};
  struct statfs disk {};
  return fstatfs(descriptor, &disk) == 0 &&
         std::ranges::count(kLocal, static_cast<uint32_t>(disk.f_type)) > 0;
}

bool HasLimitedAddressSpace() {
  rlimit limit{};
  return getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

}  // namespace

std::shared_ptr<const char> MapGuarded(int descriptor, uint64_t bytes, Inheritance inheritance) {
  if (bytes == 0 || !IsLocal(descriptor) || HasLimitedAddressSpace()) return nullptr;
  const auto range = std::ranges::find_if(guarded_ranges, [&](GuardedRange& each) {
    uint64_t free = 0;
    return each.bytes == free && each.bytes.compare_exchange_strong(free, bytes);
  });
  if (range == guarded_ranges.end()) return nullptr;
  void* const start = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, descriptor, 0);
  if (start == MAP_FAILED) {
    range->bytes = 0;
    return nullptr;
  }
  madvise(start, bytes, MADV_RANDOM);  // Or else one fault reads megabytes.
  const bool stays_here =
      inheritance == Inheritance::kNone && madvise(start, bytes, MADV_DONTFORK) == 0;
  range->only_in = stays_here ? getpid() : 0;
  range->start = static_cast<char*>(start);
  return {static_cast<const char*>(start), [range](const char*) {
            char* const mapped = range->start.exchange(nullptr);
            if (range->only_in == 0 || range->only_in == getpid()) munmap(mapped, range->bytes);
            range->bytes = 0;
          }};
}

bool MayReadMappings() {
  struct Answer {
    int64_t expiry_nanos = 0;
    bool may_read = false;
  };
  thread_local Answer answer;
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  const int64_t now = time.tv_sec * 1'000'000'000 + time.tv_nsec;
  if (now >= answer.expiry_nanos) [[unlikely]] {
    timespec tick{};  // By which that clock may be behind.
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    answer = {now + std::max<int64_t>(kNanosPerCheck - tick.tv_nsec, 1),
              !BlocksBusErrors() && bus_error_guard.Ensure()};
  }
  return answer.may_read;
}

}  // namespace winnow
