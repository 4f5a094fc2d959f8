#pragma once

#include <memory>
#include <string>

#include "tools/winnow/bulk_load.h"

namespace winnow::tools {

// The rows of a LevelDB store, read by LevelDB itself with every checksum on. Opening a store
// makes LevelDB write to it, so this works on a copy in $TMPDIR, which goes when the result does.
// Unimplemented in a build without LevelDB.
absl::StatusOr<std::unique_ptr<RowSource>> OpenLevelDbRows(const std::string& directory);

}  // namespace winnow::tools
