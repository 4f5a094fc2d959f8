// The Bloom filter commands that are not one of the module's own under another name. A set is exact
// and grows as it must, so an error rate is only checked, and a capacity only shows in BF.INFO.
#pragma once

#include "bindings/valkey/item_commands.h"
#include "bindings/valkey/server_api.h"

namespace winnow::valkey {

void BloomReserve(Context* context, Arguments arguments);
void BloomAdd(Context* context, Arguments arguments);
void BloomInsert(Context* context, Arguments arguments);
void BloomExists(Context* context, Arguments arguments);
void BloomInfo(Context* context, Arguments arguments);

}  // namespace winnow::valkey
