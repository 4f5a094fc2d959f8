#include "tools/dbbench/store_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "absl/algorithm/container.h"
#include "absl/cleanup/cleanup.h"
#include "tools/common/errors.h"
#include "tools/common/input.h"
#include "tools/common/output.h"
#include "tools/common/units.h"
#include "tools/dbbench/growth.h"
#include "util/file_system.h"
#include "util/status.h"

namespace winnow::tools::bench {
namespace {

// The record is a line that describes the data. If the run finished, that is followed by a byte for
// the newest generation, one for the order of the fill, and one for each slot.
constexpr std::string_view kRecordName = "DBBENCH";

std::string RecordHeader(const Contents& contents) { return Cat(contents.description, "\n"); }

// Whether one of the engines, or dbbench, could have made a file of this name.
bool IsStoreFile(std::string_view name) {
  if (name.find_first_not_of("0123456789") >= 6 && name.find('.') != std::string_view::npos) {
    return true;
  }
  constexpr std::string_view kStarts[] = {"MANIFEST", "OPTIONS-", "LOG.old"};
  constexpr std::string_view kNames[] = {kRecordName, "CURRENT", "IDENTITY", "LOCK",
                                         "LOG",       "RESERVE", "data.mdb", "lock.mdb"};
  return std::ranges::any_of(kStarts, [name](auto start) { return name.starts_with(start); }) ||
         std::ranges::count(kNames, name) > 0;
}

}  // namespace

const EngineType* MakerOfStore(const std::string& path) {
  for (const EngineType& engine : AllEngines()) {
    if (engine.telltale_file.empty()) continue;
    if (access(PathIn(path, engine.telltale_file).c_str(), F_OK) == 0) return &engine;
  }
  return nullptr;
}

absl::StatusOr<StoreFolder> StoreFolder::Claim(const std::string& path, const EngineType& engine,
                                               const Settings& settings, const Contents& contents) {
  absl::StatusOr<std::vector<std::string>> names = PosixFileSystem()->List(path);
  if (absl::IsNotFound(names.status())) names.emplace();
  WINNOW_RETURN_IF_ERROR(names.status());

  StoreFolder folder(path);
  folder.ours_ = names->empty() || absl::c_linear_search(*names, kRecordName);
  WINNOW_RETURN_IF_ERROR(settings.use_existing_db ? folder.CheckExisting(engine, contents)
                                                  : folder.CheckReplaceable(*names, settings));
  if (settings.data.for_growth) {
    WINNOW_RETURN_IF_ERROR(folder.CheckRoomToGrow(settings.data.key_count));
  }
  return folder;
}

absl::Status StoreFolder::CheckRoomToGrow(uint64_t keys) const {
  std::error_code error;
  std::filesystem::path nearest = std::filesystem::absolute(path_, error);
  while (!std::filesystem::exists(nearest, error) && nearest.has_relative_path()) {
    nearest = nearest.parent_path();
  }
  const std::filesystem::space_info space = std::filesystem::space(nearest, error);
  if (error) return FileError(path_, "measure its free space", error.value());
  const uint64_t room = space.available + DiskBytes().value_or(0);
  if (keys <= room / kGrowthDiskBytesPerKey) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      Cat("growth to ", CountOf(keys, "key"), " needs about ",
          FormatSize(keys * kGrowthDiskBytesPerKey), ", and the disk of ", path_, " has room for ",
          FormatSize(room), "; choose another --db, or lower --num to ",
          room / kGrowthDiskBytesPerKey));
}

absl::Status StoreFolder::CheckExisting(const EngineType& engine, const Contents& contents) const {
  const EngineType* maker = MakerOfStore(path_);
  if (maker == nullptr) return BadInput(path_, " holds no store; leave out --use_existing_db");
  if (maker->name != engine.name) {
    return BadInput(path_, " holds a store of ", maker->name, ", not of ", engine.name,
                    "; give --engine=", maker->name);
  }
  std::string made_with;
  std::getline(std::ifstream(RecordPath()), made_with);
  if (ours_ && made_with != contents.description) {
    return BadInput(path_, " was filled with ", made_with, ", not with ", contents.description,
                    "; give the same flags again");
  }
  return absl::OkStatus();
}

absl::Status StoreFolder::CheckReplaceable(const std::vector<std::string>& names,
                                           const Settings& settings) const {
  if (names.empty()) return absl::OkStatus();
  if (!ours_) {
    return BadInput(path_,
                    " is not empty, and dbbench did not make it; give --use_existing_db to use it ",
                    "as it is, or choose another --db");
  }
  if (const auto other = std::ranges::find_if_not(names, IsStoreFile); other != names.end()) {
    return BadInput(path_, " will not be replaced, since dbbench did not make ", *other, " in it");
  }
  if (settings.steps.front().benchmark->kind != Benchmark::Kind::kFill &&
      !settings.data.for_growth) {
    return BadInput(path_,
                    " holds a store already; give --use_existing_db to use it, or start with a ",
                    "fill to replace it");
  }
  return absl::OkStatus();
}

absl::Status StoreFolder::Clear() const {
  std::error_code error;
  std::filesystem::create_directories(path_, error);
  if (error) return FileError(path_, "create the folder", error.value());
  // Winnow locks its folder, and each peer a file.
  if (std::ranges::any_of(std::array{path_, path_ + "/LOCK", path_ + "/lock.mdb"}, IsLocked)) {
    return BadInput(path_, " is open in another process");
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
  return ours_ ? WriteFile(RecordPath(), RecordHeader(contents)) : absl::OkStatus();
}

absl::Status StoreFolder::Save(const Contents& contents) const {
  if (!ours_ || !contents.known) return absl::OkStatus();
  std::string record = RecordHeader(contents);
  record.push_back(static_cast<char>(contents.newest));
  record.push_back(contents.filled_in_order ? 1 : 0);
  record.append(contents.generations.begin(), contents.generations.end());
  return WriteFile(RecordPath(), record);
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
    if (descriptor < 0) return ErrnoError(file);
    const absl::Cleanup closer = [descriptor] { close(descriptor); };
    // The kernel drops only clean pages.
    if (fdatasync(descriptor) != 0) return ErrnoError(file);
    if (const int error = posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED); error != 0) {
      return FileError(file, "drop it from the page cache", error);
    }
  }
  return absl::OkStatus();
}

std::string StoreFolder::RecordPath() const { return Cat(path_, "/", kRecordName); }

}  // namespace winnow::tools::bench
