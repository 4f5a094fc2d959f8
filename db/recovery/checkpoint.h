#pragma once

#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "db/compaction/run_writer.h"
#include "db/format/manifest.h"
#include "db/tree/read_view.h"

namespace winnow {

// Makes `directory`, which must not exist, a copy of the store that `store` writes to. `fill` puts
// the synced files into `copy` and gives their manifest. The folder is built under a temporary name
// and then renamed, so it appears whole or not at all, and is no more open to others than the
// store.
absl::Status WriteCopy(const TableOutput& store, std::string_view directory,
                       absl::FunctionRef<absl::StatusOr<Manifest>(const TableOutput& copy)> fill);

// Such a copy of what `view` has at `moment`, which shares the store's files where it can.
absl::Status WriteCheckpoint(const TableOutput& store, const ReadView& view, const Moment& moment,
                             std::string_view directory);

}  // namespace winnow
