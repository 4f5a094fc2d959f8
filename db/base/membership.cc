#include "db/base/membership.h"

#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <new>

#include "db/format/file_names.h"
#include "db/format/store_folder.h"
#include "util/status.h"

namespace winnow {
namespace {

// The bytes that are locked. Every peer shares the second until it is about to leave. Each has the
// byte of its id, and those of the file numbers that it protects.
constexpr uint64_t kDoorByte = 0;
constexpr uint64_t kStayingByte = 1;
constexpr int kProcessIdBits = 22;
constexpr uint64_t kFirstPeerByte = uint64_t{1} << kProcessIdBits;
constexpr uint64_t kFirstFileByte = uint64_t{1} << 61;

// The first peer may have a large store to read.
constexpr absl::Duration kLeastWaitAtDoor = absl::Seconds(60);

}  // namespace

absl::StatusOr<std::unique_ptr<Membership>> Membership::Join(const Folder& folder, Clock& clock,
                                                             absl::Duration lock_timeout) {
  // No file is left in the folder of a writer that has never shared it.
  const auto is_missing = [&] { return absl::IsNotFound(folder.OpenFile(kSharedName).status()); };
  if (is_missing()) {
    const absl::Status status = LockFolder(folder, LockMode::kShared).status();
    if (!status.ok() && is_missing()) return status;
  }
  WINNOW_ASSIGN_OR_RETURN(std::unique_ptr<SharedFile> file,
                          folder.files().OpenShared(folder / kSharedName, sizeof(SharedHeader)));
  auto self = std::make_unique<Membership>(std::move(file));
  WINNOW_RETURN_IF_ERROR(self->PassDoor(folder, clock, lock_timeout));
  WINNOW_RETURN_IF_ERROR(self->TakeFolderLock(folder));
  WINNOW_RETURN_IF_ERROR(self->TakeId());
  if (!self->is_first_) self->LetOthersJoin();
  return self;
}

absl::Status Membership::PassDoor(const Folder& folder, Clock& clock, absl::Duration lock_timeout) {
  const absl::Duration patience = std::max(lock_timeout, kLeastWaitAtDoor);
  for (const absl::Duration start = clock.Elapsed(); clock.Elapsed() - start < patience;) {
    WINNOW_ASSIGN_OR_RETURN(const bool is_in, file_->TryLock(kDoorByte, LockMode::kExclusive));
    if (is_in) return absl::OkStatus();
    clock.Sleep(absl::Milliseconds(2));
  }
  return absl::UnavailableError(Cat(folder.path(), ": another process has been opening it for ",
                                    absl::FormatDuration(patience), ", and may be stopped"));
}

// It is the folder's lock that tells the first peer, since somebody may have removed SHARED.
absl::Status Membership::TakeFolderLock(const Folder& folder) {
  const absl::Status alone = LockFolder(folder).status();
  if (CauseOf(alone) != Cause::kLocked) WINNOW_RETURN_IF_ERROR(alone);
  WINNOW_ASSIGN_OR_RETURN(folder_lock_, LockFolder(folder, LockMode::kShared));
  is_first_ = alone.ok();
  if (is_first_) {
    std::fill_n(file_->memory(), offsetof(SharedHeader, claims), '\0');
    header_.layout = SharedHeader::kLayout;
    header_.next_file_number = 1;
    RecordLockHolder(*folder_lock_, LockMode::kShared);
  } else if (!file_->IsLockedByAnother(kFirstPeerByte, kFirstFileByte - kFirstPeerByte)) {
    return WithCause(Cause::kLocked,
                     absl::FailedPreconditionError(
                         Cat(folder.path(), ": is locked by writers whose file ", kSharedName,
                             " has been removed; it can be opened once they have closed it")));
  } else if (header_.layout != SharedHeader::kLayout) {
    return absl::FailedPreconditionError(
        Cat(folder.path(), ": is shared by another version of Winnow, which this one cannot join"));
  }
  return absl::OkStatus();
}

// A byte may still be held by a dying peer from before the header was zeroed.
absl::Status Membership::TakeId() {
  for (bool is_taken = false; !is_taken;) {
    id_ = ++header_.peer_count << kProcessIdBits | ProcessOf(static_cast<uint64_t>(getpid()));
    WINNOW_ASSIGN_OR_RETURN(is_taken, file_->TryLock(id_, LockMode::kExclusive));
  }
  return file_->TryLock(kStayingByte, LockMode::kShared).status();
}

void Membership::LetOthersJoin() { file_->Unlock(kDoorByte, 1); }

bool Membership::AnnounceLeaving() {
  file_->Unlock(kStayingByte, 1);
  return !file_->IsLockedByAnother(kStayingByte, 1);
}

void Membership::Leave() {
  has_left_ = true;
  folder_lock_.reset();
  file_->Close();
}

bool Membership::IsAlive(PeerId peer) const {
  return peer == id_ || file_->IsLockedByAnother(peer, 1);
}

uint64_t Membership::ProcessOf(PeerId peer) { return peer % kFirstPeerByte; }

std::shared_ptr<void> Membership::ProtectNewFiles() {
  std::unique_lock lock(mutex_);
  const auto place = protected_from_.insert(header_.next_file_number);
  lock.unlock();
  return {this, [this, place](void*) {
            const std::lock_guard again(mutex_);
            protected_from_.erase(place);
            const uint64_t end = protected_from_.empty() ? header_.next_file_number.load()
                                                         : *protected_from_.begin();
            file_->Unlock(kFirstFileByte, end);
          }};
}

uint64_t Membership::TakeFileNumber() {
  const std::lock_guard lock(mutex_);
  const uint64_t number = header_.next_file_number++;
  if (!protected_from_.empty() &&
      !file_->TryLock(kFirstFileByte + number, LockMode::kShared).ok() && !has_left_)
    throw std::bad_alloc();
  return number;
}

bool Membership::IsProtected(uint64_t file_number) const {
  const std::lock_guard lock(mutex_);
  return (!protected_from_.empty() && *protected_from_.begin() <= file_number) ||
         file_->IsLockedByAnother(kFirstFileByte + file_number, 1);
}

}  // namespace winnow
