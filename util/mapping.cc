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
#include <cstring>
#include <ctime>
#include <span>
#include <utility>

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
  std::atomic<int> protection = PROT_NONE;
  std::atomic<bool> has_faulted = false;
};
constinit std::array<GuardedRange, kMostMappings> guarded_ranges;

// Written only while the handler is not installed, by the thread that holds `is_installing`.
struct sigaction host_action;
std::atomic<bool> is_installing = false;

bool ReplaceWithZeros(const void* address) {
  for (GuardedRange& range : guarded_ranges) {
    char* const start = range.start;
    const uint64_t bytes = range.bytes;
    if (start == nullptr || address < start || address >= start + bytes || range.start != start ||
        (range.only_in != 0 && range.only_in != getpid())) {
      continue;
    }
    // All of it: patching page by page would run out of mappings.
    constexpr int kZeros = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    range.has_faulted = true;
    return mmap(start, bytes, range.protection, kZeros, -1, 0) != MAP_FAILED;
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

// On a file system that is not local, a fault may wait for a network, or come because another host
// has removed the file.
bool IsOnKnownDisk(int descriptor, bool must_write_in_place) {
  constexpr uint32_t kZfs = 0x2fc12fc1;
  constexpr uint32_t kBcachefs = 0xca451a4e;
  constexpr uint32_t kWrittenInPlace[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, TMPFS_MAGIC,
                                          RAMFS_MAGIC, OVERLAYFS_SUPER_MAGIC};
  constexpr uint32_t kOtherLocal[] = {BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC, SQUASHFS_MAGIC, kZfs,
                                      kBcachefs};
  struct statfs disk {};
  const auto is_among = [&](std::span<const uint32_t> types) {
    return std::ranges::count(types, static_cast<uint32_t>(disk.f_type)) > 0;
  };
  return fstatfs(descriptor, &disk) == 0 &&
         (is_among(kWrittenInPlace) || (!must_write_in_place && is_among(kOtherLocal)));
}

bool SuitsMappings(int descriptor, int protection) {
  rlimit limit{};
  return IsOnKnownDisk(descriptor, protection != PROT_READ) && getrlimit(RLIMIT_AS, &limit) == 0 &&
         limit.rlim_cur == RLIM_INFINITY;
}

struct Unmapper {
  void operator()(GuardedRange* range) const {
    char* const start = range->start.exchange(nullptr);
    if (range->only_in == 0 || range->only_in == getpid()) munmap(start, range->bytes);
    range->bytes = 0;
  }
};
using MappedRange = std::unique_ptr<GuardedRange, Unmapper>;

MappedRange MapRange(int descriptor, uint64_t bytes, int protection, Inheritance inheritance) {
  if (bytes == 0) return nullptr;
  const auto range = std::ranges::find_if(guarded_ranges, [&](GuardedRange& each) {
    uint64_t free = 0;
    return each.bytes == free && each.bytes.compare_exchange_strong(free, bytes);
  });
  if (range == guarded_ranges.end()) return nullptr;
  void* const start = mmap(nullptr, bytes, protection, MAP_SHARED, descriptor, 0);
  if (start == MAP_FAILED) {
    range->bytes = 0;
    return nullptr;
  }
  madvise(start, bytes, MADV_RANDOM);  // Or else one fault reads megabytes.
  const bool stays_here =
      inheritance == Inheritance::kNone && madvise(start, bytes, MADV_DONTFORK) == 0;
  range->only_in = stays_here ? getpid() : 0;
  range->protection = protection;
  range->has_faulted = false;
  range->start = static_cast<char*>(start);
  return MappedRange(&*range);
}

class GuardedWrites final : public WritableMapping {
 public:
  explicit GuardedWrites(MappedRange range) : range_(std::move(range)), start_(range_->start) {}

  bool Store(uint64_t offset, std::string_view bytes) override {
    if (!MayUseMappings()) return false;
    std::memcpy(start_ + offset, bytes.data(), bytes.size());
    return IsWhole();
  }

  bool StoreWord(uint64_t offset, uint64_t word) override {
    if (!MayUseMappings()) return false;
    std::atomic_ref(*reinterpret_cast<uint64_t*>(start_ + offset))
        .store(word, std::memory_order_release);
    return IsWhole();
  }

  bool Load(uint64_t offset, std::span<char> bytes) const override {
    if (!MayUseMappings()) return false;
    std::memcpy(bytes.data(), start_ + offset, bytes.size());
    return true;
  }

 private:
  bool IsWhole() const {
    std::atomic_signal_fence(std::memory_order_seq_cst);  // The handler ran inside the store.
    return !range_->has_faulted.load(std::memory_order_relaxed);
  }

  const MappedRange range_;
  char* const start_;
};

}  // namespace

std::shared_ptr<const char> MapGuarded(int descriptor, uint64_t bytes, Inheritance inheritance) {
  if (!SuitsMappings(descriptor, PROT_READ)) return nullptr;
  const std::shared_ptr<GuardedRange> range = MapRange(descriptor, bytes, PROT_READ, inheritance);
  if (range == nullptr) return nullptr;
  return {range, range->start.load()};
}

std::unique_ptr<WritableMapping> MapForWriting(int descriptor, uint64_t bytes) {
  if (!SuitsMappings(descriptor, PROT_READ | PROT_WRITE)) return nullptr;
  MappedRange range = MapRange(descriptor, bytes, PROT_READ | PROT_WRITE, Inheritance::kNone);
  if (range == nullptr) return nullptr;
#ifdef MADV_POPULATE_WRITE
  madvise(range->start, bytes, MADV_POPULATE_WRITE);  // So that no store waits for a fault.
#endif
  return std::make_unique<GuardedWrites>(std::move(range));
}

bool IsOnLocalDisk(int descriptor) {
  return IsOnKnownDisk(descriptor, /*must_write_in_place=*/false);
}

SharedMemory MapForSharing(int descriptor, uint64_t bytes) {
  bus_error_guard.Ensure();
  const std::shared_ptr<GuardedRange> range =
      MapRange(descriptor, bytes, PROT_READ | PROT_WRITE, Inheritance::kByChildren);
  if (range == nullptr) return {};
  return {{range, range->start.load()}, &range->has_faulted};
}

bool MayUseMappings() {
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
