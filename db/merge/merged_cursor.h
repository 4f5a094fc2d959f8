#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "table/cursor.h"

namespace winnow {

// Merges sorted sources into one stream. A seek sets its direction: to turn, seek again. If any
// source fails the whole stream ends with its error, since what is left would be wrong.
class MergedCursor {
 public:
  // All keys of all sources start with the same `shared_bytes`. The more, the faster they compare.
  explicit MergedCursor(std::vector<std::unique_ptr<Cursor>> sources, size_t shared_bytes = 0)
      : sources_(std::move(sources)), shared_bytes_(shared_bytes) {}

  // Goes forward from the first entry whose key is at or after `key`.
  void Seek(std::string_view key);
  // Goes backward from the last entry whose key is before `key`; with none, from the last of all.
  void SeekBefore(std::optional<std::string_view> key);

  // Goes in either direction from wherever `seek` puts each source.
  void SeekEach(bool forward, absl::FunctionRef<void(Cursor&)> seek);

  bool Valid() const { return !order_.empty(); }
  const absl::Status& status() const { return status_; }

  // These need Valid(). The entry lasts until the next move.
  const Entry& entry() const { return front().entry(); }
  const Cursor* source() const { return &front(); }
  void Step() {
    forward_ ? front().Next() : front().Prev();
    SettleFront();
  }
  // Seeks only the source of the current entry, onward to `key`.
  void SkipSourceTo(std::string_view key) {
    forward_ ? front().Seek(key) : front().SeekBefore(key);
    SettleFront();
  }
  // Moves the source of the current entry as Cursor::NextWithin or PrevWithin does.
  void StepWithin(SequenceRange wanted, std::optional<std::string_view> limit) {
    forward_ ? front().NextWithin(wanted, limit) : front().PrevWithin(wanted, limit.value_or(""));
    SettleFront();
  }

 private:
  // Among more sources than this, a place is found by bisection.
  static constexpr size_t kMostWalkedSources = 8;

  // A source, with the first bytes in which its key may differ from the others'.
  struct Ranked {
    uint64_t head;
    Cursor* source;
  };

  Cursor& front() const {
    WINNOW_ASSERT(Valid());
    return *order_.front().source;
  }

  // Inverted when going backward, so that the least always comes first.
  uint64_t HeadOf(const Cursor& source) const {
    const uint64_t head = KeyHead(source.entry().key, shared_bytes_);
    return forward_ ? head : ~head;
  }

  bool Precedes(const Ranked& a, const Ranked& b) const {
    if (a.head != b.head) return a.head < b.head;
    return SortsBefore(a.source->entry(), b.source->entry()) == forward_;
  }

  // There are few sources, and the largest is mostly next again, so a heap would compare more.
  [[gnu::always_inline]] void SettleFront() {
    if (!front().Valid()) [[unlikely]] {
      DropFront();
    } else if (order_.size() > 1) {
      order_.front().head = HeadOf(front());
      Sink(0);
    }
  }

  // Those after it are in order.
  void Sink(size_t at) {
    if (order_.size() > kMostWalkedSources) return SinkFar(at);
    const Ranked sinking = order_[at];
    for (; at + 1 < order_.size() && !Precedes(sinking, order_[at + 1]); ++at)
      order_[at] = order_[at + 1];
    order_[at] = sinking;
  }

  void SinkFar(size_t at);
  void DropFront();
  void RankSources();

  std::vector<std::unique_ptr<Cursor>> sources_;
  const size_t shared_bytes_;
  std::vector<Ranked> order_;  // The valid sources, by their entries.
  bool forward_ = true;
  absl::Status status_;
};

}  // namespace winnow
