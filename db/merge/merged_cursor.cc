#include "db/merge/merged_cursor.h"

#include <algorithm>

namespace winnow {

void MergedCursor::Seek(std::string_view key) {
  forward_ = true;
  for (const Cursor::SeekStep step : Cursor::kSeekSteps) {
    for (const auto& source : sources_) source->TakeSeekStep(step, key);
  }
  RankSources();
}

void MergedCursor::SeekBefore(std::optional<std::string_view> key) {
  forward_ = false;
  for (const auto& source : sources_) source->SeekBefore(key);
  RankSources();
}

void MergedCursor::SeekEach(bool forward, absl::FunctionRef<void(Cursor&)> seek) {
  forward_ = forward;
  for (const auto& source : sources_) seek(*source);
  RankSources();
}

void MergedCursor::RankSources() {
  order_.clear();
  order_.reserve(sources_.size());
  for (const auto& source : sources_) {
    status_.Update(source->status());
    if (source->Valid()) order_.push_back({HeadOf(*source), source.get()});
  }
  if (!status_.ok()) order_.clear();
  for (size_t at = order_.size(); at > 0; --at) Sink(at - 1);
}

void MergedCursor::SinkFar(size_t at) {
  const Ranked sinking = order_[at];
  Ranked* const first = order_.data() + at + 1;
  size_t count = order_.size() - at - 1;
  if (count == 0 || Precedes(sinking, *first)) return;
  Ranked* last_before = first;
  for (; count > 1; count -= count / 2) {
    const Ranked& middle = last_before[count / 2];
    // With no branch for heads that differ, which would be mispredicted half the time.
    const bool is_before =
        middle.head == sinking.head ? Precedes(middle, sinking) : middle.head < sinking.head;
    last_before += count / 2 & -size_t{is_before};
  }
  *std::copy(first, last_before + 1, first - 1) = sinking;
}

void MergedCursor::DropFront() {
  status_.Update(front().status());
  order_.erase(order_.begin());
  if (!status_.ok()) order_.clear();
}

}  // namespace winnow
