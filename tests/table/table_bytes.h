// Makes the tables that today's builder does not: those of format version 1, and of a later Winnow.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "table/file_header.h"
#include "table/table_format.h"
#include "table/table_index.h"
#include "util/coding.h"
#include "util/hash.h"
#include "util/keys.h"

namespace winnow::test {

inline std::string Version1Index(const std::vector<std::string>& limits,
                                 const std::vector<uint64_t>& stored_bytes) {
  const size_t shared = limits.empty() ? 0 : SharedLength(limits.front(), limits.back());
  std::string index;
  AppendSized(index, limits.empty() ? "" : limits.front().substr(0, shared));
  for (size_t i = 0; i < limits.size(); ++i) {
    AppendVarint(index, stored_bytes[i]);
    AppendSized(index, limits[i].substr(shared));
  }
  return index;
}

inline std::string Version2Index(const TableIndexBuilder& builder) {
  return builder.Finish(std::nullopt).substr(1);
}

// Gives a table's filter another tag, as if a later Winnow had written that section in its place.
inline std::string WithFilterAs(uint8_t tag, std::string table) {
  const uint64_t identity = UncheckedFileId(table).identity;
  SectionDirectory directory = ParseFooter(table, kFormatVersion, identity, table.size()).value();
  for (auto& [section, extent] : directory.items) {
    if (section != Section::kFilter) continue;
    section = static_cast<Section>(tag);
    std::string stored;
    AppendSection(stored, section, table.substr(extent.begin, extent.bytes() - kBlockTrailerBytes),
                  identity, extent.begin);
    table.replace(extent.begin, extent.bytes(), stored);
  }
  return table.substr(0, directory.footer.begin) + EncodeFooter(directory.items, identity);
}

}  // namespace winnow::test
