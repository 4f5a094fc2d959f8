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
  group.keys_and_ids.append(row.key).append(row.value);
  group.texts.append(row.source.text);
  group.rows.push_back({row.key.size(), row.value.size(), row.source.text.size(),
                        row.source.line_break, row.is_blank});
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

absl::Status RowSieve::Commit() { return seen_->Commit(); }

absl::Status RowSieve::AwaitAnswer() {
  if (answer_.valid()) status_ = answer_.get();
  if (!seen_ && status_.ok()) status_ = Begin();
  return status_;
}

absl::Status RowSieve::Begin() {
  WINNOW_ASSIGN_OR_RETURN(Setting setting, start_());
  seen_ = std::move(setting.seen);
  printer_.emplace(Stdout(), setting.heading, json_);
  if (setting.other_rows != nullptr)
    other_printer_.emplace(*setting.other_rows, setting.heading, json_);
  matches_ = setting.matches;
  if (matches_ != nullptr && !json_) matches_->Line("id\tmatch");
  return absl::OkStatus();
}

void RowSieve::PrintMatch(std::string_view id, std::string_view match) const {
  json_ ? matches_->Line(Json().Bytes("id", id).Bytes("match", match).Text())
        : matches_->Line(Escape(id), "\t", Escape(match));
}

void RowSieve::EndOutput() const {
  printer_->End();
  if (other_printer_) other_printer_->End();
}

absl::Status RowSieve::Answer(Group& group) {
  const absl::Cleanup clear = [&] {
    group.keys_and_ids.clear();
    group.texts.clear();
    group.rows.clear();
  };
  std::vector<std::string_view> keys, ids;
  keys.reserve(group.rows.size());
  for (const char* next = group.keys_and_ids.data(); const WaitingRow& row : group.rows) {
    if (!row.is_blank) keys.emplace_back(next, row.key_bytes);
    if (!row.is_blank && seen_->takes_ids()) ids.emplace_back(next + row.key_bytes, row.id_bytes);
    next += row.key_bytes + row.id_bytes;
  }
  WINNOW_ASSIGN_OR_RETURN(const SeenKeys::Answers answers, seen_->Ask(keys, ids));

  auto is_new = answers.is_new.begin();
  for (const char* next = group.texts.data(); const WaitingRow& row : group.rows) {
    const std::string_view text(std::exchange(next, next + row.text_bytes), row.text_bytes);
    const bool is_absent = row.is_blank || *is_new++ != 0;
    if (is_absent != (mode_ == Mode::kPresent)) {
      printer_->Print({text, row.line_break});
    } else if (other_printer_) {
      other_printer_->Print({text, row.line_break});
    }
  }
  for (size_t i = 0; matches_ != nullptr && i < answers.matches.size(); ++i) {
    if (answers.matches[i]) PrintMatch(ids[i], *answers.matches[i]);
  }
  rows_ += group.rows.size();
  WINNOW_RETURN_IF_ERROR(Stdout().Flush(/*kept_bytes=*/1));
  // So that the disk works meanwhile. It does nothing unless the output is a file.
  if (mode_ == Mode::kClaimAbsent) sync_file_range(STDOUT_FILENO, 0, 0, SYNC_FILE_RANGE_WRITE);
  return Stdout().good() ? absl::OkStatus() : absl::CancelledError("the output was closed");
}

}  // namespace winnow::tools
