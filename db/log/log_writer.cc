#include "db/log/log_writer.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "db/format/file_names.h"
#include "db/format/log.h"
#include "util/out_of_memory.h"
#include "util/status.h"

namespace winnow {

absl::StatusOr<std::unique_ptr<LogWriter>> LogWriter::Create(const Folder& folder, const FileId& id,
                                                             std::unique_ptr<Ring> ring) {
  WINNOW_ASSIGN_OR_RETURN(auto file, folder.CreateFile(LogName(id.number)));
  WINNOW_RETURN_IF_ERROR(file->Append(EncodeFileHeader(FileType::kLog, id)));
  WINNOW_RETURN_IF_ERROR(file->Sync());
  return std::make_unique<LogWriter>(std::move(file), id, std::move(ring),
                                     folder.PathOf(RingName(id.number)));
}

absl::StatusOr<std::unique_ptr<LogWriter>> LogWriter::Reopen(const Folder& folder, const FileId& id,
                                                             uint64_t ring_bytes) {
  WINNOW_ASSIGN_OR_RETURN(auto file, folder.ReopenFile(LogName(id.number)));
  std::unique_ptr<Ring> ring;
  if (ring_bytes > 0) {
    WINNOW_ASSIGN_OR_RETURN(ring, Ring::Reopen(folder, id, ring_bytes));
  }
  return std::make_unique<LogWriter>(std::move(file), id, std::move(ring),
                                     folder.PathOf(RingName(id.number)));
}

LogWriter::LogWriter(std::unique_ptr<NewFile> file, const FileId& id, std::unique_ptr<Ring> ring,
                     std::string ring_path)
    : id_(id),
      ring_(std::move(ring)),
      ring_path_(std::move(ring_path)),
      file_(std::move(file)),
      piece_(ring_bytes() / kPiecesInRing, '\0') {}

absl::Status LogWriter::Append(Sequence first, std::span<const Changes> group, Route route) {
  constexpr size_t kKeptRecordBytes = size_t{4} << 20;
  char small_record[512];  // On the stack, which no other core has in its cache.
  const size_t most_bytes = MostRecordBytes(group);
  const std::string_view record = EncodeRecord(
      first, group, synced_bytes_, id_.identity, size(),
      most_bytes <= sizeof small_record ? small_record : large_record_.Take(most_bytes).data());
  if (route == Route::kRingIfPossible && AppendToRing(record)) return absl::OkStatus();

  const absl::Cleanup trim = [&] { large_record_.Trim(kKeptRecordBytes); };
  const std::lock_guard lock(mutex_);
  WINNOW_RETURN_IF_ERROR(DrainLocked());
  WINNOW_RETURN_IF_ERROR(AppendToFile(record));
  size_ = drained_bytes_.load();
  drain_requested_at_ = size();
  return absl::OkStatus();
}

bool LogWriter::AppendToRing(std::string_view record) {
  const uint64_t capacity = ring_bytes();
  const uint64_t end = size() + record.size();
  if (record.size() > capacity / kPiecesInRing ||
      end - drained_bytes_.load(std::memory_order_acquire) > capacity ||
      !ring_->Append(size(), record)) {
    return false;
  }
  size_.store(end, std::memory_order_release);
  return true;
}

absl::Status LogWriter::Drain() {
  const std::lock_guard lock(mutex_);
  return DrainLocked();
}

absl::Status LogWriter::DrainLocked() noexcept {
  for (const uint64_t end = size(); failure_.ok() && drained_bytes_ < end;) {
    const absl::StatusOr<std::string_view> piece = CatchOutOfMemory([&] { return ReadPiece(end); });
    if (piece.ok()) {
      AppendToFile(*piece).IgnoreError();
    } else {
      failure_ = piece.status();
      broken_ = has_lost_records_ = true;
    }
  }
  return failure_;
}

absl::StatusOr<std::string_view> LogWriter::ReadPiece(uint64_t end) {
  const uint64_t begin = drained_bytes_;
  const std::string_view piece(piece_.data(), std::min(piece_.size(), end - begin));
  WINNOW_RETURN_IF_ERROR(ring_->Read(begin, {piece_.data(), piece.size()}));
  size_t bytes = 0;
  while (const auto body = RecordBody(piece.substr(bytes), id_.identity, begin + bytes)) {
    bytes += kRecordHeaderBytes + body->size();
  }
  if (bytes > 0) return piece.substr(0, bytes);
  return DamageError(ring_path_, "the record for offset ", begin, " of its log is damaged");
}

absl::Status LogWriter::AppendToFile(std::string_view bytes) {
  failure_ = file_->Append(bytes);
  if (failure_.ok()) {
    drained_bytes_ += bytes.size();
  } else {
    broken_ = true;
  }
  return failure_;
}

absl::Status LogWriter::Sync() {
  const std::lock_guard lock(mutex_);
  absl::Status drained = DrainLocked();
  if (has_lost_records_) return drained;
  if (!is_drained()) WINNOW_RETURN_IF_ERROR(ring_->Sync());
  WINNOW_RETURN_IF_ERROR(file_->Sync());
  synced_bytes_ = size();
  return absl::OkStatus();
}

}  // namespace winnow
