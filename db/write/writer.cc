#include "db/write/writer.h"

#include <algorithm>
#include <utility>

#include "db/compaction/garbage.h"
#include "db/write/conditional_write.h"
#include "util/out_of_memory.h"
#include "util/status.h"

namespace winnow {

absl::Status Writer::Start() {
  absl::Status status = scheduler_.FlushNow();
  if (tuning_.automatic_compaction) {
    executor_.Post(Executor::Lane::kFlush, tuning_.upkeep_interval, [this] {
      CatchOutOfMemory([&] { KeepUp(); });
      return tuning_.upkeep_interval;
    });
  }
  return status;
}

absl::StatusOr<Changes> Writer::Prepare(const WriteBatch& batch, const WriteOptions& options,
                                        std::string& storage) {
  WINNOW_RETURN_IF_ERROR(BatchAccess::Check(batch, options.ttl));
  if (!options.ttl && !BatchAccess::HasTtl(batch)) return BatchAccess::ChangesOf(batch);
  state_.clock.Start();
  return BatchAccess::ResolveTtls(batch, options.ttl, state_.clock.Now(), storage);
}

absl::Status Writer::Write(const WriteBatch& batch, const WriteOptions& options) {
  std::string storage;
  WINNOW_ASSIGN_OR_RETURN(const Changes changes, Prepare(batch, options, storage));
  return queue_.Write(changes, options.sync);
}

absl::StatusOr<bool> Writer::WriteIf(std::string_view key, std::optional<std::string_view> expected,
                                     const WriteBatch& batch, const WriteOptions& options) {
  std::string storage;
  WINNOW_ASSIGN_OR_RETURN(const Changes changes, Prepare(batch, options, storage));
  return WriteIfEqual(reader_, state_, queue_, key, expected, changes, options.sync);
}

absl::Status Writer::Flush() {
  const Sequence last = state_.last_visible.load();
  WINNOW_RETURN_IF_ERROR(queue_.RunAlone([&] { return buffer_.Seal(); }));
  return scheduler_.AwaitFlushed(last);
}

absl::Status Writer::Compact(const std::optional<KeyRange>& range) {
  WINNOW_RETURN_IF_ERROR(Flush());
  return scheduler_.CompactNow(range);
}

absl::Status Writer::WaitForCompaction() {
  if (tuning_.automatic_compaction && MemtableIsWorthFlushing()) {
    WINNOW_RETURN_IF_ERROR(Flush());
  }
  return scheduler_.AwaitIdle();
}

absl::Status Writer::Close() {
  scheduler_.Stop();
  return queue_.RunAlone([&] { return buffer_.Close(); });
}

void Writer::KeepUp() {
  scheduler_.StartDueJobs();
  if (!MemtableIsWorthFlushing()) return;
  // A task must not wait for another, so this gives way to writers and to an earlier flush. If
  // sealing fails, the next round tries again.
  queue_.RunIfIdle([&] {
    if (state_.views.Current()->sealed_memtables().empty()) buffer_.Seal().IgnoreError();
  });
}

bool Writer::MemtableIsWorthFlushing() {
  const std::shared_ptr<const ReadView> view = state_.views.Current();
  return view != nullptr && WorthFlushing(*view->memtables.front(), view->tree->version(),
                                          state_.snapshots.CurrentHorizon());
}

}  // namespace winnow
