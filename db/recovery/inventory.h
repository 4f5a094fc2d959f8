// Which files make up a store, whether or not its manifest can still tell.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "db/format/file_names.h"
#include "db/format/manifest.h"
#include "winnow/verify.h"

namespace winnow {

// A table, log, ring or value file in the folder.
struct FoundFile {
  // A damaged header is no error.
  static absl::StatusOr<FoundFile> Read(const Folder& folder, const NumberedFile& name);

  // As its header has it. Only a guess unless the header is intact.
  FileId id() const { return UncheckedFileId(header); }
  // Whether that store wrote it: it has the store's header, or a crash left it with only part of
  // one, or with zeros.
  bool BelongsTo(uint64_t store_id) const;

  NumberedFile name = {};
  uint64_t bytes = 0;
  std::string header = {};
  bool header_is_intact = false;
};

// DataLoss if `files` show that `manifest` is older than the folder, as after a partial restore, or
// is that of another store that was empty. `any_missing` is whether a file that it lists is gone.
absl::Status CheckManifestIsCurrent(const Folder& folder, const Manifest& manifest,
                                    std::span<const FoundFile> files, bool any_missing);

struct Inventory {
  // The file that was written as `name`, even if it now has another's. None if it is gone.
  std::optional<NumberedFile> Find(const NumberedFile& name, uint64_t identity) const;

  // The store's own manifest, or else one made up from the headers of the folder's files. That one
  // has every table as a flushed one with no range, and every log open.
  Manifest manifest = {};
  bool has_own_manifest = false;
  std::vector<FoundFile> files = {};  // By number.
  std::vector<Damage> damage = {};    // To the manifest, or to the set of files.
};

// A manifest that is out of date, or another store's, counts as damaged. It writes nothing, and
// works beside a live writer.
absl::StatusOr<Inventory> TakeInventory(const Folder& folder);

}  // namespace winnow
