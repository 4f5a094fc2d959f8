#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>

#include "absl/status/status.h"
#include "db/base/store_context.h"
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
  WriteBuffer(StoreContext& context, Installer& installer, Scheduler& scheduler,
              std::shared_ptr<Memtable> memtable, std::atomic<Sequence>& last_visible)
      : context_(context),
        installer_(installer),
        scheduler_(scheduler),
        gate_(context, installer, scheduler),
        last_visible_(last_visible),
        memtable_(std::move(memtable)) {}

  // Numbers a group's changes, logs them, applies them, and shows them all at once. With no
  // changes it only syncs.
  absl::Status Commit(std::span<const Changes> group, bool sync);

  // Hands the memtable over to be flushed, unless it is empty.
  absl::Status Seal();

  // Syncs the log and records its length. Nothing can be committed afterwards.
  absl::Status Close();

 private:
  absl::Status CheckWritable() const {
    return closed_ ? context_.ClosedError() : installer_.halted();
  }
  absl::Status Rotate(size_t room, Scheduler::OnFailure on_failure);
  absl::Status SwitchLog(std::shared_ptr<Memtable> new_memtable);
  absl::Status SyncLog();

  StoreContext& context_;
  Installer& installer_;
  Scheduler& scheduler_;
  WriteGate gate_;
  std::atomic<Sequence>& last_visible_;
  std::shared_ptr<Memtable> memtable_;
  std::optional<LogWriter> log_;  // None until the first write.
  bool closed_ = false;
};

}  // namespace winnow
