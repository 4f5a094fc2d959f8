// Checks all of one table, and reads past the data blocks that are damaged.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "table/block.h"
#include "table/table.h"
#include "util/status.h"

namespace winnow {

struct TableDamage {
  absl::Status error = {};  // Names the file, the place and the fault.
  // Set if a data block cannot be read: the keys that it may have held.
  std::optional<KeyRange> unreadable = {};
};

struct TableCheck {
  std::vector<TableDamage> damage = {};
  uint64_t entries = 0;  // In the readable blocks.
};

// Checks what Table::Open does not: each data block's checksum and structure, the order of keys,
// that the index finds each key and the filters pass it and its prefix, that the properties agree
// with the contents, and the checksums of sections that this version does not know. An error means
// that the check itself could not run.
absl::StatusOr<TableCheck> CheckTable(const Table& table);

// Visits, in order, the entries whose keys are at or after `from`, until `visit` returns false.
// A damaged block goes to `on_damage`, and none of its entries is visited.
absl::Status VisitReadableEntries(const Table& table, std::string_view from,
                                  absl::FunctionRef<bool(const Entry&)> visit,
                                  absl::FunctionRef<void(const TableDamage&)> on_damage);

// The keys that a data block may hold, going by the index: those of its segment.
KeyRange BlockRange(const Table& table, size_t block);

// Whether all of a block decodes, to entries that are in order and that a search finds. `group` is
// only a buffer.
bool IsSoundBlock(const Block& block, EntryGroup& group);

}  // namespace winnow
