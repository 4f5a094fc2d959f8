#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "db/base/disk_reserve.h"
#include "db/base/file_id_source.h"
#include "db/base/file_reaper.h"
#include "db/format/manifest.h"
#include "db/memtable/memtable.h"
#include "db/tree/read_state.h"
#include "db/tree/read_view.h"
#include "db/tree/table_loader.h"
#include "db/tree/version.h"

namespace winnow {

// Far more calls of Installer::ChangeFilters than changing every filter takes.
inline constexpr int kMostFilterSteps = 100;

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
  // Files that are dead, and safe to remove once a new manifest is durable.
  std::vector<NumberedFile> leftovers = {};
  uint64_t history = 0;  // As in ReadView.
  std::shared_ptr<const ValueFiles> values = std::make_shared<const ValueFiles>();
  ReservedPrefix reserved = {};
  Sequence least_sequence = 0;  // As in ReadView.
};

// One atomic change to that.
struct Edit {
  std::vector<ListedLog> ended_logs = {};  // They replace their listings, if they still have any.
  std::vector<ListedValueFile> synced_value_files = {};  // Of logs.
  std::optional<uint64_t> dropped_log = {};              // One that has no record.
  std::optional<ListedLog> new_log = {};
  std::shared_ptr<const Memtable> new_memtable = nullptr;  // Seals the one before. Needs new_log.
  bool drops_empty_memtable = false;                       // In place of sealing it.

  size_t flushed_memtables = 0;  // How many of the oldest go, with their logs.
  VersionEdit tables = {};
  Sequence loaded_sequence = 0;  // That of a loaded run. No memtable may hold a change.
  // Those of the new log or the new tables. A file goes by itself once nothing needs it.
  std::vector<ValueFileRef> new_value_files = {};

  // What a job has read, which in a shared store another process may have replaced since: the
  // changes of a flush, and the runs of a compaction.
  std::optional<SequenceRange> flushed_changes = {};
  std::vector<RunId> input_runs = {};
};

// Makes changes durable, and then shows them to readers. Thread-safe. An edit that changes no table
// does not wait while filters are read.
class Installer {
 public:
  // Publishes `state`.
  Installer(Folder folder, const FileIdSource& file_ids, const TableLoader& loader,
            FileReaper& reaper, DiskReserve& reserve, ReadState& readers, StoreState state);

  // After an error, which includes running out of memory, nothing has changed in memory.
  absl::Status Install(const Edit& edit) {
    return shared_install_ ? shared_install_(edit) : InstallAlone(edit);
  }
  // The same, for when no other process can change the manifest.
  absl::Status InstallAlone(const Edit& edit);
  // Makes Install go through `install`. Call it before any other thread uses the store.
  void Share(std::function<absl::Status(const Edit&)> install) {
    shared_install_ = std::move(install);
  }

  // Seals the memtable, and shows readers a new one, whose log is listed already. It does no I/O
  // and waits for none. For the thread whose turn it is to write.
  void StartMemtable(const LoggedMemtable& memtable);
  // Puts a larger copy in the place of the memtable that takes writes.
  void ReplaceMemtable(std::shared_ptr<const Memtable> memtable);
  // Gives a store that has none its reserved prefix, which the next manifest records.
  void Reserve(const ReservedPrefix& prefix);

  // Publishes what another process has made. Unless `tables_changed`, the version in `state` is
  // ignored.
  absl::Status Follow(StoreState state, bool tables_changed);
  bool is_following() const { return is_following_; }

  // Lets `revise` change the tables' popularity. Unless it returns false, publishes a tree whose
  // filters are a step nearer to the widths that they should have. Returns whether steps remain.
  bool ChangeFilters(absl::FunctionRef<bool(Version&)> revise);
  void FinishChangingFilters();

  // Refuses every later Install, and stops the removal of files, because what is on disk is no
  // longer known. Returns the error that writes get from now on.
  absl::Status Halt(const absl::Status& cause) noexcept;
  absl::Status halted() const {
    return is_halted_.load(std::memory_order_acquire) ? halt_error_ : absl::OkStatus();
  }

  // Takes the view away from readers, lets go of every file, and removes none from now on.
  void Close();

  std::vector<ListedLog> logs();
  size_t sealed_memtables() const { return sealed_memtables_; }
  // No memtable has a change that is in an earlier log.
  uint64_t first_needed_log() const { return first_needed_log_; }
  // Whether the store has acted on a later time than the last manifest records.
  bool has_unsaved_time() const { return readers_.clock.latest() > saved_time_; }

 private:
  // A tree that is ready to be published.
  struct NextTree {
    std::shared_ptr<const Tree> tree = nullptr;  // Null if the present one stays.
    bool has_filters_to_change = false;
  };
  // What a commit has made needless. It is let go outside the locks, since that takes a while.
  struct Retired {
    std::shared_ptr<const ReadView> view = nullptr;
    std::vector<NumberedFile> leftovers = {};
  };

  absl::Status InstallOrThrow(const Edit& edit);
  // Needs tree_mutex_.
  NextTree BuildTree(Version version) const;

  // These two need manifest_mutex_.
  absl::StatusOr<Retired> Commit(const Edit& edit, std::shared_ptr<const Tree> tree);
  void TellReaper(const Edit& edit, const ValueFiles& next_values) noexcept;
  // Building the view is all that can fail in publishing it. These need mutex_.
  std::shared_ptr<ReadView> ViewOf(const StoreState& state, std::shared_ptr<const Tree> tree) const;
  void Publish(StoreState state, ViewPublisher::Staged view) noexcept;

  const Folder folder_;
  const FileIdSource& file_ids_;
  const TableLoader& loader_;
  FileReaper& reaper_;
  DiskReserve& reserve_;
  ReadState& readers_;
  std::function<absl::Status(const Edit&)> shared_install_;

  std::mutex tree_mutex_;      // Taken first, and held from reading the tree until replacing it.
  std::mutex manifest_mutex_;  // Held from reading the state until replacing it.
  std::mutex mutex_;           // Never held across I/O. StartMemtable takes no other.
  StoreState state_;           // Its version is empty: the tree has it.
  std::shared_ptr<const Tree> tree_;  // Replaced under all three locks.
  std::atomic<size_t> sealed_memtables_ = 0;
  std::atomic<uint64_t> first_needed_log_ = 0;
  std::atomic<Micros> saved_time_;
  std::atomic<bool> is_following_ = false;

  std::once_flag halt_once_;
  std::atomic<bool> is_halted_ = false;
  absl::Status halt_error_;
};

}  // namespace winnow
