#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "db/log/logs.h"
#include "db/sharing/mirror.h"
#include "db/sharing/shared_manifest.h"
#include "db/write/commit_queue.h"

namespace winnow {

// The logs of a shared store, and the turn to write them. Whoever has the turn takes up the live
// log where the header says that it ends, drains its ring when that is full, and starts the next
// log when its own memtable is. The old log stays unsynced until it is flushed, or a write asks.
class SharedLogs final : public Logs, public SharedTurn {
 public:
  SharedLogs(Folder folder, uint64_t most_ring_bytes, const LogKeeper& keeper, ReadState& state,
             Installer& installer, const DiskReserve& reserve, Mirror& mirror,
             SharedManifest& manifest);

  absl::Status Begin(bool may_wait) override;
  void End() noexcept override;
  void Renounce() noexcept override { has_renounced_ = true; }

  bool is_busy() const override { return false; }
  bool has_log() const override { return mirror_.log() != nullptr; }
  bool is_broken() const override {
    return has_log() && (header_.is_broken.load(std::memory_order_relaxed) != 0 || log().broken());
  }
  bool wants_next(bool has_large_values) const override {
    return !has_log() || is_broken() || (has_large_values && !log().values);
  }
  // `new_memtable` must be given.
  absl::Status StartNext(std::shared_ptr<Memtable> new_memtable, bool has_large_values) override;

  ValueLog::Separated Separate(std::span<const Changes> group, Sequence first) override {
    return log().values->Separate(group, first);
  }
  absl::Status Append(Sequence first, std::span<const Changes> group, bool sync) override;
  void Publish(Sequence last) noexcept override;
  absl::Status Sync() override;
  absl::Status Close() override;

 private:
  LiveLog& log() const { return *mirror_.log(); }
  // These two tell the peers of the live log. The first leaves out its end.
  void PublishProgress() noexcept;
  void PublishStart() noexcept;

  // For after a peer has died with the turn.
  absl::Status TakeOverFromTheDead();
  absl::Status AdoptLastRecord();

  // Those that are open, beside the live one.
  std::vector<ListedLog> EndedLogs() const;
  absl::Status SyncEndedLogs();
  // These add to `edit`. The first leaves the live log open, and the second syncs and closes all.
  absl::Status EndLiveLog(Edit& edit);
  absl::Status CloseAll(Edit& edit);

  const Folder folder_;
  const uint64_t ring_bytes_;
  const LogKeeper& keeper_;
  ReadState& state_;
  Peers& peers_;
  Membership& self_;
  SharedHeader& header_;
  Installer& installer_;
  const DiskReserve& reserve_;
  Mirror& mirror_;
  SharedManifest& manifest_;
  bool has_renounced_ = false;
};

}  // namespace winnow
