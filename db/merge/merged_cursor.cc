#include "db/merge/merged_cursor.h"

namespace winnow {

void MergedCursor::Seek(std::string_view key) {
  forward_ = true;
  for (const Cursor::SeekStep step : Cursor::kSeekSteps) {
    for (const auto& source : sources_) source->TakeSeekStep(step, key);
  }
  BuildHeap();
}

void MergedCursor::SeekBefore(std::optional<std::string_view> key) {
  forward_ = false;
  for (const auto& source : sources_) source->SeekBefore(key);
  BuildHeap();
}

void MergedCursor::SeekEach(bool forward, absl::FunctionRef<void(Cursor&)> seek) {
  forward_ = forward;
  for (const auto& source : sources_) seek(*source);
  BuildHeap();
}

void MergedCursor::BuildHeap() {
  heap_.clear();
  heap_.reserve(sources_.size());
  for (const auto& source : sources_) {
    status_.Update(source->status());
    if (source->Valid()) heap_.push_back({HeadOf(*source), source.get()});
  }
  if (!status_.ok()) heap_.clear();
  for (size_t at = heap_.size() / 2; at > 0; --at) SiftDown(at - 1);
}

void MergedCursor::DropFront() {
  status_.Update(front().status());
  heap_.front() = heap_.back();
  heap_.pop_back();
  if (!status_.ok()) heap_.clear();
}

}  // namespace winnow
