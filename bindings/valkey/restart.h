// Decides at each start whether the sets are those of the store or those of the server's RDB file.
//
// The store has every change that was answered, so it is kept if there is no file, or if the file
// is the last that this node wrote or loaded. The file's own sets are then passed over. Any other
// file replaces the store, but only once all of it has loaded. A replica goes on from its file's
// place in the primary's stream, so it keeps the store only if that has not changed since the save.
#pragma once

#include <string_view>

#include "bindings/valkey/server_api.h"

namespace winnow::valkey {

// Makes the keys of the store's sets, and watches the server's saves and loads.
void BeginStart(Context* context);
// Call each time the server is about to wait for its clients.
void FinishStartOrLoad(Context* context);

// The data type's callbacks for the FileLabel at the head of an RDB file.
void SaveFileLabel(Io* io, int when);
int LoadFileLabel(Io* io, int encoding, int when);

// Call for each piece of a set that is being loaded. False if the store has it already.
bool NeedsLoadedPiece(std::string_view key, std::string_view piece);

}  // namespace winnow::valkey
