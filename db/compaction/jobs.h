// The work of a flush and of a compaction: inputs in, an edit out. Neither changes the store. The
// new tables' files go with the edit unless it is installed.
#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "db/base/store_context.h"
#include "db/compaction/compaction_picker.h"
#include "db/merge/compaction_stream.h"
#include "db/tree/installer.h"
#include "db/tree/read_view.h"

namespace winnow {

// The merge of some memtables, which are newer than all of `version` and must outlive it.
MergeInput MemtableInput(std::span<const std::shared_ptr<const Memtable>> memtables,
                         const Version& version, Horizon horizon);

// Writes all of the view's sealed memtables as one table of level 0.
absl::StatusOr<Edit> RunFlush(StoreContext& context, const ReadView& view, Horizon horizon,
                              const std::atomic<bool>& cancel);

absl::StatusOr<Edit> RunCompaction(StoreContext& context, const CompactionPlan& plan,
                                   Horizon horizon, const std::atomic<bool>& cancel);

}  // namespace winnow
