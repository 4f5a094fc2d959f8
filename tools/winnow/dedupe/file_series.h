#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tools/common/progress.h"
#include "tools/winnow/input/row_file.h"

namespace winnow::tools {

// One pass over several files, whose rows are to stand in one. They must have the same format and
// columns, and later tables are rewritten in the first one's order. Only one is open at a time.
class FileSeries {
 public:
  struct Visitor {
    std::function<absl::Status(const Row&)> row = {};
    // Called when a stream keeps the rows so far waiting, and a few times a second while it does
    // not.
    std::function<absl::Status()> pause = {};
  };

  FileSeries(std::vector<std::string> paths, RowReadOptions options)
      : paths_(std::move(paths)), options_(std::move(options)) {}

  // Prints notes on the files as it goes. `label` starts the progress bar, if there is one.
  absl::Status Visit(const Visitor& visitor, const char* label, bool is_on_terminal);

  // That of the first file that has a header or a row, once it has been reached. Its header starts
  // with the file's byte order mark.
  const std::optional<Heading>& heading() const { return heading_; }
  uint64_t skipped_rows() const { return skipped_rows_; }

 private:
  absl::Status ReadFile(const std::string& path, const Visitor& visitor, Progress* progress);
  absl::Status TakeHeading(const RowFile& file);
  void Rewrite(Row* row);

  std::vector<std::string> paths_;
  RowReadOptions options_;
  std::optional<Heading> heading_;
  std::string header_;
  std::string first_name_;
  std::vector<size_t>
      order_;  // For each of the first file's columns. Empty if rows stay as they are.
  std::string rewritten_;
  uint64_t bytes_done_ = 0;  // In the files that are finished.
  uint64_t rows_ = 0;
  uint64_t skipped_rows_ = 0;
};

}  // namespace winnow::tools
