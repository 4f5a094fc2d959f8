// A reader for each format of rows. `source` must outlive the reader.
#pragma once

#include <memory>
#include <utility>

#include "tools/winnow/rows/read_options.h"
#include "tools/winnow/rows/row.h"
#include "tools/winnow/rows/text_source.h"

namespace winnow::tools {

// Chooses the format, by the option, the file's name or its first lines, and opens its reader.
absl::StatusOr<std::unique_ptr<RowReader>> OpenRowReader(TextSource* source,
                                                         RowReadOptions options);

// What a reader's Next returns when `source` has no more lines.
inline absl::StatusOr<bool> EndOf(const TextSource& source) {
  return source.status().ok() ? absl::StatusOr<bool>(false) : source.status();
}

// For the formats that have at most one row on a line. Blank lines are passed over.
class LineRowReader : public RowReader {
 public:
  LineRowReader(TextSource* source, RowReadOptions options)
      : source_(source), options_(std::move(options)) {}

  absl::StatusOr<bool> Next(Row* row) override;

 protected:
  // Returns whether the line is a row. Next adds the place to an error.
  virtual absl::StatusOr<bool> Parse(std::string_view line, Row* row) = 0;

  TextSource* source_;
  RowReadOptions options_;
  std::string line_;  // These three hold bytes that had to be decoded.
  std::string key_;
  std::string value_;
};

// CSV and TSV.
absl::StatusOr<std::unique_ptr<RowReader>> OpenTableReader(TextSource* source, Format format,
                                                           const RowReadOptions& options);

// How JSON objects follow one another. It peeks at text that has not been sampled.
enum class JsonLayout { kLines, kSpanningLines, kArray };
JsonLayout PeekJsonLayout(TextSource* source);
std::unique_ptr<RowReader> NewJsonReader(TextSource* source, JsonLayout layout,
                                         const RowReadOptions& options);

}  // namespace winnow::tools
