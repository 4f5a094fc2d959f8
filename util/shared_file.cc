#include "util/shared_file.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <mutex>
#include <optional>
#include <shared_mutex>

#include "util/descriptor.h"
#include "util/file_system.h"
#include "util/mapping.h"
#include "util/status.h"

namespace winnow {
namespace {

using ByteRange = struct flock;

// Its locks are those of the open file, which unlike POSIX's know nothing of process ids.
class PosixSharedFile final : public SharedFile {
 public:
  ~PosixSharedFile() override { Close(); }

  absl::Status Open(int base, const Path& path, uint64_t bytes) {
    // A mapping keeps its open file alive, so the locks are taken through another.
    Descriptor mapped(path.text());
    int error = mapped.Open(base, path.from_base(), O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK,
                            /*lockable=*/false, path.permissions() & 0666);
    if (error != 0) return FileError(path.text(), "create", error);
    if (!IsOnLocalDisk(mapped.number())) {
      return absl::FailedPreconditionError(
          Cat(path.text(),
              ": cannot be shared, because its file system is not known to be local; on one such "
              "as NFS, each host would have a copy of its own"));
    }
    // Where the kernel cannot allocate, the C library writes zeros, and would race with the peers.
    const auto size = static_cast<off_t>(bytes);
    error = lseek(mapped.number(), 0, SEEK_END) < size ? EINTR : 0;
    while (error == EINTR) error = posix_fallocate(mapped.number(), 0, size);
    if (error != 0) return FileError(path.text(), "allocate", error);
    memory_ = MapForSharing(mapped.number(), bytes);
    if (memory_.start == nullptr) {
      return absl::ResourceExhaustedError(Cat(path.text(), ": cannot be mapped, as sharing needs"));
    }
    error = locks_.emplace(path.text())
                .Open(base, path.from_base(), O_RDWR | O_NOFOLLOW | O_NONBLOCK, /*lockable=*/true);
    locks_->KeepFromChildren();
    return error == 0 ? absl::OkStatus() : FileError(path.text(), "open", error);
  }

  char* memory() const override { return memory_.start.get(); }
  bool is_whole() const override { return !memory_.has_faulted->load(std::memory_order_relaxed); }
  void Store(std::atomic<uint64_t>& word, uint64_t value) override {
    word.store(value, std::memory_order_release);
  }

  void Wait(std::atomic<uint32_t>& word, uint32_t seen, absl::Duration timeout) override {
    const timespec time = absl::ToTimespec(timeout);
    syscall(SYS_futex, &word, FUTEX_WAIT, seen, &time, nullptr, 0);
  }
  void Wake(std::atomic<uint32_t>& word) override {
    syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
  }

  absl::StatusOr<bool> TryLock(uint64_t byte, LockMode mode) override {
    ByteRange range = RangeOf(mode == LockMode::kShared ? F_RDLCK : F_WRLCK, byte, 1);
    const int error = Control(F_OFD_SETLK, range);
    if (error == 0 || error == EAGAIN || error == EACCES) return error == 0;
    return FileError(locks_->path(), "lock", error);
  }

  void Unlock(uint64_t first_byte, uint64_t bytes) override {
    ByteRange range = RangeOf(F_UNLCK, first_byte, bytes);
    Control(F_OFD_SETLK, range);
  }

  bool IsLockedByAnother(uint64_t first_byte, uint64_t bytes) const override {
    ByteRange range = RangeOf(F_WRLCK, first_byte, bytes);
    return Control(F_OFD_GETLK, range) != 0 || range.l_type != F_UNLCK;
  }

  // Closing is not enough: a child made by vfork or clone runs no handler, and shares the locks.
  void Close() override {
    if (!locks_) return;
    Unlock(0, 0);  // No length stands for all bytes.
    const std::lock_guard lock(mutex_);
    if (const int number = locks_->Release(); number >= 0) close(number);
  }

 private:
  static ByteRange RangeOf(int type, uint64_t first_byte, uint64_t bytes) {
    ByteRange range{};
    range.l_type = static_cast<int16_t>(type);
    range.l_whence = SEEK_SET;
    range.l_start = static_cast<off_t>(first_byte);
    range.l_len = static_cast<off_t>(bytes);
    return range;
  }

  // Returns an errno value, or 0.
  int Control(int command, ByteRange& range) const {
    const std::shared_lock lock(mutex_);
    return RetryInterrupted([&] { return fcntl(locks_->number(), command, &range); }) < 0 ? errno
                                                                                          : 0;
  }

  SharedMemory memory_;
  mutable std::shared_mutex mutex_;  // So that the descriptor is not closed under a call.
  std::optional<Descriptor> locks_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<SharedFile>> OpenPosixSharedFile(int base, const Path& path,
                                                                uint64_t bytes) {
  auto file = std::make_unique<PosixSharedFile>();
  WINNOW_RETURN_IF_ERROR(file->Open(base, path, bytes));
  return file;
}

}  // namespace winnow
