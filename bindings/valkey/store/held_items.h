// The items that clients' claims hold. A winnow::Claim ends with its process and cannot be read,
// but these must outlive a restart, and go with their key to replicas and other nodes. So they are
// the members of one more set, until a commit moves them to their own:
//
//   item:  set | size of the claim's name | that name | the item
//   value: the call that took it | its expiry | its value
//
// A chunk of them leaves out the set.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "bindings/valkey/store/chunk.h"
#include "bindings/valkey/store/leases.h"
#include "bindings/valkey/store/stored_set.h"
#include "winnow/db.h"
#include "winnow/set.h"

namespace winnow::valkey {

inline constexpr size_t kMaxClaimNameBytes = 64;

// One call of a claim. The same call may arrive several times.
struct Call {
  bool operator==(const Call&) const = default;

  std::string claim;
  uint64_t number = 0;
};

struct Holder {
  Call call;
  std::string value;
};

// It keeps StoredSet::claims and the leases in step with the store. A method that fails throws.
class HeldItems {
 public:
  HeldItems(DB& db, Leases& leases);

  // Tells the sets that were in the store at the start which claims they have.
  void FindClaims(absl::FunctionRef<StoredSet&(SetId)> set_of);

  // Who holds each item that is not `skipped`. Claims that have ended hold nothing. The cost is a
  // lookup for each item and each of the set's claims.
  std::vector<std::optional<Holder>> Find(const StoredSet& set,
                                          std::span<const std::string_view> items,
                                          const Flags& skipped) const;
  // Returns the chunks that do the same on another node.
  std::vector<std::string> Hold(StoredSet& set, const Call& call, std::span<const Member> members);
  MemberList Read(const StoredSet& set, const std::string& claim) const;
  // Forgets what the claim holds of the set, which is `members`.
  void Remove(StoredSet& set, const std::string& claim, const MemberList& members);

  void PutChunk(StoredSet& set, std::string_view chunk);
  // Any thread may call this one.
  void ReadChunks(SetId set, const Snapshot* snapshot, ChunkSink sink) const;

 private:
  void Attach(StoredSet& set, const std::string& claim);

  Set held_;
  Leases& leases_;
};

}  // namespace winnow::valkey
