// The server writes its RDB files, rewritten AOFs and migrated slots in a forked child, which
// cannot use the store: it has none of the store's threads, and may have inherited a held lock.
//
// So the child reads nothing itself. At each fork the parent takes a snapshot, before the server
// can run another command, and starts a thread that feeds the child over a socket. The child sends
// the id of a set, and gets its chunks as of the snapshot. The server does not wait for any of
// this, and the thread ends when the child does.
#pragma once

#include <cstdint>
#include <exception>

#include "bindings/valkey/store/owned_folder.h"
#include "bindings/valkey/store/set_store.h"

namespace winnow::valkey {

// Call it once. Both objects must live for ever. `report` gets the errors of the parent's side, on
// any thread.
void FeedForkedChildren(SetStore& store, OwnedFolder& folder,
                        void (*report)(const std::exception&));

// Reads the set as it is now, or in a forked child as it was at the fork.
void ReadChunksInAnyProcess(SetId set, Piece kind, ChunkSink sink);

// Calls FileHistory's NoteSaveBegun or NoteOnDisk in the server's own process, and waits for it. A
// failure is only reported.
enum class SaveStep : uint8_t { kBegun, kOnDisk };
void NoteSaveInAnyProcess(SaveStep step, uint64_t stamp) noexcept;

}  // namespace winnow::valkey
