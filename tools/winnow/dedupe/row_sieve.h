#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <future>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tools/winnow/dedupe/row_printer.h"
#include "tools/winnow/dedupe/seen_keys.h"
#include "tools/winnow/rows/row.h"
#include "util/prefetch.h"

namespace winnow::tools {

// Prints the rows whose keys a set holds, or those whose keys it lacks, a group at a time.
//
// A full group is answered on another thread while the caller reads the next. So between an Add and
// the next Flush, the caller must leave the outputs alone.
class RowSieve {
 public:
  enum class Mode {
    kPresent,
    kAbsent,
    kClaimAbsent,  // A claim holds the key of each row that is printed, until Commit.
  };

  struct Setting {
    SeenKeys seen;
    Heading heading;
    Output* other_rows = nullptr;  // Gets the rows that are not printed.
    Output* matches = nullptr;     // Gets the id of each near-duplicate, and of what it matched.
  };

  // `start` is called before anything is printed.
  using Start = std::function<absl::StatusOr<Setting>()>;
  RowSieve(Mode mode, bool json, Start start)
      : mode_(mode), json_(json), start_(std::move(start)) {}

  absl::Status Add(const Row& row);
  // Answers all the rows that were added. Cancelled once the output's reader has gone.
  absl::Status Flush();
  // Call after the last Flush.
  void EndOutput() const;
  // Call after a Flush. It records the rows that have been printed.
  absl::Status Commit();

  // As of the last Flush.
  uint64_t rows() const { return rows_; }
  uint64_t printed_rows() const { return printer_ ? printer_->rows() : 0; }

 private:
  // Its key, id and text follow those of the row before, in its group.
  struct WaitingRow {
    size_t key_bytes;
    size_t id_bytes;
    size_t text_bytes;
    std::string_view line_break;
    bool is_blank;
  };

  struct alignas(kCacheLineBytes) Group {
    std::string keys_and_ids;
    std::string texts;
    std::vector<WaitingRow> rows;
  };

  absl::Status AwaitAnswer();
  absl::Status Begin();
  void PrintMatch(std::string_view id, std::string_view match) const;
  // Leaves the group empty.
  absl::Status Answer(Group& group);

  const Mode mode_;
  const bool json_;
  const Start start_;
  std::optional<SeenKeys> seen_;
  std::optional<RowPrinter> printer_;
  std::optional<RowPrinter> other_printer_;
  Output* matches_ = nullptr;
  std::array<Group, 2> groups_;  // The first takes rows, and the second may be being answered.
  uint64_t rows_ = 0;
  absl::Status status_;
  std::future<absl::Status> answer_;  // Last, so that its thread ends first.
};

}  // namespace winnow::tools
