// The queue job: a work queue of constant length, such as a crawler's frontier.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "tools/dbbench/contents.h"
#include "tools/dbbench/crew.h"
#include "tools/dbbench/engine.h"

namespace winnow::tools::bench {

// Its keys lie together between the two middle keys of the run, and so among any other data.
class WorkQueue {
 public:
  static constexpr uint64_t kLiveEntries = 10'000;

  explicit WorkQueue(const Contents& contents);

  // Fills the queue, and does the step's untimed pops.
  absl::Status WarmUp(const Step& step, Engine& engine);
  absl::StatusOr<Pass> RunTimed(const Step& step, Engine& engine);
  // Deletes the entries that are left, so that the store holds what it did before.
  absl::Status Drain(Engine& engine);

 private:
  // Puts an entry at the tail, seeks the first one with a new iterator, checks it, and deletes it.
  absl::Status Pop(Session& session);
  absl::Status Push(Session& session);
  absl::Status DeleteHead(Session& session);
  // The key lasts until the next call.
  std::string_view Key(uint64_t number);
  std::string_view Value(uint64_t number) const;

  const Contents& contents_;
  const std::string prefix_;
  std::string key_;
  uint64_t head_ = 0;
  uint64_t tail_ = 0;
};

}  // namespace winnow::tools::bench
