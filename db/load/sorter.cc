#include "db/load/sorter.h"

#include <algorithm>
#include <iterator>
#include <span>
#include <string>
#include <utility>

#include "db/load/spill_merge.h"
#include "db/memtable/sorted_entries.h"
#include "db/values/value_record.h"
#include "util/prefetch.h"
#include "util/status.h"

namespace winnow {
namespace {

// One is being filled, one sorted, and one waits. Sorting takes the memory of another.
constexpr size_t kSortBuffers = 3;
constexpr size_t kSpillBlocksInMemory = 2048;
constexpr size_t kLeastSpillBlockBytes = 1024;
constexpr size_t kMostSpillBlockBytes = 32 << 10;

}  // namespace

Sorter::Sorter(Folder folder, FileIdSource& file_ids, Executor& executor, size_t memory_bytes,
               size_t threads)
    : folder_(std::move(folder)),
      file_ids_(file_ids),
      buffer_bytes_(memory_bytes / (kSortBuffers + 1)),
      block_bytes_(std::clamp(memory_bytes / kSpillBlocksInMemory, kLeastSpillBlockBytes,
                              kMostSpillBlockBytes)),
      most_runs_(std::max<size_t>(memory_bytes / threads / (block_bytes_ + block_bytes_ / 2), 4)),
      work_(executor) {}

absl::Status Sorter::Create(std::shared_ptr<SpillFile>& file) const {
  if (file != nullptr) return absl::OkStatus();
  WINNOW_ASSIGN_OR_RETURN(file, SpillFile::Create(folder_, file_ids_));
  return absl::OkStatus();
}

absl::Status Sorter::Add(Entry put) {
  ++puts_;
  put_bytes_ += put.key.size() + put.value.size();
  std::string address;
  if (put.value.size() > block_bytes_ / 4) [[unlikely]] {
    WINNOW_RETURN_IF_ERROR(Create(value_file_));
    WINNOW_ASSIGN_OR_RETURN(const ValueAddress place, value_file_->Append(put.value));
    large_bytes_ += place.bytes;
    put = WithAddress(put, address = place.Encode());
  }
  const size_t room = sizeof(MemtableArena::Node) + put.key.size() + put.value.size() +
                      sizeof put.expiry + MemtableArena::kUnitBytes;
  if (current_.empty() || current_.front().end * MemtableArena::kUnitBytes + room >
                              current_.front().memory.size()) [[unlikely]] {
    WINNOW_RETURN_IF_ERROR(SpillCurrent());
    WINNOW_RETURN_IF_ERROR(TakeBuffer(MemtableArena::kUnitBytes + room));
  }
  Buffer& buffer = current_.front();
  const MemtableArena arena(buffer.memory.data());
  arena.Write(buffer.end, put);
  buffer.end = arena.After(buffer.end);
  return absl::OkStatus();
}

absl::Status Sorter::SpillCurrent() {
  if (current_.empty()) return absl::OkStatus();
  WINNOW_RETURN_IF_ERROR(Create(run_file_));
  SpilledRun& run = filled_.emplace_back(SpilledRun{run_file_});
  const auto buffer = current_.begin();
  {
    const std::lock_guard lock(buffers_mutex_);
    full_.splice(full_.end(), current_);
  }
  work_.Add([this, buffer, &run] { return Spill(buffer, run); });
  return absl::OkStatus();
}

absl::Status Sorter::TakeBuffer(size_t least_bytes) {
  WINNOW_RETURN_IF_ERROR(work_.Finish(kSortBuffers - 1));
  const std::lock_guard lock(buffers_mutex_);
  if (free_.empty()) free_.emplace_back();
  Buffer& buffer = free_.front();
  if (buffer.memory.size() < least_bytes) {
    WINNOW_ASSIGN_OR_RETURN(buffer.memory,
                            PageBuffer::Allocate(std::max(buffer_bytes_, least_bytes)));
  }
  buffer.end = MemtableArena::kFirst;
  current_.splice(current_.end(), free_, free_.begin());
  return absl::OkStatus();
}

absl::Status Sorter::Spill(Buffers::iterator buffer, SpilledRun& run) {
  constexpr size_t kFetchedAhead = 16;
  const MemtableArena arena(buffer->memory.data());
  const PageVector<ArenaPosition> order =
      SortedPositions(arena, MemtableArena::kFirst, buffer->end);
  SpilledRunWriter writer(run, block_bytes_);
  for (size_t i = 0; i < order.size(); ++i) {
    if (i + kFetchedAhead < order.size())
      FetchLines(arena.address(order[i + kFetchedAhead]), 2 * kCacheLineBytes);
    WINNOW_RETURN_IF_ERROR(writer.Add(arena.Read(order[i])));
  }
  WINNOW_RETURN_IF_ERROR(writer.EndBlock());
  const std::lock_guard lock(buffers_mutex_);
  free_.splice(free_.end(), full_, buffer);
  return absl::OkStatus();
}

absl::Status Sorter::Finish() {
  WINNOW_RETURN_IF_ERROR(SpillCurrent());
  WINNOW_RETURN_IF_ERROR(work_.Finish());
  free_.clear();
  run_file_ = nullptr;
  std::ranges::move(filled_, std::back_inserter(runs_));
  filled_.clear();
  while (runs_.size() > most_runs_) WINNOW_RETURN_IF_ERROR(MergeOnce());
  return absl::OkStatus();
}

absl::Status Sorter::MergeOnce() {
  std::shared_ptr<SpillFile> file;
  WINNOW_RETURN_IF_ERROR(Create(file));
  std::vector<SpilledRun> merged;
  for (std::span<const SpilledRun> left = runs_; !left.empty();) {
    const std::span<const SpilledRun> group = left.first(std::min(left.size(), most_runs_));
    left = left.subspan(group.size());
    SpilledRunWriter writer(merged.emplace_back(SpilledRun{file}), block_bytes_);
    SpillMerge merge(group, nullptr, 0);
    for (merge.Seek({}); merge.Valid(); merge.Next())
      WINNOW_RETURN_IF_ERROR(writer.Add(merge.entry()));
    WINNOW_RETURN_IF_ERROR(merge.status());
    WINNOW_RETURN_IF_ERROR(writer.EndBlock());
  }
  runs_ = std::move(merged);
  return absl::OkStatus();
}

KeyRange Sorter::range() const {
  KeyRange range;
  for (const SpilledRun& run : runs_)
    range.Cover({run.blocks.front().first_key, KeyAfter(run.last_key)});
  return range;
}

uint64_t Sorter::spilled_bytes() const {
  uint64_t bytes = large_bytes_;
  for (const SpilledRun& run : runs_) {
    for (const SpilledRun::Block& block : run.blocks) bytes += block.address.bytes;
  }
  return bytes;
}

MergeInput Sorter::Input(Sequence sequence) const {
  MergeInput input;
  input.cursors.push_back(std::make_unique<SpillMerge>(runs_, value_file_.get(), sequence));
  input.landmarks = [this](size_t count) {
    std::vector<std::string> keys;
    for (size_t i = 0; i < count; ++i) {
      const SpilledRun& run = runs_[i * runs_.size() / count];
      keys.push_back(run.blocks[Reduce(Mix(i), run.blocks.size())].first_key);
    }
    return keys;
  };
  return input;
}

}  // namespace winnow
