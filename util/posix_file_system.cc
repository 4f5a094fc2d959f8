// The real file system.
#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <sys/statvfs.h>
#include "util/assert.h"
#include "util/descriptor.h"
#include "util/file_system.h"
#include "util/hash.h"
#include "util/held_file.h"
#include "util/status.h"

namespace winnow {
namespace {

absl::Status CheckCall(int result, std::string_view path, std::string_view action) {
  return result < 0 ? FileError(path, action, errno) : absl::OkStatus();
}

// The descriptor that `path` starts from.
int BaseOf(const Path& path);

// Makes a `File` before it opens the descriptor, so that running out of memory creates nothing.
template <typename File>
absl::StatusOr<std::unique_ptr<File>> OpenAs(const Path& path, int flags, bool lockable = false) {
  auto file = std::make_unique<File>(path.text());
  const int error = file->descriptor().Open(BaseOf(path), path.from_base(), flags, lockable,
                                            path.permissions() & 0666);
  if (error != 0) return FileError(path.text(), (flags & O_CREAT) != 0 ? "create" : "open", error);
  return file;
}

absl::Status ReadFully(const Descriptor& file, uint64_t offset, std::span<char> buffer) {
  while (!buffer.empty()) {
    const ssize_t count = RetryInterrupted([&] {
      return pread(file.number(), buffer.data(), buffer.size(), static_cast<off_t>(offset));
    });
    if (count < 0) return FileError(file.path(), "read", errno);
    if (count == 0) return CutShortError(file.path(), offset);
    offset += static_cast<size_t>(count);
    buffer = buffer.subspan(static_cast<size_t>(count));
  }
  return absl::OkStatus();
}

class PosixReadableFile final : public ReadableFile {
 public:
  explicit PosixReadableFile(std::string path) : file_(std::move(path)) {}
  Descriptor& descriptor() { return file_; }

  absl::Status ReadAt(uint64_t offset, std::span<char> buffer) const override {
    return ReadFully(file_, offset, buffer);
  }

  absl::StatusOr<uint64_t> Size() const override {
    struct stat info {};
    WINNOW_RETURN_IF_ERROR(CheckCall(fstat(file_.number(), &info), file_.path(), "stat"));
    if (!S_ISREG(info.st_mode)) {
      return absl::FailedPreconditionError(Cat(file_.path(), ": is not a regular file"));
    }
    return static_cast<uint64_t>(info.st_size);
  }

  void WillRead(uint64_t offset, uint64_t bytes) const override {
    posix_fadvise(file_.number(), static_cast<off_t>(offset), static_cast<off_t>(bytes),
                  POSIX_FADV_WILLNEED);
  }

  std::shared_ptr<const char> Map(uint64_t bytes, Inheritance inheritance) const override {
    return MapGuarded(file_.number(), bytes, inheritance);
  }

  std::unique_ptr<ReadableFile> Hold() const override {
    const absl::StatusOr<uint64_t> bytes = Size();
    return bytes.ok() ? HoldByMapping(file_.number(), file_.path(), *bytes) : nullptr;
  }

 private:
  Descriptor file_;
};

class PosixWritableFile final : public NewFile {
 public:
  explicit PosixWritableFile(std::string path) : file_(std::move(path)) {}
  Descriptor& descriptor() { return file_; }

  absl::Status Append(std::string_view bytes) override {
    while (!bytes.empty()) {
      // pwrite, unlike write, takes no lock on the file position.
      const ssize_t count = RetryInterrupted([&] {
        return pwrite(file_.number(), bytes.data(), bytes.size(), static_cast<off_t>(size_));
      });
      if (count < 0) return FileError(file_.path(), "write", errno);
      size_ += static_cast<size_t>(count);
      bytes.remove_prefix(static_cast<size_t>(count));
    }
    return absl::OkStatus();
  }

  absl::Status Sync() override {
    return CheckCall(RetryInterrupted([&] { return fdatasync(file_.number()); }), file_.path(),
                     "sync");
  }

  // With no WAIT flag this consumes no write-back error, so Sync still reports it.
  void StartWriteBack(uint64_t offset, uint64_t bytes) override {
    sync_file_range(file_.number(), static_cast<off_t>(offset), static_cast<off_t>(bytes),
                    SYNC_FILE_RANGE_WRITE);
  }

  absl::Status ReadAt(uint64_t offset, std::span<char> buffer) const override {
    return ReadFully(file_, offset, buffer);
  }

  void Seek(uint64_t offset) override { size_ = offset; }
  std::unique_ptr<WritableMapping> Map() override { return MapForWriting(file_.number(), size_); }

 private:
  Descriptor file_;
  uint64_t size_ = 0;
};

class PosixDirectory final : public Directory {
 public:
  explicit PosixDirectory(std::string path) : directory_(std::move(path)) {}
  Descriptor& descriptor() { return directory_; }

  const std::string& path() const override { return directory_.path(); }

  absl::Status Sync() override {
    return CheckCall(RetryInterrupted([&] { return fsync(directory_.number()); }),
                     directory_.path(), "sync");
  }

 private:
  Descriptor directory_;
};

Descriptor& BaseDescriptor(const Path& path) {
  return static_cast<PosixDirectory*>(path.base())->descriptor();
}

int BaseOf(const Path& path) {
  return path.base() == nullptr ? AT_FDCWD : BaseDescriptor(path).number();
}

class PosixFileLock final : public FileLock {
 public:
  explicit PosixFileLock(const Path& path) : path_(path), file_(path.text()) {}
  ~PosixFileLock() override {
    file_.Unlock();
    BaseDescriptor(path_).Unlock();
  }

  absl::Status Take(bool is_shared) {
    Descriptor& directory = BaseDescriptor(path_);
    if (const int error = directory.Lock(is_shared))
      return FileError(directory.path(), "lock", error);
    const auto open = [&](int flags) {
      return file_.Open(directory.number(), path_.from_base(), flags | O_NONBLOCK | O_NOFOLLOW,
                        /*lockable=*/true);
    };
    // NFS locks only a file that is open for writing. A local disk locks any, such as another
    // user's.
    int error = open(O_RDWR | O_CREAT);
    if (error == EACCES || error == EPERM || error == EROFS) {
      error = open(O_RDONLY);
      if (error == ENOENT) return absl::OkStatus();
    }
    if (error == 0) error = file_.Lock(is_shared);
    return error == 0 ? absl::OkStatus() : FileError(file_.path(), "lock", error);
  }

  void Record(std::string_view text) override {
    if (ftruncate(file_.number(), 0) == 0) {
      std::ignore = pwrite(file_.number(), text.data(), text.size(), 0);
    }
  }

 private:
  const Path path_;
  Descriptor file_;
};

class PosixFiles final : public FileSystem {
 public:
  absl::StatusOr<std::unique_ptr<ReadableFile>> OpenFile(const Path& path) override {
    // O_NONBLOCK keeps a named pipe from hanging the open, and does nothing to a regular file.
    return OpenAs<PosixReadableFile>(path, O_RDONLY | O_NONBLOCK);
  }

  absl::StatusOr<std::unique_ptr<NewFile>> CreateFile(const Path& path) override {
    return OpenAs<PosixWritableFile>(path, O_RDWR | O_CREAT | O_EXCL);
  }

  absl::StatusOr<std::unique_ptr<NewFile>> ReopenFile(const Path& path) override {
    return OpenAs<PosixWritableFile>(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK);
  }

  absl::StatusOr<std::unique_ptr<SharedFile>> OpenShared(const Path& path,
                                                         uint64_t bytes) override {
    return OpenPosixSharedFile(BaseOf(path), path, bytes);
  }

  absl::StatusOr<std::unique_ptr<Directory>> OpenDirectory(const Path& path) override {
    return OpenAs<PosixDirectory>(path, O_RDONLY | O_DIRECTORY, /*lockable=*/true);
  }

  absl::StatusOr<std::unique_ptr<FileLock>> Lock(const Path& path, LockMode mode) override {
    WINNOW_ASSERT(path.base() != nullptr);
    auto lock = std::make_unique<PosixFileLock>(path);
    WINNOW_RETURN_IF_ERROR(lock->Take(mode == LockMode::kShared));
    return lock;
  }

  absl::Status CreateDirectory(const Path& path) override {
    return CheckCall(mkdirat(BaseOf(path), path.from_base(), path.permissions()), path.text(),
                     "create the folder");
  }

  absl::StatusOr<std::vector<std::string>> List(const Path& path) override {
    Descriptor opened(path.text());
    if (const int error = opened.Open(BaseOf(path), path.from_base(), O_RDONLY | O_DIRECTORY)) {
      return FileError(path.text(), "list", error);
    }
    const std::unique_ptr<DIR, int (*)(DIR*)> directory(fdopendir(opened.number()), closedir);
    if (directory == nullptr) return FileError(path.text(), "list", errno);
    opened.Release();
    std::vector<std::string> names;
    while (true) {
      errno = 0;
      const dirent* entry = readdir(directory.get());
      if (entry == nullptr) break;
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") names.emplace_back(name);
    }
    if (errno != 0) return FileError(path.text(), "list", errno);
    std::sort(names.begin(), names.end());
    return names;
  }

  absl::Status Remove(const Path& path) override {
    int result = unlinkat(BaseOf(path), path.from_base(), 0);
    if (result < 0 && errno == EISDIR) {
      result = unlinkat(BaseOf(path), path.from_base(), AT_REMOVEDIR);
    }
    return CheckCall(result, path.text(), "remove");
  }

  absl::Status Rename(const Path& from, const Path& to) override {
    return CheckCall(renameat(BaseOf(from), from.from_base(), BaseOf(to), to.from_base()),
                     to.text(), "rename into place");
  }

  absl::Status Link(const Path& from, const Path& to) override {
    return CheckCall(linkat(BaseOf(from), from.from_base(), BaseOf(to), to.from_base(), 0),
                     from.text(), "link");
  }

  absl::Status Allocate(const Path& path, uint64_t bytes) override {
    WINNOW_ASSIGN_OR_RETURN(const auto file, OpenAs<PosixWritableFile>(
                                                 path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK));
    // A file that passed this limit would end the process.
    if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0)
      bytes = std::min(bytes, limit.rlim_cur);
    const int descriptor = file->descriptor().number();
    const auto size = static_cast<off_t>(bytes);
    int error = EINTR;
    while (error == EINTR) error = posix_fallocate(descriptor, 0, size);
    if (error != 0) return FileError(path.text(), "allocate", error);
    return CheckCall(ftruncate(descriptor, size), path.text(), "shorten");
  }

  absl::StatusOr<uint64_t> FreeBytes(Directory& directory) override {
    struct statvfs disk {};
    const int descriptor = static_cast<PosixDirectory&>(directory).descriptor().number();
    WINNOW_RETURN_IF_ERROR(CheckCall(fstatvfs(descriptor, &disk), directory.path(), "stat"));
    // A file system with no limit, such as ramfs, has no blocks at all.
    return disk.f_blocks == 0 ? UINT64_MAX : disk.f_bavail * disk.f_frsize;
  }

  absl::StatusOr<mode_t> Permissions(const Path& path) override {
    struct stat info {};
    WINNOW_RETURN_IF_ERROR(
        CheckCall(fstatat(BaseOf(path), path.from_base(), &info, 0), path.text(), "stat"));
    return info.st_mode & kAllPermissions;
  }

  uint64_t BootId() override {
    char id[36];
    const auto file = OpenFile("/proc/sys/kernel/random/boot_id");
    return file.ok() && (*file)->ReadAt(0, id).ok() ? Checksum({id, sizeof id}) : 0;
  }

  uint64_t DescriptorLimit() override {
    rlimit limit{};
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : 1024;
  }
};

}  // namespace

std::shared_ptr<FileSystem> PosixFileSystem() { return std::make_shared<PosixFiles>(); }

}  // namespace winnow
