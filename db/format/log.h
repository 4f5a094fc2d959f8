// The write-ahead log: a file header, then one record for each group of writes.
//
//   record = header check (4) | body size (4) | body check (4) | body
//   body   = bytes known to be synced (varint) | first sequence (varint) | changes
//
// Both checks are salted with the log's identity and the record's offset. The header has its own,
// so that a reader can search past damage for later records in linear time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "db/format/batch.h"
#include "db/format/manifest.h"
#include "db/format/ring.h"
#include "table/file_header.h"
#include "util/file_system.h"
#include "util/folder.h"

namespace winnow {

inline constexpr size_t kRecordHeaderBytes = 12;

// Fills in the header at the start of `record`, which is to be stored at `offset`.
void SealRecord(std::span<char> record, uint64_t identity, uint64_t offset);

// Of a record that starts `bytes`, which are stored at `offset`: its whole size if its header is
// intact, and its body if all of it is.
std::optional<uint64_t> RecordBytes(std::string_view bytes, uint64_t identity, uint64_t offset);
std::optional<std::string_view> RecordBody(std::string_view bytes, uint64_t identity,
                                           uint64_t offset);

// The record for a group of writes, which is to be stored at `offset` of a log. It lies in
// `buffer`, which has MostRecordBytes.
size_t MostRecordBytes(std::span<const Changes> group);
std::string_view EncodeRecord(Sequence first, std::span<const Changes> group, uint64_t synced_bytes,
                              uint64_t identity, uint64_t offset, char* buffer);

// A log, and how much of it was written when it was opened, in its file or in its ring.
class OpenedLog {
 public:
  static absl::StatusOr<OpenedLog> Open(const Folder& folder, const ListedLog& listed);

  uint64_t size() const { return std::max(file_bytes_, undrained_.end()); }
  uint64_t file_bytes() const { return file_bytes_; }
  // The bytes from `offset` on.
  absl::StatusOr<std::string> ReadFrom(uint64_t offset) const;

 private:
  absl::Status OpenFile(const Folder& folder, const ListedLog& listed);

  std::unique_ptr<ReadableFile> file_;
  uint64_t file_bytes_ = 0;
  RingTail undrained_;
};

struct LogRecord {
  Sequence last_sequence() const { return first_sequence + changes.count - 1; }
  uint64_t offset = 0;
  uint64_t end = 0;
  uint64_t synced_bytes = 0;
  Sequence first_sequence = 0;
  Changes changes = {};  // Well-formed, and at least one.
};

// The record that starts `bytes`, which are stored at `offset`, if it is intact.
std::optional<LogRecord> RecordAt(std::string_view bytes, uint64_t identity, uint64_t offset);

// Every intact record in a log's bytes, in order, searching on past any damage.
std::vector<LogRecord> FindLogRecords(std::string_view bytes, uint64_t identity);

struct LogContents {
  std::vector<LogRecord> records = {};  // The unbroken run from the start.
  uint64_t dropped_bytes = 0;           // What follows it, unless that is only padding.
  size_t dropped_records = 0;           // The intact ones among those bytes.
  uint64_t durable_bytes = 0;           // How much of the log is known to have been synced.
};

// Reads the log that should be `id`, and tells a torn tail from damage. Bad bytes are DataLoss if
// they were provably durable: before `closed_bytes`, or before a later record's sync offset. The
// message does not name the file.
//
// A failed write may leave a record past `closed_bytes`, whose sequences the next log takes again.
// So only the newest log is read on past that length. In any other, such records count as dropped.
absl::StatusOr<LogContents> ParseLog(std::string_view bytes, const FileId& id,
                                     std::optional<uint64_t> closed_bytes, bool is_newest);
// The same for `tail`, the bytes from `offset` on, where the records that were read earlier end.
absl::StatusOr<LogContents> ParseLogTail(std::string_view tail, uint64_t offset, uint64_t identity,
                                         std::optional<uint64_t> closed_bytes, bool is_newest);

// DataLoss unless the records number their changes on from `last`, with no gap or repeat.
absl::Status CheckSequences(std::span<const LogRecord> records, Sequence last);

}  // namespace winnow
