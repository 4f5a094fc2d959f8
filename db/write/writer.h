#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "db/compaction/scheduler.h"
#include "db/read/reader.h"
#include "db/write/commit_queue.h"
#include "db/write/write_buffer.h"
#include "util/executor.h"
#include "winnow/write_batch.h"

namespace winnow {

// A store's write side: the calls that change it, each of which takes its turn in the commit queue.
// Thread-safe.
class Writer {
 public:
  // `reader` serves conditional writes.
  Writer(const Tuning& tuning, Reader& reader, ReadState& state, CommitQueue& queue,
         WriteBuffer& buffer, Scheduler& scheduler, Executor& executor)
      : tuning_(tuning),
        reader_(reader),
        state_(state),
        queue_(queue),
        buffer_(buffer),
        scheduler_(scheduler),
        executor_(executor) {}
  ~Writer() { scheduler_.Stop(); }

  // Flushes what Open replayed, which also installs a fresh manifest, and starts background work.
  // If that fails it is retried in the background, and no write is taken until it succeeds.
  absl::Status Start();

  absl::Status Write(const WriteBatch& batch, const WriteOptions& options);
  // Writes `batch` if `key` has the value `expected`, or with none is absent.
  absl::StatusOr<bool> WriteIf(std::string_view key, std::optional<std::string_view> expected,
                               const WriteBatch& batch, const WriteOptions& options);

  absl::Status Flush();
  absl::Status Compact(const std::optional<KeyRange>& range);
  absl::Status WaitForCompaction();
  absl::Status Close();

 private:
  absl::StatusOr<Changes> Prepare(const WriteBatch& batch, const WriteOptions& options,
                                  std::string& storage);
  // Time and released snapshots make work due with no write to notice it, so this runs on a timer.
  void KeepUp();
  bool MemtableIsWorthFlushing();

  const Tuning tuning_;
  Reader& reader_;
  ReadState& state_;
  CommitQueue& queue_;
  WriteBuffer& buffer_;
  Scheduler& scheduler_;
  Executor& executor_;
};

}  // namespace winnow
