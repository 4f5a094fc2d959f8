#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "db/base/environment.h"
#include "db/base/event_reporter.h"
#include "db/read/dead_ranges.h"
#include "db/read/lookup.h"
#include "db/read/multi_get.h"
#include "db/tree/memory_budget.h"
#include "db/tree/read_state.h"
#include "db/tree/view_publisher.h"
#include "winnow/iterator.h"

namespace winnow {

// A store's read side: the calls that read what has been published, and the row cache.
// Thread-safe. Iterators share in owning it, so that they may outlive their DB.
class Reader : public std::enable_shared_from_this<Reader> {
 public:
  Reader(std::string directory, const Tuning& tuning, std::shared_ptr<ReadState> state,
         const MemoryShares& memory, EventReporter events)
      : state_(std::move(state)),
        directory_(std::move(directory)),
        events_(std::move(events)),
        tuning_(tuning),
        aids_{RowCache(memory.row_cache_bytes), memory.read_ahead_bytes, tuning.least_disk_time},
        dead_ranges_(tuning.dead_range_bytes > 0 ? tuning.dead_range_bytes
                                                 : memory.dead_range_bytes) {}

  // Call once, before any lookup.
  void SetTuner(FilterTuner& tuner) { aids_.tuner = &tuner; }

  // Looks up a key as it is stored, and calls `use(const Lookup&)` with the answer. No value file
  // is read unless it `wants_value`.
  template <typename Use>
  absl::Status Find(std::string_view key, const Snapshot* snapshot, bool wants_value,
                    const Use& use) {
    return WithScope(snapshot,
                     [&](const ReadScope& scope) { return FindIn(scope, key, wants_value, use); });
  }

  // The same within a scope.
  template <typename Use>
  [[gnu::always_inline]] absl::Status FindIn(const ReadScope& scope, std::string_view key,
                                             bool wants_value, const Use& use) {
    Lookup lookup;
    lookup.Start(scope, key);
    lookup.PrepareIfSearchIsLikely(scope);
    if (!lookup.SearchMemory(scope)) return Answer(scope, lookup, wants_value, use);
    const absl::Cleanup release = [&] { scope.slot.blocks.Release(); };
    if (const absl::Status status = lookup.SearchTables(scope); !status.ok()) {
      return ReadError(status);
    }
    return Answer(scope, lookup, wants_value, use);
  }

  // The same for a key of a space, which may not call `use` for an absent one, and for one of the
  // store's own keys.
  using UseLookup = absl::FunctionRef<void(const Lookup&)>;
  absl::Status Find(const KeySpace& space, std::string_view key, const Snapshot* snapshot,
                    bool wants_value, UseLookup use);
  template <typename Use>
  absl::Status FindOwn(std::string_view key, const Snapshot* snapshot, bool wants_value,
                       const Use& use) {
    if (MayBeReserved(key)) [[unlikely]] {
      return Find(KeySpace(), key, snapshot, wants_value, use);
    }
    return Find(key, snapshot, wants_value, use);
  }

  // All at one moment. The first fails as a whole if any key does, and with no `space` it takes
  // keys as they are stored. The second takes the store's own keys, and fails key by key.
  absl::Status FindAll(const KeySpace* space, std::span<const std::string_view> keys,
                       const Snapshot* snapshot, WantsValue wants_value, OnKeyFound on_found);
  using GetResults = std::vector<absl::StatusOr<std::optional<std::string>>>;
  GetResults GetAll(std::span<const std::string_view> keys, const Snapshot* snapshot);
  absl::StatusOr<Explanation> Explain(const KeySpace& space, std::string_view key,
                                      const Snapshot* snapshot);
  std::unique_ptr<Iterator> NewIterator(const KeySpace& space, const IteratorOptions& options);
  absl::StatusOr<RangeEstimate> EstimateRange(const KeySpace& space, const KeyRange& range);

  // Pins the current view, and calls `read(const ReadScope&)`, which returns a Status.
  template <typename Read>
  absl::Status WithScope(const Snapshot* snapshot, const Read& read) {
    ReadState& state = *state_;
    if (state.fork.has_forked()) [[unlikely]] {
      return NotOpenError();
    }
    if (snapshot == nullptr) {
      if (const absl::Status status = state.CatchUp(); !status.ok()) return ReadError(status);
    }
    // View first: if the sequence were read first, a compaction could drop the version it needs.
    const ViewPublisher::Pin pin(state.views);
    if (!pin) [[unlikely]] {
      return NotOpenError();
    }
    const ReadView* view = &pin.view();
    Sequence sequence =
        std::max(state.last_visible.load(std::memory_order_acquire), view->least_sequence);
    std::optional<Micros> time;
    if (snapshot != nullptr) [[unlikely]] {
      const absl::StatusOr<SnapshotList::Taken>* found = state.snapshots.Find(*snapshot);
      if (found == nullptr) return ForeignSnapshotError();
      if (!found->ok()) return found->status();
      const SnapshotList::Taken& taken = **found;
      if (taken.view != nullptr) view = taken.view.get();
      sequence = taken.moment.sequence;
      time = taken.moment.time;
    }
    return read(ReadScope{*view, pin.slot(), aids_, state.clock, sequence, time});
  }

  // As WithScope, with the time fixed, and with a view that holds every change up to the sequence.
  absl::Status WithTimedScope(const Snapshot* snapshot,
                              absl::FunctionRef<absl::Status(const ReadScope&)> read);

  // A snapshot that keeps its view.
  Snapshot KeepPresent();

  // What to return for a read that failed. Damage is reported as an event too.
  absl::Status ReadError(const absl::Status& status) const;

  bool is_inherited() const { return state_->fork.has_forked(); }
  bool is_open() const { return !is_inherited() && !state_->views.closed(); }
  absl::Status NotOpenError() const;

  size_t cache_memory_bytes() const { return aids_.rows.memory_bytes(); }

  // For iterators.
  const Tuning& tuning() const { return tuning_; }
  DeadRanges& dead_ranges() { return dead_ranges_; }
  void CountSkips(uint64_t skips) { iterator_skips_.fetch_add(skips, std::memory_order_relaxed); }
  // The steps that iterators which have ended spent on entries that they did not show.
  uint64_t iterator_skips() const { return iterator_skips_.load(std::memory_order_relaxed); }
  void CountScannedValue() { scanned_values_.fetch_add(1, std::memory_order_relaxed); }
  uint64_t scanned_values() const { return scanned_values_.load(std::memory_order_relaxed); }

 private:
  template <typename Use>
  [[gnu::always_inline]] absl::Status Answer(const ReadScope& scope, Lookup& lookup,
                                             bool wants_value, const Use& use) {
    if (lookup.claim() != 0) [[unlikely]] {
      if (const absl::Status status = lookup.JudgeClaim(scope); !status.ok())
        return ReadError(status);
    }
    // The clock was read after the sequence, and a write in between may have renewed the key.
    if (lookup.expired() && !scope.time && HasChangedSince(scope)) [[unlikely]] {
      return FindAgain(lookup.key(), wants_value, use);
    }
    if (wants_value && lookup.is_large()) [[unlikely]] {
      return AnswerWithLargeValue(scope, lookup, use);
    }
    use(lookup);
    return absl::OkStatus();
  }

  bool HasChangedSince(const ReadScope& scope) const;
  absl::Status FindAgain(std::string_view key, bool wants_value, UseLookup use);
  absl::Status AnswerWithLargeValue(const ReadScope& scope, Lookup& lookup, UseLookup use);
  absl::Status ForeignSnapshotError() const;

  const std::shared_ptr<ReadState> state_;
  const std::string directory_;
  const EventReporter events_;
  const Tuning tuning_;
  LookupAids aids_;
  // Iterators write these, so they are kept off the cache lines that lookups read.
  alignas(kCacheLineBytes) DeadRanges dead_ranges_;
  std::atomic<uint64_t> iterator_skips_ = 0;
  std::atomic<uint64_t> scanned_values_ = 0;
};

}  // namespace winnow
