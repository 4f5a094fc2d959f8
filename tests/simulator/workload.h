#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "db/base/environment.h"
#include "tests/simulator/model.h"
#include "tests/support/sim_random.h"
#include "winnow/options.h"

namespace winnow::test {

// Draws keys, values and options. The seed also picks the workload's character (how many keys, how
// long, how often deleted), since an even mix of everything seldom reaches the odd states.
class Workload {
 public:
  explicit Workload(uint64_t seed);

  // One of a fixed set, which has the empty key, NUL and 0xff bytes, and long shared prefixes.
  std::string Key();
  // A key of that set, or a close neighbour of one.
  std::string Probe();
  // Mostly one of a few, so that it often holds a number.
  std::string CounterKey();
  // A stretch of the set that is long enough for a ribbon filter, if the set is.
  std::vector<std::string> ManyKeys();
  const std::vector<std::string>& keys() const { return keys_; }
  bool has_many_keys() const { return keys_.size() > 2000; }
  // Now and then large enough to overflow a counter.
  int64_t Delta();
  // Each differs from all before it, unless it is empty.
  std::string Value();
  // Mostly none.
  std::optional<absl::Duration> Ttl();
  absl::Duration Pause();
  // A put with no expiry, a delete, or a range delete.
  Change AnyChange();

  Options StoreOptions();
  Tuning StoreTuning();
  IteratorOptions Limits();

 private:
  std::string NewKey(const std::vector<std::string>& stems);

  SimRandom random_;
  std::vector<std::string> keys_;  // Sorted.
  bool has_longest_key_ = false;
  size_t cursor_ = 0;
  bool in_order_;
  uint64_t value_bytes_;
  uint64_t delete_percent_;
  uint64_t range_delete_percent_;
  uint64_t ttl_percent_;
  uint64_t values_ = 0;
};

}  // namespace winnow::test
