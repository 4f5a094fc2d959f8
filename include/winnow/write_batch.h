#pragma once

#include <cstddef>
#include <cstdint>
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
  // Deletes the keys that start with `prefix`. The empty prefix deletes all keys.
  void DeletePrefix(std::string_view prefix);
  // Adds to a counter, which is a 64-bit number in decimal text. An absent key counts as 0 and
  // takes WriteOptions::ttl; a present one keeps its expiry. The write fails with
  // FailedPrecondition if the value is not such a number, and with OutOfRange if the sum is not.
  void Add(std::string_view key, int64_t delta);

  // Makes the batch one for DB::WriteIf, which applies it only if `key` has this value before any
  // of the batch's changes. std::nullopt stands for "absent".
  void Expect(std::string_view key, std::optional<std::string_view> value);
  void Clear();

  // Of the changes. An expectation is not one.
  size_t count() const { return count_; }
  // The encoded size, which kMaxBatchBytes limits.
  size_t size_bytes() const { return encoded_.size() + expectations_.size(); }

 private:
  friend class BatchAccess;

  std::string encoded_;
  std::string expectations_;
  size_t count_ = 0;
  bool has_ttl_ = false;
  bool has_range_deletes_ = false;
  bool has_relative_changes_ = false;
  bool may_reach_reserved_keys_ = false;
  absl::Status error_;
};

}  // namespace winnow
