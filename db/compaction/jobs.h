#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "db/compaction/claim_fates.h"
#include "db/compaction/compaction_plan.h"
#include "db/compaction/run_builder.h"
#include "db/log/logs.h"
#include "db/tree/installer.h"
#include "db/tree/neighbours.h"
#include "db/tree/read_state.h"

namespace winnow {

// A flush of all sealed memtables into one table, or a compaction.
struct Job {
  // When a compaction that cannot read an input quarantines it, in place of failing.
  enum class Quarantines { kNever, kIfDamaged, kIfDamagedOrUnreadable };

  std::optional<CompactionPlan> plan = {};  // None for a flush.
  Quarantines quarantines = Quarantines::kNever;
  bool is_reviewed = true;  // Whether the account of dead bytes is drawn up after it.

  // What Build made. Its new tables' files go with it unless it is installed.
  absl::StatusOr<Edit> edit = Edit();
  std::shared_ptr<void> protection = nullptr;  // Of those files, from peers.
  absl::Status quarantine_cause = {};          // Set if that edit only quarantines a table.
};

// Does the work of jobs, on whichever thread calls it. Thread-safe.
class JobRunner {
 public:
  JobRunner(RunBuilder& builder, ReadState& readers, Installer& installer, Logs& logs,
            DiskReserve& reserve, EventReporter events, StoreCounters& counters)
      : builder_(builder),
        readers_(readers),
        installer_(installer),
        logs_(logs),
        reserve_(reserve),
        events_(std::move(events)),
        counters_(counters),
        claims_(readers) {}

  // Writes the job's tables. It does not change the store. A flush or a purge may use the reserve.
  void Build(Job& job) const noexcept;
  // Installs what was built, and counts and reports the result.
  absl::Status Install(const Job& job) const noexcept;

  ClaimFates& claims() const { return claims_; }

  // Makes each Build, from now on, end early with an error that is not reported.
  void Cancel() { builder_.Cancel(); }

 private:
  absl::StatusOr<Edit> Flush() const;
  absl::StatusOr<Edit> Compact(const CompactionPlan& plan) const;
  // Merges `tables` over `range`, for the last of the runs `run_ids`, and adds the result to
  // `edit`. With `neighbours`, it is a purge.
  absl::Status Merge(std::span<const TableRef> tables, const KeyRange& range,
                     std::span<const RunId> run_ids, const Collection& collection,
                     Neighbours* neighbours, Edit& edit) const;
  MergeInput InputOf(std::span<const TableRef> tables) const;
  // Whether a purge of `tables` would change them.
  absl::StatusOr<bool> HasDeadEntries(std::span<const TableRef> tables,
                                      Neighbours& neighbours) const;
  Collection UnsyncedValues(const ValueFiles& values) const;
  // Leaves a damaged value where it is, so that it costs only its own reads.
  Collection SparingDamagedValues(Collection collection) const;
  void Report(const Job& job, const absl::Status& status) const;
  void CountFlush(const Edit& edit) const;
  void CountCompaction(const CompactionPlan& plan, const Edit& edit) const;

  const std::string& directory() const { return builder_.output().folder.path(); }

  RunBuilder& builder_;
  ReadState& readers_;
  Installer& installer_;
  Logs& logs_;
  DiskReserve& reserve_;
  const EventReporter events_;
  StoreCounters& counters_;
  mutable ClaimFates claims_;
};

// The merge of some memtables, which must outlive it.
MergeInput MemtableInput(std::span<const std::shared_ptr<const Memtable>> memtables,
                         Horizon horizon);

}  // namespace winnow
