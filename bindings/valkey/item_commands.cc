#include "bindings/valkey/item_commands.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>

#include "absl/strings/str_cat.h"
#include "bindings/valkey/node.h"
#include "bindings/valkey/set_type.h"
#include "bindings/valkey/settings.h"
#include "bindings/valkey/store/error.h"

namespace winnow::valkey {
namespace {

constexpr size_t kDefaultScanItems = 10;
constexpr size_t kMostScanItems = 100'000;
constexpr size_t kMostScanBytes = 16 << 20;

Expiry ExpiryIn(const String* argument) {
  return ParseNumber("the expiry", BytesOf(argument), kNoExpiry, kMaxExpiry);
}

void AcceptAsGiven(Context* context, SetKey& key) {
  server.ReplicateVerbatim(context);
  key.NoteChange("seen.add");
  server.ReplyWithSimpleString(context, "OK");
}

struct ScanOptions {
  explicit ScanOptions(Arguments words) {
    for (size_t i = 0; i < words.size(); ++i) {
      if (IsWord(BytesOf(words[i]), "count") && i + 1 < words.size()) {
        count = std::min(ParseNumber("COUNT", BytesOf(words[++i]), 1, INT64_MAX), kMostScanItems);
      } else if (IsWord(BytesOf(words[i]), "withdetails")) {
        wants_details = true;
      } else {
        throw Error("syntax error; only COUNT and a number, or WITHDETAILS, may follow the cursor");
      }
    }
  }

  size_t count = kDefaultScanItems;
  bool wants_details = false;
};

// Returns the next cursor.
uint64_t ReadPage(const Set& set, uint64_t cursor, size_t count, MemberList& page) {
  const std::unique_ptr<Iterator> at = set.NewIterator();
  for (at->Seek(node->cursors.PlaceOf(cursor)); at->Valid(); at->Next()) {
    if (page.size() == count || page.bytes() >= kMostScanBytes) {
      return node->cursors.Add(cursor, std::string(at->key()));
    }
    page.Add({at->key(), at->value(), at->expiry()});
  }
  Check(at->status());
  return 0;
}

}  // namespace

std::vector<std::string_view> ItemsIn(Arguments arguments) {
  std::vector<std::string_view> items(arguments.size());
  std::ranges::transform(arguments, items.begin(), BytesOf);
  for (const std::string_view item : items) {
    if (item.size() <= kMaxItemBytes) continue;
    Check(absl::InvalidArgumentError(
        absl::StrCat("an item has ", item.size(), " bytes, and the limit is ", kMaxItemBytes)));
  }
  return items;
}

std::vector<std::optional<Holder>> MeetHolders(const StoredSet* set,
                                               std::span<const std::string_view> items,
                                               const Flags& present, std::string_view own) {
  if (set == nullptr) return std::vector<std::optional<Holder>>(items.size());
  std::vector<std::optional<Holder>> holders = node->store.held().Find(*set, items, present);
  bool must_wait = false;
  for (const std::optional<Holder>& holder : holders) {
    must_wait |= holder && holder->call.claim != own && !node->leases.MeetOwner(holder->call.claim);
  }
  if (must_wait) throw Error("an item is held by a claim whose owner is silent", "TRYAGAIN");
  return holders;
}

uint64_t CountOf(const StoredSet* set) {
  return set != nullptr && set->members ? Check(set->members->Count()) : 0;
}

void AddItems(Context* context, const Request& request, Arguments arguments, uint64_t ttl_ms) {
  String* const name = request.arguments[0];
  SetKey key(context, name, kRead | kWrite);
  const std::vector<std::string_view> items = ItemsIn(arguments);
  StoredSet& set = key.FindOrMake();

  Flags taken(items.size());
  if (DefersSlowLookups() || !set.claims.empty()) {
    std::optional<Flags> present = LookUpOrDefer(context, request, &set, items);
    if (!present) return;
    const std::vector<std::optional<Holder>> holders = MeetHolders(&set, items, *present);
    for (size_t i = 0; i < items.size(); ++i) taken[i] = (*present)[i] || holders[i];
  }

  const Expiry expiry = node->store.ExpiryAfter(set, ttl_ms);
  std::vector<Member> members;
  members.reserve(items.size());
  for (size_t i = 0; i < items.size(); ++i) {
    if (!taken[i]) members.push_back({items[i], "", TimeOf(expiry)});
  }
  // Nothing may fail between the write and its replication.
  std::vector<String*> added;
  added.reserve(members.size());
  Flags is_new(items.size());
  const Flags put = members.empty() ? Flags() : node->store.Put(set, members, IfPresent::kKeep);
  for (size_t i = 0, next = 0; i < items.size(); ++i) {
    is_new[i] = !taken[i] && put[next++];
    if (is_new[i]) added.push_back(arguments[i]);
  }
  if (!added.empty()) {
    server.Replicate(context, "SEEN.PUT", "slv", name, static_cast<long long>(expiry), added.data(),
                     added.size());
    key.NoteChange("seen.add");
  }
  ReplyTo(context, request, is_new);
}

void FindItems(Context* context, const Request& request, Arguments items) {
  const SetKey key(context, request.arguments[0], kRead);
  if (const auto present = LookUpOrDefer(context, request, key.Find(), ItemsIn(items))) {
    ReplyTo(context, request, *present);
  }
}

void SeenAdd(Context* context, Arguments arguments) {
  AddItems(context, {Request::Kind::kAdd, "SEEN.ADD", arguments.first(1)}, arguments.subspan(1));
}

void SeenAddWithTtl(Context* context, Arguments arguments) {
  AddItems(context, {Request::Kind::kAdd, "SEEN.ADDEX", arguments.first(2)}, arguments.subspan(2),
           ParseNumber("milliseconds", BytesOf(arguments[1]), 1, kMaxTtlMs));
}

void SeenHas(Context* context, Arguments arguments) {
  FindItems(context, {.arguments = arguments.first(1)}, arguments.subspan(1));
}

void SeenDelete(Context* context, Arguments arguments) {
  const Request request = {Request::Kind::kDelete, "SEEN.DEL", arguments.first(1)};
  SetKey key(context, arguments[0], kRead | kWrite);
  StoredSet* const set = key.Find();
  const std::vector<std::string_view> items = ItemsIn(arguments.subspan(1));
  std::optional<Flags> flags = LookUpOrDefer(context, request, set, items);
  if (!flags) return;
  const bool changes = std::ranges::count(*flags, 1) > 0;
  if (changes) {
    node->store.LookLater(*set);
    flags = Check(node->store.MembersToChange(*set).DiscardMany(items));
  }
  server.ReplicateVerbatim(
      context);  // Even with no change, so that WAIT covers one that came again.
  if (changes) key.NoteChange("seen.del");
  ReplyTo(context, request, *flags);
}

void SeenCount(Context* context, Arguments arguments) {
  const SetKey key(context, arguments[0], kRead);
  server.ReplyWithLongLong(context, static_cast<long long>(CountOf(key.Find())));
}

void SeenScan(Context* context, Arguments arguments) {
  const uint64_t cursor = ParseNumber("the cursor", BytesOf(arguments[1]), 0, UINT64_MAX);
  const ScanOptions options(arguments.subspan(2));
  const SetKey key(context, arguments[0], kRead);
  const StoredSet* const set = key.Find();
  MemberList page;
  const std::string next_cursor = std::to_string(
      set != nullptr && set->members ? ReadPage(*set->members, cursor, options.count, page) : 0);
  const std::vector<Member> members = page.members();

  server.ReplyWithArray(context, 2);
  ReplyWithBytes(context, next_cursor);
  server.ReplyWithArray(context,
                        static_cast<long>(members.size()) * (options.wants_details ? 3 : 1));
  for (const Member& member : members) {
    ReplyWithBytes(context, member.item);
    if (!options.wants_details) continue;
    ReplyWithBytes(context, member.value);
    server.ReplyWithLongLong(context, static_cast<long long>(ExpiryOf(member)));
  }
}

void SeenMerge(Context* context, Arguments arguments) {
  const bool replaces = IsWord(BytesOf(arguments[1]), "replace");
  if ((!replaces && !IsWord(BytesOf(arguments[1]), "longer")) || arguments.size() % 3 != 2) {
    throw Error(
        "syntax error; LONGER or REPLACE comes first, and then each item, value and expiry");
  }
  std::vector<Member> members;
  for (size_t i = 2; i < arguments.size(); i += 3) {
    members.push_back(
        {BytesOf(arguments[i]), BytesOf(arguments[i + 1]), TimeOf(ExpiryIn(arguments[i + 2]))});
  }
  SetKey key(context, arguments[0], kRead | kWrite);
  node->store.Put(key.FindOrMake(), members,
                  replaces ? IfPresent::kReplace : IfPresent::kKeepLongerLived);
  AcceptAsGiven(context, key);
}

void SeenPut(Context* context, Arguments arguments) {
  const absl::Time expiry = TimeOf(ExpiryIn(arguments[1]));
  std::vector<Member> members;
  for (const std::string_view item : ItemsIn(arguments.subspan(2))) {
    members.push_back({item, "", expiry});
  }
  SetKey key(context, arguments[0], kRead | kWrite);
  node->store.Put(key.FindOrMake(), members, IfPresent::kReplace);
  AcceptAsGiven(context, key);
}

void SeenLoad(Context* context, Arguments arguments) {
  constexpr auto kLastKind = static_cast<uint64_t>(kLastPiece);
  const Piece kind =
      arguments.size() < 3
          ? Piece::kMembers
          : static_cast<Piece>(ParseNumber("the kind", BytesOf(arguments[2]), 1, kLastKind));
  SetKey key(context, arguments[0], kRead | kWrite);
  node->store.PutPiece(key.FindOrMake(), kind, BytesOf(arguments[1]), IfPresent::kReplace);
  AcceptAsGiven(context, key);
}

}  // namespace winnow::valkey
