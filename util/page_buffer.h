#pragma once

#include <cstddef>
#include <new>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "util/prefetch.h"

namespace winnow {

// Zeroed memory, aligned to a cache line, for data that is probed at random. All but small buffers
// sit on huge pages where the kernel has them, since a TLB miss costs as much as the probe.
class PageBuffer {
 public:
  // ResourceExhausted if the memory cannot be had.
  static absl::StatusOr<PageBuffer> Allocate(size_t bytes);

  PageBuffer() = default;
  PageBuffer(PageBuffer&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  PageBuffer& operator=(PageBuffer&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~PageBuffer();

  char* data() const { return data_; }
  // What was asked for, rounded up to whole cache lines.
  size_t size() const { return size_; }

  // Takes the page faults now, so that whoever fills the buffer need not. It changes no byte, and
  // returns whether it did anything.
  bool Prefault() const;
  // The memory that it really takes if only the first `bytes` have been touched.
  size_t ResidentBytes(size_t bytes) const;

  template <typename Element>
  Element* as() const {
    return reinterpret_cast<Element*>(data_);
  }

 private:
  PageBuffer(char* data, size_t size) : data_(data), size_(size) {}

  char* data_ = nullptr;
  size_t size_ = 0;
};

// The same memory, not zeroed; null if it cannot be had.
void* AllocatePages(size_t bytes);
void FreePages(void* data, size_t bytes);

// Puts a container in that memory. Beside the huge pages, it keeps large short-lived arrays out of
// the heap, which would hold on to each thread's peak.
template <typename Element>
struct PageAllocator {
  using value_type = Element;

  PageAllocator() = default;
  template <typename Other>
  PageAllocator(const PageAllocator<Other>&) {}  // NOLINT(google-explicit-constructor)
  bool operator==(const PageAllocator&) const = default;

  Element* allocate(size_t count) {
    if (void* data = AllocatePages(count * sizeof(Element))) return static_cast<Element*>(data);
    throw std::bad_alloc();  // As any container's allocator does.
  }
  void deallocate(Element* data, size_t count) { FreePages(data, count * sizeof(Element)); }
};

template <typename Element>
using PageVector = std::vector<Element, PageAllocator<Element>>;

}  // namespace winnow
