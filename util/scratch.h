#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>

namespace winnow {

// A buffer to reuse. Unlike a string, it neither zeroes nor copies when it grows.
class Scratch {
 public:
  // Invalidates what earlier calls returned.
  std::span<char> Take(size_t bytes) {
    if (bytes > capacity_) {
      const size_t capacity = std::max(bytes + std::min(bytes / 4, kMostSpareBytes), size_t{64});
      *this = {};
      data_ = std::make_unique_for_overwrite<char[]>(capacity);
      capacity_ = capacity;
    }
    return {data_.get(), bytes};
  }

  // Frees the memory if one large use has left more than `bytes` of it.
  void Trim(size_t bytes) {
    if (capacity_ > bytes) *this = {};
  }

 private:
  static constexpr size_t kMostSpareBytes = size_t{1} << 20;

  std::unique_ptr<char[]> data_;
  size_t capacity_ = 0;
};

}  // namespace winnow
