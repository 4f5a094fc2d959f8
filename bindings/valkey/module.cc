// Loading the module, and its section of INFO.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "bindings/valkey/commands.h"
#include "bindings/valkey/janitor.h"
#include "bindings/valkey/keyspace.h"
#include "bindings/valkey/node.h"
#include "bindings/valkey/restart.h"
#include "bindings/valkey/server_api.h"
#include "bindings/valkey/set_type.h"
#include "bindings/valkey/store/error.h"
#include "bindings/valkey/store/fork_feed.h"
#include "winnow/db.h"

namespace winnow::valkey {
namespace {

constexpr char kModuleName[] = "winnow";
constexpr int kModuleVersion = 2;
constexpr int kApiVersion = 1;

Options StoreOptions(const Settings& settings, OwnedFolder& folder) {
  Options options;
  options.memory_budget = settings.memory_bytes;
  options.max_open_files = settings.open_files;
  options.on_event = [&folder](const Event& event) {
    if (event.kind == Event::Kind::kDamage) folder.NoteDamage();
    server.Log(nullptr, event.status.ok() ? "verbose" : "warning", "winnow: %s",
               event.message.c_str());
  };
  return options;
}

void AddInfo(InfoContext* info, int for_crash_report) try {
  if (for_crash_report || server.InfoAddSection(info, "") != kOk) return;
  const Stats stats = node->store.db().GetStats();
  const std::pair<const char*, uint64_t> figures[] = {
      {"sets", node->store.sets()},
      {"incomplete_sets", node->store.incomplete_sets()},
      {"claims", node->leases.size()},
      {"slow_lookups", node->slow_lookups},
      {"table_keys", stats.table_keys},
      {"table_bytes", stats.table_bytes},
      {"filter_memory_bytes", stats.filter_memory_bytes},
      {"index_memory_bytes", stats.index_memory_bytes},
      {"memtable_memory_bytes", stats.memtable_memory_bytes},
      {"block_cache_memory_bytes", stats.block_cache_memory_bytes},
      {"keys_read", stats.keys_read},
      {"keys_found", stats.keys_found},
      {"filter_negatives", stats.filter_negatives},
      {"filter_false_positives", stats.filter_false_positives},
      {"block_reads", stats.block_reads},
      {"block_cache_hits", stats.block_cache_hits},
      {"flushes", stats.flushes},
      {"compactions", stats.compactions},
      {"compaction_backlog_bytes", stats.compaction_backlog_bytes},
      {"stall_micros", stats.stall_micros},
      {"quarantined_tables", stats.quarantined_tables},
  };
  for (const auto& [name, figure] : figures) server.InfoAddFieldULongLong(info, name, figure);
  server.InfoAddFieldDouble(info, "filter_bits_per_key", stats.filter_bits_per_key);
} catch (const std::exception& error) {
  LogError("cannot give the store's figures", error);
}

void Load(Context* context, std::span<String*> arguments) {
  std::vector<std::string_view> words(arguments.size());
  std::ranges::transform(arguments, words.begin(), BytesOf);
  // With an AOF, the server's own settings decide what survives.
  const bool may_keep_store = (server.GetContextFlags(context) & kHasAof) == 0;
  auto owned = std::make_unique<Node>(ParseSettings(words), may_keep_store);
  node = owned.get();
  server.SetModuleOptions(context, kHandlesIoErrors | kSignalsChangesItself | kHandlesLoadingAside |
                                       kHandlesAtomicSlotMigration);
  CreateCommands(context);
  node->set_type = CreateSetType(context);
  if (node->set_type == nullptr) throw Error("another module has the name of its data type");
  BeginStart(context);
  FeedForkedChildren(node->store, node->folder,
                     [](const std::exception& error) { LogError("cannot serve a save", error); });
  server.RegisterInfoFunc(context, AddInfo);
  WatchKeyspace(context);
  StartJanitor(context);
  node = owned.release();
}

}  // namespace

Node::Node(Settings node_settings, bool may_keep_store)
    : settings(std::move(node_settings)),
      folder(settings.folder),
      leases(settings.lease),
      store(folder, folder.OpenStore(StoreOptions(settings, folder), may_keep_store), leases),
      cursors(store.db()) {}

extern "C" [[gnu::visibility("default")]] int RedisModule_OnLoad(Context* context,
                                                                 String** arguments, int count) {
  if (const char* const missing = FindServerCalls(context)) {
    server.Log(context, "warning", "winnow: the server is too old; it lacks the call %s", missing);
    return kFailed;
  }
  if (server.IsModuleNameBusy(kModuleName)) return kFailed;
  server.SetModuleAttribs(context, kModuleName, kModuleVersion, kApiVersion);
  try {
    Load(context, {arguments, static_cast<size_t>(count)});
    return kOk;
  } catch (const std::exception& error) {
    LogError("cannot start", error);
    return kFailed;
  }
}

}  // namespace winnow::valkey
