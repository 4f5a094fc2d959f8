#include "bindings/valkey/lookup.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "bindings/valkey/node.h"
#include "bindings/valkey/set_type.h"
#include "bindings/valkey/store/error.h"

namespace winnow::valkey {
namespace {

constexpr size_t kItemsBetweenClockReads = 32;
// A lookup that needs no block takes less than this, so a batch is not deferred for its size alone.
constexpr std::chrono::microseconds kTimePerItemInMemory{1};
constexpr int kMostLookupThreads = 64;
// In an older server, WAIT does not cover what a blocked client writes as it resumes.
constexpr int kLeastVersionToDeferWrites = 0x07'02'00;

// None is never. Once a client has been blocked, by any command, Valkey 9.0 and 9.1 may leave the
// rest of its pipeline unread for good (valkey-io/valkey, pull request 4531).
std::optional<std::chrono::microseconds> PatienceWithReads() {
  if (node->settings.slow_lookup || server.GetServerVersion() >> 16 == 9) {
    return node->settings.slow_lookup;
  }
  return std::chrono::milliseconds(1);
}

struct DeferredRequest {
  Request request;  // Its arguments have gone, and these are copies.
  std::vector<std::string> arguments;
  std::vector<std::string> items;
  Set members;
  Flags present;
  Snapshot snapshot;  // The set may be deleted meanwhile.
  std::exception_ptr error = nullptr;
};

bool MayDefer(Context* context, const Request& request) {
  if ((server.GetContextFlags(context) & (kInScript | kInMulti | kMustNotBlock)) != 0) return false;
  if (node->lookup_threads >= kMostLookupThreads) return false;
  return request.kind == Request::Kind::kHas ||
         (server.GetServerVersion() >= kLeastVersionToDeferWrites && !MustObey(context) &&
          (server.GetContextFlags(context) & kIsReplica) == 0);
}

// Runs the command anew for the items that it would change, and returns the reply. Their blocks are
// in memory by now, and the server checks that this node still has the key.
OwnedReply CallAgain(Context* context, const DeferredRequest& deferred, const Flags& chosen) {
  std::vector<OwnedString> owned;
  std::vector<String*> arguments;
  const auto add = [&](std::string_view bytes) {
    arguments.push_back(owned.emplace_back(NewString(bytes)).get());
  };
  for (const std::string& argument : deferred.arguments) add(argument);
  for (size_t i = 0; i < chosen.size(); ++i) {
    if (chosen[i]) add(deferred.items[i]);
  }

  const bool may_write =
      !server.AvoidReplicaTraffic() && (server.GetContextFlags(context) & kIsReplica) == 0;
  OwnedReply reply(may_write ? server.Call(context, deferred.request.command, "!v",
                                           arguments.data(), arguments.size())
                             : nullptr);
  if (reply == nullptr) {
    throw Error("the key moved, or writes were paused, while the command waited for the disk",
                "TRYAGAIN");
  }
  return reply;
}

void Finish(Context* context, DeferredRequest& deferred) {
  if (deferred.error) std::rethrow_exception(deferred.error);
  const Request& request = deferred.request;
  Flags& flags = deferred.present;
  if (request.kind == Request::Kind::kAdd) {
    for (uint8_t& flag : flags) flag = !flag;
  }
  if (request.kind == Request::Kind::kHas || std::ranges::count(flags, 1) == 0) {
    return ReplyTo(context, request, flags);
  }

  const OwnedReply reply = CallAgain(context, deferred, flags);
  node->leases.Hear(request.claim, server.GetClientId(context));
  if (request.kind == Request::Kind::kDelete || server.CallReplyType(reply.get()) == kErrorReply) {
    server.ReplyWithCallReply(context, reply.get());
    return;
  }
  size_t next = 0;
  for (uint8_t& flag : flags) {
    flag = flag && server.CallReplyInteger(server.CallReplyArrayElement(reply.get(), next++)) == 1;
  }
  ReplyTo(context, request, flags);
}

int OnUnblocked(Context* context, String** /*arguments*/, int /*count*/) {
  try {
    Finish(context, *static_cast<DeferredRequest*>(server.GetBlockedClientPrivateData(context)));
  } catch (const std::exception& error) {
    ReplyWithError(context, error);
  }
  return kOk;
}

void FreeDeferred(Context* /*context*/, void* deferred) {
  const std::unique_ptr<DeferredRequest> owned(static_cast<DeferredRequest*>(deferred));
  --node->lookup_threads;
}

void LookUpTheRest(BlockedClient* client, DeferredRequest* deferred) {
  try {
    const auto rest = std::span(deferred->items).subspan(deferred->present.size());
    const Flags found = Check(
        deferred->members.ContainsMany(std::span<const std::string>(rest), {&deferred->snapshot}));
    deferred->present.insert(deferred->present.end(), found.begin(), found.end());
  } catch (const std::exception&) {
    deferred->error = std::current_exception();
  }
  server.UnblockClient(client, deferred);
}

// The server frees the request after the reply, or if the client has gone, in place of it.
void Defer(Context* context, std::unique_ptr<DeferredRequest> owned) {
  BlockedClient* const client = server.BlockClient(context, OnUnblocked, nullptr, FreeDeferred, 0);
  DeferredRequest* const deferred = owned.release();
  ++node->lookup_threads;
  ++node->slow_lookups;
  try {
    std::thread(LookUpTheRest, client, deferred).detach();
  } catch (const std::exception&) {
    LookUpTheRest(client, deferred);
  }
}

}  // namespace

bool DefersSlowLookups() { return PatienceWithReads().has_value(); }

std::optional<Flags> LookUpOrDefer(Context* context, const Request& request, const StoredSet* set,
                                   std::span<const std::string_view> items) {
  using Clock = std::chrono::steady_clock;
  if (set == nullptr || !set->members) return Flags(items.size());
  const std::optional<std::chrono::microseconds> patience = PatienceWithReads();
  if (!patience) return Check(set->members->ContainsMany(items));

  Flags present;
  present.reserve(items.size());
  Clock::time_point now = Clock::now();
  Clock::time_point deadline = now + *patience;
  while (present.size() < items.size()) {
    if (now >= deadline && MayDefer(context, request)) {
      std::vector<std::string> arguments;
      for (const String* const argument : request.arguments)
        arguments.emplace_back(BytesOf(argument));
      Defer(context,
            std::make_unique<DeferredRequest>(DeferredRequest{request,
                                                              std::move(arguments),
                                                              {items.begin(), items.end()},
                                                              *set->members,
                                                              std::move(present),
                                                              node->store.db().GetSnapshot()}));
      return std::nullopt;
    }
    const size_t count = std::min(kItemsBetweenClockReads, items.size() - present.size());
    const Flags found = Check(set->members->ContainsMany(items.subspan(present.size(), count)));
    present.insert(present.end(), found.begin(), found.end());
    deadline += kTimePerItemInMemory * static_cast<int>(kItemsBetweenClockReads);
    now = Clock::now();
  }
  return present;
}

void ReplyTo(Context* context, const Request& request, const Flags& flags) {
  if (request.kind == Request::Kind::kDelete) {
    server.ReplyWithLongLong(context, std::ranges::count(flags, 1));
    return;
  }
  if (request.wants_array) server.ReplyWithArray(context, static_cast<long>(flags.size()));
  for (const uint8_t flag : flags) server.ReplyWithLongLong(context, flag);
}

}  // namespace winnow::valkey
