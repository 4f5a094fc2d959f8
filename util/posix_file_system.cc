// The real file system. Files are never mapped, so an I/O error is a Status and not a signal.
#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "util/file_system.h"
#include "util/status.h"

namespace winnow {
namespace {

template <typename Call>
auto RetryInterrupted(const Call& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

absl::Status CheckCall(int result, std::string_view path, std::string_view action) {
  return result < 0 ? FileError(path, action, errno) : absl::OkStatus();
}

// The descriptor that `path` starts from.
int BaseOf(const Path& path);

// An open descriptor, with its path for error messages.
class Descriptor {
 public:
  static absl::StatusOr<Descriptor> Open(const Path& path, int flags) {
    const int number = RetryInterrupted(
        [&] { return openat(BaseOf(path), path.from_base(), flags | O_CLOEXEC, 0666); });
    if (number < 0)
      return FileError(path.text(), (flags & O_CREAT) != 0 ? "create" : "open", errno);
    return Descriptor(number, path.text());
  }

  Descriptor(Descriptor&& other) noexcept
      : number_(std::exchange(other.number_, -1)), path_(std::move(other.path_)) {}
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int number() const { return number_; }
  const std::string& path() const { return path_; }

 private:
  Descriptor(int number, std::string path) : number_(number), path_(std::move(path)) {}

  int number_;
  std::string path_;
};

class PosixReadableFile final : public ReadableFile {
 public:
  explicit PosixReadableFile(Descriptor file) : file_(std::move(file)) {}

  absl::Status ReadAt(uint64_t offset, std::span<char> buffer) const override {
    while (!buffer.empty()) {
      const ssize_t count = RetryInterrupted([&] {
        return pread(file_.number(), buffer.data(), buffer.size(), static_cast<off_t>(offset));
      });
      if (count < 0) return FileError(file_.path(), "read", errno);
      if (count == 0) {
        return absl::DataLossError(Cat(file_.path(), ": is cut short before offset ", offset + 1));
      }
      offset += static_cast<size_t>(count);
      buffer = buffer.subspan(static_cast<size_t>(count));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<uint64_t> Size() const override {
    struct stat info {};
    WINNOW_RETURN_IF_ERROR(CheckCall(fstat(file_.number(), &info), file_.path(), "stat"));
    if (!S_ISREG(info.st_mode)) {
      return absl::FailedPreconditionError(Cat(file_.path(), ": is not a regular file"));
    }
    return static_cast<uint64_t>(info.st_size);
  }

 private:
  Descriptor file_;
};

class PosixWritableFile final : public WritableFile {
 public:
  explicit PosixWritableFile(Descriptor file) : file_(std::move(file)) {}

  absl::Status Append(std::string_view bytes) override {
    while (!bytes.empty()) {
      // pwrite, unlike write, takes no lock on the file position.
      const ssize_t count = RetryInterrupted(
          [&] { return pwrite(file_.number(), bytes.data(), bytes.size(), size_); });
      if (count < 0) return FileError(file_.path(), "write", errno);
      size_ += count;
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

 private:
  Descriptor file_;
  off_t size_ = 0;
};

class PosixDirectory final : public Directory {
 public:
  explicit PosixDirectory(Descriptor directory) : directory_(std::move(directory)) {}

  // A forked child shares the lock: closing alone would leave it held, and the child must not
  // release it.
  ~PosixDirectory() override {
    if (locked_by_ == getpid()) flock(directory_.number(), LOCK_UN);
  }

  const std::string& path() const override { return directory_.path(); }
  int number() const { return directory_.number(); }

  absl::Status Sync() override {
    return CheckCall(RetryInterrupted([&] { return fsync(directory_.number()); }),
                     directory_.path(), "sync");
  }

  absl::Status Lock() override {
    WINNOW_RETURN_IF_ERROR(
        CheckCall(flock(directory_.number(), LOCK_EX | LOCK_NB), directory_.path(), "lock"));
    locked_by_ = getpid();
    return absl::OkStatus();
  }

 private:
  Descriptor directory_;
  pid_t locked_by_ = 0;
};

int BaseOf(const Path& path) {
  return path.base() == nullptr ? AT_FDCWD
                                : static_cast<const PosixDirectory*>(path.base())->number();
}

class PosixFiles final : public FileSystem {
 public:
  absl::StatusOr<std::unique_ptr<ReadableFile>> OpenFile(const Path& path) override {
    // O_NONBLOCK keeps a named pipe from hanging the open, and does nothing to a regular file.
    WINNOW_ASSIGN_OR_RETURN(Descriptor file, Descriptor::Open(path, O_RDONLY | O_NONBLOCK));
    return std::make_unique<PosixReadableFile>(std::move(file));
  }

  absl::StatusOr<std::unique_ptr<WritableFile>> CreateFile(const Path& path) override {
    WINNOW_ASSIGN_OR_RETURN(Descriptor file, Descriptor::Open(path, O_WRONLY | O_CREAT | O_EXCL));
    return std::make_unique<PosixWritableFile>(std::move(file));
  }

  absl::StatusOr<std::unique_ptr<Directory>> OpenDirectory(const Path& path) override {
    WINNOW_ASSIGN_OR_RETURN(Descriptor directory, Descriptor::Open(path, O_RDONLY | O_DIRECTORY));
    return std::make_unique<PosixDirectory>(std::move(directory));
  }

  absl::Status CreateDirectory(const Path& path) override {
    return CheckCall(mkdirat(BaseOf(path), path.from_base(), 0777), path.text(),
                     "create the folder");
  }

  absl::StatusOr<std::vector<std::string>> List(const Path& path) override {
    const int number = openat(BaseOf(path), path.from_base(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const std::unique_ptr<DIR, int (*)(DIR*)> directory(number < 0 ? nullptr : fdopendir(number),
                                                        closedir);
    if (directory == nullptr) return FileError(path.text(), "list", errno);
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
    if (result < 0 && errno == EISDIR)
      result = unlinkat(BaseOf(path), path.from_base(), AT_REMOVEDIR);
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

  uint64_t DescriptorLimit() override {
    rlimit limit{};
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : 1024;
  }
};

}  // namespace

std::shared_ptr<FileSystem> PosixFileSystem() { return std::make_shared<PosixFiles>(); }

}  // namespace winnow
