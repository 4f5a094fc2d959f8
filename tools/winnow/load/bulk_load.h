// Applying a stream of rows to a store, for `load`, `import-leveldb` and `delete --keys-from`.
#pragma once

#include <string>

#include "tools/common/line_reader.h"
#include "tools/winnow/rows/row.h"
#include "tools/winnow/store_flags.h"

namespace winnow::tools {

// Rows, and what a bulk load needs to know of where they come from.
class RowSource : public RowReader {
 public:
  // Goes to the first row. It is called a second time only if they do not come from a pipe.
  virtual absl::Status Start() = 0;
  // Called after the last pass, before the wait for the store to settle.
  virtual void Finish() = 0;
  // What the rows are read from, if that is a file or a pipe.
  virtual const LineReader* lines() const { return nullptr; }
  // The bad rows that this pass has gone past.
  virtual uint64_t skipped_rows() const { return 0; }
};

enum class BulkAction {
  kPut,
  kPutIfAbsent,  // Of two rows with one key, the first is put.
  kDelete,
};

// Reads any source but a pipe once to check it, so that a bad one loads nothing and creates no
// store. Then writes the rows, as one load if it can and else in batches, and prints the count.
// After an error or an interrupt the store has gained a prefix of the rows, and the message says
// how long it is.
absl::StatusOr<ExitCode> BulkLoad(RowSource& source, BulkAction action, const StoreFlags& flags);
// The same for a file that the user named.
absl::StatusOr<ExitCode> BulkLoadFile(const std::string& path, RowReadOptions options,
                                      BulkAction action, const StoreFlags& flags);

}  // namespace winnow::tools
