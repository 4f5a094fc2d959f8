#pragma once

#include <atomic>
#include <cstdint>

#include "bindings/valkey/server_api.h"
#include "bindings/valkey/settings.h"
#include "bindings/valkey/store/leases.h"
#include "bindings/valkey/store/owned_folder.h"
#include "bindings/valkey/store/scan_cursors.h"
#include "bindings/valkey/store/set_store.h"

namespace winnow::valkey {

// The module's state in one server.
struct Node {
  // Takes the folder, and opens its store, which is emptied unless it `may_keep_store`.
  Node(Settings node_settings, bool may_keep_store);

  const Settings settings;
  OwnedFolder folder;
  Leases leases;
  SetStore store;
  ScanCursors cursors;
  Type* set_type = nullptr;
  std::atomic<int> lookup_threads = 0;
  uint64_t slow_lookups = 0;
};

// The server's callbacks take no state of ours. It is never destroyed: a module that has a data
// type cannot be unloaded, and other threads may be using the store when the server exits.
inline Node* node = nullptr;

}  // namespace winnow::valkey
