#include "tools/winnow/dedupe/row_sieve.h"

#include "absl/cleanup/cleanup.h"
#include "tools/common/json.h"
#include "tools/common/output.h"

namespace winnow::tools {

absl::Status RowSieve::Add(const Row& row) {
  constexpr size_t kGroupRows = 8192;
  constexpr size_t kGroupBytes = 1 << 20;
  Group& group = groups_[0];
  group.keys.append(row.key);
  group.texts.append(row.source.text);
  group.rows.push_back({row.key.size(), row.source.text.size(), row.source.line_break});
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

absl::Status RowSieve::AwaitAnswer() {
  if (answer_.valid()) status_ = answer_.get();
  return status_;
}

absl::Status RowSieve::Answer(Group& group) {
  const absl::Cleanup clear = [&] {
    group.keys.clear();
    group.texts.clear();
    group.rows.clear();
  };
  if (group.rows.empty()) return Stdout().Flush();
  std::vector<std::string_view> keys;
  keys.reserve(group.rows.size());
  for (const char* next = group.keys.data(); const WaitingRow& row : group.rows) {
    keys.emplace_back(std::exchange(next, next + row.key_bytes), row.key_bytes);
  }
  Claim claim = set_->NewClaim();
  WINNOW_ASSIGN_OR_RETURN(const std::vector<uint8_t> flags, mode_ == Mode::kRecordAbsent
                                                                ? claim.AddMany(keys)
                                                                : set_->ContainsMany(keys));

  const char* next = group.texts.data();
  for (size_t i = 0; i < keys.size(); ++i) {
    const WaitingRow& row = group.rows[i];
    const std::string_view text(std::exchange(next, next + row.text_bytes), row.text_bytes);
    if ((flags[i] != 0) == (mode_ == Mode::kAbsent)) continue;
    EchoLine(text, json_, row.line_break);
    ++printed_rows_;
  }
  rows_ += keys.size();
  WINNOW_RETURN_IF_ERROR(Stdout().Flush());
  if (!Stdout().good()) return absl::CancelledError("the output was closed");
  return mode_ == Mode::kRecordAbsent ? claim.Commit() : absl::OkStatus();
}

}  // namespace winnow::tools
