#pragma once

#include <filesystem>
#include <fstream>
#include <sstream>

#include "tests/support/run_tool.h"
#include "tests/support/test_util.h"
#include "tests/winnow/read_rows.h"
#include "winnow/db.h"

namespace winnow::test {

// Matches a ToolResult by its exit code and by words on stdout or stderr.
MATCHER_P2(Exits, code, words, "") {
  return arg.exit_code == code && (arg.out + arg.err).find(words) != std::string::npos;
}
// Success, with exactly this on stdout and nothing on stderr.
MATCHER_P(Prints, text, "") { return arg.exit_code == 0 && arg.out == text && arg.err.empty(); }

// Runs the real `winnow` in a scratch folder.
class ToolFixture : public testing::Test {
 protected:
  static ToolResult Winnow(std::vector<std::string> arguments, std::string_view input = {}) {
    arguments.insert(arguments.begin(), WINNOW_TOOL);
    return RunTool(arguments, input);
  }

  // `script` calls the tool "$0", and the store "$1".
  ToolResult Shell(const std::string& script, std::string_view input = {}) const {
    return RunTool({"bash", "-o", "pipefail", "-c", script, WINNOW_TOOL, store_}, input);
  }

  std::string Save(std::string_view name, std::string_view bytes) const {
    std::ofstream(folder_ / name, std::ios::binary) << bytes;
    return folder_ / name;
  }

  static std::string FileBytes(const std::string& path) {
    return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
  }

  // Flips a bit near the start of the largest file whose name ends in `extension`.
  static void DamageLargest(const std::string& directory, const char* extension) {
    std::string path, bytes;
    for (const auto& file : std::filesystem::directory_iterator(directory)) {
      if (file.path().extension() != extension || file.file_size() <= bytes.size()) continue;
      path = file.path();
      bytes = FileBytes(path);
    }
    ASSERT_FALSE(bytes.empty());
    bytes[bytes.size() / 8] ^= 1;
    std::ofstream(path, std::ios::binary) << bytes;
  }

  // Rows whose keys are in order.
  static Rows NumberedRows(int count) {
    Rows rows;
    for (int i = 0; i < count; ++i) rows.push_back({Cat("key", 1'000'000 + i), Cat("value", i)});
    return rows;
  }

  void LoadNumberedRows(int count) const {
    ASSERT_THAT(Winnow({"load", store_, "-"}, WriteRows(NumberedRows(count))), Exits(0, "loaded"));
  }

  // What the library finds in a store.
  static Rows Contents(const std::string& directory) {
    Rows rows;
    const auto db = DB::Open(directory, {.read_only = true});
    EXPECT_OK(db);
    if (!db.ok()) return rows;
    const std::unique_ptr<Iterator> iterator = (*db)->NewIterator();
    for (iterator->SeekToFirst(); iterator->Valid(); iterator->Next()) {
      rows.push_back(
          {std::string(iterator->key()), std::string(iterator->value()), iterator->expiry()});
    }
    EXPECT_OK(iterator->status());
    return rows;
  }

  TempDirectory folder_;
  const std::string store_ = folder_ / "store";
};

}  // namespace winnow::test
