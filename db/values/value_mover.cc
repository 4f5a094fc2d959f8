#include "db/values/value_mover.h"

#include <algorithm>
#include "db/format/file_names.h"
#include "table/table_check.h"
#include "util/status.h"

namespace winnow {

absl::StatusOr<Entry> ValueMover::Move(const Entry& entry) {
  constexpr size_t kWriteBytes = size_t{256} << 10;

  const absl::StatusOr<PackedBytes> value = PackedValue(entry);
  std::string_view damaged;
  if (!value.ok()) {
    using enum Collection::Loss;
    const Collection::Loss loss =
        IsDamage(value.status()) ? collection_.on_damage(entry, value.status()) : kFailMerge;
    if (loss == kFailMerge) return value.status();
    if (loss == kKeepAddress) return entry;
    if (loss == kDeleteKey) return Entry{entry.key, {}, entry.sequence, EntryKind::kDelete};
    WINNOW_ASSIGN_OR_RETURN(damaged, DamagedBytes(ValueAddress::Of(entry)));
  }

  if (!writer_) WINNOW_RETURN_IF_ERROR(BeginFile());
  const ValueAddress address = value.ok() ? writer_->Add(entry, *value) : writer_->AddRaw(damaged);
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

// Zeros stand for what is past the end of the file.
absl::StatusOr<std::string_view> ValueMover::DamagedBytes(const ValueAddress& address) {
  const ValueFile& file = *collection_.files.at(address.file);
  const std::span<char> bytes = packed_.Take(address.bytes);
  std::ranges::fill(bytes, '\0');
  const uint64_t held = std::clamp(file.size(), address.offset, address.end()) - address.offset;
  WINNOW_RETURN_IF_ERROR(file.ReadAt(address.offset, bytes.first(held)));
  return std::string_view(bytes.data(), bytes.size());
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
