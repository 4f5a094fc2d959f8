// A reader for each format that `load` takes. `source` must outlive the reader.
#pragma once

#include <memory>

#include "tools/winnow/rows/read_options.h"
#include "tools/winnow/rows/row.h"
#include "tools/winnow/rows/text_source.h"

namespace winnow::tools {

// Chooses the format, by the option, the file's name or its first lines, and opens its reader.
absl::StatusOr<std::unique_ptr<RowReader>> OpenRowReader(TextSource* source,
                                                         const RowReadOptions& options);

// CSV and TSV.
absl::StatusOr<std::unique_ptr<RowReader>> OpenTableReader(TextSource* source, Format format,
                                                           const RowReadOptions& options);
std::unique_ptr<RowReader> NewJsonLinesReader(TextSource* source, const RowReadOptions& options);
// Each line is a key. If the format is only a guess, a tab shows that it was a bad one.
std::unique_ptr<RowReader> NewLinesReader(TextSource* source, const RowReadOptions& options);
// What RocksDB's `ldb dump --hex` and `ldb scan --hex` print.
std::unique_ptr<RowReader> NewLdbReader(TextSource* source);
bool LooksLikeLdb(std::string_view line);

}  // namespace winnow::tools
