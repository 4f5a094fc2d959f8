#include "db/read/multi_get.h"

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"

namespace winnow {
namespace {

// How many indexes are fetched ahead of the one being searched. With a few lines in flight for
// each, this is about as many misses as a core can have outstanding.
constexpr size_t kIndexesInFlight = 8;
constexpr size_t kMostReserved = 1024;

// A search that takes this long has most likely waited for the disk. The batch's other blocks are
// then asked for all at once, which would be a wasted call for each if the kernel had them.
using Timer = std::chrono::steady_clock;
constexpr std::chrono::microseconds kLeastDiskTime(20);

struct UnfinishedLookup {
  Lookup lookup;
  size_t index;
};

struct Listeners {
  void Found(const ReadScope& scope, size_t index, Lookup& lookup) const {
    if (lookup.claim() != 0) {
      if (const absl::Status status = lookup.JudgeClaim(scope); !status.ok())
        return on_failed(index, status);
      if (lookup.expired()) return;
    }
    if (!lookup.is_large() || !wants_value(index)) return on_found(index, lookup);
    const absl::Cleanup release = [&] { scope.slot.values.Release(); };
    const absl::Status status = lookup.LoadValue(scope);
    status.ok() ? on_found(index, lookup) : on_failed(index, status);
  }

  WantsValue wants_value;
  OnKeyFound on_found;
  OnKeyFailed on_failed;
};

// A lookup, and where its key is in the table that it must search next.
struct TableSearch {
  UnfinishedLookup* of;
  const Table* table = nullptr;
  uint64_t table_identity = 0;
  size_t block = 0;
};

// Puts the searches in the order of their blocks, so that the keys of one block come together.
void Locate(std::span<TableSearch> searches) {
  for (size_t i = 0; i < searches.size(); ++i) {
    if (i + kIndexesInFlight < searches.size()) {
      const TableSearch& later = searches[i + kIndexesInFlight];
      later.table->index().limits.Prefetch(later.of->lookup.key());
    }
    searches[i].block = searches[i].table->index().limits.LowerBound(searches[i].of->lookup.key());
  }
  std::ranges::sort(searches, [](const TableSearch& a, const TableSearch& b) {
    return std::tie(a.table_identity, a.block) < std::tie(b.table_identity, b.block);
  });
}

// Each search gets its cache slot, and then its block, fetched while earlier ones are made.
void SearchBlocks(const ReadScope& scope, std::span<const TableSearch> searches,
                  const Listeners& listeners) {
  constexpr size_t kAhead = 4;
  std::array<BlockReader::Place, kAhead> places;
  bool has_asked_disk = false;
  for (size_t step = 0; step < searches.size() + 2 * kAhead; ++step) {
    if (step >= 2 * kAhead) {
      const size_t i = step - 2 * kAhead;
      BlockReader::Place& place = places[i % kAhead];
      const bool is_timed = !place.cached && !has_asked_disk;
      const auto start = is_timed ? Timer::now() : Timer::time_point();
      UnfinishedLookup& each = *searches[i].of;
      const absl::Status status = each.lookup.SearchTable(scope, &place);
      if (is_timed && Timer::now() - start > kLeastDiskTime) {
        for (const TableSearch& later : searches.subspan(i + 1)) later.table->WillRead(later.block);
        has_asked_disk = true;
      }
      if (!status.ok()) {
        listeners.on_failed(each.index, status);
      } else if (each.lookup.found()) {
        listeners.Found(scope, each.index, each.lookup);
      }
    }
    if (step >= kAhead && step - kAhead < searches.size()) {
      const TableSearch& search = searches[step - kAhead];
      scope.aids.rows.Prefetch(search.of->lookup.RowIn(*search.table));
      places[step % kAhead] = BlockReader::Approach(*search.table, search.block, scope.cache);
    }
    if (step < searches.size()) {
      BlockReader::Prefetch(*searches[step].table, searches[step].block, scope.cache);
      FetchLines(searches[step].of, 2 * kCacheLineBytes);
    }
  }
}

// Only a false positive needs a second round.
void FinishInTables(const ReadScope& scope, std::vector<UnfinishedLookup>& unfinished,
                    const Listeners& listeners) {
  const absl::Cleanup release = [&] { scope.slot.blocks.Release(); };
  std::vector<TableSearch> searches;
  searches.reserve(unfinished.size());
  for (UnfinishedLookup& each : unfinished) searches.push_back({&each});
  while (!searches.empty()) {
    for (TableSearch& search : searches) {
      search.table = search.of->lookup.next_table().table->table.get();
      search.table_identity = search.table->id().identity;
    }
    Locate(searches);
    SearchBlocks(scope, searches, listeners);
    std::erase_if(searches, [](const TableSearch& each) { return !each.of->lookup.needs_table(); });
  }
}

}  // namespace

void LookUpAll(const ReadScope& scope, std::span<const std::string_view> keys,
               WantsValue wants_value, OnKeyFound on_found, OnKeyFailed on_failed) {
  const Listeners listeners = {wants_value, on_found, on_failed};
  std::vector<UnfinishedLookup> unfinished;
  // A key takes a stage every few steps, so that what one stage fetches has come by the next.
  constexpr size_t kStepsPerStage = 2;
  constexpr size_t kLastStage = 4;
  constexpr size_t kRing = std::bit_ceil(kLastStage * kStepsPerStage + 1);
  std::array<Lookup, kRing> lookups;
  std::array<MemtableIndex::Prefetcher, kRing> prefetchers;
  for (size_t step = 0; step < keys.size() + kLastStage * kStepsPerStage; ++step) {
    // In the first steps this wraps round, to an index past the end.
    const auto key_at_stage = [&](size_t stage) { return step - stage * kStepsPerStage; };
    if (step + kRing < keys.size()) FetchLine(keys[step + kRing].data());
    if (step < keys.size()) lookups[step % kRing].Start(scope, keys[step]);
    if (Lookup::ExpectsMaybe(scope)) {
      if (const size_t i = key_at_stage(1); i < keys.size()) {
        prefetchers[i % kRing] = lookups[i % kRing].PrefetchFromMemtable(scope);
      }
      prefetchers[key_at_stage(2) % kRing].Step();
      prefetchers[key_at_stage(3) % kRing].Step();
    }
    const size_t i = key_at_stage(kLastStage);
    if (i >= keys.size()) continue;
    Lookup& lookup = lookups[i % kRing];
    if (lookup.SearchMemory(scope)) {
      if (unfinished.empty()) unfinished.reserve(std::min(keys.size() - i, kMostReserved));
      unfinished.push_back({lookup, i});
    } else if (lookup.found()) {
      listeners.Found(scope, i, lookup);
    }
  }
  if (!unfinished.empty()) FinishInTables(scope, unfinished, listeners);
}

}  // namespace winnow
