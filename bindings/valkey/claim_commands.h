// The commands of claims. Each may be sent again, to whichever node then has the key, and gives the
// same answers. docs/valkey.md has the protocol.
#pragma once

#include "bindings/valkey/item_commands.h"
#include "bindings/valkey/server_api.h"

namespace winnow::valkey {

void SeenHold(Context* context, Arguments arguments);
void SeenHoldValues(Context* context, Arguments arguments);
void SeenCommit(Context* context, Arguments arguments);
void SeenRelease(Context* context, Arguments arguments);
void SeenRenew(Context* context, Arguments arguments);

}  // namespace winnow::valkey
