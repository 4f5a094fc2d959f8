#include "tools/winnow/dedupe/file_series.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "tools/common/output.h"
#include "tools/common/text.h"
#include "tools/winnow/rows/column_names.h"

namespace winnow::tools {
namespace {

constexpr absl::Duration kLongestWaitOfARow = absl::Milliseconds(200);

// None if one of the files is a stream.
absl::StatusOr<std::optional<uint64_t>> TotalBytes(const std::vector<std::string>& paths) {
  std::optional<uint64_t> total = 0;
  for (const std::string& path : paths) {
    if (IsStream(path)) {
      total.reset();
      continue;
    }
    WINNOW_ASSIGN_OR_RETURN(const std::unique_ptr<Input> input, OpenInput(path));
    if (total) *total += input->size_bytes().value_or(0);
  }
  return total;
}

// Where each of the `wanted` columns is among those `found`. Empty unless they are the same ones.
std::vector<size_t> OrderOf(const std::vector<std::string>& wanted,
                            const std::vector<std::string>& found) {
  const std::vector<std::string_view> names(found.begin(), found.end());
  std::vector<size_t> order;
  for (const std::string& name : wanted) {
    const std::vector<size_t> places = FindName(names, name);
    const auto unused = std::ranges::find_if(
        places, [&](size_t place) { return std::ranges::count(order, place) == 0; });
    if (unused == places.end() || wanted.size() != found.size()) return {};
    order.push_back(*unused);
  }
  return order;
}

std::string Describe(const Heading& heading) {
  if (heading.format == Format::kJsonLines)
    return heading.is_array ? "a JSON array" : "JSON objects";
  if (heading.format != Format::kCsv) return "plain lines";
  const std::vector<std::string_view> names(heading.columns.begin(), heading.columns.end());
  return Cat("a table split at ", Quoted({&heading.delimiter, 1}),
             names.empty() ? "" : Cat(" with the columns ", ListNames(names)));
}

}  // namespace

absl::Status FileSeries::Visit(const Visitor& visitor, const char* label, bool is_on_terminal) {
  WINNOW_ASSIGN_OR_RETURN(const std::optional<uint64_t> total, TotalBytes(paths_));
  // A bar would be in the way of rows on the terminal, where an endless pipeline's often end up.
  const bool has_bar = !is_on_terminal && (total || Stdout().is_file());
  Progress progress(label, total, "rows");
  for (const std::string& path : paths_) {
    if (IsStream(path)) WINNOW_RETURN_IF_ERROR(visitor.pause());  // Opening a FIFO waits.
    WINNOW_RETURN_IF_ERROR(ReadFile(path, visitor, has_bar ? &progress : nullptr));
  }
  return absl::OkStatus();
}

absl::Status FileSeries::ReadFile(const std::string& path, const Visitor& visitor,
                                  Progress* progress) {
  std::unique_ptr<RowFile> file;
  const auto before_read = [&, is_stream = IsStream(path), last_pause = absl::Now()]() mutable {
    if (progress != nullptr) progress->Update(bytes_done_ + file->lines().bytes_read(), rows_);
    file->PrintNotes();
    if (!is_stream ||
        (absl::Now() - last_pause < kLongestWaitOfARow && file->lines().input().IsReadySoon()))
      return absl::OkStatus();
    absl::Status status = visitor.pause();
    last_pause = absl::Now();
    return status;
  };
  WINNOW_ASSIGN_OR_RETURN(file, RowFile::Open(path, options_, before_read));
  WINNOW_RETURN_IF_ERROR(file->Start());
  // A file with neither a header nor a row agrees with any other.
  bool has_heading = !file->heading().columns.empty() || file->heading().is_array;
  if (has_heading) WINNOW_RETURN_IF_ERROR(TakeHeading(*file));
  for (Row row;; ++rows_) {
    WINNOW_ASSIGN_OR_RETURN(const bool more, file->Next(&row));
    if (!more) break;
    if (!std::exchange(has_heading, true)) WINNOW_RETURN_IF_ERROR(TakeHeading(*file));
    if (!order_.empty()) Rewrite(&row);
    WINNOW_RETURN_IF_ERROR(visitor.row(row));
  }
  bytes_done_ += file->lines().bytes_read();
  skipped_rows_ += file->skipped_rows();
  file->PrintNotes();
  return absl::OkStatus();
}

absl::Status FileSeries::TakeHeading(const RowFile& file) {
  const Heading heading = file.heading();
  const std::string_view name = file.lines().input().name();
  if (!heading_) {
    heading_ = heading;
    header_ = Cat(file.lines().had_byte_order_mark() ? kByteOrderMark : "", heading.header.text);
    heading_->header.text = header_;
    first_name_ = name;
    if (heading.rule.columns) options_.remembered = heading.rule;
    return absl::OkStatus();
  }
  const Heading& first = *heading_;
  order_ = OrderOf(first.columns, heading.columns);
  const bool is_alike = heading.delimiter == first.delimiter || heading.columns.size() == 1;
  if (heading.format != first.format || heading.is_array != first.is_array ||
      (order_.empty() && (!is_alike || heading.columns != first.columns))) {
    return BadInput(name, " is ", Describe(heading), ", but ", first_name_, " is ", Describe(first),
                    "; their rows cannot share one output, so give each a run of its own");
  }
  if (heading.rule != first.rule) {
    return BadInput(name, " has its columns in another order than ", first_name_,
                    "; give --key a name, and not a number");
  }
  if (is_alike && std::ranges::is_sorted(order_)) order_.clear();
  return absl::OkStatus();
}

void FileSeries::Rewrite(Row* row) {
  const char special[] = {heading_->delimiter, '"', '\n', '\0'};
  rewritten_.clear();
  for (const size_t column : order_) {
    const std::string_view cell = column < row->cells.size() ? row->cells[column] : "";
    cell.find_first_of(special) == std::string_view::npos
        ? rewritten_ += cell
        : rewritten_ += Cat("\"", absl::StrReplaceAll(ToAbsl(cell), {{"\"", "\"\""}}), "\"");
    rewritten_ += heading_->delimiter;
  }
  rewritten_.pop_back();
  row->source = {rewritten_, heading_->header.line_break};
}

}  // namespace winnow::tools
