#include "db/sharing/live_log.h"

#include <algorithm>
#include <optional>

#include "db/format/file_names.h"
#include "util/status.h"

namespace winnow {

// What has been drained is in the file, and the rest in the ring. A peer may overwrite that while
// it is copied, but only once it is drained too.
absl::StatusOr<std::span<const LogRecord>> LiveLog::ReadRecords(const Folder& folder,
                                                                const SharedHeader& header,
                                                                uint64_t end) {
  constexpr uint64_t kUsualPieceBytes = 64 << 10;
  piece_.Trim(kUsualPieceBytes);
  records_.clear();
  const Ring* const ring = writer->ring();
  uint64_t piece_bytes = kUsualPieceBytes;
  for (bool may_use_mapping = true; records_.empty();) {
    const LogPlace drained(header.drained.load(std::memory_order_acquire));
    if (!drained.IsIn(number())) break;
    const bool is_in_ring = ring != nullptr && followed_bytes >= drained.offset();
    const uint64_t left = (is_in_ring ? end : std::min(end, drained.offset())) - followed_bytes;
    const std::span<char> piece = piece_.Take(std::min(left, piece_bytes));
    if (!is_in_ring) {
      WINNOW_RETURN_IF_ERROR(writer->file().ReadAt(followed_bytes, piece));
    } else if (!may_use_mapping || !ring->Load(followed_bytes, piece)) {
      WINNOW_RETURN_IF_ERROR(ring->Read(followed_bytes, piece));
    }
    Parse(piece);
    if (!records_.empty() || (is_in_ring && header.drained != drained.word())) continue;

    const std::optional<uint64_t> first_bytes =
        RecordBytes({piece.data(), piece.size()}, writer->id().identity, followed_bytes);
    if (first_bytes > piece.size() && first_bytes <= left) {
      piece_bytes = *first_bytes;
    } else if (!is_in_ring || !std::exchange(may_use_mapping, false)) {
      return DamageError(folder.PathOf(is_in_ring ? RingName(number()) : LogName(number())),
                         "the record for offset ", followed_bytes, " of the log is damaged");
    }
  }
  return records_;
}

void LiveLog::Parse(std::span<const char> bytes) {
  std::string_view rest(bytes.data(), bytes.size());
  for (uint64_t offset = followed_bytes;;) {
    const std::optional<LogRecord> record = RecordAt(rest, writer->id().identity, offset);
    if (!record) return;
    records_.push_back(*record);
    rest.remove_prefix(record->end - offset);
    offset = record->end;
  }
}

}  // namespace winnow
