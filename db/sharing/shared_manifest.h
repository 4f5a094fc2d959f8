#pragma once

#include <mutex>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "db/sharing/mirror.h"

namespace winnow {

// Lets the peers of a shared store install their edits one at a time, each on top of all the
// others'. Thread-safe.
class SharedManifest {
 public:
  SharedManifest(Folder folder, ReadState& state, Installer& installer, FileReaper& reaper,
                 Mirror& mirror)
      : folder_(std::move(folder)),
        state_(state),
        peers_(*state.peers),
        installer_(installer),
        reaper_(reaper),
        mirror_(mirror) {}

  // IsSuperseded holds for the error if a peer has replaced what the edit was made from.
  absl::Status Install(const Edit& edit, Mirror::NextLog* next = nullptr);
  // Finishes what a peer that died while it installed has left, and follows the manifest.
  absl::Status Settle() {
    return WithLock([] { return absl::OkStatus(); });
  }
  // When one peer halts, so do all. This passes that on, either way.
  void ShareHalt() noexcept;

 private:
  absl::Status WithLock(absl::FunctionRef<absl::Status()> action);
  absl::StatusOr<Edit> Rebased(Edit edit) const;
  absl::Status RemoveOrphans() const;

  const Folder folder_;
  ReadState& state_;
  Peers& peers_;
  Installer& installer_;
  FileReaper& reaper_;
  Mirror& mirror_;
  std::mutex mutex_;  // Taken before the peers' lock.
};

}  // namespace winnow
