// Winnow with its default options, but for the workload's sizes.
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "tools/common/units.h"
#include "tools/dbbench/engines/engines.h"
#include "util/status.h"
#include "winnow/db.h"
#include "winnow/set.h"

namespace winnow::tools::bench {
namespace {

class WinnowSession : public Session {
 public:
  WinnowSession(DB& db, bool sync) : db_(db), write_options_{.sync = sync} {}

  absl::Status Put(std::string_view key, std::string_view value) override {
    return db_.Put(key, value, write_options_);
  }

  absl::Status Write(std::span<const Change> changes) override {
    batch_.Clear();
    for (const auto& [key, value] : changes) value ? batch_.Put(key, *value) : batch_.Delete(key);
    return db_.Write(batch_, write_options_);
  }

  absl::Status Get(std::string_view key, Found& found) override {
    WINNOW_ASSIGN_OR_RETURN(const bool present, db_.GetInto(key, &value_));
    found = present ? Found(value_) : std::nullopt;
    return absl::OkStatus();
  }

  absl::Status MultiGet(std::span<const std::string_view> keys, std::span<Found> found) override {
    results_ = db_.MultiGet(keys);
    for (size_t i = 0; i < keys.size(); ++i) {
      if (!results_[i].ok()) return results_[i].status();
      found[i] = *results_[i];
    }
    return absl::OkStatus();
  }

  absl::Status Walk(std::optional<std::string_view> start, bool reverse, Visitor visit) override {
    return VisitEntries(db_.NewIterator(), start, reverse, visit);
  }

  absl::Status WalkRange(std::string_view begin, std::string_view end, Visitor visit) override {
    bounds_.lower_bound = begin;
    bounds_.upper_bound = end;
    return VisitEntries(db_.NewIterator(bounds_), begin, false, visit);
  }

  absl::StatusOr<bool> PutIfAbsent(std::string_view key, std::string_view value) override {
    return db_.PutIfAbsent(key, value, write_options_);
  }

  absl::StatusOr<std::vector<uint8_t>> MultiPutIfAbsent(
      std::span<const std::string_view> keys) override {
    return db_.MultiPutIfAbsent(keys, "", write_options_);
  }

  absl::Status Load(absl::FunctionRef<std::span<const Change>()> next) override {
    return db_.Load([&](Loader& loader) {
      for (std::span<const Change> puts = next(); !puts.empty(); puts = next()) {
        for (const Change& put : puts)
          WINNOW_RETURN_IF_ERROR(loader.Put(put.key, put.value.value_or("")));
      }
      return absl::OkStatus();
    });
  }

  absl::Status Exchange(std::string_view key, std::string_view value, Found& old) override {
    const auto body = [&](Transaction& transaction) -> absl::Status {
      WINNOW_ASSIGN_OR_RETURN(exchanged_, transaction.Get(key));
      old = exchanged_;
      transaction.Put(key, value);
      return absl::OkStatus();
    };
    return db_.Transact(body, write_options_);
  }

  absl::Status DeleteRange(std::string_view begin, std::string_view end) override {
    return db_.DeleteRange(begin, end, write_options_);
  }

 private:
  DB& db_;
  const WriteOptions write_options_;
  WriteBatch batch_;
  IteratorOptions bounds_;
  std::string value_;
  std::optional<std::string> exchanged_;
  std::vector<DB::GetResult> results_;
};

// Adds to a named set, and not to the store's own keys.
class SetSession final : public WinnowSession {
 public:
  SetSession(DB& db, const SessionOptions& options)
      : WinnowSession(db, options.sync),
        via_(options.via),
        set_(Set::Open(db, "seen", {.sync = options.sync})) {}

  absl::StatusOr<bool> PutIfAbsent(std::string_view key, std::string_view /*value*/) override {
    return Add<bool>([&](auto& target) { return target.Add(key); });
  }
  Set::Flags MultiPutIfAbsent(std::span<const std::string_view> keys) override {
    return Add<std::vector<uint8_t>>([&](auto& target) { return target.AddMany(keys); });
  }
  absl::Status Finish() override {
    return claim_ ? std::exchange(claim_, std::nullopt)->Commit() : absl::OkStatus();
  }

 private:
  template <typename Answer>
  absl::StatusOr<Answer> Add(const auto& add_to) {
    if (!set_.ok()) return set_.status();
    if (via_ == Via::kSet) return add_to(*set_);
    if (!claim_) claim_ = set_->NewClaim();
    absl::StatusOr<Answer> answer = add_to(*claim_);
    if (answer.ok() && via_ == Via::kClaims) WINNOW_RETURN_IF_ERROR(Finish());
    return answer;
  }

  const Via via_;
  absl::StatusOr<Set> set_;
  std::optional<Claim> claim_;
};

class WinnowEngine final : public Engine {
 public:
  WinnowEngine(std::unique_ptr<DB> db, bool read_only)
      : db_(std::move(db)), read_only_(read_only) {}

  std::unique_ptr<Session> NewSession(const SessionOptions& options) override {
    if (options.via != Via::kKeys) return std::make_unique<SetSession>(*db_, options);
    return std::make_unique<WinnowSession>(*db_, options.sync);
  }
  absl::Status Settle() override {
    return read_only_ ? absl::OkStatus() : db_->WaitForCompaction();
  }
  absl::Status Flush() override { return db_->Flush(); }
  absl::Status Compact() override { return db_->Compact(); }

  std::optional<ReadCounts> Counts() override {
    const Stats stats = db_->GetStats();
    return ReadCounts{.filter_negatives = stats.filter_negatives + stats.range_filter_skips,
                      .false_reads = stats.filter_false_positives,
                      .block_reads = stats.block_reads,
                      .cache_hits = stats.block_cache_hits};
  }

  FilterFigures Filters() override {
    const Stats stats = db_->GetStats();
    FilterFigures figures;
    if (stats.filter_memory_bytes > 0) {
      figures = {stats.filter_bits_per_key, 1000 * stats.predicted_false_reads,
                 1000 * stats.false_reads_bound};
    }
    if (stats.range_filter_memory_bytes > 0) {
      figures.range_bits_per_key = Ratio(8 * stats.range_filter_memory_bytes, stats.table_keys);
    }
    return figures;
  }

  std::optional<TableFigures> Tables() override {
    const Stats stats = db_->GetStats();
    return TableFigures{stats.tables, stats.filter_memory_bytes, stats.index_memory_bytes};
  }

  std::optional<uint64_t> ReportedMemory() override {
    const Stats stats = db_->GetStats();
    return stats.memtable_memory_bytes + stats.block_cache_memory_bytes +
           stats.filter_memory_bytes + stats.range_filter_memory_bytes + stats.index_memory_bytes;
  }

  std::string Describe() override {
    const Stats stats = db_->GetStats();
    const auto mebibytes = [](uint64_t bytes) { return static_cast<double>(bytes) / (1 << 20); };
    std::string text = "  run  tables       MiB        keys  bits/key  predicted FP  observed FP\n";
    for (const LevelStats& run : stats.levels) {
      absl::StrAppendFormat(&text, "%5d %7d %9.1f %11d %9.2f %12.4f%% %11.4f%%\n", run.level,
                            run.tables, mebibytes(run.bytes), run.keys, run.bits_per_key,
                            100 * run.predicted_false_positive_rate,
                            100 * run.observed_false_positive_rate);
    }
    absl::StrAppendFormat(
        &text, "MiB held: memtables %.1f, cache %.1f, filters %.1f, indexes %.1f\n",
        mebibytes(stats.memtable_memory_bytes), mebibytes(stats.block_cache_memory_bytes),
        mebibytes(stats.filter_memory_bytes), mebibytes(stats.index_memory_bytes));
    absl::StrAppendFormat(&text, "MiB written: log %.1f, %d flushes %.1f, %d compactions %.1f\n",
                          mebibytes(stats.log_bytes_written), stats.flushes,
                          mebibytes(stats.flush_bytes_written), stats.compactions,
                          mebibytes(stats.compaction_bytes_written));
    if (stats.value_files > 0) {
      absl::StrAppendFormat(
          &text, "MiB in %d value files: %.1f, of which dead %.1f; written %.1f\n",
          stats.value_files, mebibytes(stats.value_file_bytes),
          mebibytes(stats.value_file_dead_bytes), mebibytes(stats.value_bytes_written));
    }
    absl::StrAppendFormat(&text, "writers stalled for %.3f seconds\n",
                          static_cast<double>(stats.stall_micros) / 1e6);
    return text;
  }

 private:
  const std::unique_ptr<DB> db_;
  const bool read_only_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> OpenWinnow(const std::string& folder,
                                                   const StoreSettings& settings, OpenMode mode) {
  const Options options = {.create_if_missing = mode == OpenMode::kCreate,
                           .read_only = mode == OpenMode::kReadOnly,
                           .write_buffer_size = settings.write_buffer_size,
                           .block_cache_size = settings.cache_size,
                           .compression = settings.compression,
                           .filter = {.kind = settings.filter,
                                      .bits_per_key = settings.bits_per_key,
                                      .range_bits_per_key = settings.range_bits_per_key},
                           .memory_budget = settings.memory_budget,
                           .large_value_bytes = settings.large_value_bytes,
                           .map_files = settings.map_files};
  WINNOW_ASSIGN_OR_RETURN(std::unique_ptr<DB> db, DB::Open(folder, options));
  return std::make_unique<WinnowEngine>(std::move(db), options.read_only);
}

}  // namespace winnow::tools::bench
