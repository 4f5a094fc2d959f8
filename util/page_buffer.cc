#include "util/page_buffer.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>

#include "absl/base/config.h"
#include "util/fork.h"
#include "util/out_of_memory.h"
#include "util/status.h"

namespace winnow {
namespace {

// Buffers below the first size come from the heap, those from the second up get a mapping each,
// and those between share huge pages. AddressSanitizer guards only the heap.
#ifdef ABSL_HAVE_ADDRESS_SANITIZER
constexpr size_t kLeastPooledBytes = size_t{8} << 20;
constexpr size_t kLeastReservedBytes = size_t{8} << 20;
#else
constexpr size_t kLeastPooledBytes = size_t{32} << 10;
constexpr size_t kLeastReservedBytes = kLeastPooledBytes;
#endif
constexpr size_t kLeastMappedBytes = size_t{8} << 20;

constexpr size_t RoundUp(size_t value, size_t unit) { return (value + unit - 1) / unit * unit; }

size_t BytesToHugePage(const char* address) {
  return -reinterpret_cast<uintptr_t>(address) % kHugePageBytes;
}

size_t PageBytes() { return static_cast<size_t>(getpagesize()); }

// What Reserve maps. A large buffer ends in a whole huge page, and for a small one that would be
// too wasteful.
size_t ReservedBytes(size_t size) {
  return RoundUp(size, size >= kLeastMappedBytes ? kHugePageBytes : PageBytes());
}

// Maps whole pages at the start of a huge page, or returns null.
char* MapAligned(size_t bytes, int advice) {
  void* mapping = mmap(nullptr, bytes + kHugePageBytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  const size_t lead = BytesToHugePage(static_cast<char*>(mapping));
  char* start = static_cast<char*>(mapping) + lead;
  if (lead > 0) munmap(mapping, lead);
  munmap(start + bytes, kHugePageBytes - lead);
  madvise(start, bytes, advice);  // Only advice: pages of either size work.
  return start;
}

char* MapHugePages(size_t bytes) {
  return MapAligned(RoundUp(bytes, kHugePageBytes), MADV_HUGEPAGE);
}

absl::Status CannotAllocate(size_t bytes) {
  return OutOfMemoryError(Cat("cannot allocate ", bytes, " bytes of memory"));
}

// Packs buffers into shared pages, and gives the kernel back every page that falls empty.
// A buffer takes the smallest gap that fits, so holes are filled before a new page is touched.
class PagePool {
 public:
  // A forked child may use the pool, so no other thread may be inside it at the fork.
  std::mutex& mutex() { return mutex_; }

  // Pages are huge except while there is some SmallPageScope.
  void CountSmallPageScopes(int change) {
    const std::lock_guard lock(mutex_);
    const int before = advice();
    small_page_scopes_ += change;
    if (advice() == before) return;
    for (const std::span<char> region : regions_) madvise(region.data(), region.size(), advice());
  }

  char* Take(size_t bytes) {
    const std::lock_guard lock(mutex_);
    if (by_size_.empty() || by_size_.rbegin()->first < bytes) {
      // Regions grow with use, so that a small program takes little address space.
      const size_t region_bytes = std::clamp(mapped_bytes_, kLeastMappedBytes, kMostRegionBytes);
      regions_.reserve(regions_.size() + 1);
      char* region = MapAligned(region_bytes, advice());
      if (region == nullptr) return nullptr;
      regions_.emplace_back(region, region_bytes);
      mapped_bytes_ += region_bytes;
      AddGap(region, region_bytes);
    }
    // What is left of the gap reuses its nodes, so nothing can fail from here on.
    auto by_size = by_size_.extract(by_size_.lower_bound({bytes, nullptr}));
    const auto [size, start] = by_size.value();
    auto by_start = by_start_.extract(start);
    if (size > bytes) {
      by_size.value() = {size - bytes, start + bytes};
      by_start.key() = start + bytes;
      by_start.mapped() = size - bytes;
      by_size_.insert(std::move(by_size));
      by_start_.insert(std::move(by_start));
    }
    return start;
  }

  void Return(char* start, size_t bytes) {
    const std::lock_guard lock(mutex_);
    // The pages that the buffer touches. The gap's others have been given back already.
    const size_t page = small_page_scopes_ > 0 ? PageBytes() : kHugePageBytes;
    char* const first_page = start - reinterpret_cast<uintptr_t>(start) % page;
    char* const pages_end = start + bytes + -reinterpret_cast<uintptr_t>(start + bytes) % page;
    if (const auto next = by_start_.find(start + bytes); next != by_start_.end()) {
      bytes += next->second;
      RemoveGap(next->first, next->second);
    }
    if (const auto after = by_start_.upper_bound(start); after != by_start_.begin()) {
      if (const auto [before, size] = *std::prev(after); before + size == start) {
        RemoveGap(before, size);
        start = before;
        bytes += size;
      }
    }
    // With no memory to note the gap in, only its addresses are lost.
    CatchOutOfMemory([&] { AddGap(start, bytes); });
    char* const from = first_page < start ? first_page + page : first_page;
    char* const to = pages_end > start + bytes ? pages_end - page : pages_end;
    if (from < to) madvise(from, static_cast<size_t>(to - from), MADV_DONTNEED);
  }

 private:
  static constexpr size_t kMostRegionBytes = size_t{64} << 20;

  int advice() const { return small_page_scopes_ > 0 ? MADV_NOHUGEPAGE : MADV_HUGEPAGE; }

  void AddGap(char* start, size_t size) {
    // Both nodes are made before either is inserted.
    decltype(by_start_) node = {{start, size}};
    by_size_.emplace(size, start);
    by_start_.merge(node);
  }
  void RemoveGap(char* start, size_t size) {
    by_start_.erase(start);
    by_size_.erase({size, start});
  }

  std::mutex mutex_;
  int small_page_scopes_ = 0;
  std::vector<std::span<char>> regions_;
  size_t mapped_bytes_ = 0;
  std::map<char*, size_t> by_start_;
  std::set<std::pair<size_t, char*>> by_size_;
};

PagePool& Pool() {
  // Never destroyed, because a buffer in a static object may outlive any destructor here.
  static PagePool* const pool = [] {
    auto made = std::make_unique<PagePool>();
    const auto unlock = [] { Pool().mutex().unlock(); };
    HandleForks([] { Pool().mutex().lock(); }, unlock, unlock);
    return made.release();
  }();
  return *pool;
}

}  // namespace

SmallPageScope::SmallPageScope() { Pool().CountSmallPageScopes(1); }
SmallPageScope::~SmallPageScope() { Pool().CountSmallPageScopes(-1); }

void* AllocatePages(size_t bytes) {
  if (bytes > SIZE_MAX / 2) return nullptr;
  const size_t size = RoundUp(bytes, kCacheLineBytes);
  if (size >= kLeastMappedBytes) return MapHugePages(size);
  if (size >= kLeastPooledBytes) return Pool().Take(size);
  return operator new (size, std::align_val_t{kCacheLineBytes}, std::nothrow);
}

void FreePages(void* data, size_t bytes) {
  const size_t size = RoundUp(bytes, kCacheLineBytes);
  if (size >= kLeastMappedBytes) {
    munmap(data, RoundUp(size, kHugePageBytes));
  } else if (size >= kLeastPooledBytes) {
    Pool().Return(static_cast<char*>(data), size);
  } else {
    operator delete (data, std::align_val_t{kCacheLineBytes});
  }
}

absl::StatusOr<PageBuffer> PageBuffer::Allocate(size_t bytes) {
  if (bytes == 0) return PageBuffer();
  void* data = AllocatePages(bytes);
  if (data == nullptr) return CannotAllocate(bytes);
  const size_t size = RoundUp(bytes, kCacheLineBytes);
  if (size < kLeastMappedBytes) std::memset(data, 0, size);  // A new mapping is zero already.
  return PageBuffer(static_cast<char*>(data), size, /*is_reserved=*/false);
}

absl::StatusOr<PageBuffer> PageBuffer::Reserve(size_t bytes) {
  if (bytes < kLeastReservedBytes || bytes > SIZE_MAX / 2) return Allocate(bytes);
  const size_t size = RoundUp(bytes, kCacheLineBytes);
  char* data = MapAligned(ReservedBytes(size), MADV_NOHUGEPAGE);
  if (data == nullptr) return CannotAllocate(bytes);
  return PageBuffer(data, size, /*is_reserved=*/true);
}

void PageBuffer::UseHugePages() const {
  if (is_reserved_ && size_ >= kHugePageBytes) madvise(data_, ReservedBytes(size_), MADV_HUGEPAGE);
}

bool PageBuffer::Prefault() const {
#ifdef MADV_POPULATE_WRITE
  if (!is_reserved_ || size_ < kHugePageBytes) return false;
  UseHugePages();
  // A page at a time, since each call keeps other threads from mapping memory.
  for (size_t offset = 0; offset < size_; offset += kHugePageBytes) {
    const size_t bytes = std::min(kHugePageBytes, ReservedBytes(size_) - offset);
    if (madvise(data_ + offset, bytes, MADV_POPULATE_WRITE) != 0) return false;
  }
  return true;
#else
  return false;
#endif
}

size_t PageBuffer::ResidentBytes(size_t front, size_t back, bool uses_huge_pages) const {
  if (!is_reserved_) return size_;
  const size_t page = uses_huge_pages && size_ >= kHugePageBytes ? kHugePageBytes : PageBytes();
  const size_t mapped = ReservedBytes(size_);
  const size_t back_start = back == 0 ? mapped : (size_ - back) / page * page;
  return std::min(RoundUp(front, page) + mapped - back_start, mapped);
}

PageBuffer::~PageBuffer() {
  if (is_reserved_) {
    munmap(data_, ReservedBytes(size_));
  } else {
    FreePages(data_, size_);
  }
}

}  // namespace winnow
