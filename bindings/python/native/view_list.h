#pragma once

#include <algorithm>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace winnow::python {

// Views of bytes, with whatever keeps those alive and unchanged. It needs no GIL.
class ViewList {
 public:
  const std::vector<std::string_view>& views() const { return views_; }

  void Reserve(size_t count) { views_.reserve(count); }

  void AddCopy(std::string_view bytes) {
    if (bytes.size() > room_ || next_ == nullptr) {
      block_bytes_ = std::min(2 * block_bytes_, kMostBlockBytes);
      room_ = std::max(bytes.size(), block_bytes_);
      next_ = blocks_.emplace_back(std::make_unique_for_overwrite<char[]>(room_)).get();
    }
    views_.emplace_back(next_, bytes.size());
    next_ = std::copy(bytes.begin(), bytes.end(), next_);
    room_ -= bytes.size();
  }

  void AddDecimal(std::integral auto number) {
    char digits[24];
    AddCopy({digits, std::to_chars(digits, std::end(digits), number).ptr});
  }

  // For bytes of an owner that is kept.
  void AddView(std::string_view bytes) { views_.push_back(bytes); }
  void Keep(std::shared_ptr<void> owner) { owners_.push_back(std::move(owner)); }

 private:
  // Small enough for the allocator to use again, without a system call.
  static constexpr size_t kMostBlockBytes = 64 << 10;

  std::vector<std::string_view> views_;
  std::vector<std::unique_ptr<char[]>> blocks_;
  size_t block_bytes_ = 256;
  char* next_ = nullptr;
  size_t room_ = 0;
  std::vector<std::shared_ptr<void>> owners_;
};

// An element of an array, which need not be aligned.
template <typename Number>
Number NumberAt(const void* array, size_t index) {
  Number number;
  std::memcpy(&number, static_cast<const char*>(array) + index * sizeof number, sizeof number);
  return number;
}

// Calls `use` with an element of an array of integers of 1, 2, 4 or 8 bytes.
template <typename Use>
void WithIntegerAt(const void* array, size_t index, size_t bytes, bool is_signed, const Use& use) {
  const auto of_type = [&]<typename Signed>(Signed) {
    if (is_signed) return use(int64_t{NumberAt<Signed>(array, index)});
    use(uint64_t{NumberAt<std::make_unsigned_t<Signed>>(array, index)});
  };
  if (bytes == 8) return of_type(int64_t());
  if (bytes == 4) return of_type(int32_t());
  if (bytes == 2) return of_type(int16_t());
  of_type(int8_t());
}

}  // namespace winnow::python
