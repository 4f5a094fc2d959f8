#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "db/format/shared_header.h"
#include "util/clock.h"
#include "util/folder.h"

namespace winnow {

// One process's place among the peers that share a store. Whether a peer lives is told by a lock
// that it holds on a byte of the file SHARED, and never by its process id, which another container
// may have too. Thread-safe.
class Membership {
 public:
  // Peers come in through a door, one at a time. The first finds the header zeroed, and keeps the
  // door shut until it calls LetOthersJoin. The error's cause is kLocked if a writer that does not
  // share has the store, or if the last peers are just going.
  static absl::StatusOr<std::unique_ptr<Membership>> Join(const Folder& folder, Clock& clock,
                                                          absl::Duration lock_timeout);
  explicit Membership(std::unique_ptr<SharedFile> file)
      : file_(std::move(file)), header_(*reinterpret_cast<SharedHeader*>(file_->memory())) {}

  bool is_first() const { return is_first_; }
  void LetOthersJoin();
  // Says that this peer is about to leave, and returns whether all the others have said so too.
  bool AnnounceLeaving();
  // From here on the others take it for dead. The header can still be read.
  void Leave();
  bool has_left() const { return has_left_; }

  PeerId id() const { return id_; }
  // True if in doubt.
  bool IsAlive(PeerId peer) const;
  // In its own namespace.
  static uint64_t ProcessOf(PeerId peer);

  SharedFile& file() const { return *file_; }
  SharedHeader& header() const { return header_; }
  // For the words that tell others what the store holds. It leaves a word alone that has the value.
  void Publish(SharedWord& word, uint64_t value) const {
    if (word.load(std::memory_order_relaxed) != value) file_->Store(word, value);
  }

  // A file that no manifest lists is dead, unless some peer may still be writing it. So a peer
  // holds the result of the first from before it takes a file's number until the file is listed.
  // TakeFileNumber throws std::bad_alloc if the kernel has no room for a lock.
  std::shared_ptr<void> ProtectNewFiles();
  uint64_t TakeFileNumber();
  bool IsProtected(uint64_t file_number) const;

 private:
  absl::Status PassDoor(const Folder& folder, Clock& clock, absl::Duration lock_timeout);
  absl::Status TakeFolderLock(const Folder& folder);
  absl::Status TakeId();

  const std::unique_ptr<SharedFile> file_;
  SharedHeader& header_;
  std::unique_ptr<FileLock> folder_lock_;
  PeerId id_ = 0;
  bool is_first_ = false;
  std::atomic<bool> has_left_ = false;

  mutable std::mutex mutex_;
  std::multiset<uint64_t> protected_from_;  // The first file number of each protection.
};

}  // namespace winnow
