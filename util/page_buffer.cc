#include "util/page_buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "absl/base/config.h"
#include "util/status.h"

namespace winnow {
namespace {

constexpr size_t kHugePageBytes = size_t{2} << 20;

// Buffers below the first size come from the heap, those from the second up get a mapping each,
// and those between share huge pages. AddressSanitizer guards only the heap.
#ifdef ABSL_HAVE_ADDRESS_SANITIZER
constexpr size_t kLeastPooledBytes = size_t{8} << 20;
#else
constexpr size_t kLeastPooledBytes = size_t{32} << 10;
#endif
constexpr size_t kLeastMappedBytes = size_t{8} << 20;

constexpr size_t RoundUp(size_t value, size_t unit) { return (value + unit - 1) / unit * unit; }

size_t BytesToHugePage(const char* address) {
  return -reinterpret_cast<uintptr_t>(address) % kHugePageBytes;
}

// Maps whole huge pages at an aligned address, or returns null.
char* MapHugePages(size_t bytes) {
  const size_t kept = RoundUp(bytes, kHugePageBytes);
  void* mapping = mmap(nullptr, kept + kHugePageBytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  const size_t lead = BytesToHugePage(static_cast<char*>(mapping));
  char* start = static_cast<char*>(mapping) + lead;
  if (lead > 0) munmap(mapping, lead);
  munmap(start + kept, kHugePageBytes - lead);
  madvise(start, kept, MADV_HUGEPAGE);  // Only advice: small pages work too.
  return start;
}

// Packs buffers into shared huge pages, lowest address first, and gives the kernel back every
// huge page that falls empty.
class HugePagePool {
 public:
  char* Take(size_t bytes) {
    const std::lock_guard lock(mutex_);
    auto gap = std::find_if(gaps_.begin(), gaps_.end(),
                            [&](const auto& entry) { return entry.second >= bytes; });
    if (gap == gaps_.end()) {
      char* region = MapHugePages(kRegionBytes);
      if (region == nullptr) return nullptr;
      gap = gaps_.emplace(region, kRegionBytes).first;
    }
    const auto [start, size] = *gap;
    gaps_.erase(gap);
    if (size > bytes) gaps_.emplace(start + bytes, size - bytes);
    return start;
  }

  void Return(char* start, size_t bytes) {
    const std::lock_guard lock(mutex_);
    auto gap = gaps_.emplace(start, bytes).first;
    if (gap != gaps_.begin() && JoinWithNext(std::prev(gap))) {
      gap = std::prev(gaps_.upper_bound(start));
    }
    JoinWithNext(gap);
    const size_t lead = BytesToHugePage(gap->first);
    if (gap->second >= lead + kHugePageBytes) {
      madvise(gap->first + lead, (gap->second - lead) / kHugePageBytes * kHugePageBytes,
              MADV_DONTNEED);
    }
  }

 private:
  static constexpr size_t kRegionBytes = size_t{64} << 20;
  using Gaps = std::map<char*, size_t>;

  bool JoinWithNext(Gaps::iterator gap) {
    const auto next = std::next(gap);
    if (next == gaps_.end() || gap->first + gap->second != next->first) return false;
    gap->second += next->second;
    gaps_.erase(next);
    return true;
  }

  std::mutex mutex_;
  Gaps gaps_;
};

HugePagePool& Pool() {
  // Never destroyed, because a buffer in a static object may outlive any destructor here.
  static HugePagePool* const pool = std::make_unique<HugePagePool>().release();
  return *pool;
}

}  // namespace

void* AllocatePages(size_t bytes) {
  if (bytes > SIZE_MAX / 2) return nullptr;
  const size_t size = RoundUp(bytes, kCacheLineBytes);
  if (size >= kLeastMappedBytes) return MapHugePages(size);
  return size >= kLeastPooledBytes ? Pool().Take(size) : std::aligned_alloc(kCacheLineBytes, size);
}

void FreePages(void* data, size_t bytes) {
  const size_t size = RoundUp(bytes, kCacheLineBytes);
  if (size >= kLeastMappedBytes) {
    munmap(data, RoundUp(size, kHugePageBytes));
  } else if (size >= kLeastPooledBytes) {
    Pool().Return(static_cast<char*>(data), size);
  } else {
    std::free(data);
  }
}

absl::StatusOr<PageBuffer> PageBuffer::Allocate(size_t bytes) {
  if (bytes == 0) return PageBuffer();
  void* data = AllocatePages(bytes);
  if (data == nullptr) {
    return absl::ResourceExhaustedError(Cat("cannot allocate ", bytes, " bytes of memory"));
  }
  const size_t size = RoundUp(bytes, kCacheLineBytes);
  if (size < kLeastMappedBytes) std::memset(data, 0, size);  // A new mapping is zero already.
  return PageBuffer(static_cast<char*>(data), size);
}

size_t PageBuffer::ResidentBytes(size_t bytes) const {
  return size_ < kLeastMappedBytes ? size_ : std::min(RoundUp(bytes, kHugePageBytes), size_);
}

PageBuffer::~PageBuffer() { FreePages(data_, size_); }

}  // namespace winnow
