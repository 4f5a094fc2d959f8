// Which files make up a store, whether or not its manifest can still tell.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "db/format/file_names.h"
#include "db/format/manifest.h"
#include "util/file_system.h"
#include "winnow/verify.h"

namespace winnow {

// A table or log in the folder.
struct FoundFile {
  NumberedFile name = {};
  FileId id = {};  // As its header has it. Only a guess unless the header is intact.
  bool has_magic = false;
  bool header_is_intact = false;
  uint64_t bytes = 0;
};

struct Inventory {
  // The store's own manifest, or else one made up from the headers of the folder's files. That one
  // has every table in level 0 with no range, and every log open.
  Manifest manifest = {};
  bool has_own_manifest = false;
  std::vector<FoundFile> files = {};  // By number.
  std::vector<Damage> damage = {};    // To the manifest, or to the set of files.
};

// A manifest that is older than the files around it, as after a partial restore, counts as damaged.
// It writes nothing, and works beside a live writer.
absl::StatusOr<Inventory> TakeInventory(FileSystem& files, const std::string& directory);

}  // namespace winnow
