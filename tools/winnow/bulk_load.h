// Putting a stream of rows into a store, for `load` and `import-leveldb`.
#pragma once

#include <cstdint>
#include <optional>

#include "tools/winnow/rows/row.h"
#include "tools/winnow/store_flags.h"

namespace winnow::tools {

// Rows, and what a bulk load needs to know of where they come from.
class RowSource : public RowReader {
 public:
  // Goes to the first row. It is called a second time only if is_repeatable().
  virtual absl::Status Start() = 0;
  // Called after the last pass, before the wait for the store to settle.
  virtual void Finish() = 0;
  virtual bool is_repeatable() const = 0;
  // How far a pass has got, if that can be known.
  virtual std::optional<uint64_t> total_bytes() const { return std::nullopt; }
  virtual uint64_t bytes_done() const { return 0; }
};

// Reads a repeatable source once to check it, so that a bad one loads nothing and creates no
// store. Then writes the rows in batches, and prints the count. `ttl` is for rows with no expiry.
// After an error or an interrupt the store has gained a prefix of the rows, and the message says
// how long it is.
absl::StatusOr<ExitCode> BulkLoad(RowSource& source, const StoreFlags& flags,
                                  std::optional<absl::Duration> ttl);

}  // namespace winnow::tools
