// Copying a table, and checking a copy. In each, `listed` is what the manifest of store `store_id`
// says of the table, and a copy that is missing, damaged or of another table is DataLoss.
#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "db/format/manifest.h"
#include "util/folder.h"

namespace winnow {

// Makes a synced copy of `source` in `folder`, under the name that a store gives the table, and
// checks all of it as Verify does. After an error the caller must remove the copy.
absl::Status CopyTable(const ReadableFile& source, std::string_view source_path,
                       const Folder& folder, const ListedTable& listed, uint64_t store_id);

// Checks every checksum of a copy, but decodes no data block. That is enough to show that a copy
// which was sound has not changed.
absl::Status CheckTableChecksums(const Folder& folder, std::string_view name,
                                 const ListedTable& listed, uint64_t store_id);

}  // namespace winnow
