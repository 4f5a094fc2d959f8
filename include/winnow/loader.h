#pragma once

#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"

namespace winnow {

// What the source of a load gives its keys to, in any order. Of two puts of one key the later wins.
// It lasts only as long as the call to the source, and is for one thread.
class Loader {
 public:
  // As in a WriteBatch, but a TTL counts from the first that the load meets. After an error the
  // load will fail, so the source may as well return it.
  virtual absl::Status Put(std::string_view key, std::string_view value = "",
                           std::optional<absl::Duration> ttl = {}) = 0;
  virtual absl::Status PutUntil(std::string_view key, std::string_view value,
                                absl::Time expiry) = 0;

 protected:
  ~Loader() = default;
};

// It is called once, and may use the store.
using LoadSource = absl::FunctionRef<absl::Status(Loader&)>;

}  // namespace winnow
