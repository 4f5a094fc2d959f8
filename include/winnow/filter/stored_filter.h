// What all filters share: their memory and their file format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "winnow/path.h"

namespace winnow {

// Gives each filter the same four calls. The bytes are versioned and checksummed, and the same on
// every machine. Reading them fails with DataLoss if they are damaged, Unimplemented if they are
// from a newer version, and InvalidArgument if they are not a filter or one of another kind.
template <typename Filter>
class StoredFilter {
 public:
  std::string Serialize() const;
  static absl::StatusOr<Filter> Parse(std::string_view bytes);

  // Replaces the file atomically and durably: whatever fails, it is whole, as the old or the new.
  absl::Status Save(std::string_view path) const;
  absl::Status Save(const FilesystemPath auto& path) const { return Save(path.native()); }
  static absl::StatusOr<Filter> Load(std::string_view path);
  static absl::StatusOr<Filter> Load(const FilesystemPath auto& path) {
    return Load(path.native());
  }
};

class PageBuffer;

// Not part of the API.
namespace filter_internal {

class Codec;

// Zeroed memory that is aligned to a cache line and can be copied. At least seven more bytes follow
// it, so a whole word may be read at any of its bytes.
class Array {
 public:
  static absl::StatusOr<Array> Allocate(uint64_t bytes);

  Array();
  Array(const Array& other);
  Array(Array&& other) noexcept;
  Array& operator=(Array other) noexcept;
  ~Array();

  char* data() const { return data_; }
  size_t size() const { return size_; }
  std::string_view view() const { return {data_, size_}; }
  template <typename Element>
  Element* as() const {
    return reinterpret_cast<Element*>(data_);
  }

 private:
  char* data_ = nullptr;
  size_t size_ = 0;
  std::unique_ptr<PageBuffer> buffer_;
};

}  // namespace filter_internal
}  // namespace winnow
