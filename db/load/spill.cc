#include "db/load/spill.h"

#include <algorithm>

#include "db/format/batch.h"
#include "db/format/file_names.h"
#include "util/hash.h"
#include "util/keys.h"
#include "util/prefetch.h"
#include "util/status.h"

namespace winnow {

// If a crash leaves it a name, it passes for a table that was never finished, which Open clears
// away.
absl::StatusOr<std::shared_ptr<SpillFile>> SpillFile::Create(const Folder& folder,
                                                             FileIdSource& file_ids) {
  const FileId id = file_ids.Next();
  const Path path = folder / TableName(id.number);
  WINNOW_ASSIGN_OR_RETURN(std::unique_ptr<NewFile> file, folder.files().CreateFile(path));
  WINNOW_RETURN_IF_ERROR(folder.files().Remove(path));
  WINNOW_RETURN_IF_ERROR(file->Append(EncodeFileHeader(FileType::kTable, id)));
  return std::make_shared<SpillFile>(std::move(file), path.text(), id.identity);
}

// An address has room for the check, in place of a file's number.
absl::StatusOr<ValueAddress> SpillFile::Append(std::string_view bytes) {
  const uint64_t check = Checksum(bytes, identity_);
  const std::lock_guard lock(mutex_);
  if (failure_.ok()) failure_ = file_->Append(bytes);
  WINNOW_RETURN_IF_ERROR(failure_);
  return ValueAddress{check, std::exchange(size_, size_ + bytes.size()), bytes.size()};
}

absl::StatusOr<std::string_view> SpillFile::Read(const ValueAddress& address,
                                                 Scratch& buffer) const {
  const std::span<char> room = buffer.Take(address.bytes);
  WINNOW_RETURN_IF_ERROR(file_->ReadAt(address.offset, room));
  const std::string_view bytes(room.data(), room.size());
  if (Checksum(bytes, identity_) == address.file) return bytes;
  return absl::InternalError(Cat(path_, ": the disk gave back other bytes than a load wrote"));
}

absl::Status SpilledRunWriter::Add(Entry entry) {
  std::string& last = run_.last_key;
  const size_t shared = SharedLength(last, entry.key);
  if (!run_.blocks.empty() && shared == entry.key.size()) return absl::OkStatus();
  if (block_.empty()) run_.blocks.push_back({{}, std::string(entry.key)});
  entry.key.remove_prefix(shared);
  last.resize(shared);
  last.append(entry.key);
  AppendVarint(block_, shared);
  AppendChange(block_, entry);
  return block_.size() < block_bytes_ ? absl::OkStatus() : EndBlock();
}

absl::Status SpilledRunWriter::EndBlock() {
  if (block_.empty()) return absl::OkStatus();
  WINNOW_ASSIGN_OR_RETURN(run_.blocks.back().address, run_.file->Append(block_));
  block_.clear();
  return absl::OkStatus();
}

absl::Status SpilledRunReader::Seek(std::string_view key) {
  const auto after = std::ranges::partition_point(
      run_->blocks, [&](const SpilledRun::Block& block) { return block.first_key <= key; });
  next_block_ = static_cast<size_t>(std::max<ptrdiff_t>(after - run_->blocks.begin() - 1, 0));
  WINNOW_RETURN_IF_ERROR(NextBlock());
  while (is_valid_ && CompareKeys(entry_.key, key) < 0) WINNOW_RETURN_IF_ERROR(Next());
  return absl::OkStatus();
}

absl::Status SpilledRunReader::NextBlock() {
  is_valid_ = next_block_ < run_->blocks.size();
  if (!is_valid_) return absl::OkStatus();
  const SpilledRun::Block& block = run_->blocks[next_block_++];
  WINNOW_ASSIGN_OR_RETURN(const std::string_view bytes, run_->file->Read(block.address, block_));
  in_ = Decoder(bytes);
  key_.assign(block.first_key.begin(), block.first_key.end());
  return Decode();
}

absl::Status SpilledRunReader::Decode() {
  shared_ = in_.Varint();
  entry_ = DecodeChange(in_);
  WINNOW_ASSERT(in_.ok());
  FetchLine(entry_.key.data() + 2 * kCacheLineBytes);  // No hardware follows so many streams.
  const size_t size = shared_ + entry_.key.size();
  if (size > key_.size()) key_.resize(size);
  CopyKey(entry_.key, key_.data() + shared_);
  entry_.key = {key_.data(), size};
  return absl::OkStatus();
}

}  // namespace winnow
