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

#include "tools/winnow/rows/row.h"
#include "util/prefetch.h"
#include "winnow/set.h"

namespace winnow::tools {

// Prints the rows whose keys a set holds, or those whose keys it lacks, a group at a time.
//
// A full group is answered on another thread while the caller reads the next. So between an Add and
// the next Flush, the caller must leave standard output alone.
class RowSieve {
 public:
  enum class Mode {
    kPresent,
    kAbsent,
    kClaimAbsent,  // A claim holds the key of each row that is printed, until Commit.
  };

  // `start` is called before anything is printed. It gives the set, and the files' heading.
  using Start = std::function<absl::StatusOr<std::pair<Set, Heading>>()>;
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
  uint64_t printed_rows() const { return printed_rows_; }

 private:
  // Its key and its text follow those of the row before, in its group.
  struct WaitingRow {
    size_t key_bytes;
    size_t text_bytes;
    std::string_view line_break;
    bool is_blank;
  };

  struct alignas(kCacheLineBytes) Group {
    std::string keys;
    std::string texts;
    std::vector<WaitingRow> rows;
  };

  absl::Status AwaitAnswer();
  absl::Status Begin();
  void Print(std::string_view text, std::string_view line_break);
  // Leaves the group empty.
  absl::Status Answer(Group& group);

  const Mode mode_;
  const bool json_;
  const Start start_;
  std::optional<Set> set_;
  std::optional<Claim> claim_;
  bool prints_array_ = false;
  std::string_view line_break_ = "\n";  // Of the last row.
  std::array<Group, 2> groups_;  // The first takes rows, and the second may be being answered.
  uint64_t rows_ = 0;
  uint64_t printed_rows_ = 0;
  absl::Status status_;
  std::future<absl::Status> answer_;  // Last, so that its thread ends first.
};

}  // namespace winnow::tools
