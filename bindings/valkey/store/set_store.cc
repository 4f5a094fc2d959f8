#include "bindings/valkey/store/set_store.h"

#include <algorithm>
#include <exception>
#include <map>
#include <optional>

#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "bindings/valkey/store/error.h"
#include "bindings/valkey/store/records.h"

namespace winnow::valkey {
namespace {

constexpr absl::Duration kTimeBetweenLooks = absl::Seconds(1);

}  // namespace

SetStore::SetStore(OwnedFolder& folder, std::unique_ptr<DB> db, Leases& leases)
    : folder_(folder), db_(std::move(db)), history_(*db_), held_(*db_, leases) {}

std::vector<SharedSet> SetStore::Recover() {
  std::map<SetId, SharedSet> found;
  const auto set_of = [&](SetId id) -> StoredSet& {
    if (!found.contains(id)) found[id] = Register(id);
    return *found[id];
  };
  for (const std::string& name : Check(Set::List(*db_))) {
    if (SetId id = 0; absl::SimpleAtoi(name, &id))
      set_of(id).members = Check(Set::Open(*db_, name));
  }
  for (const std::string& name : Check(Frontier::List(*db_))) {
    if (SetId id = 0; absl::SimpleAtoi(name, &id))
      set_of(id).frontier = Check(Frontier::Open(*db_, name));
  }
  const std::unique_ptr<Iterator> at = db_->NewIterator({.prefix = std::string(kKeyRecord)});
  for (at->SeekToFirst(); at->Valid(); at->Next()) {
    std::string_view id = at->key().substr(kKeyRecord.size());
    set_of(TakeNumber(id)).ReadRecord(at->value());
  }
  Check(at->status());
  held_.FindClaims(set_of);
  for (const SetId id : folder_.doubts()) {
    set_of(id).has_key = false;
    unwritten_.insert(id);
  }

  // Two sets name one key if the older was renamed in the moment before a kill. The older stays.
  std::vector<SharedSet> kept;
  std::set<std::pair<int, std::string_view>> keys;
  for (auto& [id, set] : found) {
    if (!set->has_key || !keys.emplace(set->database, set->name).second) continue;
    LookLater(*set);
    kept.push_back(std::move(set));
  }
  return kept;
}

SharedSet SetStore::NewSet() { return Register(next_id_); }

SharedSet SetStore::Register(SetId id) {
  next_id_ = std::max(next_id_, id + 1);
  auto owned = std::make_unique<StoredSet>(StoredSet{.id = id});
  return {sets_.emplace(id, std::move(owned)).first->second.get(), [this](StoredSet* set) {
            set->next_released = released_.load();
            while (!released_.compare_exchange_weak(set->next_released, set)) {
            }
          }};
}

StoredSet* SetStore::Find(SetId id) const {
  const auto found = sets_.find(id);
  return found == sets_.end() ? nullptr : found->second.get();
}

void SetStore::ForEach(absl::FunctionRef<void(StoredSet&)> visit) const {
  for (const auto& [id, set] : sets_) visit(*set);
}

Set& SetStore::MembersToChange(StoredSet& set) {
  history_.BeforeChange();
  if (!set.members) set.members = Check(Set::Open(*db_, std::to_string(set.id)));
  return *set.members;
}

HeldItems& SetStore::HeldToChange(StoredSet& set) {
  MembersToChange(set);
  return held_;
}

Frontier& SetStore::FrontierToChange(StoredSet& set) {
  const std::string& name = MembersToChange(set).name();
  if (!set.frontier) set.frontier = Check(Frontier::Open(*db_, name));
  return *set.frontier;
}

Flags SetStore::Put(StoredSet& set, std::span<const Member> members, IfPresent if_present) {
  absl::Time last_expiry = absl::InfinitePast();
  for (const Member& member : members) {
    if (member.expiry != absl::InfiniteFuture())
      last_expiry = std::max(last_expiry, *member.expiry);
  }
  if (last_expiry != absl::InfinitePast()) {
    MakeTransient(set);
    set.last_expiry = std::max(set.last_expiry, last_expiry);
    LookLater(set, last_expiry);
  }
  return Check(MembersToChange(set).Put(members, if_present));
}

void SetStore::PutPiece(StoredSet& set, Piece kind, std::string_view bytes, IfPresent if_present) {
  switch (kind) {
    case Piece::kMembers:
      if (!bytes.empty()) Put(set, ReadChunk(bytes).members(), if_present);
      return;
    case Piece::kHeld:
      if (!set.members) MakeTransient(set);
      HeldToChange(set).PutChunk(set, bytes);
      return;
    case Piece::kReservation:
      set.reservation = Reservation::Take(bytes);
      NoteRecord(set);
      return;
    case Piece::kTasks:
      return Check(FrontierToChange(set).Import(bytes));
  }
}

Expiry SetStore::ExpiryAfter(StoredSet& set, uint64_t ttl_ms) {
  if (ttl_ms == 0) return kNoExpiry;
  const absl::Duration ttl = absl::Milliseconds(static_cast<int64_t>(ttl_ms));
  return ExpiryOf({.expiry = Check(MembersToChange(set).ExpiryAfter(ttl))});
}

void SetStore::MarkIncomplete(StoredSet& set) {
  if (std::exchange(set.is_incomplete, true)) return;
  ++incomplete_sets_;
  NoteRecord(set);
  WriteOrDoubtRecords();
}

void SetStore::NoteRecord(StoredSet& set) {
  noted_.insert(set.id);
  databases_.insert(set.database);
}

void SetStore::WriteRecords() {
  if (are_records_frozen_ || (noted_.empty() && unwritten_.empty())) return;
  WriteBatch batch;
  std::vector<std::pair<StoredSet*, std::string>> changes;
  for (const std::set<SetId>* const ids : {&noted_, &unwritten_}) {
    for (const SetId id : *ids) {
      StoredSet* const set = Find(id);
      std::string record = set->Record();
      if (record == set->stored_record) continue;
      const std::string key = RecordKey(kKeyRecord, id);
      record.empty() ? batch.Delete(key) : batch.Put(key, record);
      changes.emplace_back(set, std::move(record));
    }
  }
  if (!changes.empty()) {
    history_.BeforeChange();
    Check(db_->Write(batch));
  }
  for (auto& [set, record] : changes) set->stored_record = std::move(record);
  noted_.clear();
  unwritten_.clear();
  doubted_.clear();
  folder_.ClearDoubts();
}

void SetStore::WriteOrDoubtRecords() {
  if (are_records_frozen_ || noted_.empty()) return;
  try {
    // Trying those again at each change would take time with the square of their number.
    if (unwritten_.empty()) return WriteRecords();
  } catch (const std::exception&) {
    // The next WriteRecords reports it.
  }
  for (const SetId id : noted_) {
    if (Find(id)->IsStoredRecordWrong() && doubted_.insert(id).second) folder_.Doubt(id);
  }
  unwritten_.merge(noted_);
  noted_.clear();
}

void SetStore::MakeTransient(StoredSet& set) {
  if (!std::exchange(set.is_transient, true)) NoteRecord(set);
}

void SetStore::LookLater(StoredSet& set, absl::Time time) {
  time = std::max(time, absl::Now() + kTimeBetweenLooks);
  if (!set.is_transient || (set.next_look && *set.next_look <= time)) return;
  looks_.emplace(time, set.id);
  if (set.next_look) looks_.erase({*set.next_look, set.id});
  set.next_look = time;
}

bool SetStore::LookForEmptySet(absl::FunctionRef<void(StoredSet&)> on_empty) {
  const absl::Time now = absl::Now();
  if (looks_.empty() || looks_.begin()->first > now) return false;
  StoredSet& set = *Find(looks_.extract(looks_.begin()).value().second);
  set.next_look.reset();
  if (set.is_incomplete || set.frontier) return true;
  if (set.last_expiry > now || !set.claims.empty()) {
    LookLater(set, set.last_expiry);
    return true;
  }
  if (set.members) {
    const std::unique_ptr<Iterator> first = set.members->NewIterator();
    first->SeekToFirst();
    Check(first->status());
    if (first->Valid()) {
      if (const std::optional<absl::Time> expiry = first->expiry()) LookLater(set, *expiry);
      return true;
    }
  }
  LookLater(set);  // In case it stays.
  on_empty(set);
  return true;
}

void SetStore::CollectReleased() {
  for (StoredSet* set = released_.exchange(nullptr); set != nullptr; set = set->next_released) {
    if (std::exchange(set->is_incomplete, false)) --incomplete_sets_;
    if (set->next_look) looks_.erase({*set->next_look, set->id});
    set->has_key = false;
    if (!set->stored_record.empty()) NoteRecord(*set);
    to_remove_.push_back(set->id);
  }
}

bool SetStore::RemoveOneReleased() {
  if (are_records_frozen_ || to_remove_.empty()) return false;
  WriteRecords();
  StoredSet& set = *Find(to_remove_.front());
  while (!set.claims.empty()) {
    const std::string claim = set.claims.back();
    held_.Remove(set, claim, held_.Read(set, claim));
  }
  if (set.members) Check(Set::Drop(*db_, set.members->name()));
  sets_.erase(to_remove_.front());
  to_remove_.pop_front();
  return true;
}

SetStore::Moment SetStore::GetMoment() const {
  Moment moment = {db_->GetSnapshot(), {}, {}};
  moment.sets.reserve(sets_.size());
  for (const auto& [id, set] : sets_) {
    if (set->members) moment.sets.emplace(id, *set->members);
    if (set->frontier) moment.frontiers.emplace(id, *set->frontier);
  }
  return moment;
}

void SetStore::ReadChunks(SetId set, Piece kind, const Moment* moment, ChunkSink sink) const {
  const Snapshot* const snapshot = moment == nullptr ? nullptr : &moment->snapshot;
  if (kind == Piece::kHeld) return held_.ReadChunks(set, snapshot, sink);
  if (kind == Piece::kTasks) {
    const Frontier& frontier =
        moment == nullptr ? Find(set)->frontier.value() : moment->frontiers.at(set);
    return Check(frontier.Export(sink, {snapshot}));
  }
  const Set& members = moment == nullptr ? Find(set)->members.value() : moment->sets.at(set);
  const std::unique_ptr<Iterator> at = members.NewIterator({.snapshot = snapshot});
  ChunkWriter writer(sink);
  for (at->SeekToFirst(); at->Valid(); at->Next())
    writer.Add({at->key(), at->value(), at->expiry()});
  Check(at->status());
  writer.Finish();
}

}  // namespace winnow::valkey
