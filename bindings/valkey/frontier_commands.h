// The commands of a frontier. docs/valkey.md has their syntax.
//
// They depend on the time, so none is replicated as it was given. Replicas and the AOF get the
// changes that each has made, by SEEN.LOAD.
#pragma once

#include "bindings/valkey/item_commands.h"
#include "bindings/valkey/server_api.h"

namespace winnow::valkey {

void FrontierPush(Context* context, Arguments arguments);
void FrontierTake(Context* context, Arguments arguments);
void FrontierPeek(Context* context, Arguments arguments);
void FrontierPop(Context* context, Arguments arguments);
void FrontierDone(Context* context, Arguments arguments);
void FrontierRetry(Context* context, Arguments arguments);
void FrontierFail(Context* context, Arguments arguments);
void FrontierRelease(Context* context, Arguments arguments);
void FrontierForget(Context* context, Arguments arguments);
void FrontierExtend(Context* context, Arguments arguments);
void FrontierLeave(Context* context, Arguments arguments);
void FrontierRetryFailed(Context* context, Arguments arguments);
void FrontierHas(Context* context, Arguments arguments);
void FrontierCount(Context* context, Arguments arguments);
void FrontierFailed(Context* context, Arguments arguments);
void FrontierReplicas(Context* context, Arguments arguments);

}  // namespace winnow::valkey
