#pragma once

#include <cstddef>
#include <utility>

#include "absl/status/statusor.h"

namespace winnow {

inline constexpr size_t kCacheLineBytes = 64;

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

  template <typename Element>
  Element* as() const {
    return reinterpret_cast<Element*>(data_);
  }

 private:
  PageBuffer(char* data, size_t size) : data_(data), size_(size) {}

  char* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace winnow
