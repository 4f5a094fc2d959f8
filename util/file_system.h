// All file access goes through these interfaces, so that a test can count it, fail it or crash it.
//
// Every error names its path. Callers act on these codes: NotFound, AlreadyExists,
// ResourceExhausted (the disk is full), Unavailable (out of descriptors), DataLoss (a read past the
// end), and FailedPrecondition (a lock is held, or a path is of the wrong type).
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sys/types.h>
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "util/mapping.h"
#include "util/shared_file.h"

namespace winnow {

// Thread-safe, and still readable after the file is removed.
class ReadableFile {
 public:
  virtual ~ReadableFile() = default;
  // Fills all of `buffer`, or fails.
  virtual absl::Status ReadAt(uint64_t offset, std::span<char> buffer) const = 0;
  virtual absl::StatusOr<uint64_t> Size() const = 0;

  // A hint to start reading a range from the disk.
  virtual void WillRead(uint64_t /*offset*/, uint64_t /*bytes*/) const {}
  // The file's first `bytes`, in memory that outlasts this object, and may be read only as
  // util/mapping.h says. Null if it cannot be mapped.
  virtual std::shared_ptr<const char> Map(uint64_t /*bytes*/, Inheritance) const { return nullptr; }

  // The same file in a form that takes no descriptor, but is slower to read. Null if there is none.
  virtual std::unique_ptr<ReadableFile> Hold() const { return nullptr; }
};

// Closed by its destructor. Only Sync promises that the bytes were stored.
class WritableFile {
 public:
  virtual ~WritableFile() = default;
  // Hands the bytes to the kernel. After an error, any prefix of them may be in the file.
  virtual absl::Status Append(std::string_view bytes) = 0;
  // Makes the contents durable, but not the name. After an error the unsynced bytes may never reach
  // the disk, even if they can be read back and a later Sync succeeds.
  virtual absl::Status Sync() = 0;
  // A hint to start writing a range to disk, so that a later Sync is short.
  virtual void StartWriteBack(uint64_t offset, uint64_t bytes) = 0;
};

// A file as its writer has it.
class NewFile : public WritableFile {
 public:
  // As ReadableFile's. Any thread may call it, at any time.
  virtual absl::Status ReadAt(uint64_t offset, std::span<char> buffer) const = 0;
  // Says where to append, for a file that other processes write too. It must have that many bytes.
  virtual void Seek(uint64_t offset) = 0;
  // All that lies before the next append, to change in place. Null if it cannot be mapped.
  virtual std::unique_ptr<WritableMapping> Map() = 0;
};

// An open directory. It stays the same directory, whatever becomes of its path.
class Directory {
 public:
  virtual ~Directory() = default;

  // As it was opened.
  virtual const std::string& path() const = 0;

  // Makes the directory's entries durable.
  virtual absl::Status Sync() = 0;
};

// Held until it is destroyed or its process ends. A forked child does not share it.
class FileLock {
 public:
  virtual ~FileLock() = default;

  // Makes `text` the locked file's contents, if it can.
  virtual void Record(std::string_view text) = 0;
};

inline constexpr mode_t kAllPermissions = 0777;

// Where to find a file: from the working directory as usual, or from an open one as with openat.
class Path {
 public:
  // NOLINTBEGIN(google-explicit-constructor): a string is a path.
  Path(std::string text) : text_(std::move(text)) {}
  Path(const char* text) : text_(text) {}
  // NOLINTEND(google-explicit-constructor)
  // With no name, it is `base` itself.
  Path(std::shared_ptr<Directory> base, std::string_view name);

  // Null for the working directory.
  Directory* base() const { return base_.get(); }
  const char* from_base() const {
    return base_ != nullptr && name_offset_ == text_.size() ? "." : text_.c_str() + name_offset_;
  }
  // The whole path, for messages.
  const std::string& text() const { return text_; }

  // What is created here gets no more than these permissions, less the umask.
  Path Restricted(mode_t permissions) && {
    permissions_ = permissions;
    return std::move(*this);
  }
  mode_t permissions() const { return permissions_; }

 private:
  std::shared_ptr<Directory> base_;
  std::string text_;
  size_t name_offset_ = 0;
  mode_t permissions_ = kAllPermissions;
};

class FileSystem {
 public:
  virtual ~FileSystem() = default;

  virtual absl::StatusOr<std::unique_ptr<ReadableFile>> OpenFile(const Path& path) = 0;
  // Never replaces a file: AlreadyExists.
  virtual absl::StatusOr<std::unique_ptr<NewFile>> CreateFile(const Path& path) = 0;
  // A file that another process has created, to write from its start.
  virtual absl::StatusOr<std::unique_ptr<NewFile>> ReopenFile(const Path& path) = 0;
  // It creates the file if need be, and gives it `bytes`. FailedPrecondition where the processes
  // that open it might not all see the same memory.
  virtual absl::StatusOr<std::unique_ptr<SharedFile>> OpenShared(const Path& path,
                                                                 uint64_t bytes) = 0;
  virtual absl::StatusOr<std::unique_ptr<Directory>> OpenDirectory(const Path& path) = 0;
  virtual absl::Status CreateDirectory(const Path& path) = 0;
  // The names in a directory, sorted, without "." and "..".
  virtual absl::StatusOr<std::vector<std::string>> List(const Path& path) = 0;
  // Removes a file or an empty directory.
  virtual absl::Status Remove(const Path& path) = 0;
  // Atomically replaces `to`. A directory replaces nothing but an empty directory.
  virtual absl::Status Rename(const Path& from, const Path& to) = 0;
  // Makes a hard link.
  virtual absl::Status Link(const Path& from, const Path& to) = 0;
  // Locks a file, which it creates if need be, and the open directory that `path` starts from. The
  // file's lock reaches other hosts over NFS, and the directory's holds even if the file is
  // removed. If the file is missing and may not be created, only the directory is locked.
  virtual absl::StatusOr<std::unique_ptr<FileLock>> Lock(const Path& path, LockMode mode) = 0;

  // Gives a file, which it creates if need be, this size, and disk space for all of it. After an
  // error it may have any size up to that.
  virtual absl::Status Allocate(const Path& path, uint64_t bytes) = 0;
  // What the disk that holds a directory has left. A quota may allow less.
  virtual absl::StatusOr<uint64_t> FreeBytes(Directory& directory) = 0;
  virtual absl::StatusOr<mode_t> Permissions(const Path& path) = 0;
  // Changes whenever what was written but not synced may have been lost. 0 if it is not known.
  virtual uint64_t BootId() = 0;
  // How many descriptors the process may have open.
  virtual uint64_t DescriptorLimit() = 0;
};

std::shared_ptr<FileSystem> PosixFileSystem();

// The Status for an errno value: "PATH: cannot ACTION: No space left on device".
absl::Status FileError(std::string_view path, std::string_view action, int error_number) noexcept;
// DataLoss for a read that found no byte at `offset`.
absl::Status CutShortError(std::string_view path, uint64_t offset);

std::string PathIn(std::string_view directory, std::string_view name);
// "a/b" gives "a"; "b" gives ".".
std::string ParentDirectory(std::string_view path);

absl::StatusOr<std::string> ReadWholeFile(const ReadableFile& file);
absl::StatusOr<std::string> ReadWholeFile(FileSystem& files, const Path& path);

// Creates and syncs a new file. If that fails, the file is removed.
absl::Status WriteSyncedFile(FileSystem& files, const Path& path, std::string_view contents);

// The same, with the contents of `source`.
absl::Status CopyFile(FileSystem& files, const ReadableFile& source, const Path& to);

// Gives `source`, which was opened as `from`, the new name `to`: by a hard link if possible, and
// otherwise by a synced copy.
absl::Status LinkOrCopy(FileSystem& files, const Path& from, const ReadableFile& source,
                        const Path& to);

// Creates a directory and any missing parents. It may exist already. It makes none for a URL, or
// under a ~ that was meant to be expanded. The parents get the usual permissions.
absl::Status CreateDirectories(FileSystem& files, const std::string& path,
                               mode_t permissions = kAllPermissions);
// Makes every name on the way to `path` durable, since whoever made one may not have.
absl::Status SyncParents(FileSystem& files, const std::string& path);

absl::Status SyncDirectory(FileSystem& files, const Path& path);

}  // namespace winnow
