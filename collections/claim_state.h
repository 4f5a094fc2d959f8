#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "collections/item_changes.h"
#include "winnow/set.h"

namespace winnow {

struct Claim::State {
  enum class Phase { kOpen, kCommitted, kReleased };

  explicit State(std::shared_ptr<Set::State> set) : set(std::move(set)) {}

  // Runs `work` under the lock if the claim is open.
  absl::Status WhileOpen(absl::FunctionRef<absl::Status()> work);
  absl::Status Add(Addition addition);

  // These need the lock. If `hold` fails, the claim is released, since it may hold items of which
  // nobody was told.
  absl::Status HoldOrRelease(absl::FunctionRef<absl::Status()> hold);
  void Release();

  const std::shared_ptr<Set::State> set;
  std::mutex mutex;
  std::atomic<Phase> phase = Phase::kOpen;
  Holding holding;
};

}  // namespace winnow
