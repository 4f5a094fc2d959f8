#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "table/table.h"
#include "tools/common/errors.h"

namespace winnow::sstdump {

// The flags, with keys decoded.
struct Request {
  bool json = false;
  bool hex = false;  // Of the output.
  bool show_properties = false;
  size_t table_count = 0;
  std::string probe = {};

  // A scan's limits.
  std::string begin = {};
  std::optional<std::string> end = {};
  uint64_t most_entries = UINT64_MAX;
  bool skip_damage = false;
};

// Prints the errors that a command goes on from, and keeps the gravest one's exit code.
class Faults {
 public:
  void Note(const absl::Status& status);
  void Raise(tools::ExitCode code) { exit_code_ = std::max(exit_code_, code); }
  tools::ExitCode exit_code() const { return exit_code_; }

 private:
  tools::ExitCode exit_code_ = tools::ExitCode::kSuccess;
};

// Something to do with each table in turn. It writes to standard output.
class Command {
 public:
  Command(const Request& request, Faults& faults) : request_(request), faults_(faults) {}
  virtual ~Command() = default;

  // An error ends the work on this table only.
  virtual absl::Status Visit(const Table& table) = 0;
  // In place of Visit, for a file that did not open.
  virtual void VisitUnopened(const std::string& /*path*/, const absl::Status& error) {
    faults_.Note(error);
  }
  // Whether the other tables can be left out: by default, once the output is closed.
  virtual bool done() const;
  virtual void Finish() {}

 protected:
  // Prints a table's path, with a blank line before all but the first.
  void PrintHeading(const Table& table);

  const Request& request_;
  Faults& faults_;

 private:
  bool printed_heading_ = false;
};

using CommandMaker = std::unique_ptr<Command>(const Request& request, Faults& faults);
CommandMaker MakeSummary, MakeScan, MakeLayout, MakeFilter, MakeVerify, MakeProbe;

}  // namespace winnow::sstdump
