#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "db/format/batch.h"

namespace winnow {

// The changes of a group's earlier members, which are not in the memtable yet, searchable by key.
// They are indexed only on a search, so a group with no conditional write pays nothing.
class GroupChanges {
 public:
  // `group` may grow between searches.
  explicit GroupChanges(const std::vector<Changes>& group) : group_(group) {}

  size_t count() const;
  // The last change to `key`, if there is one. A range delete comes as a delete.
  std::optional<Entry> Find(std::string_view key);

 private:
  void Index(const Entry& change);

  const std::vector<Changes>& group_;
  size_t indexed_members_ = 0;
  std::map<std::string_view, Entry> entries_;  // None is under a later range delete.
  std::map<std::string_view, std::string_view>
      deleted_ranges_;  // Disjoint, each begin with its end.
};

}  // namespace winnow
