// The rows that `load` reads and `dump` writes.
#pragma once

#include <optional>
#include <string_view>

#include "absl/time/time.h"
#include "util/status.h"

namespace winnow::tools {

struct Row {
  std::string_view key = {};
  std::string_view value = {};
  std::optional<absl::Time> expiry = {};
};

class RowReader {
 public:
  virtual ~RowReader() = default;

  // False at the end. `*row` lasts until the next call. An error names its place, and is final.
  virtual absl::StatusOr<bool> Next(Row* row) = 0;
};

// RFC 3339, as FormatUtc writes it. Empty text is no expiry.
absl::Status ParseExpiry(std::string_view text, std::optional<absl::Time>* expiry);

// An error if a store would refuse the row for its size.
absl::Status CheckRowSize(const Row& row);

}  // namespace winnow::tools
