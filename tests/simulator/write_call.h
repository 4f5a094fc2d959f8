// Every way to write to a store, and what the model says that each must do.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "tests/simulator/workload.h"
#include "tests/support/sim_random.h"
#include "winnow/db.h"

namespace winnow::test {

struct WriteCall {
  // A change, or one that depends on what its key holds.
  struct Step {
    enum class Kind { kPlain, kAdd, kPutIfAbsent, kPutKeepingExpiry, kSetExpiry };

    Change change = {};
    Kind kind = Kind::kPlain;
    int64_t delta = 0;
  };
  // What the call returns, as numbers: nothing, whether its expectations held, or one for each
  // step.
  using Answer = absl::StatusOr<std::vector<int64_t>>;
  enum class Returns { kNothing, kVerdict, kEachStep };

  struct Effect {
    Answer answer = std::vector<int64_t>();  // An error if the store must refuse the call.
    ChangeList changes = {};
    // Whether a read alone settles the call, so that it need not wait for other writers.
    bool is_idle = false;
  };

  // Any call but Transact. `now` is the store's time.
  static WriteCall Draw(Workload& workload, SimRandom& random, const Contents& contents,
                        const WriteOptions& options, absl::Time now);
  // A batch of enough keys for a ribbon filter, if the workload has them.
  static WriteCall DrawBulk(Workload& workload);

  // Adds a put under the options' TTL and keep_ttl, and a counter's addition.
  void AddPut(std::string key, std::string value, absl::Time now);
  void AddDelta(std::string key, int64_t delta, absl::Time now);

  // If it follows `earlier`, which are not yet in `history`.
  Effect Predict(const History& history, const ChangeList& earlier, absl::Time now) const;
  // No less than it takes in a log record.
  size_t bytes() const;

  WriteOptions options = {};
  std::vector<std::pair<std::string, std::optional<std::string>>> expectations = {};
  std::vector<Step> steps = {};
  Returns returns = Returns::kNothing;
  std::function<Answer(DB&)> perform = {};  // Allocates nothing of its own that could fail.
};

}  // namespace winnow::test
