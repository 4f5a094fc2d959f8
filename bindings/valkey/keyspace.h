// Keeps the store's record of each set's key true while the server's own commands rename, move,
// expire and delete keys. A record is written before the server next sends its replies.
#pragma once

#include "bindings/valkey/server_api.h"
#include "bindings/valkey/store/stored_set.h"

namespace winnow::valkey {

void WatchKeyspace(Context* context);

// For the data type's callbacks. A set that leaves its key may only be on its way to another, so
// its record stays until it is freed or checked. Any thread may free a set.
void NoteSetLeavesKey(const StoredSet& set) noexcept;
void NoteSetFreed() noexcept;

// These check sets against their keys, and write the records. They must not run inside a command,
// in which a cluster finds only the keys of one slot.
void CheckTouchedKeys(Context* context);
void CheckAllKeys(Context* context);

// The key that the set names, whatever it has now. Null if the server has no such database.
OpenedKey OpenKeyOf(Context* context, const StoredSet& set, int mode);

}  // namespace winnow::valkey
