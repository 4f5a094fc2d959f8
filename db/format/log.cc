#include "db/format/log.h"

#include <algorithm>

#include "db/format/file_names.h"
#include "db/format/log_padding.h"
#include "util/coding.h"
#include "util/hash.h"
#include "util/status.h"

namespace winnow {
namespace {

uint32_t HeaderCheck(const char* header, uint64_t salt) {
  return static_cast<uint32_t>(Mix(LoadFixed<uint64_t>(header + 4) ^ Mix(salt)));
}

std::vector<LogRecord> FindRecords(std::string_view tail, uint64_t tail_offset, uint64_t identity) {
  std::vector<LogRecord> records;
  for (uint64_t offset = tail_offset; offset < tail_offset + tail.size();) {
    const std::optional<LogRecord> record =
        RecordAt(tail.substr(offset - tail_offset), identity, offset);
    if (record) records.push_back(*record);
    offset = record ? record->end : offset + 1;
  }
  return records;
}

}  // namespace

void SealRecord(std::span<char> record, uint64_t identity, uint64_t offset) {
  const std::string_view body(record.data() + kRecordHeaderBytes,
                              record.size() - kRecordHeaderBytes);
  StoreFixed(record.data() + 4, static_cast<uint32_t>(body.size()));
  StoreFixed(record.data() + 8, static_cast<uint32_t>(Checksum(body, identity + offset)));
  StoreFixed(record.data(), HeaderCheck(record.data(), identity + offset));
}

std::optional<uint64_t> RecordBytes(std::string_view bytes, uint64_t identity, uint64_t offset) {
  if (bytes.size() < kRecordHeaderBytes ||
      LoadFixed<uint32_t>(bytes.data()) != HeaderCheck(bytes.data(), identity + offset)) {
    return std::nullopt;
  }
  return kRecordHeaderBytes + LoadFixed<uint32_t>(bytes.data() + 4);
}

std::optional<std::string_view> RecordBody(std::string_view bytes, uint64_t identity,
                                           uint64_t offset) {
  const std::optional<uint64_t> size = RecordBytes(bytes, identity, offset);
  if (!size || *size > bytes.size()) return std::nullopt;
  const std::string_view body = bytes.substr(kRecordHeaderBytes, *size - kRecordHeaderBytes);
  const auto check = static_cast<uint32_t>(Checksum(body, identity + offset));
  return check == LoadFixed<uint32_t>(bytes.data() + 8) ? std::optional(body) : std::nullopt;
}

std::optional<LogRecord> RecordAt(std::string_view bytes, uint64_t identity, uint64_t offset) {
  const std::optional<std::string_view> body = RecordBody(bytes, identity, offset);
  if (!body) return std::nullopt;

  Decoder in(*body);
  LogRecord record = {offset, offset + kRecordHeaderBytes + body->size(), in.Varint(), in.Varint()};
  record.changes = ParseChanges(in.rest()).value_or(Changes());
  if (record.changes.count == 0 || record.first_sequence == 0 ||
      record.first_sequence > kMaxSequence - record.changes.count) {
    return std::nullopt;
  }
  return record;
}

size_t MostRecordBytes(std::span<const Changes> group) {
  size_t bytes = kRecordHeaderBytes + 2 * kMaxVarintBytes;
  for (const Changes& changes : group) bytes += changes.encoded.size();
  return bytes;
}

std::string_view EncodeRecord(Sequence first, std::span<const Changes> group, uint64_t synced_bytes,
                              uint64_t identity, uint64_t offset, char* buffer) {
  WINNOW_ASSERT(std::ranges::none_of(group, &Changes::has_relative_changes));
  char* end = StoreVarint(StoreVarint(buffer + kRecordHeaderBytes, synced_bytes), first);
  for (const Changes& changes : group) {
    end = std::copy(changes.encoded.begin(), changes.encoded.end(), end);
  }
  SealRecord({buffer, end}, identity, offset);
  return {buffer, end};
}

absl::StatusOr<OpenedLog> OpenedLog::Open(const Folder& folder, const ListedLog& listed) {
  OpenedLog log;
  WINNOW_RETURN_IF_ERROR(log.OpenFile(folder, listed));
  if (listed.ring_bytes == 0) return log;
  const std::string path = folder.PathOf(RingName(listed.number));
  const auto ring = folder.OpenFile(RingName(listed.number));
  if (!ring.ok())
    return absl::IsNotFound(ring.status()) ? DamageError(path, "is missing") : ring.status();
  absl::StatusOr<RingTail> tail =
      RingTail::Read(**ring, path, listed.identity, listed.ring_bytes, log.file_bytes_);
  // A power loss may leave any part of a ring. If that was needed, the log will prove too short.
  if (absl::IsDataLoss(tail.status()) && !listed.IsOfThisBoot(folder.files())) return log;
  WINNOW_ASSIGN_OR_RETURN(log.undrained_, std::move(tail));
  // What a live writer overwrote while the ring was read is in the log's file by now.
  if (!log.undrained_.bytes.empty()) WINNOW_RETURN_IF_ERROR(log.OpenFile(folder, listed));
  return log;
}

absl::Status OpenedLog::OpenFile(const Folder& folder, const ListedLog& listed) {
  WINNOW_ASSIGN_OR_RETURN(file_, folder.OpenFile(LogName(listed.number)));
  WINNOW_ASSIGN_OR_RETURN(file_bytes_, UsedLogBytes(*file_, listed.identity));
  return absl::OkStatus();
}

absl::StatusOr<std::string> OpenedLog::ReadFrom(uint64_t offset) const {
  std::string bytes;
  bytes.reserve(size() - offset);
  bytes.resize(file_bytes_ - std::min(offset, file_bytes_));
  if (!bytes.empty()) WINNOW_RETURN_IF_ERROR(file_->ReadAt(offset, bytes));
  undrained_.Complete(bytes, offset);
  return bytes;
}

std::vector<LogRecord> FindLogRecords(std::string_view bytes, uint64_t identity) {
  return FindRecords(bytes.substr(std::min(bytes.size(), kFileHeaderBytes)), kFileHeaderBytes,
                     identity);
}

absl::StatusOr<LogContents> ParseLog(std::string_view bytes, const FileId& id,
                                     std::optional<uint64_t> closed_bytes, bool is_newest) {
  WINNOW_ASSIGN_OR_RETURN(const FileHeader header, ParseFileHeader(FileType::kLog, bytes));
  if (!header.id.IsSameFile(id))
    return absl::DataLossError("is not the log that the manifest lists");
  return ParseLogTail(bytes.substr(kFileHeaderBytes), kFileHeaderBytes, id.identity, closed_bytes,
                      is_newest);
}

absl::StatusOr<LogContents> ParseLogTail(std::string_view tail, uint64_t offset, uint64_t identity,
                                         std::optional<uint64_t> closed_bytes, bool is_newest) {
  const uint64_t size = offset + tail.size();
  if (closed_bytes && size < *closed_bytes) {
    return absl::DataLossError(
        Cat("is cut short: it has ", size, " of its ", *closed_bytes, " bytes"));
  }
  const uint64_t limit = closed_bytes && !is_newest ? *closed_bytes : size;

  LogContents contents = {FindRecords(tail, offset, identity)};
  uint64_t good_bytes = offset;
  uint64_t durable_bytes = closed_bytes.value_or(0);
  size_t good_records = 0;
  for (const LogRecord& record : contents.records) {
    if (record.end > limit) break;
    durable_bytes = std::max(durable_bytes, record.synced_bytes);
    if (record.offset != good_bytes) continue;
    good_bytes = record.end;
    ++good_records;
  }
  if (good_bytes < durable_bytes) {
    return absl::DataLossError(Cat("the record at offset ", good_bytes, " is damaged"));
  }
  contents.durable_bytes = durable_bytes;
  contents.dropped_records = contents.records.size() - good_records;
  // Past a recorded length, bytes that hold no record are only the start of a write that failed.
  if ((!closed_bytes || contents.dropped_records > 0) &&
      !IsPadding(tail.substr(good_bytes - offset), identity, good_bytes)) {
    contents.dropped_bytes = size - good_bytes;
  }
  contents.records.resize(good_records);
  return contents;
}

absl::Status CheckSequences(std::span<const LogRecord> records, Sequence last) {
  for (const LogRecord& record : records) {
    if (record.first_sequence != last + 1) {
      return absl::DataLossError(
          Cat("the record at offset ", record.offset, " does not follow the one before it"));
    }
    last = record.last_sequence();
  }
  return absl::OkStatus();
}

}  // namespace winnow
