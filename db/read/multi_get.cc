#include "db/read/multi_get.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"

namespace winnow {
namespace {

// Tells when a batch has most likely waited for the disk. Its other blocks are then asked for all
// at once, which would be a wasted call for each if the kernel had them. Reading the clock costs a
// part of a search too, so it is done after ever longer stretches of keys.
class DiskWatch {
 public:
  explicit DiskWatch(absl::Duration least_disk_time) : least_disk_time_(least_disk_time) {}

  bool has_waited() const { return next_look_ == SIZE_MAX; }

  // Call these around each search of a table.
  void BeforeSearch() {
    if (searches_ == 0) last_time_ = Timer::now();
  }
  void AfterSearch(size_t keys_done) {
    if (++searches_ != next_look_) return;
    const Timer::time_point now = Timer::now();
    const auto keys = static_cast<int64_t>(searches_ == 1 ? 0 : keys_done - last_keys_done_);
    const auto excess = now - std::exchange(last_time_, now) - keys * kUsualKeyTime;
    const bool is_slow = absl::FromChrono(excess) > least_disk_time_;
    last_keys_done_ = keys_done;
    next_look_ = is_slow ? SIZE_MAX : searches_ + std::min(searches_, kLongestStretch);
  }

 private:
  using Timer = std::chrono::steady_clock;
  static constexpr std::chrono::microseconds kUsualKeyTime{2};
  static constexpr size_t kLongestStretch = 16;

  absl::Duration least_disk_time_;
  size_t searches_ = 0;
  size_t next_look_ = 1;
  size_t last_keys_done_ = 0;
  Timer::time_point last_time_;
};

// Takes each key through a pipeline, in which a stage starts to fetch what the next one needs, and
// the stages of other keys run meanwhile. A key whose search would wait for more than memory is put
// off.
class BatchLookup {
 public:
  BatchLookup(const ReadScope& scope, WantsValue wants_value, OnKeyFound on_found,
              OnKeyFailed on_failed)
      : scope_(scope), wants_value_(wants_value), on_found_(on_found), on_failed_(on_failed) {}
  ~BatchLookup() { scope_.slot.blocks.Release(); }

  void Run(std::span<const std::string_view> keys) {
    for (size_t step = 0; step < keys.size() + kLastStage; ++step) {
      // In the first steps, the index of a later stage's key wraps round to one past the end.
      const auto take = [&](size_t stage, auto work) {
        if (const size_t i = step - stage; i < keys.size()) (this->*work)(flights_[i % kInFlight]);
      };
      if (step + kInFlight < keys.size()) FetchLine(keys[step + kInFlight].data());
      if (step < keys.size()) {
        flights_[step % kInFlight].index = step;
        flights_[step % kInFlight].lookup.Start(scope_, keys[step]);
      }
      take(kLastStage - 4, &BatchLookup::ProbeFilters);
      take(kLastStage - 3, &BatchLookup::SearchIndex);
      take(kLastStage - 2, &BatchLookup::FetchBlock);
      take(kLastStage, &BatchLookup::Finish);
      if (disk_.has_waited() && put_off_.size() >= kMostReadsAtOnce) SearchPutOff();
    }
    SearchPutOff();
  }

 private:
  // The stages that wait for main memory have two steps to do so.
  static constexpr size_t kLastStage = 6;
  static constexpr size_t kInFlight = 8;
  // After that many the watch starts anew, since the thread may only have lost its core.
  static constexpr size_t kMostReadsAtOnce = 256;

  enum class Next : uint8_t { kNothing, kMemtable, kTable };

  struct Flight {
    const Table& table() const { return *lookup.next_table().table->table; }

    Lookup lookup;
    size_t index;
    Next next;
    MemtableIndex::Prefetcher chain;
    BlockReader::Place place;
  };

  [[gnu::always_inline]] void ProbeFilters(Flight& flight) {
    if (const Memtable* const memtable = flight.lookup.FirstMemtable(scope_)) {
      flight.next = Next::kMemtable;
      flight.chain = {memtable->index(), flight.lookup.key()};
    } else if (flight.lookup.PassFilterHeads(scope_)) {
      flight.next = Next::kTable;
      flight.table().index().PrefetchSegmentFor(flight.lookup.key());
    } else {
      flight.next = Next::kNothing;
    }
  }

  [[gnu::always_inline]] void SearchIndex(Flight& flight) {
    if (flight.next == Next::kMemtable) return flight.chain.Step();
    if (flight.next == Next::kNothing) return;
    if (!flight.lookup.PassFilterTails(scope_)) {
      flight.next = Next::kNothing;
      return;
    }
    flight.place = flight.lookup.PlaceInNextTable();
    flight.place.FetchOffset(flight.table());
  }

  [[gnu::always_inline]] void FetchBlock(Flight& flight) {
    if (flight.next == Next::kMemtable) return flight.chain.Step();
    if (flight.next == Next::kNothing) return;
    const Table& table = flight.table();
    flight.place.FetchBlock(table);
    if (Lookup::UsesRows(table)) scope_.aids.rows.Prefetch(flight.lookup.RowIn(table));
  }

  [[gnu::always_inline]] void Finish(Flight& flight) {
    if (flight.next == Next::kNothing) return;
    if (flight.next == Next::kMemtable) {
      if (!flight.lookup.SearchMemory(scope_)) return Report(flight);
      flight.place = flight.lookup.PlaceInNextTable();
    }
    // Only after a false positive is there another table to search.
    while (Lookup::HasMappedCells(flight.table()) && !disk_.has_waited()) {
      if (SearchTable(flight, flight.index)) return;
    }
    put_off_.push_back(flight);
  }

  // Returns whether that settled it.
  bool SearchTable(Flight& flight, size_t keys_done) {
    disk_.BeforeSearch();
    const absl::Status status = flight.lookup.SearchTable(scope_, &flight.place);
    disk_.AfterSearch(keys_done);
    if (!status.ok()) {
      on_failed_(flight.index, status);
    } else if (flight.lookup.needs_table()) {
      flight.place = flight.lookup.PlaceInNextTable();
      return false;
    } else {
      Report(flight);
    }
    return true;
  }

  // In the order of their blocks, so that each is read once.
  void SearchPutOff() {
    if (put_off_.empty()) return;
    std::vector<Flight*> flights;
    flights.reserve(put_off_.size());
    for (Flight& flight : put_off_) flights.push_back(&flight);
    if (!disk_.has_waited()) disk_ = DiskWatch(scope_.aids.least_disk_time);
    while (!flights.empty()) {
      std::ranges::sort(flights, [](const Flight* a, const Flight* b) {
        return std::tie(a->table().id().identity, a->place.block) <
               std::tie(b->table().id().identity, b->place.block);
      });
      bool has_asked_disk = false;
      for (size_t i = 0; i < flights.size(); ++i) {
        if (disk_.has_waited() && !std::exchange(has_asked_disk, true)) {
          for (const Flight* later : std::span(flights).subspan(i))
            later->place.WillRead(later->table());
        }
        if (SearchTable(*flights[i], ++searches_put_off_)) flights[i] = nullptr;
      }
      std::erase(flights, nullptr);
    }
    put_off_.clear();
    disk_ = DiskWatch(scope_.aids.least_disk_time);
  }

  void Report(Flight& flight) const {
    Lookup& lookup = flight.lookup;
    if (!lookup.found()) return;
    if (lookup.claim() != 0) {
      const absl::Status status = lookup.JudgeClaim(scope_);
      if (!status.ok()) return on_failed_(flight.index, status);
      if (lookup.expired()) return;
    }
    if (!lookup.is_large() || !wants_value_(flight.index)) return on_found_(flight.index, lookup);
    const absl::Cleanup release = [&] { scope_.slot.values.Release(); };
    const absl::Status status = lookup.LoadValue(scope_);
    status.ok() ? on_found_(flight.index, lookup) : on_failed_(flight.index, status);
  }

  const ReadScope& scope_;
  const WantsValue wants_value_;
  const OnKeyFound on_found_;
  const OnKeyFailed on_failed_;
  DiskWatch disk_{scope_.aids.least_disk_time};
  std::array<Flight, kInFlight> flights_;
  std::vector<Flight> put_off_;
  size_t searches_put_off_ = 0;
};

}  // namespace

void LookUpAll(const ReadScope& scope, std::span<const std::string_view> keys,
               WantsValue wants_value, OnKeyFound on_found, OnKeyFailed on_failed) {
  BatchLookup(scope, wants_value, on_found, on_failed).Run(keys);
}

}  // namespace winnow
