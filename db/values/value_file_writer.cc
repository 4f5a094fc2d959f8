#include "db/values/value_file_writer.h"

#include "db/format/file_names.h"
#include "util/status.h"

namespace winnow {

absl::StatusOr<ValueFileWriter> ValueFileWriter::Create(const Folder& folder, const FileId& id) {
  WINNOW_ASSIGN_OR_RETURN(auto file, folder.CreateFile(ValueFileName(id.number)));
  WINNOW_RETURN_IF_ERROR(file->Append(EncodeFileHeader(FileType::kValues, id)));
  return ValueFileWriter(std::move(file), id);
}

absl::StatusOr<ValueFileWriter> ValueFileWriter::Reopen(const Folder& folder, const FileId& id) {
  WINNOW_ASSIGN_OR_RETURN(auto file, folder.ReopenFile(ValueFileName(id.number)));
  return ValueFileWriter(std::move(file), id);
}

ValueAddress ValueFileWriter::Add(const Entry& entry, const PackedBytes& value) {
  const size_t before = unwritten_.size();
  AppendValueRecord(unwritten_, {WithAddress(entry, {}), value}, id_.identity, size_ + before);
  return {id_.number, size_ + before, unwritten_.size() - before};
}

ValueAddress ValueFileWriter::AddRaw(std::string_view bytes) {
  unwritten_.append(bytes);
  return {id_.number, size_ + unwritten_.size() - bytes.size(), bytes.size()};
}

absl::Status ValueFileWriter::WriteOut() {
  // Write-back starts as each piece of this size fills, so the disk works beside the writer.
  constexpr uint64_t kPieceBytes = uint64_t{1} << 20;
  constexpr size_t kKeptBytes = size_t{4} << 20;

  if (unwritten_.empty()) return absl::OkStatus();
  absl::Status status = file_->Append(unwritten_);
  if (status.ok()) size_ += unwritten_.size();
  unwritten_.clear();
  if (unwritten_.capacity() > kKeptBytes) std::string().swap(unwritten_);

  if (const uint64_t whole = size_ - size_ % kPieceBytes; whole > written_back_bytes_) {
    file_->StartWriteBack(written_back_bytes_, whole - written_back_bytes_);
    written_back_bytes_ = whole;
  }
  return status;
}

absl::Status ValueFileWriter::Sync() {
  WINNOW_RETURN_IF_ERROR(file_->Sync());
  synced_bytes_ = size_;
  return absl::OkStatus();
}

}  // namespace winnow
