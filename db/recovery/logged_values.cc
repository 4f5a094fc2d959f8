#include "db/recovery/logged_values.h"

#include <algorithm>

#include "db/values/value_log.h"
#include "util/status.h"

namespace winnow {

absl::StatusOr<uint64_t> CheckDurableValues(const LogContents& contents, const ValueFile* file,
                                            const std::string& log_path) {
  const auto number = file == nullptr ? std::nullopt : std::optional(file->id().number);
  uint64_t bytes = 0;
  for (const LogRecord& record : contents.records) {
    const absl::StatusOr<uint64_t> end = EndOfValues(record.changes, number);
    if (!end.ok()) return InFile(log_path, end.status());
    if (record.end <= contents.durable_bytes) bytes = std::max(bytes, *end);
  }
  if (file != nullptr) WINNOW_RETURN_IF_ERROR(file->CheckSize(bytes));
  return bytes;
}

absl::Status DropFromFirstTornValue(LogContents& contents, const ValueFile& file,
                                    uint64_t log_bytes) {
  std::vector<LogRecord>& records = contents.records;
  for (size_t i = 0; i < records.size(); ++i) {
    if (records[i].end <= contents.durable_bytes) continue;
    absl::Status status = CheckValues(records[i].changes, records[i].first_sequence, file);
    if (status.ok()) continue;
    if (!absl::IsDataLoss(status)) return status;
    contents.dropped_bytes = log_bytes - records[i].offset;
    contents.dropped_records += records.size() - i - 1;
    records.resize(i);
  }
  return absl::OkStatus();
}

}  // namespace winnow
