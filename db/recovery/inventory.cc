#include "db/recovery/inventory.h"

#include <algorithm>
#include <bit>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "db/format/key_space.h"
#include "db/format/ring.h"
#include "db/format/store_folder.h"
#include "table/table_check.h"
#include "util/status.h"

namespace winnow {
namespace {

absl::StatusOr<std::vector<FoundFile>> FindFiles(const Folder& folder) {
  WINNOW_ASSIGN_OR_RETURN(const std::vector<std::string> names, folder.List());
  std::vector<FoundFile> found;
  for (const std::string& name : names) {
    const std::optional<NumberedFile> numbered = NumberedFile::Parse(name);
    if (!numbered) continue;
    const absl::StatusOr<FoundFile> file = FoundFile::Read(folder, *numbered);
    if (absl::IsNotFound(file.status())) continue;
    if (!IsDamage(file.status())) WINNOW_RETURN_IF_ERROR(file.status());
    found.push_back(file.value_or(FoundFile{*numbered}));
  }
  std::stable_sort(found.begin(), found.end(), [](const FoundFile& a, const FoundFile& b) {
    return a.name.number < b.name.number;
  });
  return found;
}

absl::Status ForeignManifestError(const Folder& folder) {
  return DamageError(folder.PathOf(kManifestName),
                     "is another store's: it does not list the tables and logs here");
}

// Whether the folder's sound files tell against the manifest. A checkpoint has its store's id, so
// a manifest is foreign too if nothing that it lists is there.
bool IsForeign(const Manifest& manifest, std::span<const FoundFile> files) {
  std::set<uint64_t> identities;
  for (const ListedLog& log : manifest.logs)
    identities.insert({log.identity, RingIdentity(log.identity)});
  for (const ListedFile& file : manifest.DataFiles()) identities.insert(file.identity);
  const std::set<std::string> names = manifest.FileNames();
  size_t listed = 0;
  size_t unlisted = 0;
  size_t of_other_stores = 0;
  for (const FoundFile& file : files) {
    if (file.header_is_intact ? identities.contains(file.id().identity)
                              : names.contains(file.name.name())) {
      ++listed;
    } else if (file.header_is_intact && file.bytes > kFileHeaderBytes) {
      ++(file.id().store == manifest.store_id ? unlisted : of_other_stores);
    }
  }
  if (names.empty()) return of_other_stores > 0;
  return listed < names.size() && (of_other_stores > listed || (listed == 0 && unlisted > 0));
}

// Empty if the manifest is current.
std::vector<Damage> ListStaleManifest(const Folder& folder, const Inventory& inventory) {
  std::set<std::string> missing = inventory.manifest.FileNames();
  for (const FoundFile& file : inventory.files) missing.erase(file.name.name());
  absl::Status status =
      CheckManifestIsCurrent(folder, inventory.manifest, inventory.files, !missing.empty());
  if (status.ok() && IsForeign(inventory.manifest, inventory.files)) {
    status = ForeignManifestError(folder);
  }
  if (status.ok()) return {};
  std::vector<Damage> damage = {{folder.PathOf(kManifestName), std::string(MessageOf(status))}};
  for (const std::string& name : missing) {
    damage.push_back({folder.PathOf(name), Cat(folder.PathOf(name), ": is missing")});
  }
  return damage;
}

// The store that most of the files say they belong to.
uint64_t LikeliestStoreId(const std::vector<FoundFile>& files) {
  std::map<uint64_t, std::pair<size_t, uint64_t>> claims;  // Intact headers, and bytes.
  for (const FoundFile& file : files) {
    claims[file.id().store].first += file.header_is_intact;
    claims[file.id().store].second += file.bytes;
  }
  const auto most =
      std::max_element(claims.begin(), claims.end(),
                       [](const auto& a, const auto& b) { return a.second < b.second; });
  return most == claims.end() ? 0 : most->first;
}

void MakeUpManifest(const Folder& folder, Inventory& inventory) {
  inventory.has_own_manifest = false;
  Manifest& manifest = inventory.manifest;
  manifest = {.store_id = LikeliestStoreId(inventory.files), .time = manifest.time};
  for (const FoundFile& file : inventory.files) {
    if (file.id().store == manifest.store_id && file.id().reserved_prefix != 0 &&
        (file.header_is_intact ||
         (manifest.reserved_prefix == 0 && file.id().reserved_prefix == ReservedPrefix::kUsual))) {
      manifest.reserved_prefix = file.id().reserved_prefix;
    }
    if (file.header_is_intact && file.id().store != manifest.store_id) {
      const std::string path = folder.PathOf(file.name.name());
      inventory.damage.push_back({path, Cat(path, ": belongs to another store")});
    } else if (file.name.type == FileType::kLog) {
      manifest.logs.push_back({file.name.number, file.id().identity});
    } else if (file.name.type == FileType::kRing) {
      // Its log's name sorts just before it.
      if (manifest.logs.empty() || manifest.logs.back().number != file.name.number) continue;
      manifest.logs.back().ring_bytes = std::bit_ceil(
          std::clamp(file.bytes, kRingHeaderBytes, kRingHeaderBytes + kMostRingBytes) -
          kRingHeaderBytes);
    } else if (file.name.type == FileType::kValues) {
      manifest.value_files.push_back({file.name.number, file.id().identity, file.bytes});
    } else {
      manifest.tables.push_back({{}, file.name.number, file.id().identity, file.bytes});
    }
  }
}

}  // namespace

absl::StatusOr<FoundFile> FoundFile::Read(const Folder& folder, const NumberedFile& name) {
  WINNOW_ASSIGN_OR_RETURN(const auto file, folder.OpenFile(name.name()));
  FoundFile found = {name};
  WINNOW_ASSIGN_OR_RETURN(found.bytes, file->Size());
  found.header.resize(std::min(found.bytes, kFileHeaderBytes));
  WINNOW_RETURN_IF_ERROR(file->ReadAt(0, found.header));
  const absl::Status status = ParseFileHeader(name.type, found.header).status();
  if (absl::IsUnimplemented(status)) return InFile(folder.PathOf(name.name()), status);
  found.header_is_intact = status.ok();
  return found;
}

bool FoundFile::BelongsTo(uint64_t store_id) const {
  constexpr size_t kBytesBeforeIdentity = 32;
  std::string start = header;
  start.resize(kBytesBeforeIdentity);
  StoreFixed(&start[kReservedPrefixOffset], uint16_t{0});  // An upgrade may have been cut short.
  start.resize(start.find_last_not_of('\0') + 1);
  for (uint32_t version = kFirstFormatVersion; version <= kFormatVersion; ++version) {
    if (EncodeFileHeader(name.type, {store_id, name.number}, version).starts_with(start)) {
      return true;
    }
  }
  return false;
}

// A crash can leave files that are newer than the manifest. But a log takes no record until a
// manifest lists it, and a listed file goes only once a later manifest is in place.
absl::Status CheckManifestIsCurrent(const Folder& folder, const Manifest& manifest,
                                    std::span<const FoundFile> files, bool any_missing) {
  for (const FoundFile& file : files) {
    if (file.name.number < manifest.next_file_number || !file.BelongsTo(manifest.store_id)) {
      continue;
    }
    const bool has_records = file.name.type == FileType::kLog && file.bytes > kFileHeaderBytes;
    if (has_records || (any_missing && file.header_is_intact)) {
      return DamageError(folder.PathOf(kManifestName), "is out of date: ", file.name.name(),
                         " was written after it");
    }
  }
  // Any other foreign manifest gives itself away by listing a file that is not here.
  if (manifest.logs.empty() && manifest.tables.empty() && IsForeign(manifest, files)) {
    return ForeignManifestError(folder);
  }
  return absl::OkStatus();
}

std::optional<NumberedFile> Inventory::Find(const NumberedFile& name, uint64_t identity) const {
  std::optional<NumberedFile> found;
  for (const FoundFile& file : files) {
    const bool has_name = file.name.type == name.type && file.name.number == name.number;
    const bool may_be_it = file.header_is_intact ? file.id().identity == identity : has_name;
    if (may_be_it && (has_name || !found)) found = file.name;
  }
  return found;
}

absl::StatusOr<Inventory> TakeInventory(const Folder& folder) {
  WINNOW_ASSIGN_OR_RETURN(const FolderKind kind, InspectFolder(folder));
  const absl::StatusOr<Manifest> manifest =
      kind == FolderKind::kStore ? LoadManifest(folder) : RequireStore(kind, folder.path());
  if (!IsDamage(manifest.status())) WINNOW_RETURN_IF_ERROR(manifest.status());

  Inventory inventory = {manifest.value_or(Manifest()), manifest.ok()};
  WINNOW_ASSIGN_OR_RETURN(inventory.files, FindFiles(folder));
  if (kind == FolderKind::kStoreWithoutManifest &&
      std::none_of(inventory.files.begin(), inventory.files.end(), [](const FoundFile& file) {
        return file.header.starts_with(FileMagic(file.name.type));
      })) {
    return absl::FailedPreconditionError(
        Cat(folder.path(),
            ": is not a Winnow store: it has no manifest, and no file that Winnow wrote"));
  }
  if (manifest.ok()) {
    std::vector<Damage> signs = ListStaleManifest(folder, inventory);
    if (signs.empty()) return inventory;
    // A live writer leaves the same signs, but it has replaced the manifest by then.
    WINNOW_ASSIGN_OR_RETURN(const Manifest latest, LoadManifest(folder));
    if (latest != *manifest) return inventory;
    inventory.damage = std::move(signs);
  } else {
    inventory.damage = {{folder.PathOf(kManifestName), std::string(MessageOf(manifest.status()))}};
  }
  MakeUpManifest(folder, inventory);
  return inventory;
}

}  // namespace winnow
