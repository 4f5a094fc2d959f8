#include <dirent.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "tools/common/input.h"
#include "tools/common/interrupt.h"
#include "tools/common/process.h"
#include "tools/winnow/commands.h"
#include "tools/winnow/load/bulk_load.h"
#include "tools/winnow/load/leveldb_logs.h"

#ifdef WINNOW_HAVE_LEVELDB
#include <leveldb/db.h>
#endif

namespace winnow::tools {
namespace {

struct ImportFlags : StoreFlags {
  std::string source;
};

#ifdef WINNOW_HAVE_LEVELDB

absl::Status CheckIsIdleLevelDb(const std::string& directory) {
  const std::filesystem::path path = directory;
  if (access(directory.c_str(), R_OK) != 0) return ErrnoError(directory);
  if (access((path / "CURRENT").c_str(), F_OK) != 0) {
    return BadInput(directory, " is not a LevelDB store: it has no CURRENT");
  }
  if (access((path / "IDENTITY").c_str(), F_OK) == 0) {
    return BadInput(directory,
                    " is a RocksDB store; see \"Coming from RocksDB\" in the manual, winnow.md");
  }
  if (IsLocked(path / "LOCK")) {  // A copy of a store that is changing would be torn.
    return BadInput(directory, " is open in another process; stop that first");
  }
  return absl::OkStatus();
}

// A private folder in $TMPDIR, for files only. It is removed even if memory runs out.
class ScratchFolder {
 public:
  ScratchFolder() = default;
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder() { Remove(); }

  absl::Status Create() {
    std::error_code error;
    path_ = std::filesystem::temp_directory_path(error) / "winnow-import-XXXXXX";
    if (error) return absl::UnavailableError(Cat("$TMPDIR: ", error.message()));
    if (mkdtemp(path_.data()) == nullptr) return ErrnoError(path_);
    made_ = true;
    listing_ = opendir(path_.c_str());
    if (listing_ == nullptr) return ErrnoError(path_);
    SetOutOfMemoryCleanup([this] { Unlink(); });
    return absl::OkStatus();
  }

  void Remove() {
    SetOutOfMemoryCleanup(nullptr);
    if (std::exchange(made_, false)) Unlink();
  }

  const std::string& path() const { return path_; }

 private:
  void Unlink() {
    if (listing_ != nullptr) {
      rewinddir(listing_);
      while (const dirent* file = readdir(listing_)) unlinkat(dirfd(listing_), file->d_name, 0);
      closedir(listing_);
    }
    rmdir(path_.c_str());
  }

  std::string path_;
  bool made_ = false;
  DIR* listing_ = nullptr;  // Opened in advance, so that Unlink allocates nothing.
};

// The rows of a LevelDB store, read by LevelDB itself with every checksum on. Opening a store
// makes LevelDB write to it, so this works on a copy in $TMPDIR.
class LevelDbRows final : public RowSource {
 public:
  explicit LevelDbRows(std::string directory) : directory_(std::move(directory)) {}

  absl::Status Start() override {
    if (db_ == nullptr) {
      WINNOW_RETURN_IF_ERROR(Copy());
      WINNOW_RETURN_IF_ERROR(CheckIsIdleLevelDb(directory_));  // A writer may have started since.
      WINNOW_RETURN_IF_ERROR(OpenCopy());
    }
    leveldb::ReadOptions options;
    options.verify_checksums = true;
    options.fill_cache = false;
    rows_.reset(db_->NewIterator(options));
    at_start_ = true;
    return absl::OkStatus();
  }

  absl::StatusOr<bool> Next(Row* row) override {
    std::exchange(at_start_, false) ? rows_->SeekToFirst() : rows_->Next();
    if (!rows_->Valid()) {
      // LevelDB steps over a bad block, and tells of it only here.
      WINNOW_RETURN_IF_ERROR(Translate(rows_->status()));
      return false;
    }
    *row = {{rows_->key().data(), rows_->key().size()},
            {rows_->value().data(), rows_->value().size()}};
    const absl::Status fits = CheckRowSize(*row);
    if (!fits.ok()) return WithContext(Cat(directory_, ": key ", Quoted(row->key)), fits);
    return true;
  }

  void Finish() override {
    rows_.reset();
    db_.reset();
    copy_.Remove();
  }

 private:
  absl::Status Copy() {
    namespace fs = std::filesystem;
    WINNOW_RETURN_IF_ERROR(copy_.Create());
    std::error_code error;
    for (fs::directory_iterator file(directory_, error); !error && file != fs::directory_iterator();
         file.increment(error)) {
      WINNOW_RETURN_IF_ERROR(CheckInterrupt());
      if (!file->is_regular_file(error) || file->path().filename() == "LOCK") continue;
      const fs::path target = fs::path(copy_.path()) / file->path().filename();
      if (!fs::copy_file(file->path(), target, error)) break;
      fs::permissions(target, fs::perms::owner_write, fs::perm_options::add, error);
    }
    if (!error) return absl::OkStatus();
    return absl::UnavailableError(Cat("cannot copy ", directory_, " to ", copy_.path(), ": ",
                                      error.message(), "; $TMPDIR says where the copy goes"));
  }

  absl::Status OpenCopy() {
    // Opening deletes the logs, so they are checked first. LevelDB's own verdict says more, if any.
    const absl::StatusOr<std::vector<std::string>> warnings = CheckLevelDbLogs(copy_.path());
    leveldb::Options options;
    options.paranoid_checks = true;
    leveldb::DB* db = nullptr;
    const leveldb::Status status = leveldb::DB::Open(options, copy_.path(), &db);
    db_.reset(db);
    WINNOW_RETURN_IF_ERROR(Translate(status));
    WINNOW_RETURN_IF_ERROR(WithContext(directory_, warnings.status()));
    for (const std::string& warning : *warnings) {
      PrintMessage(Cat("warning: ", directory_, ": ", warning));
    }
    return absl::OkStatus();
  }

  absl::Status Translate(const leveldb::Status& status) const {
    if (status.ok()) return absl::OkStatus();
    const std::string message =
        absl::StrReplaceAll(status.ToString(), {{copy_.path(), directory_}});
    // The comparator's name is only to be had from this message.
    if (const size_t end = message.find(" does not match existing comparator");
        end != std::string::npos) {
      const size_t begin = message.find(": ") + 2;
      return BadInput(directory_, " orders its keys with the custom comparator \"",
                      message.substr(begin, end - begin),
                      "\", but Winnow orders keys only as bytes");
    }
    // LevelDB says these only of a block whose checksum is right.
    if (absl::StrContains(message, "bad block type") ||
        absl::StrContains(message, "compressed block")) {
      return absl::UnimplementedError(
          Cat(directory_,
              " uses an unsupported compression, such as zlib or zstd; "
              "rewrite it with Snappy or none, using the LevelDB that made it"));
    }
    return {status.IsCorruption() ? absl::StatusCode::kDataLoss : absl::StatusCode::kUnavailable,
            Cat(directory_, ": LevelDB says: ", message)};
  }

  std::string directory_;
  ScratchFolder copy_;
  std::unique_ptr<leveldb::DB> db_;
  std::unique_ptr<leveldb::Iterator> rows_;
  bool at_start_ = true;
};

bool IsWithin(const std::string& inner, const std::string& outer) {
  std::error_code error;
  std::filesystem::path path = std::filesystem::absolute(inner, error);
  for (path = std::filesystem::weakly_canonical(path, error); path.has_relative_path();
       path = path.parent_path()) {
    if (std::filesystem::equivalent(path, outer, error)) return true;
  }
  return false;
}

absl::StatusOr<ExitCode> RunImport(const ImportFlags& flags) {
  WINNOW_RETURN_IF_ERROR(CheckIsIdleLevelDb(flags.source));
  if (IsWithin(flags.directory, flags.source)) {
    return BadInput("the new store must be outside ", flags.source, ", which is never changed");
  }
  LevelDbRows rows(flags.source);
  return BulkLoad(rows, BulkAction::kPut, flags);
}

#else

absl::StatusOr<ExitCode> RunImport(const ImportFlags& /*flags*/) {
  return absl::UnimplementedError(
      "this winnow was built without LevelDB; install libleveldb-dev and libisal-dev and build it "
      "again");
}

#endif

}  // namespace

void AddImportCommand(Command& program) {
  Command command =
      program.AddCommand("import-leveldb", "Load a LevelDB store, leaving it as it is");
  ImportFlags& flags = BindAction(command, RunImport);
  command.Add("LEVELDB_DIR", &flags.source, "It is read from a copy in $TMPDIR");
  flags.AddTo(command);
  flags.AddSetTo(command);
  flags.AddWriterFlagsTo(command);
  command.Examples({"winnow import-leveldb old-leveldb store"});
}

}  // namespace winnow::tools
