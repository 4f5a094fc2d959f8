#include "bindings/valkey/keyspace.h"

#include <cstdint>
#include <exception>
#include <set>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "bindings/valkey/key_commands.h"
#include "bindings/valkey/node.h"
#include "bindings/valkey/set_type.h"

namespace winnow::valkey {
namespace {

struct {
  std::thread::id main_thread;
  std::vector<SetId> left_their_keys;
} keyspace;

void NoteKeyLost(StoredSet& set) {
  set.has_key = false;
  node->store.NoteRecord(set);
}

// Returns the set that the key has in the selected database, if any.
StoredSet* CheckKey(Context* context, String* name) {
  const OpenedKey key(server.OpenKey(context, name, kRead | kWithoutEffects));
  StoredSet* const set = SetIn(key.get());
  if (set == nullptr) return nullptr;
  set->database = server.GetSelectedDb(context);
  set->name = BytesOf(name);
  set->key_expiry = server.GetAbsExpire(key.get());
  set->has_key = true;
  node->store.NoteRecord(*set);
  return set;
}

void CheckSet(Context* context, StoredSet& set) {
  if (server.SelectDb(context, set.database) != kOk ||
      CheckKey(context, NewString(set.name).get()) != &set) {
    NoteKeyLost(set);
  }
}

int OnKeyChanged(Context* context, int /*type*/, const char* event, String* name) try {
  if (std::string_view(event) != "del") CheckKey(context, name);
  node->store.WriteOrDoubtRecords();
  return kOk;
} catch (const std::exception& error) {
  LogError("cannot note a change to a key", error);
  return kOk;
}

void OnFlush(Context* /*context*/, ServerEvent /*event*/, uint64_t step, void* data) try {
  if (step != kFlushBegins) return;
  const int database = static_cast<const FlushInfo*>(data)->database;
  node->store.ForEach([&](StoredSet& set) {
    if (set.has_key && (database == -1 || database == set.database)) NoteKeyLost(set);
  });
  node->store.WriteOrDoubtRecords();
} catch (const std::exception& error) {
  LogError("cannot note a flush", error);
}

void OnSwap(Context* /*context*/, ServerEvent /*event*/, uint64_t /*step*/, void* data) try {
  const SwapInfo& swap = *static_cast<const SwapInfo*>(data);
  node->store.ForEach([&](StoredSet& set) {
    if (set.database != swap.first_database && set.database != swap.second_database) return;
    set.database = swap.first_database + swap.second_database - set.database;
    node->store.NoteRecord(set);
  });
  node->store.WriteOrDoubtRecords();
} catch (const std::exception& error) {
  LogError("cannot note a swap of databases", error);
}

}  // namespace

void WatchKeyspace(Context* context) {
  keyspace.main_thread = std::this_thread::get_id();
  if (server.is_valkey) {
    WatchKeyCommands(context);
  } else {
    server.SubscribeToKeyspaceEvents(context, kGenericNotification, OnKeyChanged);
  }
  server.SubscribeToServerEvent(context, kFlush, OnFlush);
  server.SubscribeToServerEvent(context, kSwap, OnSwap);
}

void NoteSetLeavesKey(const StoredSet& set) noexcept try {
  keyspace.left_their_keys.push_back(set.id);
} catch (const std::exception& error) {
  LogError("cannot note a change to a key", error);
}

void NoteSetFreed() noexcept try {
  if (std::this_thread::get_id() != keyspace.main_thread) return;
  node->store.CollectReleased();
  node->store.WriteOrDoubtRecords();
} catch (const std::exception& error) {
  LogError("cannot note that a set has gone", error);
}

void CheckTouchedKeys(Context* context) {
  if (const TouchedKeys touched = TakeTouchedKeys(); !touched.names.empty()) {
    std::set<int> databases = node->store.databases();
    databases.insert(touched.databases.begin(), touched.databases.end());
    for (const int database : databases) {
      if (server.SelectDb(context, database) != kOk) continue;
      for (const std::string& name : touched.names) CheckKey(context, NewString(name).get());
    }
  }
  for (const SetId id : std::exchange(keyspace.left_their_keys, {})) {
    StoredSet* const set = node->store.Find(id);
    if (set != nullptr && set->has_key) CheckSet(context, *set);
  }
  node->store.CollectReleased();  // Those that other threads have freed.
  node->store.WriteOrDoubtRecords();
}

void CheckAllKeys(Context* context) {
  node->store.ForEach([&](StoredSet& set) { CheckSet(context, set); });
  node->store.WriteOrDoubtRecords();
}

OpenedKey OpenKeyOf(Context* context, const StoredSet& set, int mode) {
  if (server.SelectDb(context, set.database) != kOk) return nullptr;
  return OpenedKey(server.OpenKey(context, NewString(set.name).get(), mode | kWithoutEffects));
}

}  // namespace winnow::valkey
