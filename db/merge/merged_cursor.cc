#include "db/merge/merged_cursor.h"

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

void MergedCursor::DropFront() {
  status_.Update(front().status());
  order_.erase(order_.begin());
  if (!status_.ok()) order_.clear();
}

}  // namespace winnow
