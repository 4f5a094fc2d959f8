#include "bindings/valkey/store/owned_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "bindings/valkey/store/error.h"

namespace winnow::valkey {
namespace {

constexpr size_t kMarkerWords = 32 << 10;
constexpr size_t kWordBytes = sizeof(uint64_t);
constexpr uint64_t kStoreIsKept = 1;
constexpr uint64_t kStoreIsDamaged = 2;

}  // namespace

OwnedFolder::OwnedFolder(const std::filesystem::path& path)
    : path_(std::filesystem::absolute(path)), words_(kMarkerWords) {
  const std::filesystem::path marker = path / "WINNOW-VALKEY";
  std::filesystem::create_directories(path);
  if (!std::filesystem::exists(marker) && !std::filesystem::is_empty(path)) {
    throw Error(path.string() + ": holds files that this module did not make; " +
                "give it a new or empty folder");
  }

  marker_ = open(marker.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (marker_ < 0) FailWithErrno(marker);
  absl::Cleanup on_failure = [&] { CloseMarker(); };
  if (flock(marker_, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) FailWithErrno(marker);
    throw Error(path.string() + ": is in use by another server; give each a folder of its own");
  }
  // After a power loss, the store must not be there without its marker.
  if (fsync(marker_) != 0) FailWithErrno(marker);
  if (pread(marker_, words_.data(), kMarkerWords * kWordBytes, 0) < 0) FailWithErrno(marker);
  while (used_words_ < kMarkerWords && words_[used_words_] != 0) ++used_words_;
  std::move(on_failure).Cancel();
}

std::unique_ptr<DB> OwnedFolder::OpenStore(const Options& options, bool may_keep) {
  const std::filesystem::path store = path_ / "store";
  if (may_keep && words_[0] == kStoreIsKept) {
    absl::StatusOr<std::unique_ptr<DB>> db = DB::Open(store, options);
    if (!absl::IsDataLoss(db.status())) return Check(std::move(db));
    NoteDamage();
  }
  if (words_[0] == kStoreIsDamaged && std::filesystem::exists(store)) {
    const std::filesystem::path aside = path_ / "damaged-store";
    std::filesystem::remove_all(aside);
    std::filesystem::rename(store, aside);
    options.on_event(
        {Event::Kind::kRecoveryLoss,
         "the store is damaged, so the sets are those of the server's own files; it is "
         "now in " +
             aside.string(),
         absl::DataLossError("")});
  }
  if (ftruncate(marker_, 0) != 0 || fsync(marker_) != 0) FailWithErrno(path_);
  std::filesystem::remove_all(store);
  Reset();
  return Check(DB::Open(store, options));
}

void OwnedFolder::Reset() {
  std::ranges::fill(words_, 0);
  words_[0] = kStoreIsKept;
  used_words_ = 1;
  if (!WriteWords(0, kMarkerWords) || fsync(marker_) != 0) FailWithErrno(path_);
}

std::vector<uint64_t> OwnedFolder::doubts() const {
  const std::lock_guard lock(mutex_);
  return {words_.data() + 1, words_.data() + used_words_};
}

void OwnedFolder::Doubt(uint64_t set) noexcept {
  const std::lock_guard lock(mutex_);
  if (is_emptied_) return;
  if (used_words_ == kMarkerWords) {
    is_emptied_ = ftruncate(marker_, 0) == 0;
    return;
  }
  words_[used_words_] = set;
  WriteWords(used_words_++, 1);
}

void OwnedFolder::ClearDoubts() noexcept {
  const std::lock_guard lock(mutex_);
  if (used_words_ == 1 && !is_emptied_) return;
  std::fill(words_.begin() + 1, words_.end(), 0);
  used_words_ = 1;
  is_emptied_ = !WriteWords(0, kMarkerWords);
}

void OwnedFolder::NoteDamage() noexcept {
  const std::lock_guard lock(mutex_);
  if (std::exchange(words_[0], kStoreIsDamaged) != kStoreIsDamaged) WriteWords(0, 1);
}

bool OwnedFolder::WriteWords(size_t first, size_t count) noexcept {
  const size_t bytes = count * kWordBytes;
  const auto offset = static_cast<off_t>(first * kWordBytes);
  if (pwrite(marker_, &words_[first], bytes, offset) == static_cast<ssize_t>(bytes)) return true;
  is_emptied_ = ftruncate(marker_, 0) == 0;
  return false;
}

void OwnedFolder::CloseMarker() {
  if (marker_ >= 0) close(std::exchange(marker_, -1));
}

}  // namespace winnow::valkey
