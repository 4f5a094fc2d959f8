#pragma once

#include <string>
#include <vector>

#include "tools/common/command_line.h"
#include "tools/dbbench/settings.h"

namespace winnow::bench {

// dbbench's flags.
class Flags {
 public:
  // Declares them. This object must outlive the parsing of `line`.
  explicit Flags(tools::CommandLine& line);
  Flags(const Flags&) = delete;

  // Checks the parsed flags against each other and against the engines.
  absl::StatusOr<Settings> ToSettings() const;

 private:
  void DeclareData(tools::CommandLine& line);
  void DeclareStore(tools::CommandLine& line);

  Settings settings_;
  Step step_defaults_;
  std::string benchmarks_ = "filluniquerandom,readrandom,readmissing,readseq";
  std::string engines_ = "winnow";
  std::vector<tools::Argument> shape_flags_;  // Those that a keys file overrules.
};

}  // namespace winnow::bench
