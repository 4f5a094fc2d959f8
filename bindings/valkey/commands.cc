#include "bindings/valkey/commands.h"

#include <cstddef>
#include <cstdint>
#include <exception>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>

#include "bindings/valkey/bloom_commands.h"
#include "bindings/valkey/claim_commands.h"
#include "bindings/valkey/frontier_commands.h"
#include "bindings/valkey/item_commands.h"
#include "bindings/valkey/node.h"
#include "bindings/valkey/set_type.h"
#include "bindings/valkey/store/error.h"

namespace winnow::valkey {
namespace {

struct Command {
  // A command that only settles what was added is not refused when the server's memory is full.
  enum class Access : uint8_t { kReads, kAdds, kSettles, kHasNoKey };

  const char* name;
  void (*run)(Context*, Arguments);
  Access access;
  size_t least_arguments;  // With the key.
  size_t most_arguments = SIZE_MAX;
};

using enum Command::Access;
constexpr Command kCommands[] = {
    {"seen.add", SeenAdd, kAdds, 2},
    {"seen.addex", SeenAddWithTtl, kAdds, 3},
    {"seen.has", SeenHas, kReads, 2},
    {"seen.del", SeenDelete, kSettles, 2},
    {"seen.card", SeenCount, kReads, 1, 1},
    {"seen.scan", SeenScan, kReads, 2},
    {"seen.merge", SeenMerge, kAdds, 5},
    {"seen.put", SeenPut, kAdds, 3},
    {"seen.load", SeenLoad, kAdds, 2, 3},
    {"seen.hold", SeenHold, kAdds, 5},
    {"seen.holdvalues", SeenHoldValues, kAdds, 6},
    {"seen.commit", SeenCommit, kSettles, 3, 3},
    {"seen.release", SeenRelease, kSettles, 2, 2},
    {"seen.renew", SeenRenew, kHasNoKey, 1},
    {"frontier.push", FrontierPush, kAdds, 7},
    {"frontier.take", FrontierTake, kAdds, 11, 11},
    {"frontier.peek", FrontierPeek, kSettles, 1, 1},
    {"frontier.pop", FrontierPop, kSettles, 6, 6},
    {"frontier.done", FrontierDone, kSettles, 4, 4},
    {"frontier.retry", FrontierRetry, kSettles, 5, 9},
    {"frontier.fail", FrontierFail, kSettles, 4, 8},
    {"frontier.release", FrontierRelease, kSettles, 3, 3},
    {"frontier.forget", FrontierForget, kSettles, 3, 3},
    {"frontier.extend", FrontierExtend, kSettles, 4, 4},
    {"frontier.leave", FrontierLeave, kSettles, 2, 2},
    {"frontier.retryfailed", FrontierRetryFailed, kSettles, 1, 1},
    {"frontier.has", FrontierHas, kReads, 2, 2},
    {"frontier.counts", FrontierCount, kReads, 1, 1},
    {"frontier.failed", FrontierFailed, kReads, 2, 2},
    {"frontier.replicas", FrontierReplicas, kHasNoKey, 0, 0},
    {"bf.reserve", BloomReserve, kAdds, 3},
    {"bf.add", BloomAdd, kAdds, 2, 2},
    {"bf.madd", SeenAdd, kAdds, 2},
    {"bf.insert", BloomInsert, kAdds, 3},
    {"bf.exists", BloomExists, kReads, 2, 2},
    {"bf.mexists", SeenHas, kReads, 2},
    {"bf.card", SeenCount, kReads, 1, 1},
    {"bf.info", BloomInfo, kReads, 1, 2},
};

// The change still goes to this node's AOF, so that a restart makes the set whole.
void NoteMissedChange(Context* context, String* name, const std::exception& cause) noexcept try {
  server.ReplicateVerbatim(context);
  SetKey(context, name, kRead | kWrite).NoteMissedChange(cause);
} catch (const std::exception& error) {
  LogError("cannot apply a change", error);
}

int Run(const Command& command, Context* context, Arguments all) {
  if (all.size() - 1 < command.least_arguments || all.size() - 1 > command.most_arguments) {
    return server.WrongArity(context);
  }
  try {
    command.run(context, all.subspan(1));
  } catch (const std::exception& error) {
    const bool writes = command.access == kAdds || command.access == kSettles;
    if (writes && MustObey(context)) NoteMissedChange(context, all[1], error);
    ReplyWithError(context, error);
  }
  return kOk;
}

void Create(Context* context, const Command& command, CommandFunction function) {
  if (std::string_view(command.name).starts_with("bf.") && !node->settings.has_bloom_commands) {
    return;
  }
  constexpr const char* kFlags[] = {"readonly", "write deny-oom", "write", "fast"};
  const char* const flags = kFlags[static_cast<size_t>(command.access)];
  const int key = command.access == kHasNoKey ? 0 : 1;
  if (server.CreateCommand(context, command.name, function, flags, key, key, key) != kOk) {
    throw Error(std::string("another module has the command ") + command.name);
  }
  CommandEntry* const entry = server.GetCommand(context, command.name);
  if (server.SetCommandACLCategories != nullptr) {
    server.SetCommandACLCategories(entry, command.access == kReads ? "read" : "write");
  }
  // Unless it is told otherwise, the server asks for the right both to read and to write the key.
  if (command.access == kReads) {
    const CommandInfo::Version version;
    const KeySpec keys[] = {
        {.flags = KeySpec::kReadsKey, .search = KeySpec::kByIndex, .place = {.index = 1}}, {}};
    const CommandInfo info = {.version = &version, .key_specs = keys};
    if (server.SetCommandInfo(entry, &info) != kOk) {
      throw Error(std::string("the server refuses the description of ") + command.name);
    }
  }
}

template <size_t kIndex>
int RunCommand(Context* context, String** arguments, int count) {
  return Run(kCommands[kIndex], context, {arguments, static_cast<size_t>(count)});
}

template <size_t... kIndexes>
void CreateEach(Context* context, std::index_sequence<kIndexes...> /*indexes*/) {
  (Create(context, kCommands[kIndexes], RunCommand<kIndexes>), ...);
}

}  // namespace

void CreateCommands(Context* context) {
  CreateEach(context, std::make_index_sequence<std::size(kCommands)>());
}

}  // namespace winnow::valkey
