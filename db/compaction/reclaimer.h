#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>

#include "absl/status/statusor.h"
#include "db/base/disk_reserve.h"
#include "db/base/environment.h"
#include "db/compaction/accountant.h"
#include "db/compaction/claim_fates.h"
#include "db/compaction/compaction_plan.h"
#include "db/compaction/space_picker.h"
#include "db/tree/read_state.h"

namespace winnow {

// What a store that holds `view` needs its reserve for.
DiskReserve::Needs DiskNeedsOf(const ReadView& view);

// The next step in collecting those of `files` that still have a dead byte.
std::optional<CompactionPlan> PlanCollection(const ReadView& view, const Tuning& tuning,
                                             const std::set<uint64_t>& files);

// Keeps a store's account of dead bytes and its reserve up to date, and turns the space picker's
// choices into compactions. Thread-safe.
//
// A sweep makes everything overdue in turn: the memtable, then each table that has a change from
// before the sweep, and then each value file that has a dead byte.
class Reclaimer {
 public:
  Reclaimer(const Tuning& tuning, ReadState& readers, ClaimFates& claims, DiskReserve& reserve);

  // Draws up the account anew. It may read from tables.
  std::shared_ptr<const SpaceAccount> Review(Accountant::Depth depth);
  // The last one that was drawn up.
  std::shared_ptr<const SpaceAccount> account() const;

  // Until the next write, less gain is worth a job. While writes go on, more would soon die anyway.
  void NoteRest() { resting_at_ = readers_.last_visible.load(); }
  double threshold() const;
  // By the last account, if its tables are still in `view`. It does no I/O.
  std::optional<CompactionPlan> Pick(const ReadView& view, std::span<const RunId> busy) const;

  void BeginSweep();
  void NoteSwept(std::span<const TableRef> tables);

 private:
  struct Sweep {
    Sequence sequence = 0;
    std::set<uint64_t> tables_done = {};
    std::optional<std::set<uint64_t>> value_files = {};  // Chosen once the tables are done.
  };

  void MarkOverdue(const ReadView& view, SpaceAccount& account);

  const Tuning tuning_;
  ReadState& readers_;
  ClaimFates& claims_;
  DiskReserve& reserve_;
  std::atomic<Sequence> resting_at_ = UINT64_MAX;

  std::mutex review_mutex_;  // Taken first.
  Accountant accountant_;
  std::optional<Sweep> sweep_;
  mutable std::mutex account_mutex_;
  std::shared_ptr<const SpaceAccount> account_ = std::make_shared<const SpaceAccount>();
};

}  // namespace winnow
