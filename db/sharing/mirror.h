#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <utility>

#include "absl/status/statusor.h"
#include "db/recovery/recovery.h"
#include "db/sharing/live_log.h"

namespace winnow {

// Keeps one process's picture of a shared store up with what its peers write: it opens the tables
// that they install, and applies the records of the live log to a memtable of its own. Thread-safe.
class Mirror {
 public:
  // A new live log, with the memtable that `Edit::new_memtable` is.
  struct NextLog {
    std::unique_ptr<LiveLog> log = nullptr;
    std::shared_ptr<Memtable> memtable = nullptr;
  };

  // `memtable` is the one that the installer has published, and `replayed` how far Open read.
  Mirror(Folder folder, size_t memtable_bytes, const Loaders& loaders, const LogKeeper& keeper,
         ReadState& state, Installer& installer, std::shared_ptr<Memtable> memtable,
         ReplayedLogs replayed)
      : folder_(std::move(folder)),
        memtable_bytes_(memtable_bytes),
        loaders_(loaders),
        keeper_(keeper),
        state_(state),
        peers_(*state.peers),
        installer_(installer),
        memtable_(std::move(memtable)),
        replayed_(std::move(replayed)) {}

  // `listener` hears of each new manifest of a peer's. It must not use the store.
  void SetListener(std::function<void()> listener);

  absl::Status CatchUp();
  // The same for the manifest alone.
  absl::Status FollowManifest();
  // For the holder of the manifest's lock, once it has followed the manifest. It installs an edit,
  // and tells the peers. If that has a new log, it takes `next`.
  absl::Status Install(const Edit& edit, NextLog* next);
  void Close();

  // The rest is for the holder of the turn, once it has caught up. The log may be null.
  LiveLog* log() const { return log_.get(); }
  Memtable& memtable() const { return *memtable_; }
  // Shows the peers, and then this process's readers, what it has appended and applied.
  void Publish(Sequence last) noexcept;

 private:
  // These need the lock.
  absl::Status FollowManifestLocked();
  absl::Status TryToFollowManifest();
  std::shared_ptr<const ValueFiles> AsPeersHaveThem(const ValueFiles& found,
                                                    bool has_same_log) const;
  // Adds the live log to `logs`, as far as it has been followed.
  void AddLiveLog(ReplayedLogs& logs) const;
  void NameRuns(Version& version, const Version& before);
  // Returns false if the log has ended meanwhile.
  absl::StatusOr<bool> FollowLog(uint64_t end);
  absl::Status Apply(const LogRecord& record);

  const Folder folder_;
  const size_t memtable_bytes_;
  const Loaders loaders_;
  const LogKeeper& keeper_;
  ReadState& state_;
  Peers& peers_;
  Installer& installer_;

  std::mutex mutex_;
  std::function<void()> listener_;
  std::unique_ptr<LiveLog> log_;
  std::shared_ptr<Memtable> memtable_;  // Of that log alone. Null once closed.
  ReplayedLogs replayed_;               // The logs that have ended.
  RunId next_run_id_ = RunId{1} << 62;  // Above those that this process's own edits give.
};

}  // namespace winnow
