#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace winnow {

// Changes that DB::Write applies in order, and all or none. A change that is not valid (too large,
// a reversed range, a TTL that is not positive), or for which there was no memory, makes Write
// refuse the whole batch.
class WriteBatch {
 public:
  // `ttl` counts from the call to Write, and takes the place of WriteOptions::ttl.
  void Put(std::string_view key, std::string_view value, std::optional<absl::Duration> ttl = {});
  // Puts a key that expires at a given time. One in the past deletes the key.
  void PutUntil(std::string_view key, std::string_view value, absl::Time expiry);
  void Delete(std::string_view key);
  // Deletes the keys in [begin, end).
  void DeleteRange(std::string_view begin, std::string_view end);
  void Clear();

  size_t count() const { return count_; }
  // The encoded size, which kMaxBatchBytes limits.
  size_t size_bytes() const { return encoded_.size(); }

 private:
  friend class BatchAccess;

  std::string encoded_;
  size_t count_ = 0;
  bool has_ttl_ = false;
  bool has_range_deletes_ = false;
  absl::Status error_;
};

}  // namespace winnow
