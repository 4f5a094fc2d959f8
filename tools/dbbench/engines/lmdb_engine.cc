// LMDB: a mapped B-tree with no log, compression, checksums or filters. It is a reference for
// reads. Its writes go straight into the map, which is its fastest way, and is not crash-safe.
#include <lmdb.h>

#include "absl/cleanup/cleanup.h"
#include "tools/dbbench/engines/engines.h"
#include "util/status.h"

namespace winnow::tools::bench {
namespace {

constexpr size_t kMapBytes = size_t{256} << 30;  // The file is sparse.

absl::Status FromLmdb(int code) {
  return code == MDB_SUCCESS ? absl::OkStatus() : absl::UnknownError(mdb_strerror(code));
}

MDB_val ToLmdb(std::string_view bytes) { return {bytes.size(), const_cast<char*>(bytes.data())}; }
std::string_view ViewOf(const MDB_val& bytes) {
  return {static_cast<const char*>(bytes.mv_data), bytes.mv_size};
}

class LmdbSession final : public Session {
 public:
  LmdbSession(MDB_env* environment, MDB_dbi table, bool sync)
      : environment_(environment), table_(table), sync_(sync) {}
  ~LmdbSession() override { mdb_txn_abort(reader_); }

  absl::Status Put(std::string_view key, std::string_view value) override {
    const Change change = {key, value};
    return Write({&change, 1});
  }

  absl::Status Write(std::span<const Change> changes) override {
    if (reader_ != nullptr) mdb_txn_reset(reader_);  // Or it would keep freed pages from reuse.
    MDB_txn* writer = nullptr;
    WINNOW_RETURN_IF_ERROR(FromLmdb(mdb_txn_begin(environment_, nullptr, 0, &writer)));
    for (const Change& change : changes) {
      MDB_val key = ToLmdb(change.key);
      MDB_val value = ToLmdb(change.value.value_or(""));
      const int code = change.value ? mdb_put(writer, table_, &key, &value, 0)
                                    : mdb_del(writer, table_, &key, nullptr);
      if (code != MDB_SUCCESS && code != MDB_NOTFOUND) {
        mdb_txn_abort(writer);
        return FromLmdb(code);
      }
    }
    WINNOW_RETURN_IF_ERROR(FromLmdb(mdb_txn_commit(writer)));
    return sync_ ? FromLmdb(mdb_env_sync(environment_, /*force=*/1)) : absl::OkStatus();
  }

  absl::Status Get(std::string_view key, Found& found) override {
    return MultiGet({&key, 1}, {&found, 1});
  }

  absl::Status MultiGet(std::span<const std::string_view> keys, std::span<Found> found) override {
    WINNOW_RETURN_IF_ERROR(StartReading());
    for (size_t i = 0; i < keys.size(); ++i) {
      MDB_val key = ToLmdb(keys[i]);
      MDB_val value;
      const int code = mdb_get(reader_, table_, &key, &value);
      if (code != MDB_SUCCESS && code != MDB_NOTFOUND) return FromLmdb(code);
      found[i] = code == MDB_SUCCESS ? Found(ViewOf(value)) : std::nullopt;
    }
    return absl::OkStatus();
  }

  absl::Status Walk(std::optional<std::string_view> start, bool reverse, Visitor visit) override {
    WINNOW_RETURN_IF_ERROR(StartReading());
    MDB_cursor* cursor = nullptr;
    WINNOW_RETURN_IF_ERROR(FromLmdb(mdb_cursor_open(reader_, table_, &cursor)));
    const absl::Cleanup close = [cursor] { mdb_cursor_close(cursor); };
    const MDB_cursor_op first = start ? MDB_SET_RANGE : reverse ? MDB_LAST : MDB_FIRST;
    MDB_val key = ToLmdb(start.value_or(""));
    MDB_val value;
    int code = mdb_cursor_get(cursor, &key, &value, first);
    while (code == MDB_SUCCESS && visit(ViewOf(key), ViewOf(value))) {
      code = mdb_cursor_get(cursor, &key, &value, reverse ? MDB_PREV : MDB_NEXT);
    }
    return code == MDB_NOTFOUND ? absl::OkStatus() : FromLmdb(code);
  }

 private:
  // Each read sees the latest state, as in the other engines, from one reused transaction.
  absl::Status StartReading() {
    if (reader_ == nullptr) {
      return FromLmdb(mdb_txn_begin(environment_, nullptr, MDB_RDONLY, &reader_));
    }
    mdb_txn_reset(reader_);
    return FromLmdb(mdb_txn_renew(reader_));
  }

  MDB_env* const environment_;
  const MDB_dbi table_;
  const bool sync_;
  MDB_txn* reader_ = nullptr;
};

class LmdbEngine final : public Engine {
 public:
  ~LmdbEngine() override { mdb_env_close(environment_); }

  absl::Status Open(const std::string& folder, OpenMode mode) {
    const unsigned flags = mode == OpenMode::kReadOnly ? MDB_RDONLY : MDB_WRITEMAP | MDB_NOSYNC;
    WINNOW_RETURN_IF_ERROR(FromLmdb(mdb_env_create(&environment_)));
    WINNOW_RETURN_IF_ERROR(FromLmdb(mdb_env_set_mapsize(environment_, kMapBytes)));
    WINNOW_RETURN_IF_ERROR(FromLmdb(mdb_env_set_maxreaders(environment_, 2 * Step::kMaxThreads)));
    WINNOW_RETURN_IF_ERROR(
        FromLmdb(mdb_env_open(environment_, folder.c_str(), flags | MDB_NOTLS, 0644)));
    MDB_txn* reader = nullptr;
    WINNOW_RETURN_IF_ERROR(FromLmdb(mdb_txn_begin(environment_, nullptr, MDB_RDONLY, &reader)));
    const absl::Cleanup end = [reader] { mdb_txn_abort(reader); };
    return FromLmdb(mdb_dbi_open(reader, nullptr, 0, &table_));
  }

  std::unique_ptr<Session> NewSession(const SessionOptions& options) override {
    return std::make_unique<LmdbSession>(environment_, table_, options.sync);
  }
  // A B-tree has no background work.
  absl::Status Settle() override { return absl::OkStatus(); }
  absl::Status Flush() override { return absl::OkStatus(); }
  absl::Status Compact() override { return absl::OkStatus(); }

  std::string Describe() override {
    MDB_stat tree = {};
    mdb_env_stat(environment_, &tree);
    return Cat(tree.ms_entries, " entries, depth ", tree.ms_depth, ", ", tree.ms_branch_pages,
               " branch pages, ", tree.ms_leaf_pages, " leaf pages\n");
  }

 private:
  MDB_env* environment_ = nullptr;
  MDB_dbi table_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> OpenLmdb(const std::string& folder,
                                                 const StoreSettings& /*settings*/, OpenMode mode) {
  auto engine = std::make_unique<LmdbEngine>();
  WINNOW_RETURN_IF_ERROR(WithContext(folder, engine->Open(folder, mode)));
  return engine;
}

std::string LmdbVersion() {
  int major = 0;
  int minor = 0;
  int patch = 0;
  mdb_version(&major, &minor, &patch);
  return Cat(major, ".", minor, ".", patch);
}

}  // namespace winnow::tools::bench
