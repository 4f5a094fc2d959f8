#include "db/memtable_order.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "util/key_search.h"
#include "util/page_buffer.h"
#include "util/prefetch.h"

namespace winnow {

struct MemtableOrder::Run {
  size_t LowerBound(MemtableArena arena, std::string_view key) const {
    return heads.CountLess<false>(
        key, [&](size_t i) { return arena.key(positions[i]).substr(heads.prefix().size()); });
  }

  PageVector<ArenaPosition> positions;
  KeyHeads heads;
};

namespace {

using SortedRun = MemtableOrder::Run;

// A run is merged into the one before it unless that one is this many times larger, and not tiny.
constexpr size_t kRunSizeRatio = 64;
constexpr size_t kLeastRunEntries = 256;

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

SortedRun SortRun(MemtableArena arena, ArenaPosition begin, ArenaPosition end) {
  std::string_view prefix = arena.key(begin);
  size_t count = 0;
  for (ArenaPosition at = begin; at != end; at = arena.After(at), ++count) {
    FetchLine(arena.address(at) + 2048);
    prefix = prefix.substr(0, SharedLength(prefix, arena.key(at)));
  }
  PageVector<SortItem> items;
  items.reserve(count);
  for (ArenaPosition at = begin; at != end; at = arena.After(at)) {
    FetchLine(arena.address(at) + 2048);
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

// Mostly copies `older`, with no look at its entries.
SortedRun MergeRuns(MemtableArena arena, const SortedRun& older, const SortedRun& newer) {
  const size_t skip = SharedLength(older.heads.prefix(), newer.heads.prefix());
  PageVector<ArenaPosition> positions;
  PageVector<uint64_t> heads;
  positions.reserve(older.positions.size() + newer.positions.size());
  heads.reserve(positions.capacity());
  const auto take = [&](const SortedRun& run, size_t begin, size_t end) {
    positions.insert(positions.end(), run.positions.data() + begin, run.positions.data() + end);
    if (run.heads.prefix().size() == skip) {
      heads.insert(heads.end(), run.heads.heads().data() + begin, run.heads.heads().data() + end);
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

class MemtableCursor final : public Cursor {
 public:
  MemtableCursor(MemtableArena arena, std::shared_ptr<const SortedRun> run)
      : arena_(arena), run_(std::move(run)) {}

  void TakeSeekStep(SeekStep step, std::string_view key) override {
    switch (step) {
      case SeekStep::kFindIndex:
        return run_->heads.Prefetch(key);
      case SeekStep::kSearchIndex:
        begin_ = end_ = run_->LowerBound(arena_, key);
        return FetchLine(run_->positions.data() + end_);
      case SeekStep::kFetch:
        return Prefetch(end_, std::min(end_ + 1, run_->positions.size()));
      case SeekStep::kShow:
        return ShowNextBatch();
    }
  }

  void SeekBefore(std::optional<std::string_view> key) override {
    begin_ = end_ = key ? run_->LowerBound(arena_, *key) : run_->positions.size();
    ShowPreviousBatch();
  }

 private:
  static constexpr size_t kBatchEntries = 16;

  // Batches grow from a single entry, since most seeks take little from a memtable.
  size_t NextBatchSize() const { return std::min(2 * (end_ - begin_) + 1, kBatchEntries); }

  void ShowNextBatch() override {
    const size_t count = std::min(NextBatchSize(), run_->positions.size() - end_);
    begin_ = std::exchange(end_, end_ + count);
    Prefetch(end_, std::min(end_ + count, run_->positions.size()));
    ShowBatch(0);
  }

  void ShowPreviousBatch() override {
    const size_t count = std::min(NextBatchSize(), begin_);
    end_ = std::exchange(begin_, begin_ - count);
    Prefetch(begin_ - std::min(count, begin_), begin_);
    ShowBatch(count - 1);
  }

  void Prefetch(size_t begin, size_t end) const {
    for (size_t i = begin; i < end; ++i) {
      FetchLines(arena_.address(run_->positions[i]), 3 * kCacheLineBytes);
    }
  }

  void ShowBatch(size_t position) {
    if (begin_ == end_) return ShowNothing();
    for (size_t i = begin_; i < end_; ++i) batch_[i - begin_] = arena_.Read(run_->positions[i]);
    Show({batch_.data(), end_ - begin_}, position);
  }

  const MemtableArena arena_;
  const std::shared_ptr<const SortedRun> run_;
  size_t begin_ = 0;
  size_t end_ = 0;
  std::array<Entry, kBatchEntries> batch_;
};

}  // namespace

void MemtableOrder::AddCursors(ArenaPosition end, std::vector<std::unique_ptr<Cursor>>& cursors) {
  const std::lock_guard lock(mutex_);
  if (end > sorted_end_) SortUpTo(end);
  for (const auto& run : runs_) cursors.push_back(std::make_unique<MemtableCursor>(arena_, run));
}

void MemtableOrder::SortUpTo(ArenaPosition end) {
  Run run = SortRun(arena_, sorted_end_, end);
  sorted_end_ = end;
  memory_bytes_ += run.positions.size() * (sizeof(ArenaPosition) + sizeof(uint64_t));
  while (!runs_.empty() && runs_.back()->positions.size() <
                               std::max(kRunSizeRatio * run.positions.size(), kLeastRunEntries)) {
    run = MergeRuns(arena_, *runs_.back(), run);
    runs_.pop_back();
  }
  runs_.push_back(std::make_shared<const Run>(std::move(run)));
}

}  // namespace winnow
