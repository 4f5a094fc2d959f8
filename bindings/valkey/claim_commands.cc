#include "bindings/valkey/claim_commands.h"

#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "bindings/valkey/lookup.h"
#include "bindings/valkey/node.h"
#include "bindings/valkey/set_type.h"
#include "bindings/valkey/settings.h"
#include "bindings/valkey/store/error.h"

namespace winnow::valkey {
namespace {

std::string ClaimIn(const String* argument) {
  const std::string_view claim = BytesOf(argument);
  if (claim.empty() || claim.size() > kMaxClaimNameBytes) {
    throw Error(absl::StrCat("a claim's name must have from 1 to ", kMaxClaimNameBytes, " bytes"));
  }
  return std::string(claim);
}

// One SEEN.HOLD or SEEN.HOLDVALUES.
class Holding {
 public:
  // For each item nothing if it is new, and else its first value, unless it is a member.
  using Answers = std::vector<std::optional<std::string>>;
  static constexpr size_t kArgumentsBeforeItems = 4;

  Holding(Context* context, Arguments arguments)
      : context_(context),
        name_(arguments[0]),
        call_{ClaimIn(arguments[1]), ParseNumber("the call", BytesOf(arguments[2]), 0, UINT64_MAX)},
        ttl_ms_(ParseNumber("milliseconds", BytesOf(arguments[3]), 0, kMaxTtlMs)),
        key_(context, name_, kRead | kWrite) {
    if (node->leases.HasEnded(call_.claim)) throw Error("the claim has ended", "ABORTED");
    Hear();
  }

  const StoredSet* set() const { return key_.Find(); }
  const std::string& claim() const { return call_.claim; }

  // `values` may be empty.
  Answers Hold(std::span<const std::string_view> items, std::span<const std::string_view> values,
               const Flags& present) {
    std::vector<std::optional<Holder>> holders = MeetHolders(set(), items, present, call_.claim);
    Answers answers(items.size());
    absl::flat_hash_map<std::string_view, std::string_view> firsts;
    std::vector<Member> members;
    for (size_t i = 0; i < items.size(); ++i) {
      const std::string_view value = values.empty() ? "" : values[i];
      if (present[i]) {
        answers[i] = "";
      } else if (holders[i] && holders[i]->call != call_) {
        answers[i] = std::move(holders[i]->value);
      } else if (const auto [first, is_first] = firsts.emplace(items[i], value); !is_first) {
        answers[i] = first->second;
      } else {
        members.push_back({items[i], value});
      }
    }
    // Those of a call that came again are replicated again, so that WAIT covers them.
    if (!members.empty()) Write(members);
    return answers;
  }

 private:
  void Hear() const { node->leases.Hear(call_.claim, server.GetClientId(context_)); }

  void Write(std::vector<Member>& members) {
    StoredSet& set = key_.FindOrMake();
    if (!set.members) node->store.MakeTransient(set);
    const absl::Time expiry = TimeOf(node->store.ExpiryAfter(set, ttl_ms_));
    for (Member& member : members) member.expiry = expiry;
    for (const std::string& chunk : node->store.HeldToChange(set).Hold(set, call_, members)) {
      server.Replicate(context_, "SEEN.LOAD", "sbl", name_, chunk.data(), chunk.size(),
                       static_cast<long long>(Piece::kHeld));
    }
    key_.NoteChange("seen.hold");
    Hear();
  }

  Context* const context_;
  String* const name_;
  const Call call_;
  const uint64_t ttl_ms_;
  SetKey key_;
};

// Its items are members by now, or the claim has ended, so what stays on disk changes no answer.
// The janitor comes back for it.
void Forget(StoredSet& set, const std::string& claim, const MemberList& held) try {
  node->store.HeldToChange(set).Remove(set, claim, held);
} catch (const std::exception&) {
  node->leases.End(claim);
}

}  // namespace

void SeenHold(Context* context, Arguments arguments) {
  Holding holding(context, arguments);
  const Request request = {.kind = Request::Kind::kAdd,
                           .command = "SEEN.HOLD",
                           .arguments = arguments.first(Holding::kArgumentsBeforeItems),
                           .claim = holding.claim()};
  const auto items = ItemsIn(arguments.subspan(Holding::kArgumentsBeforeItems));
  std::optional<Flags> flags = LookUpOrDefer(context, request, holding.set(), items);
  if (!flags) return;
  const Holding::Answers answers = holding.Hold(items, {}, *flags);
  for (size_t i = 0; i < items.size(); ++i) (*flags)[i] = !answers[i];
  ReplyTo(context, request, *flags);
}

void SeenHoldValues(Context* context, Arguments arguments) {
  const auto pairs = ItemsIn(arguments.subspan(Holding::kArgumentsBeforeItems));
  if (pairs.size() % 2 != 0) throw Error("syntax error; each item must be followed by its value");
  Holding holding(context, arguments);
  const StoredSet* const set = holding.set();
  std::vector<std::string_view> items;
  std::vector<std::string_view> values;
  Holding::Answers stored;
  Flags present;
  for (size_t i = 0; i < pairs.size(); i += 2) {
    items.push_back(pairs[i]);
    values.push_back(pairs[i + 1]);
    stored.push_back(set != nullptr && set->members ? Check(set->members->Get(pairs[i]))
                                                    : std::nullopt);
    present.push_back(stored.back().has_value());
  }
  const Holding::Answers answers = holding.Hold(items, values, present);
  server.ReplyWithArray(context, static_cast<long>(items.size()));
  for (size_t i = 0; i < items.size(); ++i) {
    if (const std::optional<std::string>& first = present[i] ? stored[i] : answers[i]) {
      ReplyWithBytes(context, *first);
    } else {
      server.ReplyWithNull(context);
    }
  }
}

// The count shows whether the key has just what the owner was told: nothing that a failover has
// lost, and nothing that a stray copy of a command has taken since.
void SeenCommit(Context* context, Arguments arguments) {
  const std::string claim = ClaimIn(arguments[1]);
  const uint64_t count = ParseNumber("the count", BytesOf(arguments[2]), 0, INT64_MAX);
  SetKey key(context, arguments[0], kRead | kWrite);
  StoredSet* const set = key.Find();
  const MemberList held = set == nullptr ? MemberList() : node->store.held().Read(*set, claim);
  const bool commits =
      count > 0 && held.size() == count && (MustObey(context) || !node->leases.HasEnded(claim));
  if (commits) node->store.Put(*set, held.members(), IfPresent::kKeepLongerLived);
  // Also if it changes nothing, so that WAIT covers a commit that came again.
  server.Replicate(context, "SEEN.COMMIT", "ssl", arguments[0], arguments[1],
                   static_cast<long long>(commits ? count : 0));
  if (held.size() > 0) {
    Forget(*set, claim, held);
    key.NoteChange(commits ? "seen.add" : "seen.release");
    if (!commits) node->store.LookLater(*set);
  }
  server.ReplyWithLongLong(context, commits);
}

// It cannot fail, so that a client can always be rid of a claim.
void SeenRelease(Context* context, Arguments arguments) {
  const std::string claim = ClaimIn(arguments[1]);
  node->leases.End(claim);
  server.ReplicateVerbatim(context);
  const OpenedKey key(server.OpenKey(context, arguments[0], kRead | kWrite));
  if (StoredSet* const set = SetIn(key.get())) {
    try {
      Forget(*set, claim, node->store.held().Read(*set, claim));
      node->store.LookLater(*set);
    } catch (const std::exception& error) {
      server.Log(context, "verbose", "winnow: cannot remove a claim's items yet: %s", error.what());
    }
  }
  server.ReplyWithSimpleString(context, "OK");
}

void SeenRenew(Context* context, Arguments arguments) {
  for (const String* const claim : arguments) {
    node->leases.Hear(ClaimIn(claim), server.GetClientId(context));
  }
  server.ReplyWithSimpleString(context, "OK");
}

}  // namespace winnow::valkey
