#include "db/memtable/sorted_entries.h"

#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "util/assert.h"
#include "util/prefetch.h"

namespace winnow {
namespace {

// How far ahead of a walk through the arena to fetch.
constexpr size_t kWalkAheadBytes = 2048;

struct SortItem {
  uint64_t head;
  ArenaPosition position;
};

// Sorts entries whose heads hold the 8 bytes after the first `skip`, and leaves the heads in any
// state. Many entries with one head are sorted again by the next 8 bytes, and a few by whole keys.
void SortItems(MemtableArena arena, std::span<SortItem> all, size_t first_skip) {
  constexpr size_t kFewTies = 16;
  const auto by_whole_key = [&](const SortItem& a, const SortItem& b) {
    const int order = CompareKeys(arena.key(a.position), arena.key(b.position));
    return order != 0 ? order < 0 : a.position > b.position;
  };
  std::vector<std::pair<std::span<SortItem>, size_t>> unsorted = {{all, first_skip}};
  while (!unsorted.empty()) {
    auto [items, skip] = unsorted.back();
    unsorted.pop_back();
    std::sort(items.begin(), items.end(), [](auto& a, auto& b) { return a.head < b.head; });
    for (size_t count = 0; !items.empty(); items = items.subspan(count)) {
      for (count = 1; count < items.size() && items[count].head == items[0].head;) ++count;
      const std::span<SortItem> ties = items.first(count);
      bool any_longer = false;
      for (size_t i = 0; count > kFewTies && i < count; ++i) {
        ties[i].head = KeyHead(arena.key(ties[i].position), skip + 8);
        any_longer |= arena.key(ties[i].position).size() > skip + 8;
      }
      if (any_longer) {
        unsorted.emplace_back(ties, skip + 8);
      } else if (count > 1) {
        std::sort(ties.begin(), ties.end(), by_whole_key);
      }
    }
  }
}

}  // namespace

SortedEntries SortEntries(MemtableArena arena, ArenaPosition begin, ArenaPosition end) {
  WINNOW_ASSERT(begin < end);
  std::string_view prefix = arena.key(begin);
  size_t count = 0;
  for (ArenaPosition at = begin; at != end; at = arena.After(at), ++count) {
    FetchLine(arena.address(at) + kWalkAheadBytes);
    prefix = prefix.substr(0, SharedLength(prefix, arena.key(at)));
  }
  PageVector<SortItem> items;
  items.reserve(count);
  for (ArenaPosition at = begin; at != end; at = arena.After(at)) {
    FetchLine(arena.address(at) + kWalkAheadBytes);
    items.push_back({KeyHead(arena.key(at), prefix.size()), at});
  }
  SortItems(arena, items, prefix.size());

  PageVector<ArenaPosition> positions(count);
  PageVector<uint64_t> heads(count);
  for (size_t i = 0; i < count; ++i) {
    if (i + 16 < count) FetchLine(arena.address(items[i + 16].position));
    positions[i] = items[i].position;
    heads[i] = KeyHead(arena.key(positions[i]), prefix.size());
  }
  return {std::move(positions), KeyHeads(std::string(prefix), std::move(heads))};
}

SortedEntries MergeEntries(MemtableArena arena, const SortedEntries& older,
                           const SortedEntries& newer) {
  const size_t skip = SharedLength(older.heads.prefix(), newer.heads.prefix());
  PageVector<ArenaPosition> positions;
  PageVector<uint64_t> heads;
  positions.reserve(older.positions.size() + newer.positions.size());
  heads.reserve(positions.capacity());
  const auto take = [&](const SortedEntries& part, size_t begin, size_t end) {
    positions.insert(positions.end(), part.positions.data() + begin, part.positions.data() + end);
    if (part.heads.prefix().size() == skip) {
      heads.insert(heads.end(), part.heads.heads().data() + begin, part.heads.heads().data() + end);
    }
    while (heads.size() < positions.size()) {
      heads.push_back(KeyHead(arena.key(positions[heads.size()]), skip));
    }
  };
  size_t taken = 0;
  for (size_t i = 0; i < newer.positions.size(); ++i) {
    const size_t before = older.LowerBound(arena, arena.key(newer.positions[i]));
    take(older, std::exchange(taken, before), before);
    take(newer, i, i + 1);
  }
  take(older, taken, older.positions.size());
  return {std::move(positions), KeyHeads(older.heads.prefix().substr(0, skip), std::move(heads))};
}

}  // namespace winnow
