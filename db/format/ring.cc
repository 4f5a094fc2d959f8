#include "db/format/ring.h"

#include <algorithm>
#include <optional>

#include "db/format/file_names.h"
#include "util/coding.h"
#include "util/status.h"

namespace winnow {
namespace {

constexpr int kRingEndBits = 40;

uint64_t SealedEnd(uint64_t end, uint64_t identity) {
  return end | Mix(identity + end) << kRingEndBits;
}

template <typename File>
absl::Status ReadAround(const File& ring, uint64_t capacity, uint64_t offset,
                        std::span<char> bytes) {
  const uint64_t position = offset & (capacity - 1);
  const size_t before_wrap = std::min(bytes.size(), capacity - position);
  WINNOW_RETURN_IF_ERROR(ring.ReadAt(kRingHeaderBytes + position, bytes.first(before_wrap)));
  return before_wrap == bytes.size() ? absl::OkStatus()
                                     : ring.ReadAt(kRingHeaderBytes, bytes.subspan(before_wrap));
}

// The kernel may copy the word in pieces while a writer changes it, so only one that stays wrong
// is damaged.
absl::StatusOr<uint64_t> ReadRingEnd(const ReadableFile& ring, std::string_view path,
                                     uint64_t identity) {
  for (std::optional<uint64_t> last;;) {
    char bytes[sizeof(uint64_t)];
    WINNOW_RETURN_IF_ERROR(ring.ReadAt(kFileHeaderBytes, bytes));
    const auto word = LoadFixed<uint64_t>(bytes);
    const uint64_t end = word & ((uint64_t{1} << kRingEndBits) - 1);
    if (word == SealedEnd(end, identity)) return end;
    if (std::exchange(last, word) == word) return DamageError(path, "its end is damaged");
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<Ring>> Ring::Create(const Folder& folder, const FileId& log,
                                                   uint64_t capacity) {
  FileId id = log;
  id.identity = RingIdentity(log.identity);
  std::string header = EncodeFileHeader(FileType::kRing, id);
  AppendFixed(header, SealedEnd(0, id.identity));
  WINNOW_ASSIGN_OR_RETURN(std::unique_ptr<NewFile> file, folder.CreateFile(RingName(id.number)));
  WINNOW_RETURN_IF_ERROR(file->Append(header));
  // Real writes, so that a full disk shows here and not as a fault.
  const std::string zeros(std::min<uint64_t>(capacity, 256 << 10), '\0');
  for (uint64_t filled = 0; filled < capacity; filled += zeros.size()) {
    WINNOW_RETURN_IF_ERROR(file->Append(zeros));
  }
  std::unique_ptr<WritableMapping> mapping = file->Map();
  if (mapping == nullptr) return absl::UnimplementedError("the ring cannot be mapped");
  return std::make_unique<Ring>(std::move(file), std::move(mapping), id.identity, capacity);
}

absl::StatusOr<std::unique_ptr<Ring>> Ring::Reopen(const Folder& folder, const FileId& log,
                                                   uint64_t capacity) {
  WINNOW_ASSIGN_OR_RETURN(std::unique_ptr<NewFile> file, folder.ReopenFile(RingName(log.number)));
  file->Seek(kRingHeaderBytes + capacity);
  std::unique_ptr<WritableMapping> mapping = file->Map();
  return std::make_unique<Ring>(std::move(file), std::move(mapping), RingIdentity(log.identity),
                                capacity);
}

bool Ring::Append(uint64_t offset, std::string_view bytes) {
  const uint64_t position = offset & (capacity_ - 1);
  const size_t before_wrap = std::min(bytes.size(), capacity_ - position);
  return mapping_ != nullptr &&
         mapping_->Store(kRingHeaderBytes + position, bytes.substr(0, before_wrap)) &&
         (before_wrap == bytes.size() ||
          mapping_->Store(kRingHeaderBytes, bytes.substr(before_wrap))) &&
         mapping_->StoreWord(kFileHeaderBytes, SealedEnd(offset + bytes.size(), identity_));
}

absl::Status Ring::Read(uint64_t offset, std::span<char> bytes) const {
  return ReadAround(*file_, capacity_, offset, bytes);
}

bool Ring::Load(uint64_t offset, std::span<char> bytes) const {
  const uint64_t position = offset & (capacity_ - 1);
  const size_t before_wrap = std::min(bytes.size(), capacity_ - position);
  return mapping_ != nullptr &&
         mapping_->Load(kRingHeaderBytes + position, bytes.first(before_wrap)) &&
         (before_wrap == bytes.size() ||
          mapping_->Load(kRingHeaderBytes, bytes.subspan(before_wrap)));
}

absl::StatusOr<RingTail> RingTail::Read(const ReadableFile& ring, std::string_view path,
                                        uint64_t log_identity, uint64_t capacity, uint64_t first) {
  WINNOW_ASSIGN_OR_RETURN(const uint64_t size, ring.Size());
  if (size < kRingHeaderBytes + capacity) return CutShortError(path, size);
  WINNOW_ASSIGN_OR_RETURN(const uint64_t end, ReadRingEnd(ring, path, RingIdentity(log_identity)));
  if (end <= first) return RingTail();
  RingTail tail = {std::max(first, end - std::min(end, capacity))};
  tail.bytes.resize(end - tail.offset);
  WINNOW_RETURN_IF_ERROR(ReadAround(ring, capacity, tail.offset, tail.bytes));
  return tail;
}

RingTail RingTail::LapOf(std::string_view ring, uint64_t first) {
  const std::string_view lap = ring.substr(std::min(ring.size(), kRingHeaderBytes));
  if (lap.empty()) return {};
  const size_t position = std::min(first & (std::bit_ceil(lap.size()) - 1), lap.size());
  return {first, Cat(lap.substr(position), lap.substr(0, position))};
}

void RingTail::Complete(std::string& log, uint64_t log_offset) const {
  if (end() <= log_offset + log.size()) return;
  log.resize(std::max(log_offset + log.size(), offset) - log_offset);
  log.append(bytes, log_offset + log.size() - offset);
}

}  // namespace winnow
