#include "bindings/valkey/store/held_items.h"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "bindings/valkey/store/error.h"
#include "bindings/valkey/store/records.h"

namespace winnow::valkey {
namespace {

constexpr char kHeldSetName[] = "held";

std::string PrefixOf(SetId set) { return RecordKey("", set); }

std::string PrefixOf(SetId set, std::string_view claim) {
  return (PrefixOf(set) + static_cast<char>(claim.size())).append(claim);
}

std::string TakeClaim(std::string_view& in) {
  const size_t size = in.empty() ? 0 : static_cast<uint8_t>(in.front());
  if (size == 0 || size > kMaxClaimNameBytes || size >= in.size()) {
    throw Error("a held item is damaged");
  }
  std::string claim(in.substr(1, size));
  in.remove_prefix(1 + size);
  return claim;
}

struct HeldValue {
  explicit HeldValue(std::string_view bytes)
      : call(TakeNumber(bytes)), expiry(TakeNumber(bytes)), value(bytes) {
    if (expiry > kMaxExpiry) throw Error("a held item is damaged");
  }

  uint64_t call;
  Expiry expiry;
  std::string_view value;
};

}  // namespace

HeldItems::HeldItems(DB& db, Leases& leases)
    : held_(Check(Set::Open(db, kHeldSetName))), leases_(leases) {}

void HeldItems::FindClaims(absl::FunctionRef<StoredSet&(SetId)> set_of) {
  const std::unique_ptr<Iterator> at = held_.NewIterator();
  for (at->SeekToFirst(); at->Valid(); at->Next()) {
    std::string_view rest = at->key();
    StoredSet& set = set_of(TakeNumber(rest));
    Attach(set, TakeClaim(rest));
  }
  Check(at->status());
}

std::vector<std::optional<Holder>> HeldItems::Find(const StoredSet& set,
                                                   std::span<const std::string_view> items,
                                                   const Flags& skipped) const {
  std::vector<std::optional<Holder>> holders(items.size());
  for (const std::string& claim : set.claims) {
    if (leases_.HasEnded(claim)) continue;
    const std::string prefix = PrefixOf(set.id, claim);
    MemberList wanted;
    std::vector<size_t> places;
    for (size_t i = 0; i < items.size(); ++i) {
      if (skipped[i] || holders[i]) continue;
      wanted.Add({items[i]}, prefix);
      places.push_back(i);
    }
    const std::vector<std::string_view> names = wanted.items();
    const Flags found = Check(held_.ContainsMany(names));
    for (size_t i = 0; i < names.size(); ++i) {
      if (!found[i]) continue;
      const std::string stored = Check(held_.Get(names[i])).value_or("");
      const HeldValue held(stored);
      holders[places[i]] = Holder{{claim, held.call}, std::string(held.value)};
    }
  }
  return holders;
}

std::vector<std::string> HeldItems::Hold(StoredSet& set, const Call& call,
                                         std::span<const Member> members) {
  const std::string prefix = PrefixOf(set.id, call.claim);
  MemberList list;
  for (const Member& member : members) {
    std::string value;
    AppendNumber(value, call.number);
    AppendNumber(value, ExpiryOf(member));
    list.Add({member.item, value.append(member.value)}, prefix);
  }
  const std::vector<Member> entries = list.members();

  std::vector<std::string> chunks;
  const auto keep = [&](std::string_view chunk) { chunks.emplace_back(chunk); };
  ChunkWriter writer(keep);
  for (const Member& entry : entries) writer.Add({entry.item.substr(sizeof(SetId)), entry.value});
  writer.Finish();

  Attach(set, call.claim);
  Check(held_.Put(entries, IfPresent::kKeep));
  return chunks;
}

MemberList HeldItems::Read(const StoredSet& set, const std::string& claim) const {
  MemberList list;
  if (std::ranges::count(set.claims, claim) == 0) return list;
  const std::string prefix = PrefixOf(set.id, claim);
  const std::unique_ptr<Iterator> at = held_.NewIterator({.prefix = prefix});
  for (at->SeekToFirst(); at->Valid(); at->Next()) {
    const HeldValue held(at->value());
    list.Add({at->key().substr(prefix.size()), held.value, TimeOf(held.expiry)});
  }
  Check(at->status());
  return list;
}

void HeldItems::Remove(StoredSet& set, const std::string& claim, const MemberList& members) {
  const std::string prefix = PrefixOf(set.id, claim);
  MemberList entries;
  for (const std::string_view item : members.items()) entries.Add({item}, prefix);
  if (entries.size() > 0) Check(held_.DiscardMany(entries.items()));
  leases_.Detach(claim, set.id);
  std::erase(set.claims, claim);
}

void HeldItems::PutChunk(StoredSet& set, std::string_view chunk) {
  const MemberList given = ReadChunk(chunk);
  const std::string prefix = PrefixOf(set.id);
  std::set<std::string> claims;
  MemberList entries;
  for (const Member& member : given.members()) {
    std::string_view rest = member.item;
    claims.insert(TakeClaim(rest));
    [[maybe_unused]] const HeldValue checked(member.value);
    entries.Add({member.item, member.value}, prefix);
  }
  for (const std::string& claim : claims) Attach(set, claim);
  Check(held_.Put(entries.members(), IfPresent::kKeep));
}

void HeldItems::ReadChunks(SetId set, const Snapshot* snapshot, ChunkSink sink) const {
  ChunkWriter writer(sink);
  const auto at = held_.NewIterator({.snapshot = snapshot, .prefix = PrefixOf(set)});
  for (at->SeekToFirst(); at->Valid(); at->Next()) {
    writer.Add({at->key().substr(sizeof(SetId)), at->value()});
  }
  Check(at->status());
  writer.Finish();
}

void HeldItems::Attach(StoredSet& set, const std::string& claim) {
  if (std::ranges::count(set.claims, claim) != 0) return;
  leases_.Attach(claim, set.id);
  set.claims.push_back(claim);
}

}  // namespace winnow::valkey
