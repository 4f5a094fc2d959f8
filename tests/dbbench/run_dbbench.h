#pragma once

#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "tests/support/run_tool.h"
#include "tests/support/test_util.h"
#include "util/file_system.h"

namespace winnow::test {

// `arguments` has spaces between them.
inline std::vector<std::string> CommandOf(const std::string& program,
                                          const std::string& arguments) {
  std::vector<std::string> command = absl::StrSplit(arguments, ' ', absl::SkipEmpty());
  command.insert(command.begin(), program);
  return command;
}

// With a write buffer so small that a few thousand keys make a tree.
inline ToolResult Dbbench(const std::string& arguments) {
  return RunTool(CommandOf(DBBENCH_TOOL, "--write_buffer_size=64KiB " + arguments));
}

// The first number called `name` in the JSON result that has this label.
inline double FigureOf(const ToolResult& run, std::string_view label, std::string_view name) {
  const size_t start = run.out.find(Cat("\"label\":\"", label, "\""));
  const std::string field = Cat("\"", name, "\":");
  const size_t at = run.out.find(field, start);
  if (at >= run.out.find('\n') || at > run.out.find("\"label\"", start + 1)) {
    ADD_FAILURE() << "no " << name << " for " << label << " in " << run;
    return -1;
  }
  return std::stod(run.out.substr(at + field.size()));
}

inline std::string TextOf(const std::string& path) {
  return ReadWholeFile(*PosixFileSystem(), path).value_or("");
}

inline std::map<std::string, std::string> FilesIn(const std::string& folder) {
  const std::vector<std::string> names = PosixFileSystem()->List(folder).value();
  std::map<std::string, std::string> files;
  for (const std::string& name : names) files[name] = TextOf(Cat(folder, "/", name));
  return files;
}

MATCHER_P(IsRefusedWith, words, "") {
  return arg.exit_code == 2 && arg.out.empty() && arg.err.find(words) != std::string::npos;
}

}  // namespace winnow::test
