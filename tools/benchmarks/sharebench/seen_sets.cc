// The peers look an item up before they take their lock to write, which is faster for them.
#include "tools/benchmarks/sharebench/seen_sets.h"

#include <lmdb.h>
#include <sqlite3.h>

#include <optional>

#include "util/status.h"
#include "winnow/set.h"

namespace winnow::tools::sharebench {
namespace {

class WinnowSet final : public SeenSet {
 public:
  template <bool kIsShared, bool kIsNamed>
  static OpenedSeenSet Open(const std::string& folder) {
    auto seen = std::make_unique<WinnowSet>();
    WINNOW_ASSIGN_OR_RETURN(seen->db_, DB::Open(folder, {.shared = kIsShared}));
    if (kIsNamed) {
      WINNOW_ASSIGN_OR_RETURN(seen->set_, Set::Open(*seen->db_, "urls"));
    }
    return seen;
  }

  absl::StatusOr<bool> Add(std::string_view item) override {
    return set_ ? set_->Add(item) : db_->PutIfAbsent(item, "");
  }

 private:
  std::unique_ptr<DB> db_;
  std::optional<Set> set_;
};

class SqliteSet final : public SeenSet {
 public:
  // With kIsSafe, a power loss leaves a prefix of the writes, as it does in Winnow.
  template <bool kIsSafe>
  static OpenedSeenSet Open(const std::string& folder) {
    auto seen = std::make_unique<SqliteSet>();
    WINNOW_RETURN_IF_ERROR(seen->Check(sqlite3_open_v2(
        Cat(folder, "/seen.db").c_str(), &seen->db_,
        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr)));
    sqlite3_busy_timeout(seen->db_, 600'000);
    const std::string setup =
        Cat("PRAGMA journal_mode = WAL; PRAGMA synchronous = ", kIsSafe ? "NORMAL" : "OFF",
            "; PRAGMA cache_size = -131072; PRAGMA mmap_size = 4000000000;"
            "PRAGMA wal_autocheckpoint = 16384;"
            "CREATE TABLE IF NOT EXISTS seen (item BLOB PRIMARY KEY) WITHOUT ROWID");
    WINNOW_RETURN_IF_ERROR(
        seen->Check(sqlite3_exec(seen->db_, setup.c_str(), nullptr, nullptr, nullptr)));
    WINNOW_RETURN_IF_ERROR(seen->Prepare("SELECT 1 FROM seen WHERE item = ?", seen->find_));
    WINNOW_RETURN_IF_ERROR(seen->Prepare("INSERT OR IGNORE INTO seen VALUES (?)", seen->insert_));
    return seen;
  }
  ~SqliteSet() override {
    sqlite3_finalize(find_);
    sqlite3_finalize(insert_);
    sqlite3_close(db_);
  }

  absl::StatusOr<bool> Add(std::string_view item) override {
    const int found = Run(find_, item);
    if (found == SQLITE_ROW) return false;
    WINNOW_RETURN_IF_ERROR(Check(found));
    WINNOW_RETURN_IF_ERROR(Check(Run(insert_, item)));
    return sqlite3_changes(db_) == 1;
  }

 private:
  absl::Status Check(int code) const {
    return code == SQLITE_OK || code == SQLITE_DONE ? absl::OkStatus()
                                                    : absl::UnknownError(sqlite3_errmsg(db_));
  }
  absl::Status Prepare(const char* text, sqlite3_stmt*& statement) const {
    return Check(sqlite3_prepare_v2(db_, text, -1, &statement, nullptr));
  }
  static int Run(sqlite3_stmt* statement, std::string_view item) {
    sqlite3_bind_blob64(statement, 1, item.data(), item.size(), nullptr);
    const int code = sqlite3_step(statement);
    sqlite3_reset(statement);
    return code;
  }

  sqlite3* db_ = nullptr;
  sqlite3_stmt* find_ = nullptr;
  sqlite3_stmt* insert_ = nullptr;
};

// It writes straight into its map, which is its fastest way, though a power loss may then spoil it.
class LmdbSet final : public SeenSet {
 public:
  static OpenedSeenSet Open(const std::string& folder) {
    auto seen = std::make_unique<LmdbSet>();
    WINNOW_RETURN_IF_ERROR(Check(mdb_env_create(&seen->environment_)));
    WINNOW_RETURN_IF_ERROR(Check(mdb_env_set_mapsize(seen->environment_, size_t{256} << 30)));
    WINNOW_RETURN_IF_ERROR(Check(mdb_env_open(seen->environment_, folder.c_str(),
                                              MDB_WRITEMAP | MDB_NOSYNC | MDB_NOTLS, 0644)));
    WINNOW_RETURN_IF_ERROR(
        Check(mdb_txn_begin(seen->environment_, nullptr, MDB_RDONLY, &seen->reader_)));
    WINNOW_RETURN_IF_ERROR(Check(mdb_dbi_open(seen->reader_, nullptr, 0, &seen->table_)));
    mdb_txn_reset(seen->reader_);
    return seen;
  }
  ~LmdbSet() override {
    mdb_txn_abort(reader_);
    mdb_env_close(environment_);
  }

  absl::StatusOr<bool> Add(std::string_view item) override {
    MDB_val key = {item.size(), const_cast<char*>(item.data())};
    MDB_val value = {};
    WINNOW_RETURN_IF_ERROR(Check(mdb_txn_renew(reader_)));
    const int found = mdb_get(reader_, table_, &key, &value);
    mdb_txn_reset(reader_);
    if (found == MDB_SUCCESS) return false;

    MDB_txn* writer = nullptr;
    WINNOW_RETURN_IF_ERROR(Check(mdb_txn_begin(environment_, nullptr, 0, &writer)));
    const int code = mdb_put(writer, table_, &key, &value, MDB_NOOVERWRITE);
    if (code != MDB_SUCCESS) mdb_txn_abort(writer);
    if (code == MDB_KEYEXIST) return false;
    WINNOW_RETURN_IF_ERROR(Check(code == MDB_SUCCESS ? mdb_txn_commit(writer) : code));
    return true;
  }

 private:
  static absl::Status Check(int code) {
    return code == MDB_SUCCESS ? absl::OkStatus() : absl::UnknownError(mdb_strerror(code));
  }

  MDB_env* environment_ = nullptr;
  MDB_txn* reader_ = nullptr;
  MDB_dbi table_ = 0;
};

constexpr Contender kContenders[] = {{"alone", false, WinnowSet::Open<false, false>},
                                     {"shared", true, WinnowSet::Open<true, false>},
                                     {"set-alone", false, WinnowSet::Open<false, true>},
                                     {"set-shared", true, WinnowSet::Open<true, true>},
                                     {"lmdb", true, LmdbSet::Open},
                                     {"sqlite", true, SqliteSet::Open<true>},
                                     {"sqlite-unsafe", true, SqliteSet::Open<false>}};

}  // namespace

std::span<const Contender> Contenders() { return kContenders; }

}  // namespace winnow::tools::sharebench
