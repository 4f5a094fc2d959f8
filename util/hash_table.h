#pragma once

#include <algorithm>

namespace winnow {

// Makes room in one of Abseil's flat hash tables for one more element. Such a table is left broken
// if memory runs out while it grows, so this builds a larger one beside it, before it would.
template <typename Table>
void MakeRoomForOneMore(Table& table) {
  if (4 * (table.size() + 1) <= 3 * table.capacity()) return;
  Table larger(std::max<size_t>(2 * table.capacity(), 63));
  larger.insert(table.begin(), table.end());
  table.swap(larger);
}

}  // namespace winnow
