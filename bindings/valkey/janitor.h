// The work that no command waits for: ending claims whose owners have gone, deleting the keys of
// sets that have become empty, and removing the items of sets that have lost their keys.
#pragma once

#include "bindings/valkey/server_api.h"

namespace winnow::valkey {

void StartJanitor(Context* context);

}  // namespace winnow::valkey
