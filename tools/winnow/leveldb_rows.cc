#include "tools/winnow/leveldb_rows.h"

#ifdef WINNOW_HAVE_LEVELDB

#include <fcntl.h>
#include <leveldb/db.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "tools/common/interrupt.h"
#include "tools/common/text.h"
#include "tools/winnow/leveldb_logs.h"
#include "tools/winnow/scratch_folder.h"

namespace winnow::tools {
namespace {

// A copy of a store that is changing would be torn. LevelDB locks with fcntl and its Go port with
// flock, and neither kind of lock sees the other.
bool IsLockedByLevelDb(const std::filesystem::path& directory) {
  const int descriptor = open((directory / "LOCK").c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  struct flock lock = {};
  lock.l_type = F_WRLCK;
  const bool locked = (fcntl(descriptor, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK) ||
                      (flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK);
  close(descriptor);
  return locked;
}

absl::Status CheckIsIdleLevelDb(const std::string& directory) {
  const std::filesystem::path path = directory;
  if (access(directory.c_str(), R_OK) != 0) return ErrnoError(directory);
  if (access((path / "CURRENT").c_str(), F_OK) != 0) {
    return absl::InvalidArgumentError(Cat(directory, " is not a LevelDB store: it has no CURRENT"));
  }
  if (access((path / "IDENTITY").c_str(), F_OK) == 0) {
    return absl::InvalidArgumentError(Cat(
        directory, " is a RocksDB store; see \"Coming from RocksDB\" in the manual, winnow.md"));
  }
  if (IsLockedByLevelDb(path)) {
    return absl::FailedPreconditionError(
        Cat(directory, " is open in another process; stop that first"));
  }
  return absl::OkStatus();
}

class LevelDbRows final : public RowSource {
 public:
  explicit LevelDbRows(std::string directory) : directory_(std::move(directory)) {}
  LevelDbRows(const LevelDbRows&) = delete;
  ~LevelDbRows() override { Finish(); }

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

  bool is_repeatable() const override { return true; }

 private:
  absl::Status Copy() {
    namespace fs = std::filesystem;
    WINNOW_RETURN_IF_ERROR(copy_.Create("winnow-import-"));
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
      return absl::FailedPreconditionError(
          Cat(directory_, " orders its keys with the custom comparator \"",
              message.substr(begin, end - begin), "\", but Winnow orders keys only as bytes"));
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

}  // namespace

absl::StatusOr<std::unique_ptr<RowSource>> OpenLevelDbRows(const std::string& directory) {
  WINNOW_RETURN_IF_ERROR(CheckIsIdleLevelDb(directory));
  return std::make_unique<LevelDbRows>(directory);
}

}  // namespace winnow::tools

#else

absl::StatusOr<std::unique_ptr<winnow::tools::RowSource>> winnow::tools::OpenLevelDbRows(
    const std::string& /*directory*/) {
  return absl::UnimplementedError(
      "this winnow was built without LevelDB; install libleveldb-dev and build it again");
}

#endif
