#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace winnow {

// What the body of DB::Transact reads and writes through. It lasts only as long as that run of the
// body, and is for one thread.
class Transaction {
 public:
  // These see the store at one moment, with this transaction's own writes on top.
  virtual absl::StatusOr<std::optional<std::string>> Get(std::string_view key) = 0;
  virtual absl::StatusOr<bool> Contains(std::string_view key) = 0;

  // As in a WriteBatch. Writing a key, even with Add, does not count as reading it.
  virtual void Put(std::string_view key, std::string_view value,
                   std::optional<absl::Duration> ttl = {}) = 0;
  virtual void Delete(std::string_view key) = 0;
  virtual void Add(std::string_view key, int64_t delta) = 0;

 protected:
  ~Transaction() = default;
};

}  // namespace winnow
