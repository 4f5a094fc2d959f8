#include "util/file_system.h"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "util/out_of_memory.h"
#include "util/status.h"

namespace winnow {
namespace {

absl::StatusCode CodeForErrno(int error_number) {
  switch (error_number) {
    case ENOENT:
      return absl::StatusCode::kNotFound;
    case EEXIST:
    case ENOTEMPTY:
      return absl::StatusCode::kAlreadyExists;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
    case ENOMEM:
      return absl::StatusCode::kResourceExhausted;
    case EMFILE:
    case ENFILE:
      return absl::StatusCode::kUnavailable;
    case EACCES:
    case EPERM:
    case EROFS:
      return absl::StatusCode::kPermissionDenied;
    case ENOTDIR:
    case EISDIR:
    case EWOULDBLOCK:
      return absl::StatusCode::kFailedPrecondition;
    case EINVAL:
    case ENAMETOOLONG:
      return absl::StatusCode::kInvalidArgument;
    default:
      return absl::StatusCode::kInternal;
  }
}

Cause CauseForErrno(int error_number) {
  switch (error_number) {
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
      return Cause::kDiskFull;
    case ENOMEM:
      return Cause::kOutOfMemory;
    case EIO:
    case EBADMSG:  // File systems give this for a failed checksum,
    case EUCLEAN:  // and this for a damaged structure.
      return Cause::kDamage;
    default:
      return Cause::kOther;
  }
}

// A folder made at such a path would be a stray one, and would hold a second, empty store.
absl::Status CheckIsMeantAsPath(std::string_view path) {
  if (path == "~" || (path.starts_with('~') && path.find('/') != std::string_view::npos)) {
    return absl::InvalidArgumentError(Cat(path,
                                          ": begins with a ~ that no shell has expanded; give the "
                                          "full path, or begin it with ./ if the ~ is meant"));
  }
  // A library for paths may have taken a slash out of "://", or put a folder before the scheme.
  const std::vector<std::string> names = absl::StrSplit(ToAbsl(path), '/');
  for (size_t i = 0; i + 1 < names.size(); ++i) {
    const std::string& name = names[i];
    const bool is_scheme = name.size() > 2 && name.ends_with(':') &&
                           std::ranges::all_of(name.begin(), name.end() - 1, absl::ascii_isalnum);
    if (is_scheme && (i == 0 || name.starts_with("valkey") || name.starts_with("redis"))) {
      // The rest may hold a password.
      return absl::InvalidArgumentError(
          Cat("a ", name, "// URL was given where the path of a folder is needed"));
    }
  }
  return absl::OkStatus();
}

absl::Status CopyContents(const ReadableFile& source, WritableFile& copy) {
  WINNOW_ASSIGN_OR_RETURN(const uint64_t size, source.Size());
  std::string piece;
  for (uint64_t offset = 0; offset < size; offset += piece.size()) {
    piece.resize(std::min(size - offset, uint64_t{1} << 20));
    WINNOW_RETURN_IF_ERROR(source.ReadAt(offset, piece));
    WINNOW_RETURN_IF_ERROR(copy.Append(piece));
  }
  return copy.Sync();
}

}  // namespace

absl::Status FileError(std::string_view path, std::string_view action, int error_number) noexcept {
  const absl::StatusCode code = CodeForErrno(error_number);
  return ErrorWithoutThrowing(code, [&] {
    const std::string words = std::generic_category().message(error_number);
    return InFile(
        path, WithCause(CauseForErrno(error_number), {code, Cat("cannot ", action, ": ", words)}));
  });
}

absl::Status CutShortError(std::string_view path, uint64_t offset) {
  return DamageError(path, "is cut short before offset ", offset + 1);
}

Path::Path(std::shared_ptr<Directory> base, std::string_view name)
    : base_(std::move(base)),
      text_(name.empty() ? base_->path() : PathIn(base_->path(), name)),
      name_offset_(text_.size() - name.size()) {}

std::string PathIn(std::string_view directory, std::string_view name) {
  return Cat(directory, directory.ends_with('/') ? "" : "/", name);
}

std::string ParentDirectory(std::string_view path) {
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

absl::StatusOr<std::string> ReadWholeFile(const ReadableFile& file) {
  WINNOW_ASSIGN_OR_RETURN(const uint64_t size, file.Size());
  std::string contents(size, '\0');
  WINNOW_RETURN_IF_ERROR(file.ReadAt(0, contents));
  return contents;
}

absl::StatusOr<std::string> ReadWholeFile(FileSystem& files, const Path& path) {
  WINNOW_ASSIGN_OR_RETURN(const auto file, files.OpenFile(path));
  return ReadWholeFile(*file);
}

absl::Status WriteSyncedFile(FileSystem& files, const Path& path, std::string_view contents) {
  WINNOW_ASSIGN_OR_RETURN(const auto file, files.CreateFile(path));
  absl::Status status = file->Append(contents);
  if (status.ok()) status = file->Sync();
  if (!status.ok()) files.Remove(path).IgnoreError();
  return status;
}

absl::Status LinkOrCopy(FileSystem& files, const Path& from, const ReadableFile& source,
                        const Path& to) {
  return files.Link(from, to).ok() ? absl::OkStatus() : CopyFile(files, source, to);
}

absl::Status CopyFile(FileSystem& files, const ReadableFile& source, const Path& to) {
  WINNOW_ASSIGN_OR_RETURN(const auto copy, files.CreateFile(to));
  absl::Status status = CopyContents(source, *copy);
  if (!status.ok()) files.Remove(to).IgnoreError();
  return status;
}

absl::Status CreateDirectories(FileSystem& files, const std::string& path, mode_t permissions) {
  if (absl::Status meant = CheckIsMeantAsPath(path); !meant.ok()) {
    return files.OpenDirectory(path).ok() ? absl::OkStatus() : meant;
  }
  const std::string parent = ParentDirectory(path);
  if (parent == path) return absl::OkStatus();
  absl::Status status = files.CreateDirectory(Path(path).Restricted(permissions));
  if (absl::IsNotFound(status)) {
    WINNOW_RETURN_IF_ERROR(CreateDirectories(files, parent));
    status = files.CreateDirectory(Path(path).Restricted(permissions));
  }
  return absl::IsAlreadyExists(status) ? absl::OkStatus() : status;
}

absl::Status SyncParents(FileSystem& files, const std::string& path) {
  // A parent that may not be read, or whose file system has no sync, is no reason to fail.
  for (std::string child = path; ParentDirectory(child) != child; child = ParentDirectory(child)) {
    absl::Status status = SyncDirectory(files, ParentDirectory(child));
    if (!status.ok() && !absl::IsPermissionDenied(status) && !absl::IsInvalidArgument(status)) {
      return status;
    }
  }
  return absl::OkStatus();
}

absl::Status SyncDirectory(FileSystem& files, const Path& path) {
  WINNOW_ASSIGN_OR_RETURN(const auto directory, files.OpenDirectory(path));
  return directory->Sync();
}

}  // namespace winnow
