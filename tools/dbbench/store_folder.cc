#include "tools/dbbench/store_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "absl/cleanup/cleanup.h"
#include "tools/common/errors.h"
#include "util/file_system.h"
#include "util/status.h"

namespace winnow::bench {
namespace {

// The record is a line that describes the data. If the run finished, that is followed by a byte for
// the newest generation, one for the order of the fill, and one for each slot.
constexpr std::string_view kRecordName = "DBBENCH";

std::string RecordHeader(const Contents& contents) { return Cat(contents.description, "\n"); }

bool Has(const std::vector<std::string>& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

// Whether one of the engines, or dbbench, could have made a file of this name.
bool IsStoreFile(std::string_view name) {
  if (name.find_first_not_of("0123456789") >= 6 && name.find('.') != std::string_view::npos) {
    return true;
  }
  constexpr std::string_view kStarts[] = {"MANIFEST", "OPTIONS-", "LOG.old"};
  constexpr std::string_view kNames[] = {kRecordName, "CURRENT",  "IDENTITY", "LOCK",
                                         "LOG",       "data.mdb", "lock.mdb"};
  return std::ranges::any_of(kStarts, [name](auto start) { return name.starts_with(start); }) ||
         std::ranges::count(kNames, name) > 0;
}

// Winnow locks its folder with flock, and each peer a file with fcntl.
bool IsLocked(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  struct flock range = {};
  range.l_type = F_WRLCK;
  return flock(descriptor, LOCK_SH | LOCK_NB) != 0 ||
         (fcntl(descriptor, F_GETLK, &range) == 0 && range.l_type != F_UNLCK);
}

absl::Status WriteRecord(const std::string& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary);
  file << bytes << std::flush;
  return file ? absl::OkStatus() : tools::ErrnoError(path);
}

}  // namespace

absl::StatusOr<StoreFolder> StoreFolder::Claim(const std::string& path, const EngineType& engine,
                                               const Settings& settings, const Contents& contents) {
  absl::StatusOr<std::vector<std::string>> names = PosixFileSystem()->List(path);
  if (absl::IsNotFound(names.status())) names.emplace();
  WINNOW_RETURN_IF_ERROR(names.status());

  StoreFolder folder(path);
  folder.ours_ = names->empty() || Has(*names, kRecordName);
  WINNOW_RETURN_IF_ERROR(settings.use_existing_db ? folder.CheckExisting(*names, engine, contents)
                                                  : folder.CheckReplaceable(*names, settings));
  return folder;
}

absl::Status StoreFolder::CheckExisting(const std::vector<std::string>& names,
                                        const EngineType& engine, const Contents& contents) const {
  const auto maker = std::ranges::find_if(
      AllEngines(), [&names](const EngineType& type) { return Has(names, type.telltale_file); });
  if (maker == AllEngines().end()) {
    return absl::NotFoundError(Cat(path_, " holds no store; leave out --use_existing_db"));
  }
  if (maker->name != engine.name) {
    return absl::FailedPreconditionError(Cat(path_, " holds a store of ", maker->name, ", not of ",
                                             engine.name, "; give --engine=", maker->name));
  }
  std::string made_with;
  std::getline(std::ifstream(RecordPath()), made_with);
  if (ours_ && made_with != contents.description) {
    return absl::FailedPreconditionError(Cat(path_, " was filled with ", made_with, ", not with ",
                                             contents.description, "; give the same flags again"));
  }
  return absl::OkStatus();
}

absl::Status StoreFolder::CheckReplaceable(const std::vector<std::string>& names,
                                           const Settings& settings) const {
  if (names.empty()) return absl::OkStatus();
  if (!ours_) {
    return absl::FailedPreconditionError(
        Cat(path_, " is not empty, and dbbench did not make it; give --use_existing_db to use it ",
            "as it is, or choose another --db"));
  }
  if (const auto other = std::ranges::find_if_not(names, IsStoreFile); other != names.end()) {
    return absl::FailedPreconditionError(
        Cat(path_, " will not be replaced, since dbbench did not make ", *other, " in it"));
  }
  if (settings.steps.front().benchmark->kind != Benchmark::Kind::kFill) {
    return absl::FailedPreconditionError(
        Cat(path_, " holds a store already; give --use_existing_db to use it, or start with a ",
            "fill to replace it"));
  }
  return absl::OkStatus();
}

absl::Status StoreFolder::Clear() const {
  std::error_code error;
  std::filesystem::create_directories(path_, error);
  if (error) return FileError(path_, "create the folder", error.value());
  if (IsLocked(path_) || IsLocked(Cat(path_, "/LOCK")) || IsLocked(Cat(path_, "/lock.mdb"))) {
    return absl::FailedPreconditionError(Cat(path_, " is open in another process"));
  }
  const std::shared_ptr<FileSystem> files = PosixFileSystem();
  WINNOW_ASSIGN_OR_RETURN(std::vector<std::string> names, files->List(path_));
  // The record goes last, so that a folder that was half cleared is still ours.
  std::partition(names.begin(), names.end(), [](const auto& name) { return name != kRecordName; });
  for (const std::string& name : names) {
    if (IsStoreFile(name)) WINNOW_RETURN_IF_ERROR(files->Remove(Cat(path_, "/", name)));
  }
  return absl::OkStatus();
}

absl::Status StoreFolder::Load(Contents& contents) const {
  contents.known = false;
  if (!ours_) return absl::OkStatus();
  WINNOW_ASSIGN_OR_RETURN(const std::string record,
                          ReadWholeFile(*PosixFileSystem(), RecordPath()));
  const size_t start = RecordHeader(contents).size();
  if (record.size() != start + 2 + contents.generations.size()) return absl::OkStatus();
  contents.known = true;
  contents.newest = static_cast<Generation>(record[start]);
  contents.filled_in_order = record[start + 1] != 0;
  std::memcpy(contents.generations.data(), &record[start + 2], contents.generations.size());
  return absl::OkStatus();
}

absl::Status StoreFolder::MarkAsChanging(const Contents& contents) const {
  return ours_ ? WriteRecord(RecordPath(), RecordHeader(contents)) : absl::OkStatus();
}

absl::Status StoreFolder::Save(const Contents& contents) const {
  if (!ours_ || !contents.known) return absl::OkStatus();
  std::string record = RecordHeader(contents);
  record.push_back(static_cast<char>(contents.newest));
  record.push_back(contents.filled_in_order ? 1 : 0);
  record.append(contents.generations.begin(), contents.generations.end());
  return WriteRecord(RecordPath(), record);
}

absl::StatusOr<uint64_t> StoreFolder::DiskBytes() const {
  WINNOW_ASSIGN_OR_RETURN(const std::vector<std::string> names, PosixFileSystem()->List(path_));
  uint64_t bytes = 0;
  for (const std::string& name : names) {
    struct stat file = {};
    // A file may have just been deleted. One that is sparse or preallocated counts for what it
    // uses.
    if (name == kRecordName || stat(Cat(path_, "/", name).c_str(), &file) != 0) continue;
    bytes += static_cast<uint64_t>(std::min<int64_t>(file.st_size, file.st_blocks * 512));
  }
  return bytes;
}

absl::Status StoreFolder::DropFromPageCache() const {
  WINNOW_ASSIGN_OR_RETURN(const std::vector<std::string> names, PosixFileSystem()->List(path_));
  for (const std::string& name : names) {
    if (!IsStoreFile(name)) continue;
    const std::string file = Cat(path_, "/", name);
    const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return tools::ErrnoError(file);
    const absl::Cleanup closer = [descriptor] { close(descriptor); };
    // The kernel drops only clean pages.
    if (fdatasync(descriptor) != 0) return tools::ErrnoError(file);
    if (const int error = posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED); error != 0) {
      return FileError(file, "drop it from the page cache", error);
    }
  }
  return absl::OkStatus();
}

std::string StoreFolder::RecordPath() const { return Cat(path_, "/", kRecordName); }

}  // namespace winnow::bench
