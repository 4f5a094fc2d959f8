#include "tools/winnow/dedupe/file_series.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <memory>
#include <utility>

#include "tools/common/output.h"
#include "tools/winnow/rows/column_names.h"

namespace winnow::tools {
namespace {

constexpr uint64_t kLeastHalvedBytes = 1 << 20;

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

bool IsSameName(std::string_view first, std::string_view second) {
  return !FindName({&first, 1}, second).empty();
}

std::string Describe(const Heading& heading) {
  if (heading.format == Format::kJsonLines) return "JSON Lines";
  if (heading.format != Format::kCsv) return "plain lines";
  const std::vector<std::string_view> names(heading.columns.begin(), heading.columns.end());
  return Cat("a table split at ", Quoted({&heading.delimiter, 1}),
             names.empty() ? "" : Cat(" with the columns ", ListNames(names)));
}

}  // namespace

FileSeries::FileSeries(std::vector<std::string> paths, RowReadOptions options, const char* label)
    : paths_(std::move(paths)), options_(std::move(options)), label_(label) {}

absl::Status FileSeries::Visit(const Visitor& visitor) { return Pass(&visitor); }
absl::Status FileSeries::Check() { return Pass(nullptr); }

absl::Status FileSeries::Pass(const Visitor* visitor) {
  WINNOW_ASSIGN_OR_RETURN(const std::optional<uint64_t> total, TotalBytes(paths_));
  // A bar would be in the way of rows on the terminal, where an endless pipeline's often end up.
  const bool has_bar = visitor == nullptr || (total ? !Stdout().is_terminal() : Stdout().is_file());
  Progress progress(label_, total, "rows");
  for (const std::string& path : paths_) {
    if (visitor != nullptr) WINNOW_RETURN_IF_ERROR(visitor->pause());  // Opening a FIFO waits.
    WINNOW_RETURN_IF_ERROR(ReadFile(path, visitor, has_bar ? &progress : nullptr));
  }
  return absl::OkStatus();
}

absl::Status FileSeries::ReadFile(const std::string& path, const Visitor* visitor,
                                  Progress* progress) {
  std::unique_ptr<RowFile> file;
  const bool may_wait = IsStream(path);
  const auto before_read = [&] {
    if (progress != nullptr) progress->Update(bytes_done_ + file->lines().bytes_read(), rows_);
    if (visitor == nullptr) return absl::OkStatus();
    file->PrintNotes();
    return may_wait ? visitor->pause() : absl::OkStatus();
  };
  RowReadOptions options = options_;
  options.is_checked = options.is_checked && !may_wait;  // A stream cannot have been.
  WINNOW_ASSIGN_OR_RETURN(file, RowFile::Open(path, options, before_read));
  WINNOW_RETURN_IF_ERROR(file->Start());
  // A file that has a fault is read again below, which finds the first.
  if (const uint64_t bytes = file->lines().input().size_bytes().value_or(0);
      visitor == nullptr && path != "-" && bytes >= kLeastHalvedBytes && !options.skip_bad_rows &&
      file->heading().format == Format::kJsonLines && AreHalvesSound(path, progress)) {
    bytes_done_ += bytes;
    return TakeHeading(*file, visitor);
  }
  // A file with neither a header nor a row agrees with any other.
  bool has_heading = !file->heading().columns.empty();
  if (has_heading) WINNOW_RETURN_IF_ERROR(TakeHeading(*file, visitor));
  for (Row row;; ++rows_) {
    WINNOW_ASSIGN_OR_RETURN(const bool more, file->Next(&row));
    if (!more) break;
    if (!std::exchange(has_heading, true)) WINNOW_RETURN_IF_ERROR(TakeHeading(*file, visitor));
    if (visitor != nullptr) WINNOW_RETURN_IF_ERROR(visitor->row(row));
  }
  bytes_done_ += file->lines().bytes_read();
  skipped_rows_ += file->skipped_rows();
  if (visitor == nullptr) return file->Rewind();  // Standard input keeps its place otherwise.
  file->PrintNotes();
  return absl::OkStatus();
}

bool FileSeries::AreHalvesSound(const std::string& path, Progress* progress) {
  std::atomic<bool> has_fault = false;
  const auto check_half = [&](uint64_t parity, Progress* bar) {
    RowReadOptions options = options_;
    options.line_parity = parity;
    std::unique_ptr<RowFile> file;
    const auto before_read = [&] {
      const LineReader& lines = file->lines();
      if (bar != nullptr)
        bar->Update(bytes_done_ + lines.bytes_read(), rows_ + lines.line_number());
      return has_fault ? absl::CancelledError() : absl::OkStatus();
    };
    const auto read_all = [&]() -> absl::Status {
      WINNOW_ASSIGN_OR_RETURN(file, RowFile::Open(path, options, before_read));
      WINNOW_RETURN_IF_ERROR(file->Start());
      for (Row row;;) {
        WINNOW_ASSIGN_OR_RETURN(const bool more, file->Next(&row));
        if (!more) return absl::OkStatus();
      }
    };
    if (!read_all().ok()) has_fault = true;
    return has_fault ? 0 : file->lines().line_number();
  };
  std::future<uint64_t> odd_half = std::async(check_half, 1, nullptr);
  const uint64_t lines = check_half(0, progress);
  odd_half.get();
  rows_ += lines;
  return !has_fault;
}

absl::Status FileSeries::TakeHeading(const RowFile& file, const Visitor* visitor) {
  Heading heading = file.heading();
  const std::string_view name = file.lines().input().name();
  if (!first_heading_) {
    const SourceText header = std::exchange(heading.header, {});
    if (visitor != nullptr) WINNOW_RETURN_IF_ERROR(visitor->start());
    if (visitor != nullptr && !heading.columns.empty()) {
      visitor->header(header, file.lines().had_byte_order_mark());
    }
    first_heading_ = std::move(heading);
    first_name_ = name;
    return absl::OkStatus();
  }
  const Heading& first = *first_heading_;
  if (heading.format == first.format &&
      (heading.delimiter == first.delimiter || heading.columns.size() == 1) &&
      std::ranges::equal(heading.columns, first.columns, IsSameName)) {
    return absl::OkStatus();
  }
  return BadInput(name, " is ", Describe(heading), ", but ", first_name_, " is ", Describe(first),
                  "; their rows cannot share one output, so give each a run of its own");
}

}  // namespace winnow::tools
