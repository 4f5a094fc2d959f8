#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "table/entry.h"
#include "util/assert.h"

namespace winnow {

// The sequences from `oldest` to `newest`, both included.
struct SequenceRange {
  bool Contains(Sequence sequence) const { return oldest <= sequence && sequence <= newest; }
  bool operator==(const SequenceRange&) const = default;

  Sequence oldest = 0;
  Sequence newest = kMaxSequence;
};

// Walks sorted entries, every version of every key. A source decodes its entries a batch at a time,
// so a step is a pointer increment, and only the end of a batch costs a virtual call.
class Cursor {
 public:
  // A seek mostly waits for memory. Each of these steps starts to fetch what the next one needs, so
  // a merge that takes a step for all its sources in turn waits for them all at once.
  enum class SeekStep { kFindIndex, kSearchIndex, kFetch, kFindBlock, kPosition };
  static constexpr SeekStep kSeekSteps[] = {SeekStep::kFindIndex, SeekStep::kSearchIndex,
                                            SeekStep::kFetch, SeekStep::kFindBlock,
                                            SeekStep::kPosition};

  virtual ~Cursor() = default;

  // Moves to the first entry whose key is at or after `key`.
  void Seek(std::string_view key) {
    for (const SeekStep step : kSeekSteps) TakeSeekStep(step, key);
  }
  // Needs the steps in order, with one key, and no other call between them.
  virtual void TakeSeekStep(SeekStep step, std::string_view key) = 0;
  // Moves to the last entry whose key is before `key`; with none, to the last of all.
  virtual void SeekBefore(std::optional<std::string_view> key) = 0;

  // Moves to no entry, until the next seek.
  void SetInvalid() { current_ = nullptr; }

  // False past either end, and after an error.
  bool Valid() const { return current_ != nullptr; }
  const absl::Status& status() const { return status_; }

  // These need Valid(). The entry lasts until the next move.
  const Entry& entry() const {
    WINNOW_ASSERT(Valid());
    return *current_;
  }
  void Next() {
    WINNOW_ASSERT(Valid());
    if (current_ != last_) {
      ++current_;
    } else {
      LoadNextBatch();
    }
  }
  void Prev() {
    WINNOW_ASSERT(Valid());
    if (current_ != first_) {
      --current_;
    } else {
      LoadPreviousBatch();
    }
  }

  // As Seek and Next, for a caller that has no use for entries outside `wanted` while their keys
  // are before `limit`. The cursor passes as many of those as it cheaply can. The key that it
  // starts from must be before the limit.
  virtual void SeekWithin(std::string_view key, SequenceRange wanted,
                          std::optional<std::string_view> limit) {
    Seek(key);
    if (Valid() && IsUnwantedBefore(entry(), wanted, limit)) NextWithin(wanted, limit);
  }
  virtual void NextWithin(SequenceRange wanted, std::optional<std::string_view> limit) {
    while (current_ != last_ && IsUnwantedBefore(current_[1], wanted, limit)) ++current_;
    Next();
  }
  // The same going backward, while their keys are at or after `limit`.
  void SeekBeforeWithin(std::optional<std::string_view> key, SequenceRange wanted,
                        std::string_view limit) {
    SeekBefore(key);
    if (Valid() && IsUnwantedFrom(entry(), wanted, limit)) PrevWithin(wanted, limit);
  }
  virtual void PrevWithin(SequenceRange wanted, std::string_view limit) {
    while (current_ != first_ && IsUnwantedFrom(current_[-1], wanted, limit)) --current_;
    Prev();
  }

 protected:
  size_t position_in_batch() const { return static_cast<size_t>(current_ - first_); }

  // Each ends in SetBatch, SetInvalid or Fail.
  virtual void LoadNextBatch() = 0;
  virtual void LoadPreviousBatch() = 0;

  void SetBatch(std::span<const Entry> batch, size_t position) {
    WINNOW_ASSERT(position < batch.size());
    first_ = &batch.front();
    last_ = &batch.back();
    current_ = &batch[position];
  }
  void Fail(absl::Status status) {
    status_ = std::move(status);
    current_ = nullptr;
  }

 private:
  static bool IsUnwantedBefore(const Entry& entry, SequenceRange wanted,
                               std::optional<std::string_view> limit) {
    return !wanted.Contains(entry.sequence) && (!limit || CompareKeys(entry.key, *limit) < 0);
  }
  static bool IsUnwantedFrom(const Entry& entry, SequenceRange wanted, std::string_view limit) {
    return !wanted.Contains(entry.sequence) && CompareKeys(entry.key, limit) >= 0;
  }

  const Entry* current_ = nullptr;
  const Entry* first_ = nullptr;
  const Entry* last_ = nullptr;
  absl::Status status_;
};

}  // namespace winnow
