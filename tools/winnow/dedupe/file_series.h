#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tools/common/progress.h"
#include "tools/winnow/input/row_file.h"

namespace winnow::tools {

// One pass over several files, whose rows must be able to stand in one file: they have the same
// format, delimiter and columns. Only one is open at a time.
class FileSeries {
 public:
  struct Visitor {
    // Called once, before the first header or row, when that has been found to have the key.
    std::function<absl::Status()> start = {};
    // For the first header only. `is_marked` tells of a byte order mark before it.
    std::function<void(const SourceText& header, bool is_marked)> header = {};
    std::function<absl::Status(const Row&)> row = {};
    // Called before anything that may wait for input.
    std::function<absl::Status()> pause = {};
  };

  // `label` starts the progress bar.
  FileSeries(std::vector<std::string> paths, RowReadOptions options, const char* label);

  // Prints notes on the files as it goes.
  absl::Status Visit(const Visitor& visitor);
  // Only finds whether Visit would fail. None of the paths may be a stream.
  absl::Status Check();

  uint64_t skipped_rows() const { return skipped_rows_; }

 private:
  // A null `visitor` checks.
  absl::Status Pass(const Visitor* visitor);
  absl::Status ReadFile(const std::string& path, const Visitor* visitor, Progress* progress);
  // Whether two threads find no fault in a file of JSON Lines, each parsing every other line.
  bool AreHalvesSound(const std::string& path, Progress* progress);
  absl::Status TakeHeading(const RowFile& file, const Visitor* visitor);

  std::vector<std::string> paths_;
  RowReadOptions options_;
  const char* label_;
  std::optional<Heading> first_heading_;  // Its `header` is empty.
  std::string first_name_;
  uint64_t bytes_done_ = 0;  // In the files that are finished.
  uint64_t rows_ = 0;
  uint64_t skipped_rows_ = 0;
};

}  // namespace winnow::tools
