#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "util/prefetch.h"

namespace winnow {

inline constexpr size_t kHugePageBytes = size_t{2} << 20;

// Zeroed memory, aligned to a cache line, for data that is probed at random. All but small buffers
// sit on huge pages where the kernel has them, since a TLB miss costs as much as the probe.
class PageBuffer {
 public:
  // ResourceExhausted if the memory cannot be had.
  static absl::StatusOr<PageBuffer> Allocate(size_t bytes);
  // The same for a buffer that may stay almost empty. It takes memory as it is touched, in small
  // pages until UseHugePages, and gives all of it back to the system when it is freed.
  static absl::StatusOr<PageBuffer> Reserve(size_t bytes);

  PageBuffer() = default;
  PageBuffer(PageBuffer&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)),
        size_(std::exchange(other.size_, 0)),
        is_reserved_(std::exchange(other.is_reserved_, false)) {}
  PageBuffer& operator=(PageBuffer&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(is_reserved_, other.is_reserved_);
    return *this;
  }
  ~PageBuffer();

  char* data() const { return data_; }
  // What was asked for, rounded up to whole cache lines.
  size_t size() const { return size_; }

  // These three are for a buffer from Reserve, and change no byte.
  void UseHugePages() const;
  // Takes the page faults now, in huge pages, so that whoever fills the buffer need not. Returns
  // whether it did anything.
  bool Prefault() const;
  // The memory that it takes if only its first `front` and last `back` bytes have been touched.
  size_t ResidentBytes(size_t front, size_t back, bool uses_huge_pages) const;

  template <typename Element>
  Element* as() const {
    return reinterpret_cast<Element*>(data_);
  }

 private:
  PageBuffer(char* data, size_t size, bool is_reserved)
      : data_(data), size_(size), is_reserved_(is_reserved) {}

  char* data_ = nullptr;
  size_t size_ = 0;
  bool is_reserved_ = false;  // Whether it is a mapping that Reserve made.
};

// Buffers that share a huge page keep all of it resident until the last is freed, which can waste
// more than they use. While one of these lives, the process's new buffers share small pages
// instead.
class SmallPageScope {
 public:
  SmallPageScope();
  SmallPageScope(const SmallPageScope&) = delete;
  ~SmallPageScope();
};

// The same memory, not zeroed; null if it cannot be had.
void* AllocatePages(size_t bytes);
void FreePages(void* data, size_t bytes);

// Puts a container in that memory. Beside the huge pages, it keeps large short-lived arrays out of
// the heap, which would hold on to each thread's peak. A tiny array is not aligned to a cache line,
// since that costs the heap several times as much.
template <typename Element>
struct PageAllocator {
  using value_type = Element;

  PageAllocator() = default;
  template <typename Other>
  PageAllocator(const PageAllocator<Other>&) {}  // NOLINT(google-explicit-constructor)
  bool operator==(const PageAllocator&) const = default;

  static constexpr size_t kMostTinyElements = 1024 / sizeof(Element);

  Element* allocate(size_t count) {
    if (count <= kMostTinyElements) return std::allocator<Element>().allocate(count);
    if (void* data = AllocatePages(count * sizeof(Element))) return static_cast<Element*>(data);
    throw std::bad_alloc();  // As any container's allocator does.
  }
  void deallocate(Element* data, size_t count) {
    if (count <= kMostTinyElements) return std::allocator<Element>().deallocate(data, count);
    FreePages(data, count * sizeof(Element));
  }
};

template <typename Element>
using PageVector = std::vector<Element, PageAllocator<Element>>;

}  // namespace winnow
