#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "db/base/store_context.h"
#include "db/format/manifest.h"
#include "db/memtable/memtable.h"
#include "db/tree/version.h"
#include "db/tree/view_publisher.h"

namespace winnow {

struct LoggedMemtable {
  std::shared_ptr<const Memtable> memtable = nullptr;
  uint64_t first_log = 0;  // No log with a lower number holds any of its changes.
};

// Everything that a store consists of.
struct StoreState {
  Version version = {};
  Sequence flushed_sequence = 0;
  std::vector<ListedLog> logs = {};            // Oldest first.
  std::vector<LoggedMemtable> memtables = {};  // Newest first, and at least one.
  // Paths that are dead, and safe to remove once a new manifest is durable.
  std::vector<std::string> leftovers = {};
};

// One atomic change to that.
struct Edit {
  std::optional<uint64_t> closed_log_bytes = {};  // Records the length of the open log.
  std::optional<FileId> new_log = {};
  std::shared_ptr<const Memtable> new_memtable = nullptr;  // Seals the one before. Needs new_log.

  size_t flushed_memtables = 0;  // How many of the oldest go, with their logs.
  std::vector<TableRef> removed_tables = {};
  std::vector<TableRef> added_tables = {};
  size_t added_level = 0;
};

// Makes changes durable, and then shows them to readers. Thread-safe. Its lock is the only one in
// the store that is held across I/O, and no reader takes it.
class Installer {
 public:
  // Publishes `state`. `directory` is null for a read-only store, which installs nothing.
  Installer(StoreContext& context, ViewPublisher& views, Directory* directory, StoreState state);

  // After an error nothing has changed in memory.
  absl::Status Install(const Edit& edit);

  // Refuses every later Install, and stops the removal of files, because what is on disk is no
  // longer known. Returns the error that writes get from now on.
  absl::Status Halt(const absl::Status& cause);
  absl::Status halted() const {
    return is_halted_.load(std::memory_order_acquire) ? halt_error_ : absl::OkStatus();
  }

  // Takes the view away from readers, lets go of every file, and removes none from now on.
  void Close();

  size_t sealed_memtables() const { return sealed_memtables_; }
  size_t level0_tables() const { return level0_tables_.load(std::memory_order_relaxed); }
  // The store's time in the last manifest.
  Micros saved_time() const { return saved_time_; }

 private:
  void Publish(bool tables_changed);

  StoreContext& context_;
  ViewPublisher& views_;
  Directory* const directory_;

  std::mutex mutex_;
  StoreState state_;
  std::shared_ptr<const Tree> tree_;
  std::atomic<size_t> sealed_memtables_ = 0;
  std::atomic<size_t> level0_tables_ = 0;
  std::atomic<Micros> saved_time_;

  std::once_flag halt_once_;
  std::atomic<bool> is_halted_ = false;
  absl::Status halt_error_;
};

}  // namespace winnow
