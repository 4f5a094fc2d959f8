// What more than one command says about a table.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "filter/range/range_filter.h"
#include "filter/table_filter.h"
#include "table/table.h"
#include "tools/common/json.h"
#include "tools/sstdump/large_values.h"

namespace winnow::tools::sstdump {

// A key or value for people: escaped or in hex, and cut to at most `columns` characters.
std::string Abridged(std::string_view bytes, bool hex, size_t columns);

// Whether a range ends just after a key, as a table's does unless a range tombstone reaches
// further.
inline bool EndsAtKey(const KeyRange& range) { return range.end.ends_with('\0'); }
// That key, or else the range's end.
std::string_view LastOf(const KeyRange& range);
// "from a through b", or "from a up to c".
std::string RangeText(const KeyRange& range, bool hex);

// Tabs between key, sequence, kind, value and any expiry.
std::string EntryText(const Entry& entry, bool hex);
void AddEntryFields(const WholeEntry& entry, bool hex, Json& json);
Entry AsEntry(const RangeTombstone& tombstone);

// A stretch of a table's file.
struct Part {
  std::string name;
  uint64_t offset;
  uint64_t bytes;
  std::optional<Section> section = {};
};
// Header, data, range tombstones, filter, index, properties and footer, even if they have no bytes,
// and then any optional sections.
std::vector<Part> PartsOf(const Table& table);
inline constexpr size_t kDataPart = 1;
inline constexpr char kSpareSymbolsPart[] = "spare symbols";

struct StoredFilter {
  // None if the table has no filter.
  static absl::StatusOr<std::optional<StoredFilter>> Read(const Table& table);

  std::string Describe() const { return info.Describe(info.stored_columns); }

  std::string block;
  TableFilterInfo info;
};

struct StoredRangeFilter {
  // None if the table has no range filter.
  static absl::StatusOr<std::optional<StoredRangeFilter>> Read(const Table& table);

  size_t stored_bytes;
  RangeFilterInfo info;
};

}  // namespace winnow::tools::sstdump
