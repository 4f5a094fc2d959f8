#pragma once

#include <atomic>
#include <cstdint>

#include "db/base/environment.h"
#include "db/tree/installer.h"
#include "db/tree/popularity.h"
#include "db/tree/read_state.h"
#include "db/tree/table_loader.h"
#include "util/executor.h"
#include "util/prefetch.h"

namespace winnow {

// Decides when to revise the tables' popularity (popularity.h), and has their filters reloaded.
// Thread-safe.
//
// False reads set the pace. A store that has none has nothing to gain, and a revision waits for
// about as many as reloading every filter would cost, so it cannot cost much more than it saves.
class FilterTuner {
 public:
  // The work is done by `executor`, which must be stopped before this is destroyed. A read-only
  // store has none, and there each step is taken by a lookup that has just paid for a false read.
  FilterTuner(const Tuning& tuning, const ReadState& readers, const TableLoader& loader,
              Installer& installer, Executor* executor)
      : tuning_(tuning),
        readers_(readers),
        loader_(loader),
        installer_(installer),
        executor_(executor),
        false_reads_left_(tuning.false_reads_per_revision) {}

  void NoteFalseRead() noexcept {
    if (false_reads_left_.fetch_sub(1, std::memory_order_acquire) == 1) Start();
  }

 private:
  void Start() noexcept;
  // Revises the popularity, or goes on reloading. Returns whether there is more to do.
  bool TakeStep() noexcept;
  // Lets the count of false reads start the next revision.
  void Rest() noexcept;

  const Tuning& tuning_;
  const ReadState& readers_;
  const TableLoader& loader_;
  Installer& installer_;
  Executor* const executor_;

  // Whoever takes this to 0 has the others to itself, until it is set again.
  alignas(kCacheLineBytes) std::atomic<int64_t> false_reads_left_;
  int steps_ = 0;
  PopularityEstimate estimate_;
};

}  // namespace winnow
