#pragma once

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "table/table.h"
#include "table/table_builder.h"
#include "tests/support/run_tool.h"
#include "tests/support/test_util.h"

namespace winnow::test {

inline ToolResult Sstdump(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), SSTDUMP_TOOL);
  return RunTool(arguments);
}

inline int64_t LineCount(const ToolResult& run) { return std::ranges::count(run.out, '\n'); }

// A folder of two tables: a small one with every kind of entry, and one of many blocks.
class SampleTables : public testing::Test {
 protected:
  static constexpr int kLargeEntries = 4000;

  static std::string LargeKey(int number) { return absl::StrFormat("key%05d", number); }

  static void WriteTable(const std::string& path, const std::vector<Entry>& entries,
                         const std::vector<RangeTombstone>& tombstones = {},
                         const TableOptions& options = {}) {
    ASSERT_OK_AND_ASSIGN(auto file, PosixFileSystem()->CreateFile(path));
    TableBuilder builder(std::move(file), {1, 2, 3}, options);
    for (const Entry& entry : entries) ASSERT_OK(builder.Add(entry));
    for (const RangeTombstone& tombstone : tombstones) builder.AddRangeTombstone(tombstone);
    ASSERT_OK(builder.Finish());
  }

  void SetUp() override {
    WriteTable(small_,
               {{"apple", "new", 7},
                {"apple", "old", 1},
                {"berry", "", 5, EntryKind::kDelete},
                {"fig\x1b[2J", "a\tb\xff", 3},
                {"grape", "soon", 4, EntryKind::kExpiringPut, 1'700'000'000'000'000}},
               {{{"c", "e"}, 6}});
    const std::string value(50, 'v');
    std::vector<std::string> keys(kLargeEntries);
    std::vector<Entry> entries;
    for (std::string& key : keys) {
      key = LargeKey(static_cast<int>(entries.size()));
      entries.push_back({key, value, 10 + entries.size()});
    }
    WriteTable(large_, entries);
  }

  static void FlipBit(const std::string& path, uint64_t offset) {
    std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
    const int byte = file.seekg(static_cast<std::streamoff>(offset)).get();
    file.seekp(static_cast<std::streamoff>(offset)).put(static_cast<char>(byte ^ 1));
  }

  const TempDirectory folder_;
  const std::string small_ = folder_ / "000001.sst";
  const std::string large_ = folder_ / "000002.sst";
};

}  // namespace winnow::test
