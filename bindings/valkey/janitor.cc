#include "bindings/valkey/janitor.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <string>

#include "bindings/valkey/key_commands.h"
#include "bindings/valkey/keyspace.h"
#include "bindings/valkey/node.h"
#include "bindings/valkey/restart.h"
#include "bindings/valkey/set_type.h"

namespace winnow::valkey {
namespace {

using SteadyClock = std::chrono::steady_clock;

// The server's timer runs at least this often, so any more time between two ticks is a pause.
constexpr std::chrono::seconds kLongestTick{1};
// For each of the three jobs. At the usual ten ticks a second, they take at most a quarter of the
// main thread, as the server's own expiry does.
constexpr std::chrono::milliseconds kTimeForJob{8};
constexpr size_t kMostReleasesInTick = 1000;

bool IsInItsKey(Context* context, const StoredSet& set) {
  return SetIn(OpenKeyOf(context, set, kRead).get()) == &set;
}

// These two use commands, which replicas get too, and which the server refuses if the key's slot is
// not this node's.
void ReleaseEndedClaims(Context* context) {
  const SteadyClock::time_point deadline = SteadyClock::now() + kTimeForJob;
  for (const auto& [claim, id] : node->leases.Leftovers(kMostReleasesInTick)) {
    const StoredSet& set = *node->store.Find(id);
    if (!IsInItsKey(context, set)) continue;
    const OwnedReply reply(server.Call(context, "SEEN.RELEASE", "!bb", set.name.data(),
                                       set.name.size(), claim.data(), claim.size()));
    if (SteadyClock::now() > deadline) return;
  }
}

void DeleteEmptySets(Context* context) {
  const auto delete_key = [&](const StoredSet& set) {
    if (!IsInItsKey(context, set)) return;
    const OwnedReply reply(server.Call(context, "UNLINK", "!b", set.name.data(), set.name.size()));
  };
  const SteadyClock::time_point deadline = SteadyClock::now() + kTimeForJob;
  while (node->store.LookForEmptySet(delete_key) && SteadyClock::now() < deadline) {
  }
}

void RemoveReleasedSets() {
  node->store.WriteRecords();
  const SteadyClock::time_point deadline = SteadyClock::now() + kTimeForJob;
  while (node->store.RemoveOneReleased() && SteadyClock::now() < deadline) {
  }
}

void OnTick(Context* context, ServerEvent /*event*/, uint64_t /*step*/, void* /*data*/) try {
  static SteadyClock::time_point last_tick = SteadyClock::now();
  const SteadyClock::time_point now = SteadyClock::now();
  const bool is_replica = (server.GetContextFlags(context) & kIsReplica) != 0;
  node->leases.Advance(std::min<SteadyClock::duration>(now - last_tick, kLongestTick), is_replica);
  last_tick = now;
  if (!is_replica && !server.AvoidReplicaTraffic()) {
    ReleaseEndedClaims(context);
    DeleteEmptySets(context);
  }
  RemoveReleasedSets();
} catch (const std::exception& error) {
  server.Log(context, "verbose", "winnow: cannot tidy up yet: %s", error.what());
}

void OnEventLoop(Context* context, ServerEvent /*event*/, uint64_t step, void* /*data*/) try {
  if (step != kBeforeSleep) return;
  FinishStartOrLoad(context);
  if ((server.GetContextFlags(context) & (kIsLoading | kIsLoadingAside)) == 0)
    CheckTouchedKeys(context);
} catch (const std::exception& error) {
  LogError("cannot bring the store's records up to date", error);
}

void OnClientChange(Context* /*context*/, ServerEvent /*event*/, uint64_t step, void* data) {
  if (step != kClientLeft) return;
  const uint64_t client = static_cast<const ClientInfo*>(data)->id;
  node->leases.NoteClientLeft(client);
  ForgetTransactionOf(client);
}

}  // namespace

void StartJanitor(Context* context) {
  server.SubscribeToServerEvent(context, kCronLoop, OnTick);
  server.SubscribeToServerEvent(context, kEventLoop, OnEventLoop);
  server.SubscribeToServerEvent(context, kClientChange, OnClientChange);
}

}  // namespace winnow::valkey
