#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "db/merge/merged_cursor.h"
#include "db/read/scan_sources.h"
#include "util/keys.h"

namespace winnow {

// Keeps tables out of a forward merge for as long as it is within their known gaps. The head of a
// queue lies in a gap of every table that holds only other data, and seeking each of those would
// cost a pop more than all the rest.
class WaitingSources {
 public:
  // The merge never goes as far as `upper_bound`. Both must outlive this object.
  WaitingSources(MergedCursor& merged, const std::optional<std::string>& upper_bound)
      : merged_(merged), upper_bound_(upper_bound) {}

  // Call whenever every source is sought. `known` may be null.
  void Reset(std::shared_ptr<const TableGaps> known = nullptr) {
    if (known == nullptr && known_ == nullptr && sought_.empty()) [[likely]] {
      return;
    }
    waiting_.clear();
    sought_.clear();
    known_ = std::move(known);
  }

  // Seeks `source` to `key`, for which it starts in `table`, or has it wait if that is in a gap.
  void SeekOrWait(Cursor& source, const Table& table, std::string_view key) {
    if (const TableGap* gap = GapAt(table, key)) {
      waiting_.push_back({&source, gap});
      return source.SetInvalid();
    }
    source.Seek(key);
    sought_.push_back({&source, &table, key});
  }

  // For right after the seeks: the gaps that are in use, and those that the seeks found. A source
  // that has come to the first key of all is left out, since it will be needed next time too.
  std::shared_ptr<const TableGaps> Gaps() const {
    TableGaps gaps;
    for (const auto& [source, table, key] : sought_) {
      std::string_view end = table->range().end;
      if (source->Valid()) end = std::min(end, source->entry().key);
      if (!source->status().ok() || end == key || HasReached(end)) continue;
      gaps.push_back({table->id().identity, {std::string(key), std::string(end)}});
    }
    if (gaps.empty()) return known_;
    for (const Waiting& each : waiting_) gaps.push_back(*each.gap);
    return std::make_shared<const TableGaps>(std::move(gaps));
  }

  // Call before looking at the merge's entry. Seeks the sources whose gaps have come to an end.
  void SeekThoseDue() {
    for (auto next = waiting_.begin(); next != waiting_.end();) {
      if (!HasReached(next->gap->range.end)) {
        ++next;
        continue;
      }
      merged_.SeekEach(/*forward=*/true, [&](Cursor& source) {
        if (&source == next->source) source.Seek(next->gap->range.end);
      });
      next = waiting_.erase(next);
    }
  }

 private:
  struct Waiting {
    const Cursor* source;
    const TableGap* gap;
  };
  struct Sought {
    const Cursor* source;
    const Table* table;
    std::string_view key;
  };

  const TableGap* GapAt(const Table& table, std::string_view key) const {
    if (known_ == nullptr) return nullptr;
    const auto gap = std::ranges::find(*known_, table.id().identity, &TableGap::table_identity);
    return gap != known_->end() && gap->range.Contains(key) ? &*gap : nullptr;
  }

  bool HasReached(std::string_view key) const {
    return (!merged_.Valid() || CompareKeys(merged_.entry().key, key) >= 0) &&
           (!upper_bound_ || CompareKeys(key, *upper_bound_) < 0);
  }

  MergedCursor& merged_;
  const std::optional<std::string>& upper_bound_;
  std::shared_ptr<const TableGaps> known_;
  absl::InlinedVector<Waiting, 8> waiting_;
  absl::InlinedVector<Sought, 8> sought_;
};

}  // namespace winnow
