#include "tools/winnow/dedupe/row_sieve.h"

#include <fcntl.h>
#include <unistd.h>

#include "absl/cleanup/cleanup.h"
#include "tools/common/json.h"
#include "tools/common/output.h"
#include "tools/common/text.h"

namespace winnow::tools {

absl::Status RowSieve::Add(const Row& row) {
  constexpr size_t kGroupRows = 8192;
  constexpr size_t kGroupBytes = 1 << 20;
  Group& group = groups_[0];
  group.keys.append(row.key);
  group.texts.append(row.source.text);
  group.rows.push_back(
      {row.key.size(), row.source.text.size(), row.source.line_break, row.is_blank});
  if (group.rows.size() < kGroupRows && group.texts.size() < kGroupBytes) return absl::OkStatus();

  WINNOW_RETURN_IF_ERROR(AwaitAnswer());
  std::swap(groups_[0], groups_[1]);
  answer_ = std::async([this] { return Answer(groups_[1]); });
  return absl::OkStatus();
}

absl::Status RowSieve::Flush() {
  WINNOW_RETURN_IF_ERROR(AwaitAnswer());
  return status_ = Answer(groups_[0]);
}

absl::Status RowSieve::Commit() {
  return claim_ ? std::exchange(claim_, std::nullopt)->Commit() : absl::OkStatus();
}

absl::Status RowSieve::AwaitAnswer() {
  if (answer_.valid()) status_ = answer_.get();
  if (!set_ && status_.ok()) status_ = Begin();
  return status_;
}

absl::Status RowSieve::Begin() {
  WINNOW_ASSIGN_OR_RETURN(auto started, start_());
  set_ = std::move(started.first);
  const Heading& heading = started.second;
  prints_array_ = heading.is_array && !json_;
  if (prints_array_) Stdout().Write("[");
  if (heading.columns.empty()) return absl::OkStatus();
  // Without the mark, Excel would take the output for a legacy code page.
  std::string_view header = heading.header.text;
  if ((json_ || Stdout().is_terminal()) && header.starts_with(kByteOrderMark))
    header.remove_prefix(kByteOrderMark.size());
  json_ ? Json().Bytes("header", header).Print()
        : EchoLine(header, json_, heading.header.line_break);
  return absl::OkStatus();
}

void RowSieve::Print(std::string_view text, std::string_view line_break) {
  if (!prints_array_) return EchoLine(text, json_, line_break);
  Stdout().Write(Cat(printed_rows_ > 0 ? "," : "", line_break_ = line_break));
  Stdout().Write(Stdout().is_terminal() ? Escape(text) : text);
}

void RowSieve::EndOutput() const {
  if (prints_array_) Stdout().Write(Cat(line_break_, "]", line_break_));
}

absl::Status RowSieve::Answer(Group& group) {
  const absl::Cleanup clear = [&] {
    group.keys.clear();
    group.texts.clear();
    group.rows.clear();
  };
  std::vector<std::string_view> keys;
  keys.reserve(group.rows.size());
  for (const char* next = group.keys.data(); const WaitingRow& row : group.rows) {
    const std::string_view key(std::exchange(next, next + row.key_bytes), row.key_bytes);
    if (!row.is_blank) keys.push_back(key);
  }
  if (mode_ == Mode::kClaimAbsent && !claim_) claim_ = set_->NewClaim();
  WINNOW_ASSIGN_OR_RETURN(const std::vector<uint8_t> flags,
                          claim_ ? claim_->AddMany(keys) : set_->ContainsMany(keys));

  auto flag = flags.begin();
  for (const char* next = group.texts.data(); const WaitingRow& row : group.rows) {
    const std::string_view text(std::exchange(next, next + row.text_bytes), row.text_bytes);
    const bool is_absent = row.is_blank || (*flag++ != 0) == claim_.has_value();
    if (is_absent == (mode_ == Mode::kPresent)) continue;
    Print(text, row.line_break);
    ++printed_rows_;
  }
  rows_ += group.rows.size();
  WINNOW_RETURN_IF_ERROR(Stdout().Flush(/*kept_bytes=*/1));
  // So that the disk works meanwhile. It does nothing unless the output is a file.
  if (claim_) sync_file_range(STDOUT_FILENO, 0, 0, SYNC_FILE_RANGE_WRITE);
  return Stdout().good() ? absl::OkStatus() : absl::CancelledError("the output was closed");
}

}  // namespace winnow::tools
