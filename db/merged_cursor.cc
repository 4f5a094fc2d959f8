#include "db/merged_cursor.h"

namespace winnow {

void MergedCursor::Seek(std::string_view key) {
  forward_ = true;
  Restart([&](Cursor& source) { source.Seek(key); });
}

void MergedCursor::SeekBefore(std::optional<std::string_view> key) {
  forward_ = false;
  Restart([&](Cursor& source) { source.SeekBefore(key); });
}

void MergedCursor::Restart(absl::FunctionRef<void(Cursor&)> seek) {
  heap_.clear();
  heap_.reserve(sources_.size());
  for (size_t i = 0; i < sources_.size() && status_.ok(); ++i) {
    seek(*sources_[i]);
    status_.Update(sources_[i]->status());
    if (sources_[i]->Valid()) heap_.push_back(sources_[i].get());
  }
  if (!status_.ok()) heap_.clear();
  for (size_t at = heap_.size() / 2; at > 0; --at) SiftDown(at - 1);
}

void MergedCursor::DropFront() {
  status_.Update(heap_.front()->status());
  heap_.front() = heap_.back();
  heap_.pop_back();
  if (!status_.ok()) heap_.clear();
}

}  // namespace winnow
