#include "db/memtable/memtable_order.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <utility>

#include "util/hash.h"
#include "util/prefetch.h"

namespace winnow {
namespace {

// A part is merged into the one before it unless that one is this many times larger, and not tiny.
constexpr size_t kPartSizeRatio = 64;
constexpr size_t kLeastPartEntries = 256;

class MemtableCursor final : public Cursor {
 public:
  MemtableCursor(MemtableArena arena, std::shared_ptr<const SortedEntries> part)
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
      case SeekStep::kPosition:
        return LoadNextBatch();
    }
  }

  void SeekBefore(std::optional<std::string_view> key) override {
    begin_ = end_ = key ? part_->LowerBound(arena_, *key) : part_->positions.size();
    LoadPreviousBatch();
  }

 private:
  static constexpr size_t kBatchEntries = 16;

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
    for (size_t i = begin_; i < end_; ++i) batch_[i - begin_] = arena_.Read(part_->positions[i]);
    SetBatch({batch_.data(), end_ - begin_}, position);
  }

  const MemtableArena arena_;
  const std::shared_ptr<const SortedEntries> part_;
  size_t begin_ = 0;
  size_t end_ = 0;
  std::array<Entry, kBatchEntries> batch_;
};

}  // namespace

void MemtableOrder::AddCursors(ArenaPosition end, std::vector<std::unique_ptr<Cursor>>& cursors) {
  const std::lock_guard lock(mutex_);
  if (end > sorted_end_) SortUpTo(end);
  for (const auto& part : parts_) cursors.push_back(std::make_unique<MemtableCursor>(arena_, part));
}

void MemtableOrder::Sample(ArenaPosition end, const KeyRange& range, size_t most,
                           absl::FunctionRef<void(const Entry&, size_t weight)> visit) {
  std::unique_lock lock(mutex_);
  if (end > sorted_end_) SortUpTo(end);
  const auto parts = parts_;
  lock.unlock();
  for (const auto& part : parts) {
    const size_t first = part->LowerBound(arena_, range.begin);
    const size_t last = part->LowerBound(arena_, range.end);
    const size_t stride = (last - first) / most + 1;
    for (size_t at = first; at < last; at += stride) {
      const size_t weight = std::min(stride, last - at);
      visit(arena_.Read(part->positions[at + Mix(at) % weight]), weight);
    }
  }
}

void MemtableOrder::SortUpTo(ArenaPosition end) {
  SortedEntries part = SortEntries(arena_, sorted_end_, end);
  const size_t added = part.positions.size();
  auto parts = parts_;  // A copy, so that running out of memory changes nothing.
  while (!parts.empty() &&
         parts.back()->positions.size() <
             std::max(kPartSizeRatio * part.positions.size(), kLeastPartEntries)) {
    part = MergeEntries(arena_, *parts.back(), part);
    parts.pop_back();
  }
  parts.push_back(std::make_shared<const SortedEntries>(std::move(part)));
  parts_ = std::move(parts);
  sorted_end_ = end;
  memory_bytes_ += added * (sizeof(ArenaPosition) + sizeof(uint64_t));
}

}  // namespace winnow
