// LevelDB. It has no counters and no way to wait for compaction, so thin wrappers around its
// filter, its cache and its scheduler supply them.
#include <leveldb/cache.h>
#include <leveldb/db.h>
#include <leveldb/env.h>
#include <leveldb/filter_policy.h>
#include <leveldb/write_batch.h>

#include <cmath>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <vector>

#include "absl/memory/memory.h"
#include "tools/dbbench/engines/engines.h"
#include "util/status.h"

namespace winnow::tools::bench {
namespace {

// Per thread, so that a count is one plain add, and compaction's reads are left out.
thread_local constinit ReadCounts thread_counts;

leveldb::Slice ToSlice(std::string_view bytes) { return {bytes.data(), bytes.size()}; }

class CountingFilter final : public leveldb::FilterPolicy {
 public:
  explicit CountingFilter(int bits_per_key) : real_(leveldb::NewBloomFilterPolicy(bits_per_key)) {}

  const char* Name() const override { return real_->Name(); }
  void CreateFilter(const leveldb::Slice* keys, int count, std::string* filter) const override {
    real_->CreateFilter(keys, count, filter);
  }
  bool KeyMayMatch(const leveldb::Slice& key, const leveldb::Slice& filter) const override {
    const bool maybe = real_->KeyMayMatch(key, filter);
    thread_counts.filter_negatives += maybe ? 0 : 1;
    return maybe;
  }

 private:
  const std::unique_ptr<const leveldb::FilterPolicy> real_;
};

// LevelDB asks its cache once for every data block that it needs.
class CountingCache final : public leveldb::Cache {
 public:
  explicit CountingCache(size_t bytes) : real_(leveldb::NewLRUCache(bytes)) {}

  Handle* Lookup(const leveldb::Slice& key) override {
    Handle* handle = real_->Lookup(key);
    ++(handle != nullptr ? thread_counts.cache_hits : thread_counts.block_reads);
    return handle;
  }
  Handle* Insert(const leveldb::Slice& key, void* value, size_t charge,
                 void (*deleter)(const leveldb::Slice&, void*)) override {
    return real_->Insert(key, value, charge, deleter);
  }
  void Release(Handle* handle) override { real_->Release(handle); }
  void* Value(Handle* handle) override { return real_->Value(handle); }
  void Erase(const leveldb::Slice& key) override { real_->Erase(key); }
  uint64_t NewId() override { return real_->NewId(); }
  void Prune() override { real_->Prune(); }
  size_t TotalCharge() const override { return real_->TotalCharge(); }

 private:
  const std::unique_ptr<leveldb::Cache> real_;
};

// A job schedules the next one before it ends, so no job pending means that none is due.
class WatchedEnv final : public leveldb::EnvWrapper {
 public:
  WatchedEnv() : EnvWrapper(leveldb::Env::Default()) {}

  void Schedule(void (*function)(void*), void* argument) override {
    auto job = std::make_unique<Job>([=, this] {
      function(argument);
      const std::lock_guard lock(mutex_);
      --pending_;
      idle_.notify_all();
    });
    const std::lock_guard lock(mutex_);
    ++pending_;
    target()->Schedule(&RunJob, job.release());
  }

  void WaitUntilIdle() {
    std::unique_lock lock(mutex_);
    idle_.wait(lock, [this] { return pending_ == 0; });
  }

 private:
  using Job = std::function<void()>;

  static void RunJob(void* released) { (*std::unique_ptr<Job>(static_cast<Job*>(released)))(); }

  std::mutex mutex_;
  std::condition_variable idle_;
  int pending_ = 0;
};

class LevelDbSession final : public Session {
 public:
  LevelDbSession(leveldb::DB& db, bool sync, ReadCounts& total) : db_(db), total_(total) {
    write_options_.sync = sync;
    read_options_.verify_checksums = true;
    thread_counts = {};
  }
  ~LevelDbSession() override { AddCounts(thread_counts, total_); }

  absl::Status Put(std::string_view key, std::string_view value) override {
    return FromPeer(db_.Put(write_options_, ToSlice(key), ToSlice(value)));
  }

  absl::Status Write(std::span<const Change> changes) override {
    batch_.Clear();
    for (const auto& [key, value] : changes) {
      value ? batch_.Put(ToSlice(key), ToSlice(*value)) : batch_.Delete(ToSlice(key));
    }
    return FromPeer(db_.Write(write_options_, &batch_));
  }

  absl::Status Get(std::string_view key, Found& found) override {
    return GetInto(key, values_[0], found);
  }

  // LevelDB has no batched read.
  absl::Status MultiGet(std::span<const std::string_view> keys, std::span<Found> found) override {
    if (values_.size() < keys.size()) values_.resize(keys.size());
    for (size_t i = 0; i < keys.size(); ++i) {
      WINNOW_RETURN_IF_ERROR(GetInto(keys[i], values_[i], found[i]));
    }
    return absl::OkStatus();
  }

  absl::Status Walk(std::optional<std::string_view> start, bool reverse, Visitor visit) override {
    leveldb::ReadOptions options = read_options_;
    options.fill_cache = start.has_value();
    return FromPeer(
        VisitEntries(absl::WrapUnique(db_.NewIterator(options)), start, reverse, visit));
  }

 private:
  static uint64_t BlocksSearched() { return thread_counts.block_reads + thread_counts.cache_hits; }

  // Every block searched was searched in vain, but the last one of a lookup that found its key.
  absl::Status GetInto(std::string_view key, std::string& value, Found& found) {
    const uint64_t before = BlocksSearched();
    const leveldb::Status status = db_.Get(read_options_, ToSlice(key), &value);
    const uint64_t searched = BlocksSearched() - before;
    thread_counts.false_reads += status.ok() && searched > 0 ? searched - 1 : searched;
    found = status.ok() ? Found(value) : std::nullopt;
    return status.IsNotFound() ? absl::OkStatus() : FromPeer(status);
  }

  leveldb::DB& db_;
  ReadCounts& total_;
  leveldb::WriteOptions write_options_;
  leveldb::ReadOptions read_options_;
  leveldb::WriteBatch batch_;
  std::vector<std::string> values_{1};
};

class LevelDbEngine final : public Engine {
 public:
  explicit LevelDbEngine(const StoreSettings& settings)
      : filter_(static_cast<int>(std::lround(settings.bits_per_key))),
        cache_(settings.cache_size) {}
  ~LevelDbEngine() override {
    db_.reset();
    env_.WaitUntilIdle();
  }

  absl::Status Open(const std::string& folder, const StoreSettings& settings, OpenMode mode) {
    leveldb::Options options;
    options.create_if_missing = mode == OpenMode::kCreate;
    options.env = &env_;
    options.write_buffer_size = settings.write_buffer_size;
    options.max_file_size = settings.write_buffer_size;
    options.block_cache = &cache_;
    options.filter_policy = settings.filter == FilterKind::kNone ? nullptr : &filter_;
    options.compression = settings.compression == Compression::kNone ? leveldb::kNoCompression
                                                                     : leveldb::kSnappyCompression;
    leveldb::DB* db = nullptr;
    WINNOW_RETURN_IF_ERROR(FromPeer(leveldb::DB::Open(options, folder, &db)));
    db_.reset(db);
    return absl::OkStatus();
  }

  std::unique_ptr<Session> NewSession(const SessionOptions& options) override {
    return std::make_unique<LevelDbSession>(*db_, options.sync, counts_);
  }
  absl::Status Settle() override {
    env_.WaitUntilIdle();
    return absl::OkStatus();
  }
  // Compacting any range flushes first, and this one holds no key.
  absl::Status Flush() override {
    const leveldb::Slice empty;
    db_->CompactRange(&empty, &empty);
    return absl::OkStatus();
  }
  absl::Status Compact() override {
    db_->CompactRange(nullptr, nullptr);
    return absl::OkStatus();
  }

  std::optional<ReadCounts> Counts() override { return counts_; }
  std::string Describe() override {
    std::string text;
    db_->GetProperty("leveldb.stats", &text);
    return text;
  }

 private:
  CountingFilter filter_;
  CountingCache cache_;
  WatchedEnv env_;
  ReadCounts counts_;
  std::unique_ptr<leveldb::DB> db_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> OpenLevelDb(const std::string& folder,
                                                    const StoreSettings& settings, OpenMode mode) {
  auto engine = std::make_unique<LevelDbEngine>(settings);
  WINNOW_RETURN_IF_ERROR(engine->Open(folder, settings, mode));
  return engine;
}

std::string LevelDbVersion() { return Cat(leveldb::kMajorVersion, ".", leveldb::kMinorVersion); }

}  // namespace winnow::tools::bench
