#pragma once

#include <cstdint>
#include <mutex>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "db/compaction/run_builder.h"
#include "db/format/key_space.h"
#include "db/load/sorter.h"
#include "db/tree/memory_budget.h"
#include "db/write/commit_queue.h"
#include "db/write/write_buffer.h"
#include "winnow/loader.h"

namespace winnow {

struct LoadRequest {
  const KeySpace& space;
  LoadSource source;
  std::optional<absl::Duration> ttl;
  // Runs alone, and calls `install` among any writes that must go with the load. It is told how
  // many keys there are, and whether any can expire. It may be run again if `install` fails.
  struct Loaded {
    uint64_t keys = 0;
    bool can_expire = false;
  };
  absl::FunctionRef<absl::Status(const Loaded&, absl::FunctionRef<absl::Status()> install)> commit;
};

// Carries out loads. Thread-safe.
//
// A load's tables need their sequence before the load has its place among the writes. So it takes
// one from far ahead, and once its tables are built, the store skips to that. If writers have got
// there first, it builds them again.
class BulkLoads {
 public:
  BulkLoads(const Options& options, const RunBuilder& builder, const TableLoader& loader,
            Executor& executor, MemoryBudget& budget, DiskReserve& reserve, ReadState& state,
            Installer& installer, Scheduler& scheduler, WriteBuffer& buffer, CommitQueue& queue,
            StoreCounters& counters)
      : memory_bytes_(options.write_buffer_size),
        builder_(builder),
        loader_(loader),
        executor_(executor),
        budget_(budget),
        reserve_(reserve),
        state_(state),
        installer_(installer),
        scheduler_(scheduler),
        buffer_(buffer),
        queue_(queue),
        counters_(counters) {}

  absl::Status Load(const ReservedPrefix& reserved, const LoadRequest& request);
  // For after the builder has been cancelled. No load touches the store once this has returned.
  void AwaitBuilds() { const std::lock_guard lock(building_mutex_); }

 private:
  // These need building_mutex_.
  absl::Status AwaitLoadsOfPeers() const;
  absl::Status BuildAndInstall(const Sorter& sorter, bool can_expire, const LoadRequest& request);
  absl::StatusOr<Edit> Build(const Sorter& sorter, Sequence sequence) const;
  absl::Status Install(const Edit& edit);
  const std::string& directory() const { return builder_.output().folder.path(); }

  const size_t memory_bytes_;
  const RunBuilder& builder_;
  const TableLoader& loader_;
  Executor& executor_;
  MemoryBudget& budget_;
  DiskReserve& reserve_;
  ReadState& state_;
  Installer& installer_;
  Scheduler& scheduler_;
  WriteBuffer& buffer_;
  CommitQueue& queue_;
  StoreCounters& counters_;
  std::mutex building_mutex_;  // Or else one load would skip past the sequence of another.
};

}  // namespace winnow
