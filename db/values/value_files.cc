#include "db/values/value_files.h"

#include <algorithm>

#include "db/format/file_names.h"
#include "util/assert.h"
#include "util/status.h"

namespace winnow {

absl::Status UnlistedValuesError(const Table& table, uint64_t number) {
  return DamageError(table.path(), "needs values in ", ValueFileName(number),
                     " that the manifest does not list");
}

const ValueFileRef* ValueFiles::Find(uint64_t number) const {
  const auto found = std::ranges::lower_bound(files_, number, {}, &ValueFileRef::number);
  return found != files_.end() && found->number() == number ? &*found : nullptr;
}

std::vector<ListedValueFile> ValueFiles::List() const {
  std::vector<ListedValueFile> listed;
  listed.reserve(files_.size());
  for (const ValueFileRef& file : files_) listed.push_back(file.listing());
  return listed;
}

absl::StatusOr<std::string_view> ValueFiles::Read(const Entry& entry, ValueReader& reader) const {
  const uint64_t number = ValueAddress::Of(entry).file;
  if (const ValueFileRef* found = Find(number)) return reader.Read(*found->file, entry);
  return DamageError(ValueFileName(number), "is needed, but is not in the manifest");
}

void ValueFiles::Add(ValueFileRef file) {
  const auto place = std::ranges::lower_bound(files_, file.number(), {}, &ValueFileRef::number);
  if (place != files_.end() && place->number() == file.number()) {
    *place = std::move(file);
  } else {
    files_.insert(place, std::move(file));
  }
}

void ValueFiles::SetDurableBytes(uint64_t log_number, uint64_t bytes) {
  if (ValueFileRef* file = FindMutable(log_number)) file->durable_bytes = bytes;
}

absl::Status ValueFiles::AddUsesOf(const Table& table) {
  for (const auto& [number, bytes] : table.properties().value_file_uses) {
    ValueFileRef* file = FindMutable(number);
    if (file == nullptr || bytes > file->durable_bytes) return UnlistedValuesError(table, number);
    file->live_bytes += bytes;
  }
  return absl::OkStatus();
}

void ValueFiles::RemoveUsesOf(const Table& table) {
  for (const auto& [number, bytes] : table.properties().value_file_uses) {
    ValueFileRef* file = FindMutable(number);
    WINNOW_ASSERT(file != nullptr && file->live_bytes >= bytes);
    file->live_bytes -= bytes;
  }
}

void ValueFiles::DropUnused(std::span<const ListedLog> logs) {
  for (ValueFileRef& file : files_) {
    file.is_logged = std::ranges::binary_search(logs, file.number(), {}, &ListedLog::number);
  }
  std::erase_if(files_,
                [](const ValueFileRef& file) { return !file.is_logged && file.live_bytes == 0; });
}

}  // namespace winnow
