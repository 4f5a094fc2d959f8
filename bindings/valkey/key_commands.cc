#include "bindings/valkey/key_commands.h"

#include <exception>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "bindings/valkey/settings.h"

namespace winnow::valkey {
namespace {

struct KeyCommand {
  std::string_view name;
  int place_of_key;
  bool names_database = false;
};

constexpr KeyCommand kKeyCommands[] = {
    {"expire", 1},  {"pexpire", 1},        {"expireat", 1},   {"pexpireat", 1},
    {"persist", 1}, {"rename", 2},         {"renamenx", 2},   {"move", 1, true},
    {"restore", 1}, {"restore-asking", 1}, {"copy", 2, true},
};

struct {
  TouchedKeys touched;
  absl::flat_hash_map<unsigned long long, TouchedKeys> transactions;  // By client.
} key_commands;

void NoteKeyCommand(FilteredCommand* command, const KeyCommand& kind) {
  const int count = server.CommandFilterArgsCount(command);
  if (count <= kind.place_of_key) return;
  const auto argument = [&](int place) {
    return std::string(BytesOf(server.CommandFilterArgGet(command, place)));
  };
  const auto queue = key_commands.transactions.find(server.CommandFilterGetClientId(command));
  TouchedKeys& keys =
      queue == key_commands.transactions.end() ? key_commands.touched : queue->second;
  keys.names.push_back(argument(kind.place_of_key));
  for (int place = kind.place_of_key + 1; kind.names_database && place < count; ++place) {
    if (int number = 0; absl::SimpleAtoi(argument(place), &number))
      keys.databases.push_back(number);
  }
}

void EndTransaction(unsigned long long client) {
  const auto queue = key_commands.transactions.extract(client);
  if (!queue) return;
  for (std::string& name : queue.mapped().names)
    key_commands.touched.names.push_back(std::move(name));
  for (const int number : queue.mapped().databases)
    key_commands.touched.databases.push_back(number);
}

void ReadCommand(FilteredCommand* command) try {
  const std::string_view name = BytesOf(server.CommandFilterArgGet(command, 0));
  for (const KeyCommand& kind : kKeyCommands) {
    if (IsWord(name, kind.name)) return NoteKeyCommand(command, kind);
  }
  if (IsWord(name, "multi")) {
    key_commands.transactions.try_emplace(server.CommandFilterGetClientId(command));
  } else if (IsWord(name, "exec") || IsWord(name, "discard") || IsWord(name, "reset")) {
    EndTransaction(server.CommandFilterGetClientId(command));
  }
} catch (const std::exception& error) {
  LogError("cannot note a command", error);
}

}  // namespace

void WatchKeyCommands(Context* context) { server.RegisterCommandFilter(context, ReadCommand, 0); }

TouchedKeys TakeTouchedKeys() {
  // While writes are paused, a command that has been read may still be waiting to run.
  return server.AvoidReplicaTraffic() ? key_commands.touched
                                      : std::exchange(key_commands.touched, {});
}

void ForgetTransactionOf(unsigned long long client) { key_commands.transactions.erase(client); }

}  // namespace winnow::valkey
