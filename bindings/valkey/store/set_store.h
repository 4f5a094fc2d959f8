// All the sets of one node, in one store. Each is a winnow::Set whose name is its id, and a record
// that says which of the server's keys has it.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "bindings/valkey/store/chunk.h"
#include "bindings/valkey/store/file_history.h"
#include "bindings/valkey/store/held_items.h"
#include "bindings/valkey/store/leases.h"
#include "bindings/valkey/store/owned_folder.h"
#include "bindings/valkey/store/stored_set.h"
#include "winnow/db.h"
#include "winnow/set.h"

namespace winnow::valkey {

// A set leaves a node as pieces of these kinds. The numbers are in RDB files.
enum class Piece : uint8_t { kMembers = 1, kHeld = 2, kReservation = 3, kTasks = 4 };
inline constexpr Piece kLastPiece = Piece::kTasks;

// It is for the server's main thread, which is the only one to change a set, so nothing comes
// between a lookup and the write that follows from it. A method that fails throws.
class SetStore {
 public:
  SetStore(OwnedFolder& folder, std::unique_ptr<DB> db, Leases& leases);

  // The sets that had keys when the last process ended. Call it once, before all else.
  std::vector<SharedSet> Recover();
  // It has no key yet, and nothing is written.
  SharedSet NewSet();
  // Null if the set has been removed. The others may include some that have been let go.
  StoredSet* Find(SetId id) const;
  void ForEach(absl::FunctionRef<void(StoredSet&)> visit) const;

  // Each change to a set goes through one of these.
  Set& MembersToChange(StoredSet& set);
  HeldItems& HeldToChange(StoredSet& set);
  Frontier& FrontierToChange(StoredSet& set);
  // Each must have an expiry, if only InfiniteFuture. Returns 1 for each that was new.
  Flags Put(StoredSet& set, std::span<const Member> members, IfPresent if_present);
  void PutPiece(StoredSet& set, Piece kind, std::string_view bytes, IfPresent if_present);
  // By the store's time. A TTL of 0 is none.
  Expiry ExpiryAfter(StoredSet& set, uint64_t ttl_ms);
  void MarkIncomplete(StoredSet& set);

  // Call after a change to what StoredSet::Record holds.
  void NoteRecord(StoredSet& set);
  // Writes the records that were noted, all or none.
  void WriteRecords();
  // For changes that cannot be refused. A set whose record is left wrong is put in doubt, and so is
  // gone after a restart, until a later WriteRecords succeeds.
  void WriteOrDoubtRecords();
  // While the server starts, the records stay as they were found.
  void set_records_frozen(bool are_frozen) { are_records_frozen_ = are_frozen; }

  void MakeTransient(StoredSet& set);
  // Asks for a look at whether a transient set has become empty, soon but not before `time`.
  void LookLater(StoredSet& set, absl::Time time = absl::InfinitePast());
  // Takes the next look that is due, and calls `on_empty` if that is what it finds. Returns whether
  // there was one.
  bool LookForEmptySet(absl::FunctionRef<void(StoredSet&)> on_empty);

  // Takes note of the sets that have been let go.
  void CollectReleased();
  // Deletes the items of one of those, and returns whether there was one.
  bool RemoveOneReleased();

  // The sets at one moment, for any thread to read.
  struct Moment {
    Snapshot snapshot;
    absl::flat_hash_map<SetId, Set> sets;
    absl::flat_hash_map<SetId, Frontier> frontiers;
  };
  Moment GetMoment() const;
  // Gives the pieces of a set that come in chunks. With no moment it reads the present.
  void ReadChunks(SetId set, Piece kind, const Moment* moment, ChunkSink sink) const;

  DB& db() const { return *db_; }
  const HeldItems& held() const { return held_; }
  FileHistory& history() { return history_; }
  // Those that a set may be in.
  const std::set<int>& databases() const { return databases_; }
  uint64_t sets() const { return sets_.size() - to_remove_.size(); }
  uint64_t incomplete_sets() const { return incomplete_sets_; }

 private:
  SharedSet Register(SetId id);

  OwnedFolder& folder_;
  const std::unique_ptr<DB> db_;
  FileHistory history_;
  HeldItems held_;

  absl::flat_hash_map<SetId, std::unique_ptr<StoredSet>> sets_;
  std::set<int> databases_;
  SetId next_id_ = 1;
  uint64_t incomplete_sets_ = 0;
  std::atomic<StoredSet*> released_ = nullptr;
  std::deque<SetId> to_remove_;

  // Those whose records may differ from the store's.
  std::set<SetId> noted_;
  std::set<SetId> unwritten_;  // A write of these has failed.
  std::set<SetId> doubted_;    // Those of them that the folder knows of.
  bool are_records_frozen_ = false;

  std::set<std::pair<absl::Time, SetId>> looks_;
};

}  // namespace winnow::valkey
