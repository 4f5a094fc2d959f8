// The public DB: each call forwards to the store's read side or its write side.
#include <algorithm>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "db/db_parts.h"
#include "db/read/collect_stats.h"
#include "db/read/filter_of_keys.h"
#include "db/read/reader.h"
#include "db/recovery/checkpoint.h"
#include "util/out_of_memory.h"
#include "util/status.h"
#include "winnow/db.h"

namespace winnow {
namespace {

absl::StatusOr<ConditionalWrite::Outcome> WriteConditional(DB::Parts& parts,
                                                           const WriteBatch& batch,
                                                           const WriteOptions& options) {
  return WithWriter(parts, [&](Writer& writer) { return writer.WriteIf({}, batch, options); });
}

std::vector<std::string_view> ViewsOf(std::span<const std::string> keys) {
  return {keys.begin(), keys.end()};
}

// Calls `use(value)` if the key is found. A large value is only an address unless it `wants_value`.
template <typename Use>
[[gnu::always_inline]] inline absl::StatusOr<bool> FindValue(Reader& reader, std::string_view key,
                                                             const ReadOptions& options,
                                                             const Use& use,
                                                             bool wants_value = true) {
  bool found = false;
  const auto answer = [&](const Lookup& lookup) {
    found = lookup.found();
    if (found) use(lookup.value());
  };
  WINNOW_RETURN_IF_ERROR(
      CatchOutOfMemory([&] { return reader.FindOwn(key, options.snapshot, wants_value, answer); }));
  return found;
}

}  // namespace

DB::DB(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

DB::~DB() { parts_->reader->is_inherited() ? Abandon(std::move(parts_)) : Close().IgnoreError(); }

absl::Status DB::Put(std::string_view key, std::string_view value, const WriteOptions& options) {
  return WithWriter(*parts_, [&](Writer& writer) { return writer.Write({key, value}, options); });
}

absl::Status DB::Delete(std::string_view key, const WriteOptions& options) {
  const Entry change = {.key = key, .kind = EntryKind::kDelete};
  return WithWriter(*parts_, [&](Writer& writer) { return writer.Write(change, options); });
}

absl::Status DB::DeleteRange(std::string_view begin, std::string_view end,
                             const WriteOptions& options) {
  WriteBatch batch;
  batch.DeleteRange(begin, end);
  return Write(batch, options);
}

absl::Status DB::Write(const WriteBatch& batch, const WriteOptions& options) {
  return WithWriter(*parts_, [&](Writer& writer) { return writer.Write(batch, options); });
}

absl::StatusOr<bool> DB::WriteIf(const WriteBatch& batch, const WriteOptions& options) {
  WINNOW_ASSIGN_OR_RETURN(const auto outcome, WriteConditional(*parts_, batch, options));
  return outcome.held;
}

absl::StatusOr<bool> DB::PutIfAbsent(std::string_view key, std::string_view value,
                                     const WriteOptions& options) {
  return WithWriter(*parts_, [&](Writer& writer) {
    return writer.PutIfAbsent({key, value}, options);
  });
}

absl::StatusOr<bool> DB::CompareAndSwap(std::string_view key,
                                        std::optional<std::string_view> expected,
                                        std::optional<std::string_view> desired,
                                        const WriteOptions& options) {
  WriteBatch batch;
  batch.Expect(key, expected);
  desired ? batch.Put(key, *desired) : batch.Delete(key);
  return WriteIf(batch, options);
}

DB::Flags DB::MultiPutIfAbsent(std::span<const std::string_view> keys, std::string_view value,
                               const WriteOptions& options) {
  return CatchOutOfMemory([&]() -> Flags {
    std::vector<uint8_t> was_put(keys.size());  // First, since nothing may fail after the write.
    WriteBatch batch;
    for (const std::string_view key : keys) BatchAccess::Add(batch, {key, value, 0, kPutIfAbsent});
    WINNOW_ASSIGN_OR_RETURN(const auto outcome, WriteConditional(*parts_, batch, options));
    for (size_t i = 0; i < keys.size(); ++i) was_put[i] = outcome.results[i] != 0;
    return was_put;
  });
}

DB::Flags DB::MultiPutIfAbsent(std::span<const std::string> keys, std::string_view value,
                               const WriteOptions& options) {
  return CatchOutOfMemory([&] { return MultiPutIfAbsent(ViewsOf(keys), value, options); });
}

DB::Flags DB::MultiPutIfAbsent(std::initializer_list<std::string_view> keys, std::string_view value,
                               const WriteOptions& options) {
  return MultiPutIfAbsent(std::span(keys.begin(), keys.size()), value, options);
}

absl::StatusOr<int64_t> DB::Increment(std::string_view key, int64_t delta,
                                      const WriteOptions& options) {
  WriteBatch batch;
  batch.Add(key, delta);
  WINNOW_ASSIGN_OR_RETURN(const auto outcome, WriteConditional(*parts_, batch, options));
  return outcome.results.front();
}

absl::StatusOr<bool> DB::SetExpiry(std::string_view key, std::optional<absl::Duration> ttl,
                                   const WriteOptions& options) {
  WriteBatch batch;
  BatchAccess::AddWithTtl(batch, {.key = key, .kind = kSetExpiry},
                          ttl.value_or(absl::InfiniteDuration()));
  WINNOW_ASSIGN_OR_RETURN(const auto outcome, WriteConditional(*parts_, batch, options));
  return outcome.results.front() != 0;
}

absl::Status DB::Transact(absl::FunctionRef<absl::Status(Transaction&)> body,
                          const WriteOptions& options) {
  return WithWriter(*parts_, [&](Writer& writer) { return writer.Transact(body, options); });
}

absl::Status DB::Load(LoadSource source, std::optional<absl::Duration> ttl) {
  return WithWriter(*parts_, [&](Writer& writer) { return writer.Load(source, ttl); });
}

DB::GetResult DB::Get(std::string_view key, const ReadOptions& options) const {
  std::optional<std::string> result;
  const auto keep = [&](std::string_view value) { result.emplace(value); };
  WINNOW_RETURN_IF_ERROR(FindValue(*parts_->reader, key, options, keep).status());
  return result;
}

absl::StatusOr<bool> DB::GetInto(std::string_view key, std::string* value,
                                 const ReadOptions& options) const {
  if (value == nullptr) return absl::InvalidArgumentError("GetInto needs a string to fill");
  return FindValue(*parts_->reader, key, options, [&](std::string_view found) { *value = found; });
}

absl::StatusOr<bool> DB::Contains(std::string_view key, const ReadOptions& options) const {
  return FindValue(
      *parts_->reader, key, options, [](std::string_view) {}, /*wants_value=*/false);
}

absl::StatusOr<bool> DB::Read(std::string_view key, absl::FunctionRef<void(std::string_view)> use,
                              const ReadOptions& options) const {
  return FindValue(*parts_->reader, key, options, use);
}

std::vector<DB::GetResult> DB::MultiGet(std::span<const std::string_view> keys,
                                        const ReadOptions& options) const {
  return parts_->reader->GetAll(keys, options.snapshot);
}

std::vector<DB::GetResult> DB::MultiGet(std::span<const std::string> keys,
                                        const ReadOptions& options) const {
  return MultiGet(ViewsOf(keys), options);
}

std::vector<DB::GetResult> DB::MultiGet(std::initializer_list<std::string_view> keys,
                                        const ReadOptions& options) const {
  return MultiGet(std::span(keys.begin(), keys.size()), options);
}

DB::Flags DB::MultiContains(std::span<const std::string_view> keys,
                            const ReadOptions& options) const {
  return CatchOutOfMemory([&]() -> Flags {
    std::vector<uint8_t> is_present(keys.size());
    const KeySpace own;
    WINNOW_RETURN_IF_ERROR(parts_->reader->FindAll(
        &own, keys, options.snapshot, [](size_t) { return false; },
        [&](size_t i, const Lookup& lookup) { is_present[i] = lookup.found(); }));
    return is_present;
  });
}

DB::Flags DB::MultiContains(std::span<const std::string> keys, const ReadOptions& options) const {
  return CatchOutOfMemory([&] { return MultiContains(ViewsOf(keys), options); });
}

DB::Flags DB::MultiContains(std::initializer_list<std::string_view> keys,
                            const ReadOptions& options) const {
  return MultiContains(std::span(keys.begin(), keys.size()), options);
}

absl::StatusOr<std::optional<absl::Time>> DB::GetExpiry(std::string_view key,
                                                        const ReadOptions& options) const {
  std::optional<absl::Time> expiry;
  const auto answer = [&](const Lookup& lookup) {
    if (!lookup.found()) return;
    expiry =
        lookup.expiry() == kNever ? absl::InfiniteFuture() : absl::FromUnixMicros(lookup.expiry());
  };
  WINNOW_RETURN_IF_ERROR(CatchOutOfMemory([&] {
    return parts_->reader->FindOwn(key, options.snapshot, /*wants_value=*/false, answer);
  }));
  return expiry;
}

absl::StatusOr<RangeEstimate> DB::EstimateRange(std::string_view begin,
                                                std::string_view end) const {
  return CatchOutOfMemory([&] {
    return parts_->reader->EstimateRange({}, {std::string(begin), std::string(end)});
  });
}

absl::Status DB::Refresh() {
  return CatchOutOfMemory([&] {
    if (!parts_->reader->is_open()) return parts_->reader->NotOpenError();
    if (parts_->follower) {
      return WithRepairAdvice(parts_->follower->Refresh(), parts_->folder.path());
    }
    return absl::FailedPreconditionError(Cat(parts_->folder.path(),
                                             ": is open for writing, so it is always up to date; "
                                             "only a read-only store can be refreshed"));
  });
}

std::unique_ptr<Iterator> DB::NewIterator(const IteratorOptions& options) const {
  return parts_->reader->NewIterator({}, options);
}

Snapshot DB::GetSnapshot() const { return SnapshotOf(*parts_); }

absl::Status DB::Flush() {
  return WithWriter(*parts_, [](Writer& writer) { return writer.Flush(); });
}

absl::Status DB::Compact() {
  return WithWriter(*parts_, [](Writer& writer) { return writer.Compact(std::nullopt); });
}

absl::Status DB::Compact(std::string_view begin, std::string_view end) {
  return WithWriter(*parts_, [&](Writer& writer) {
    WINNOW_RETURN_IF_ERROR(CheckRangeOrder(begin, end));
    const KeyMap map(writer.reserved(), {});
    return writer.Compact(KeyRange{map.Stored(begin), map.Stored(end)});
  });
}

absl::Status DB::WaitForCompaction() {
  if (parts_->write_side) {
    return WithWriter(*parts_, [](Writer& writer) { return writer.WaitForCompaction(); });
  }
  const Reader& reader = *parts_->reader;
  return CatchOutOfMemory(
      [&] { return reader.is_open() ? absl::OkStatus() : reader.NotOpenError(); });
}

absl::Status DB::Close() {
  if (parts_->reader->is_inherited()) {
    return CatchOutOfMemory([&] { return parts_->reader->NotOpenError(); });
  }
  absl::Status status;
  std::call_once(parts_->close_once, [&] {
    if (parts_->write_side) {
      status = WithWriter(*parts_, [](Writer& writer) { return writer.Close(); });
    }
    parts_->installer->Close();
    parts_->lock.reset();
    if (parts_->mirror) {
      parts_->mirror->Close();
      parts_->state->peers->self().Leave();
      CatchOutOfMemory([&] { parts_->filter_events.Deliver(); });
    }
  });
  return status;
}

absl::Status DB::Checkpoint(std::string_view directory) const {
  return CatchOutOfMemory([&] {
    return parts_->reader->WithTimedScope(nullptr, [&](const ReadScope& scope) {
      return WriteCheckpoint(parts_->table_output, scope.view, {scope.sequence, *scope.time},
                             directory);
    });
  });
}

absl::StatusOr<Explanation> DB::Explain(std::string_view key, const ReadOptions& options) const {
  return CatchOutOfMemory([&] { return parts_->reader->Explain({}, key, options.snapshot); });
}

absl::StatusOr<BloomFilter> DB::ExportFilter(double false_positive_rate) const {
  return CatchOutOfMemory(
      [&] { return FilterOfKeys(*NewIterator({.keys_only = true}), false_positive_rate); });
}

Stats DB::GetStats() const {
  if (parts_->reader->is_inherited()) return {};
  const ReadState& state = *parts_->state;
  state.CatchUp().IgnoreError();
  Stats stats = CollectStats(state.views, parts_->counters, parts_->options.filter.bits_per_key);
  stats.value_reads += parts_->reader->scanned_values();
  stats.block_cache_memory_bytes = parts_->reader->cache_memory_bytes();
  if (const std::shared_ptr<const ReadView> view = state.views.Current()) {
    stats.compaction_backlog_bytes = BacklogOf(view->tree->version(), parts_->tuning).bytes;
  }
  if (state.clock.is_running()) stats.time = absl::FromUnixMicros(state.clock.Peek());
  return stats;
}

}  // namespace winnow
