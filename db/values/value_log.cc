#include "db/values/value_log.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "util/hash.h"
#include "util/status.h"

namespace winnow {

LargeValues CountLargeValues(std::span<const Changes> group, const ValueOptions& options) {
  LargeValues large;
  for (const Changes& changes : group) {
    if (changes.encoded.size() < options.large_value_bytes || options.large_value_bytes == 0) {
      continue;
    }
    ForEachChange(changes.encoded, 0, [&](const Entry& change) {
      if (!options.Separates(change)) return;
      ++large.count;
      large.bytes += change.value.size();
    });
  }
  return large;
}

absl::StatusOr<ValueLog> ValueLog::Create(const Folder& folder, const ValueFileLoader& loader,
                                          const FileId& log, const ValueOptions& options) {
  absl::Cleanup discard = [&] { loader.Discard(log.number); };
  const FileId id = {log.store, log.number, Mix(log.identity)};
  WINNOW_ASSIGN_OR_RETURN(ValueFileWriter writer, ValueFileWriter::Create(folder, id));
  WINNOW_RETURN_IF_ERROR(writer.Sync());
  WINNOW_ASSIGN_OR_RETURN(auto file, loader.OpenNew(writer.listing(), id.store));
  std::move(discard).Cancel();
  return ValueLog(std::move(writer), std::move(file), options);
}

absl::StatusOr<ValueLog> ValueLog::Reopen(const Folder& folder,
                                          std::shared_ptr<const ValueFile> file,
                                          const ValueOptions& options) {
  WINNOW_ASSIGN_OR_RETURN(ValueFileWriter writer, ValueFileWriter::Reopen(folder, file->id()));
  writer.Seek(kFileHeaderBytes);
  return ValueLog(std::move(writer), std::move(file), options);
}

absl::Status ValueLog::Follow(const Changes& changes) {
  WINNOW_ASSIGN_OR_RETURN(const uint64_t end, EndOfValues(changes, file_->id().number));
  writer_.Seek(std::max(end, size()));
  file_->NoteGrowth(size());
  return absl::OkStatus();
}

ValueLog::Separated ValueLog::Separate(std::span<const Changes> group, Sequence first) {
  constexpr size_t kKeptBytes = size_t{4} << 20;

  writer_.DropUnwritten();  // The last group may have run out of memory.
  changes_.clear();
  if (changes_.capacity() > kKeptBytes) std::string().swap(changes_);
  Separated separated = {{.has_large_puts = true}, 0};
  for (const Changes& changes : group) {
    ForEachChange(changes.encoded, first + separated.changes.count, [&](const Entry& change) {
      if (!options_.Separates(change)) return AppendChange(changes_, change);
      const std::string address =
          writer_.Add(change, Compress(options_.compression, change.value, compressed_)).Encode();
      AppendChange(changes_, WithAddress(change, address));
      separated.address_bytes += address.size();
    });
    separated.changes.count += changes.count;
    separated.changes.has_range_deletes |= changes.has_range_deletes;
  }
  compressed_.Trim(kKeptBytes);
  separated.changes.encoded = changes_;
  return separated;
}

absl::Status ValueLog::Append() {
  WINNOW_ASSERT(!broken_);
  absl::Status status = writer_.WriteOut();
  broken_ = !status.ok();
  file_->NoteGrowth(size());
  return status;
}

absl::StatusOr<uint64_t> EndOfValues(const Changes& changes, std::optional<uint64_t> number) {
  uint64_t end = 0;
  if (!changes.has_large_puts) return end;
  bool are_its_own = true;
  ForEachChange(changes.encoded, 0, [&](const Entry& change) {
    if (!IsLarge(change.kind)) return;
    const ValueAddress address = ValueAddress::Of(change);
    are_its_own &= address.file == number;
    end = std::max(end, address.end());
  });
  if (are_its_own) return end;
  return absl::DataLossError("needs a value file that the manifest does not list");
}

absl::Status CheckValues(const Changes& changes, Sequence first, const ValueFile& file) {
  absl::Status status;
  if (!changes.has_large_puts) return status;
  Scratch buffer;
  ForEachChange(changes.encoded, first, [&](const Entry& change) {
    if (status.ok() && IsLarge(change.kind)) status = file.ReadRecord(change, buffer).status();
  });
  return status;
}

}  // namespace winnow
