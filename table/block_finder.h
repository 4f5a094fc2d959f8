#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "table/table_format.h"

namespace winnow {

struct FoundBlock {
  BlockExtent extent = {};
  bool is_cell = false;  // Otherwise it ends in a tag and a checksum.
};

// Finds the blocks and sections in a table's bytes with no index, by their checksums. Of a cell,
// only the head is checked. Safe on any bytes.
std::vector<FoundBlock> FindBlocks(std::string_view bytes, uint64_t identity);

}  // namespace winnow
