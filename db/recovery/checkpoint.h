#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "db/base/store_context.h"
#include "db/tree/read_view.h"

namespace winnow {

// Makes `directory` a store that holds `view` as of `sequence`. The memtables are written as one
// more table, so the checkpoint needs no log. It is built under a temporary name and then renamed,
// so it appears whole or not at all.
absl::Status WriteCheckpoint(StoreContext& context, const ReadView& view, Sequence sequence,
                             std::string_view directory);

}  // namespace winnow
