#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "absl/status/status.h"
#include "db/base/store_errors.h"
#include "db/compaction/scheduler.h"
#include "db/format/batch.h"
#include "db/format/log.h"
#include "db/memtable/memtable.h"
#include "db/tree/installer.h"
#include "db/write/write_gate.h"

namespace winnow {

// The open log and the memtable that writes go to. Used by one thread at a time, which the commit
// queue chooses.
class WriteBuffer {
 public:
  // `memtable` is the one that the installer has published. Later ones take `memtable_bytes`.
  WriteBuffer(Folder folder, FileIdSource& file_ids, Installer& installer, Scheduler& scheduler,
              WriteGate& gate, std::atomic<Sequence>& last_visible, StoreCounters& counters,
              std::shared_ptr<Memtable> memtable, size_t memtable_bytes)
      : folder_(std::move(folder)),
        file_ids_(file_ids),
        installer_(installer),
        scheduler_(scheduler),
        gate_(gate),
        last_visible_(last_visible),
        counters_(counters),
        memtable_bytes_(memtable_bytes),
        memtable_(std::move(memtable)) {}

  // Numbers a group's changes, logs them, applies them, and shows them all at once. With no
  // changes it only syncs. If it runs out of memory, nothing has reached the log.
  absl::Status Commit(std::span<const Changes> group, bool sync);

  // Hands the memtable over to be flushed, unless it is empty.
  absl::Status Seal();

  // Syncs the log and records its length. Nothing can be committed afterwards.
  absl::Status Close();

 private:
  absl::Status CheckWritable() const {
    return closed_ ? ClosedError(folder_.path()) : installer_.halted();
  }
  absl::Status Rotate(size_t room);
  absl::Status SwitchLog(std::shared_ptr<Memtable> new_memtable);
  absl::Status SyncLog();

  const Folder folder_;
  FileIdSource& file_ids_;
  Installer& installer_;
  Scheduler& scheduler_;
  WriteGate& gate_;
  std::atomic<Sequence>& last_visible_;
  StoreCounters& counters_;
  const size_t memtable_bytes_;
  std::shared_ptr<Memtable> memtable_;
  std::optional<LogWriter> log_;  // None until the first write.
  bool closed_ = false;
};

}  // namespace winnow
