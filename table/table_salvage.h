// Saves what can be proved genuine from a table, however it is damaged. It needs no header, footer
// or index: a block's checksum is salted with the table's identity and the block's offset, so bytes
// that pass it are that block, and it says what it holds.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "table/entry.h"

namespace winnow {

struct TableSalvage {
  std::vector<RangeTombstone> range_tombstones = {};
  // Where the table may have held more, in order. If range tombstones may be lost, that is its
  // whole range.
  std::vector<KeyRange> gaps = {};
};

// Gives `keep` the entries of each intact block, in order. `range` is the table's, as far as it is
// known, and bounds the gaps. Safe on any bytes. The only errors are those of `keep`, and
// Unimplemented for a block or a required section that a newer Winnow wrote.
absl::StatusOr<TableSalvage> SalvageTable(std::string_view bytes, uint64_t identity,
                                          const KeyRange& range,
                                          absl::FunctionRef<absl::Status(const Entry&)> keep);

}  // namespace winnow
