#include "db/memtable/memtable_cursors.h"

#include <algorithm>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "util/prefetch.h"

namespace winnow {
namespace {

// Room for entries, which costs nothing until each is given its value. Most cursors use few of
// them.
template <size_t kCount>
union EntryRoom {
  EntryRoom() {}

  Entry entries[kCount];
};

class SortedCursor final : public Cursor {
 public:
  SortedCursor(MemtableArena arena, std::shared_ptr<const SortedEntries> part)
      : arena_(arena), part_(std::move(part)) {}

  void TakeSeekStep(SeekStep step, std::string_view key) override {
    switch (step) {
      case SeekStep::kFindIndex:
        return part_->heads.Prefetch(key);
      case SeekStep::kSearchIndex:
        begin_ = end_ = part_->LowerBound(arena_, key);
        return FetchLine(part_->positions.data() + end_);
      case SeekStep::kFetch:
        return Prefetch(end_, std::min(end_ + 1, part_->positions.size()));
      case SeekStep::kFindBlock:
        return;
      case SeekStep::kPosition:
        return LoadNextBatch();
    }
  }

  void SeekBefore(std::optional<std::string_view> key) override { LoadBefore(IndexOf(key)); }

  void SeekWithin(std::string_view key, SequenceRange wanted,
                  std::optional<std::string_view> limit) override {
    const size_t to = IndexOf(limit);
    LoadFrom(Want(wanted) ? FindWanted(IndexOf(key), to, /*forward=*/true).value_or(to) : to);
  }

  void NextWithin(SequenceRange wanted, std::optional<std::string_view> limit) override {
    const size_t from = begin_ + position_in_batch() + 1;
    const size_t to = IndexOf(limit);
    LoadFrom(Want(wanted) ? FindWanted(from, to, /*forward=*/true).value_or(to) : to);
  }

  void PrevWithin(SequenceRange wanted, std::string_view limit) override {
    const size_t from = IndexOf(limit);
    const size_t to = begin_ + position_in_batch();
    const auto found = Want(wanted) ? FindWanted(from, to, /*forward=*/false) : std::nullopt;
    LoadBefore(found ? *found + 1 : from);
  }

 private:
  // Few enough that the cursor fits the heap's caches of small blocks.
  static constexpr size_t kBatchEntries = 14;

  // Of the first entry at or after `key`; with none, the end.
  size_t IndexOf(std::optional<std::string_view> key) const {
    return key ? part_->LowerBound(arena_, *key) : part_->positions.size();
  }

  // Works out which positions have those sequences, and returns whether any do.
  bool Want(SequenceRange wanted) {
    if (wanted != wanted_) {
      wanted_ = wanted;
      wanted_begin_ = part_->FirstNewerThan(arena_, std::max(wanted.oldest, Sequence{1}) - 1);
      wanted_end_ = part_->FirstNewerThan(arena_, wanted.newest);
    }
    return wanted_begin_ < wanted_end_;
  }

  std::optional<size_t> FindWanted(size_t from, size_t to, bool forward) const {
    return part_->bounds.Find(part_->positions, from, to, forward, [&](const auto& bounds) {
      return bounds.greatest >= wanted_begin_ && bounds.least < wanted_end_;
    });
  }

  void LoadFrom(size_t index) {
    begin_ = end_ = index;
    LoadNextBatch();
  }

  void LoadBefore(size_t index) {
    begin_ = end_ = index;
    LoadPreviousBatch();
  }

  // Batches grow from a single entry, since most seeks take little from a memtable.
  size_t NextBatchSize() const { return std::min(2 * (end_ - begin_) + 1, kBatchEntries); }

  void LoadNextBatch() override {
    const size_t count = std::min(NextBatchSize(), part_->positions.size() - end_);
    begin_ = std::exchange(end_, end_ + count);
    Prefetch(end_, std::min(end_ + count, part_->positions.size()));
    LoadBatch(0);
  }

  void LoadPreviousBatch() override {
    const size_t count = std::min(NextBatchSize(), begin_);
    end_ = std::exchange(begin_, begin_ - count);
    Prefetch(begin_ - std::min(count, begin_), begin_);
    LoadBatch(count - 1);
  }

  void Prefetch(size_t begin, size_t end) const {
    for (size_t i = begin; i < end; ++i) {
      FetchLines(arena_.address(part_->positions[i]), 3 * kCacheLineBytes);
    }
  }

  void LoadBatch(size_t position) {
    if (begin_ == end_) return SetInvalid();
    for (size_t i = begin_; i < end_; ++i)
      batch_.entries[i - begin_] = arena_.Read(part_->positions[i]);
    SetBatch({batch_.entries, end_ - begin_}, position);
  }

  const MemtableArena arena_;
  const std::shared_ptr<const SortedEntries> part_;
  size_t begin_ = 0;
  size_t end_ = 0;
  // The last sequences that were wanted, and the positions that have them.
  std::optional<SequenceRange> wanted_;
  ArenaPosition wanted_begin_ = 0;
  ArenaPosition wanted_end_ = 0;
  EntryRoom<kBatchEntries> batch_;
};

// All its entries are one batch.
class FewEntriesCursor final : public Cursor {
 public:
  static constexpr size_t kMostEntries = 12;

  FewEntriesCursor(MemtableArena arena, ArenaPosition begin, ArenaPosition end) {
    for (ArenaPosition at = begin; at != end; at = arena.After(at)) {
      const Entry entry = arena.Read(at);
      // An entry goes before the earlier ones of its key.
      Entry* place = room_.entries + count_++;
      for (; place != room_.entries && CompareKeys(place[-1].key, entry.key) >= 0; --place) {
        *place = place[-1];
      }
      *place = entry;
    }
  }

  void TakeSeekStep(SeekStep step, std::string_view key) override {
    if (step != SeekStep::kPosition) return;
    const size_t less = CountLess(key);
    less < count_ ? SetBatch(entries(), less) : SetInvalid();
  }

  void SeekBefore(std::optional<std::string_view> key) override {
    const size_t less = key ? CountLess(*key) : count_;
    less > 0 ? SetBatch(entries(), less - 1) : SetInvalid();
  }

 private:
  void LoadNextBatch() override { SetInvalid(); }
  void LoadPreviousBatch() override { SetInvalid(); }

  std::span<const Entry> entries() const { return {room_.entries, count_}; }
  size_t CountLess(std::string_view key) const {
    const auto is_less = [&](const Entry& entry) { return CompareKeys(entry.key, key) < 0; };
    return static_cast<size_t>(std::ranges::partition_point(entries(), is_less) -
                               entries().begin());
  }

  EntryRoom<kMostEntries> room_;
  size_t count_ = 0;
};

}  // namespace

std::unique_ptr<Cursor> NewSortedCursor(MemtableArena arena,
                                        std::shared_ptr<const SortedEntries> part) {
  return std::make_unique<SortedCursor>(arena, std::move(part));
}

std::unique_ptr<Cursor> NewCursorIfFew(MemtableArena arena, ArenaPosition begin,
                                       ArenaPosition end) {
  size_t count = 0;
  for (ArenaPosition at = begin; at != end; at = arena.After(at)) {
    if (++count > FewEntriesCursor::kMostEntries) return nullptr;
  }
  return std::make_unique<FewEntriesCursor>(arena, begin, end);
}

}  // namespace winnow
