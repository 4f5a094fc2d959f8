#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "db/compaction/scheduler.h"
#include "db/read/reader.h"
#include "db/tree/installer.h"
#include "db/write/commit_queue.h"
#include "db/write/write_buffer.h"
#include "util/executor.h"
#include "winnow/write_batch.h"

namespace winnow {

// A store's write side: it wires the commit queue, the write buffer and background work together.
// Thread-safe.
class Writer {
 public:
  Writer(Reader& reader, Installer& installer, std::shared_ptr<Executor> executor,
         std::shared_ptr<Memtable> memtable);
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
  void PostUpkeep();
  bool MemtableIsWorthFlushing();

  Reader& reader_;
  StoreContext& context_;
  const std::shared_ptr<Executor> executor_;
  Installer& installer_;
  Scheduler scheduler_;
  WriteBuffer buffer_;
  CommitQueue queue_;
};

}  // namespace winnow
