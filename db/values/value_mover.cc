#include "db/values/value_mover.h"

#include "db/format/file_names.h"
#include "table/table_check.h"
#include "util/status.h"

namespace winnow {

absl::StatusOr<std::optional<Entry>> ValueMover::Move(const Entry& entry) {
  constexpr size_t kWriteBytes = size_t{256} << 10;

  const absl::StatusOr<PackedBytes> value = PackedValue(entry);
  if (IsDamage(value.status())) {
    const Collection::Loss loss = collection_.on_damage(entry, value.status());
    if (loss == Collection::Loss::kKeepAddress) return entry;
    if (loss == Collection::Loss::kDropEntry) return std::nullopt;
  }
  WINNOW_RETURN_IF_ERROR(value.status());

  if (!writer_) WINNOW_RETURN_IF_ERROR(BeginFile());
  const ValueAddress address = writer_->Add(entry, *value);
  if (address.end() >= file_bytes_) {
    WINNOW_RETURN_IF_ERROR(Finish());
  } else if (writer_->unwritten_bytes() >= kWriteBytes) {
    WINNOW_RETURN_IF_ERROR(writer_->WriteOut());
  }
  address_ = address.Encode();
  return WithAddress(entry, address_);
}

// A value that is already in a file is copied as it is, without being uncompressed.
absl::StatusOr<PackedBytes> ValueMover::PackedValue(const Entry& entry) {
  if (!IsLarge(entry.kind)) return Compress(options_.compression, entry.value, packed_);
  const uint64_t number = ValueAddress::Of(entry).file;
  const std::shared_ptr<const ValueFile>& file = collection_.files.at(number);
  if (file == nullptr) return DamageError(ValueFileName(number), "is missing");
  WINNOW_ASSIGN_OR_RETURN(const ValueRecord record, file->ReadRecord(entry, packed_));
  return record.value;
}

absl::Status ValueMover::BeginFile() {
  const FileId id = file_ids_.Next();
  files_.push_back({id.number, id.identity});  // First, so that no file is made and then forgotten.
  WINNOW_ASSIGN_OR_RETURN(writer_, ValueFileWriter::Create(folder_, id));
  return absl::OkStatus();
}

absl::Status ValueMover::Finish() {
  if (!writer_) return absl::OkStatus();
  WINNOW_RETURN_IF_ERROR(writer_->WriteOut());
  WINNOW_RETURN_IF_ERROR(writer_->Sync());
  files_.back() = writer_->listing();
  writer_.reset();
  return absl::OkStatus();
}

}  // namespace winnow
