#include "db/memtable/memtable_order.h"

#include <algorithm>
#include <array>
#include <utility>

#include "util/prefetch.h"

namespace winnow {
namespace {

// A run is merged into the one before it unless that one is this many times larger, and not tiny.
constexpr size_t kRunSizeRatio = 64;
constexpr size_t kLeastRunEntries = 256;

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
  SortedRun run = SortRun(arena_, sorted_end_, end);
  sorted_end_ = end;
  memory_bytes_ += run.positions.size() * (sizeof(ArenaPosition) + sizeof(uint64_t));
  while (!runs_.empty() && runs_.back()->positions.size() <
                               std::max(kRunSizeRatio * run.positions.size(), kLeastRunEntries)) {
    run = MergeRuns(arena_, *runs_.back(), run);
    runs_.pop_back();
  }
  runs_.push_back(std::make_shared<const SortedRun>(std::move(run)));
}

}  // namespace winnow
