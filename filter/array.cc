#include <algorithm>
#include <new>
#include <utility>

#include "util/page_buffer.h"
#include "util/status.h"
#include "winnow/filter/stored_filter.h"

namespace winnow::filter_internal {

absl::StatusOr<Array> Array::Allocate(uint64_t bytes) {
  absl::StatusOr<PageBuffer> buffer = PageBuffer::Allocate(bytes + 7);
  if (!buffer.ok()) {
    return OutOfMemoryError(Cat("cannot allocate ", bytes, " bytes for a filter"));
  }
  Array array;
  array.buffer_ = std::make_unique<PageBuffer>(*std::move(buffer));
  array.data_ = array.buffer_->data();
  array.size_ = bytes;
  return array;
}

Array::Array() = default;
Array::~Array() = default;

Array::Array(const Array& other) {
  absl::StatusOr<Array> copy = Allocate(other.size_);
  if (!copy.ok()) {
#ifdef __cpp_exceptions
    throw std::bad_alloc();
#else
    std::terminate();
#endif
  }
  *this = *std::move(copy);
  std::copy_n(other.data_, size_, data_);
}

Array::Array(Array&& other) noexcept
    : data_(std::exchange(other.data_, nullptr)),
      size_(std::exchange(other.size_, 0)),
      buffer_(std::move(other.buffer_)) {}

Array& Array::operator=(Array other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  std::swap(buffer_, other.buffer_);
  return *this;
}

}  // namespace winnow::filter_internal
