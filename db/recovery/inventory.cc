#include "db/recovery/inventory.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "db/format/store_folder.h"
#include "table/table_check.h"
#include "util/status.h"

namespace winnow {
namespace {

absl::Status ReadFoundHeader(FileSystem& files, const std::string& path, FoundFile& found) {
  WINNOW_ASSIGN_OR_RETURN(const auto file, files.OpenFile(path));
  WINNOW_ASSIGN_OR_RETURN(found.bytes, file->Size());
  std::string header(std::min(found.bytes, kFileHeaderBytes), '\0');
  WINNOW_RETURN_IF_ERROR(file->ReadAt(0, header));
  found.id = UncheckedFileId(header);
  found.has_magic = header.starts_with(FileMagic(found.name.type));
  const absl::Status status = ParseFileHeader(found.name.type, header).status();
  found.header_is_intact = status.ok();
  return WithContext(path, status);
}

absl::StatusOr<std::vector<FoundFile>> FindFiles(FileSystem& files, const std::string& directory) {
  WINNOW_ASSIGN_OR_RETURN(const std::vector<std::string> names, files.List(directory));
  std::vector<FoundFile> found;
  for (const std::string& name : names) {
    const std::optional<NumberedFile> numbered = NumberedFile::Parse(name);
    if (!numbered) continue;
    FoundFile file = {*numbered};
    const absl::Status status = ReadFoundHeader(files, numbered->PathIn(directory), file);
    if (absl::IsNotFound(status)) continue;
    if (!IsDamage(status)) WINNOW_RETURN_IF_ERROR(status);
    found.push_back(file);
  }
  std::stable_sort(found.begin(), found.end(), [](const FoundFile& a, const FoundFile& b) {
    return a.name.number < b.name.number;
  });
  return found;
}

// A crash can leave files that are newer than the manifest. But a log takes no record until a
// manifest lists it, and a listed file goes only once a later manifest is in place.
std::vector<Damage> FindSignsOfStaleManifest(const Inventory& inventory,
                                             const std::string& directory) {
  const Manifest& manifest = inventory.manifest;
  std::set<std::string> missing;
  for (const ListedLog& log : manifest.logs) missing.insert(LogPath(directory, log.number));
  for (const ListedTable& table : manifest.tables) {
    missing.insert(TablePath(directory, table.number));
  }
  for (const FoundFile& file : inventory.files) missing.erase(file.name.PathIn(directory));

  const auto proves_it = [&](const FoundFile& file) {
    const bool has_records = file.name.type == FileType::kLog && file.bytes > kFileHeaderBytes;
    return file.header_is_intact && file.id.store == manifest.store_id &&
           file.id.number >= manifest.next_file_number && (has_records || !missing.empty());
  };
  const auto newer = std::find_if(inventory.files.begin(), inventory.files.end(), proves_it);
  if (newer == inventory.files.end()) return {};
  const std::string path = PathIn(directory, kManifestName);
  std::vector<Damage> damage = {
      {path, Cat(path, ": is out of date: ", newer->name.name(), " was written after it")}};
  for (const std::string& each : missing) damage.push_back({each, Cat(each, ": is missing")});
  return damage;
}

// The store that most of the files say they belong to.
uint64_t LikeliestStoreId(const std::vector<FoundFile>& files) {
  std::map<uint64_t, std::pair<size_t, uint64_t>> claims;  // Intact headers, and bytes.
  for (const FoundFile& file : files) {
    claims[file.id.store].first += file.header_is_intact;
    claims[file.id.store].second += file.bytes;
  }
  const auto most =
      std::max_element(claims.begin(), claims.end(),
                       [](const auto& a, const auto& b) { return a.second < b.second; });
  return most == claims.end() ? 0 : most->first;
}

void MakeUpManifest(Inventory& inventory, const std::string& directory) {
  inventory.has_own_manifest = false;
  Manifest& manifest = inventory.manifest;
  manifest = {.store_id = LikeliestStoreId(inventory.files), .time = manifest.time};
  for (const FoundFile& file : inventory.files) {
    if (file.header_is_intact && file.id.store != manifest.store_id) {
      const std::string path = file.name.PathIn(directory);
      inventory.damage.push_back({path, Cat(path, ": belongs to another store")});
    } else if (file.name.type == FileType::kLog) {
      manifest.logs.push_back({file.name.number, file.id.identity});
    } else {
      manifest.tables.push_back({0, file.name.number, file.id.identity, file.bytes});
    }
  }
}

}  // namespace

absl::StatusOr<Inventory> TakeInventory(FileSystem& files, const std::string& directory) {
  WINNOW_ASSIGN_OR_RETURN(const FolderKind kind, InspectFolder(files, directory));
  const absl::StatusOr<Manifest> manifest =
      kind == FolderKind::kStore ? LoadManifest(files, directory) : RequireStore(kind, directory);
  if (!IsDamage(manifest.status())) WINNOW_RETURN_IF_ERROR(manifest.status());

  Inventory inventory = {manifest.value_or(Manifest()), manifest.ok()};
  WINNOW_ASSIGN_OR_RETURN(inventory.files, FindFiles(files, directory));
  if (kind == FolderKind::kStoreWithoutManifest &&
      std::none_of(inventory.files.begin(), inventory.files.end(),
                   [](const FoundFile& file) { return file.has_magic; })) {
    return absl::FailedPreconditionError(Cat(
        directory, ": is not a Winnow store: it has no manifest, and no file that Winnow wrote"));
  }
  if (manifest.ok()) {
    std::vector<Damage> signs = FindSignsOfStaleManifest(inventory, directory);
    if (signs.empty()) return inventory;
    // A live writer leaves the same signs, but it has replaced the manifest by then.
    WINNOW_ASSIGN_OR_RETURN(const Manifest latest, LoadManifest(files, directory));
    if (latest != *manifest) return inventory;
    inventory.damage = std::move(signs);
  } else {
    inventory.damage = {
        {PathIn(directory, kManifestName), std::string(MessageOf(manifest.status()))}};
  }
  MakeUpManifest(inventory, directory);
  return inventory;
}

}  // namespace winnow
