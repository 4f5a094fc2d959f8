#include "collections/frontier/draft.h"

#include <algorithm>
#include <iterator>

#include "collections/item_changes.h"
#include "util/hash.h"
#include "util/keys.h"
#include "util/quote.h"
#include "util/status.h"

namespace winnow {
namespace {

constexpr TaskTag kTagsWithFronts[] = {TaskTag::kResting, TaskTag::kDeadline};
// A front is read this many records at a time, and may grow to twice as many.
constexpr size_t kFrontRecords = 512;
// A write or a scan ends once it has this much.
constexpr size_t kEnoughTaskBytes = 256 << 10;
// A read looks at each change that is not written yet.
constexpr size_t kEnoughTaskChanges = 256;

// Null for a record of any other kind.
std::optional<TaskStretch>* FrontOf(TaskStore& store, std::string_view key) {
  for (size_t i = 0; i < std::size(kTagsWithFronts); ++i) {
    if (key.starts_with(static_cast<char>(kTagsWithFronts[i]))) return &store.fronts[i];
  }
  return nullptr;
}

// `change` may lie in the record that it deletes.
void Overlay(TaskStretch& stretch, const TaskChange& change) {
  if (change.kind == TaskChange::Kind::kPut) {
    stretch.records.insert_or_assign(std::string(change.key), change.value);
  } else if (const auto found = stretch.records.find(change.key); found != stretch.records.end()) {
    stretch.records.erase(found);
  }
}

}  // namespace

absl::Status TaskStore::Error(absl::StatusCode code, std::string_view what) const {
  return {code, Cat(set->store.path(), ": the frontier ",
                    set->name.empty() ? "" : Cat(QuoteStart(set->name), " "), what)};
}

absl::StatusOr<FrontierTally> TaskStore::ReadTally() const {
  WINNOW_ASSIGN_OR_RETURN(const auto record, Read(kFrontierTallyKey));
  if (record) return FrontierTally::Parse(*record);
  return Error(absl::StatusCode::kFailedPrecondition, "has been dropped; open it again");
}

TaskDraft::TaskDraft(TaskStore& store, FrontierTally tally, const Frontier::ChangeSink& sink)
    : store_(store), tally_(std::move(tally)), sink_(sink) {
  if (std::exchange(store_.version, tally_.version) != tally_.version) store_.fronts = {};
}

// The fronts have followed changes that will never be written.
TaskDraft::~TaskDraft() {
  if (!store_.changes.empty()) store_.fronts = {};
  Clear();
}

absl::StatusOr<std::optional<std::string>> TaskDraft::Get(std::string_view key) const {
  const uint64_t hash = store_.keys.empty() ? 0 : HashKey(key);
  for (auto place = store_.keys.rbegin(); place != store_.keys.rend(); ++place) {
    if (place->hash != hash) continue;
    const TaskChange change = ChangeAt(*place);
    if (change.key != key) continue;
    return change.kind == TaskChange::Kind::kPut ? std::optional<std::string>(change.value)
                                                 : std::nullopt;
  }
  return store_.Read(key);
}

absl::StatusOr<TaskStretch> TaskDraft::Scan(std::string_view prefix, size_t most,
                                            std::string_view from) const {
  const std::string last = KeyAfterPrefix(prefix).value();
  TaskStretch stretch = {.end = std::string(std::max(prefix, from))};
  if (stretch.end == last) return stretch;
  const std::unique_ptr<Iterator> stored = store_.set->store.NewIterator(
      store_.space, {.lower_bound = stretch.end, .upper_bound = last});
  stored->SeekToFirst();
  while (stretch.records.empty() && stretch.end != last) {
    const std::string begin = stretch.end;
    for (size_t bytes = 0;
         stored->Valid() && stretch.records.size() < most && bytes < kEnoughTaskBytes;
         stored->Next()) {
      stretch.records.emplace_hint(stretch.records.end(), stored->key(), stored->value());
      bytes += stored->key().size() + stored->value().size();
    }
    WINNOW_RETURN_IF_ERROR(stored->status());
    stretch.end = stored->Valid() ? stored->key() : last;
    for (const TaskStore::KeyPlace& place : store_.keys) {
      const TaskChange change = ChangeAt(place);
      if (begin <= change.key && change.key < stretch.end) Overlay(stretch, change);
    }
  }
  return stretch;
}

absl::StatusOr<const TaskStretch::Records::value_type*> TaskDraft::First(TaskTag tag) {
  const std::string prefix(1, static_cast<char>(tag));
  std::optional<TaskStretch>& front = *FrontOf(store_, prefix);
  if (!front || (front->records.empty() && front->end.starts_with(prefix))) {
    WINNOW_ASSIGN_OR_RETURN(front, Scan(prefix, kFrontRecords, front ? front->end : prefix));
  }
  return front->records.empty() ? nullptr : &*front->records.begin();
}

void TaskDraft::Add(const TaskChange& change) {
  const size_t start = store_.changes.size();
  change.AppendTo(store_.changes);
  if (change.kind == TaskChange::Kind::kMarkDone) {
    mark_start_ = start;
    return;
  }
  store_.keys.push_back({start, HashKey(change.key)});
  std::optional<TaskStretch>* const front = FrontOf(store_, change.key);
  if (front == nullptr || !*front || change.key >= (*front)->end) return;
  TaskStretch& stretch = **front;
  Overlay(stretch, change);
  if (stretch.records.size() > 2 * kFrontRecords)
    stretch.end = std::move(stretch.records.extract(std::prev(stretch.records.end())).key());
}

absl::Status TaskDraft::WriteIfLarge() {
  if (store_.keys.size() < kEnoughTaskChanges && store_.changes.size() < kEnoughTaskBytes)
    return absl::OkStatus();
  return WriteWithTally(/*sync=*/false);  // The call's last write syncs this one too.
}

TaskChange TaskDraft::ChangeAt(const TaskStore::KeyPlace& place) const {
  Decoder in(std::string_view{store_.changes}.substr(place.start));
  return TaskChange::Take(in);
}

absl::Status TaskDraft::WriteWithTally(bool sync) {
  if (!store_.changes.empty()) {
    tally_.version = store_.set->store.last_sequence() + 1;
    Put(kFrontierTallyKey, tally_.Encode());
  }
  WINNOW_RETURN_IF_ERROR(Commit(sync));
  store_.version = tally_.version;
  return absl::OkStatus();
}

absl::Status TaskDraft::Commit(bool sync) {
  // An answer that rests on earlier writes must be as durable as one that rests on a new one.
  if (store_.changes.empty()) return sync ? WritePlainly(sync) : absl::OkStatus();
  WINNOW_RETURN_IF_ERROR(mark_start_ ? WriteWithMark(ChangeAt({*mark_start_, 0}))
                                     : WritePlainly(sync));
  if (sink_) sink_(store_.changes);
  Clear();
  return absl::OkStatus();
}

absl::Status TaskDraft::WritePlainly(bool sync) const {
  const Spaces& spaces = store_.set->store;
  std::string stored_key = spaces.MapOf(store_.space).Stored("");
  const size_t prefix_bytes = stored_key.size();
  store_.stored_changes.clear();
  for (const TaskStore::KeyPlace& place : store_.keys) {
    const TaskChange change = ChangeAt(place);
    stored_key.resize(prefix_bytes);
    stored_key += change.key;
    AppendChange(store_.stored_changes, change.kind == TaskChange::Kind::kPut
                                            ? Entry{stored_key, change.value}
                                            : Entry{.key = stored_key, .kind = EntryKind::kDelete});
  }
  return spaces.Write({store_.stored_changes, store_.keys.size()}, sync);
}

absl::Status TaskDraft::WriteWithMark(const TaskChange& mark) const {
  return store_.set->Change({store_.set->space, {&mark.key, 1}, 0}, [&](Update& update,
                                                                        SetTally& tally) {
    const ReadSet::Key& found = update.key(0);
    update.Put(0, found.is_present ? found.value : "", mark.expiry);
    CountChange{!found.is_present, found.is_held || mark.expiry != kNever}.ApplyTo(tally);
    for (const TaskStore::KeyPlace& place : store_.keys) {
      const TaskChange change = ChangeAt(place);
      change.kind == TaskChange::Kind::kPut ? update.PutIn(store_.space, change.key, change.value)
                                            : update.DeleteIn(store_.space, change.key);
    }
    return absl::OkStatus();
  });
}

void TaskDraft::Clear() {
  mark_start_.reset();
  store_.keys.clear();
  for (std::string* const buffer : {&store_.changes, &store_.stored_changes}) {
    buffer->capacity() > kEnoughTaskBytes ? std::string().swap(*buffer) : buffer->clear();
  }
}

}  // namespace winnow
