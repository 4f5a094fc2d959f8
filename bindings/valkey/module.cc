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
#include "bindings/valkey/node.h"
#include "bindings/valkey/server_api.h"
#include "bindings/valkey/set_type.h"
#include "bindings/valkey/store/error.h"
#include "bindings/valkey/store/fork_feed.h"
#include "winnow/db.h"

namespace winnow::valkey {
namespace {

constexpr char kModuleName[] = "winnow";
constexpr int kModuleVersion = 1;
constexpr int kApiVersion = 1;

Options StoreOptions(const Settings& settings) {
  Options options;
  options.memory_budget = settings.memory_bytes;
  // The budget alone limits the cache.
  if (settings.memory_bytes > 0) options.block_cache_size = settings.memory_bytes;
  options.compression = Compression::kLz4;  // Most of a node's CPU time goes to compaction.
  options.on_event = [](const Event& event) {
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
  auto owned = std::make_unique<Node>(ParseSettings(words));
  node = owned.get();
  server.SetModuleOptions(context, kHandlesIoErrors | kSignalsChangesItself | kHandlesLoadingAside |
                                       kHandlesAtomicSlotMigration);
  CreateCommands(context);
  node->set_type = CreateSetType(context);
  if (node->set_type == nullptr) throw Error("another module has the name of its data type");
  FeedForkedChildren(node->store, node->folder, [](const std::exception& error) {
    LogError("cannot send the sets to a child", error);
  });
  server.RegisterInfoFunc(context, AddInfo);
  server.SubscribeToServerEvent(context, kCronLoop, [](Context*, ServerEvent, uint64_t, void*) {
    node->store.RemoveReleased();
  });
  node = owned.release();
}

}  // namespace

Node::Node(Settings node_settings)
    : settings(std::move(node_settings)),
      folder(settings.folder),
      store(Check(DB::Open(folder.store_path(), StoreOptions(settings)))) {}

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
