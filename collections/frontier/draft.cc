#include "collections/frontier/draft.h"

#include <algorithm>
#include <iterator>

#include "collections/item_changes.h"
#include "util/keys.h"
#include "util/quote.h"
#include "util/status.h"

namespace winnow {
namespace {

constexpr TaskTag kTagsWithFronts[] = {TaskTag::kReady, TaskTag::kResting, TaskTag::kDeadline};
// A front is read this many records at a time, and may grow to twice as many.
constexpr size_t kFrontRecords = 512;
// A write or a scan ends once it has this much.
constexpr size_t kEnoughTaskBytes = 256 << 10;

// Null for a record of any other kind.
std::optional<TaskStretch>* FrontOf(TaskStore& store, std::string_view key) {
  for (size_t i = 0; i < std::size(kTagsWithFronts); ++i) {
    if (key.starts_with(static_cast<char>(kTagsWithFronts[i]))) return &store.fronts[i];
  }
  return nullptr;
}

void Overlay(TaskStretch& stretch, const std::string& key,
             const std::optional<std::string>& value) {
  if (value) {
    stretch.records.insert_or_assign(key, *value);
  } else {
    stretch.records.erase(key);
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
  if (bytes_ > 0) store_.fronts = {};
}

absl::StatusOr<std::optional<std::string>> TaskDraft::Get(std::string_view key) const {
  const auto change = changes_.find(key);
  return change != changes_.end() ? change->second : store_.Read(key);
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
    auto change = changes_.lower_bound(stretch.end);
    for (size_t bytes = 0;
         stored->Valid() && stretch.records.size() < most && bytes < kEnoughTaskBytes;
         stored->Next()) {
      stretch.records.emplace_hint(stretch.records.end(), stored->key(), stored->value());
      bytes += stored->key().size() + stored->value().size();
    }
    WINNOW_RETURN_IF_ERROR(stored->status());
    stretch.end = stored->Valid() ? stored->key() : last;
    for (; change != changes_.end() && change->first < stretch.end; ++change)
      Overlay(stretch, change->first, change->second);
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

void TaskDraft::Change(std::string key, std::optional<std::string> value) {
  bytes_ += 1 + key.size() + (value ? value->size() : 0);
  std::optional<TaskStretch>* const front = FrontOf(store_, key);
  if (front != nullptr && *front && key < (*front)->end) {
    TaskStretch& stretch = **front;
    Overlay(stretch, key, value);
    if (stretch.records.size() > 2 * kFrontRecords)
      stretch.end = std::move(stretch.records.extract(std::prev(stretch.records.end())).key());
  }
  changes_.insert_or_assign(std::move(key), std::move(value));
}

absl::Status TaskDraft::Write() {
  if (bytes_ > 0) {
    tally_.version = store_.set->store.last_sequence() + 1;
    Put(std::string(kFrontierTallyKey), tally_.Encode());
  }
  WINNOW_RETURN_IF_ERROR(WriteAsGiven());
  store_.version = tally_.version;
  return absl::OkStatus();
}

absl::Status TaskDraft::WriteIfLarge() {
  return bytes_ < kEnoughTaskBytes ? absl::OkStatus() : Write();
}

absl::Status TaskDraft::WriteAsGiven() {
  // An answer that rests on earlier writes must be as durable as one that rests on this one.
  if (bytes_ == 0 && !mark_ && !store_.set->sync) return absl::OkStatus();
  const std::string encoded = sink_ ? EncodeChanges() : "";
  WINNOW_RETURN_IF_ERROR(Apply());
  changes_.clear();
  mark_.reset();
  bytes_ = 0;
  if (!encoded.empty()) sink_(encoded);
  return absl::OkStatus();
}

absl::Status TaskDraft::Apply() const {
  const Set::State& set = *store_.set;
  const auto change_tasks = [&](Update& update) {
    for (const auto& [key, value] : changes_)
      value ? update.PutIn(store_.space, key, *value) : update.DeleteIn(store_.space, key);
    return absl::OkStatus();
  };
  if (!mark_) return set.store.Apply({.space = store_.space, .sync = set.sync}, change_tasks);

  const std::string_view key = mark_->first;
  const Micros expiry = mark_->second;
  return set.Change({&key, 1}, 0, nullptr, [&](Update& update, SetTally& tally) {
    const ReadSet::Key& found = update.key(0);
    update.Put(0, found.is_present ? found.value : "", expiry);
    CountChange{!found.is_present, found.is_held || expiry != kNever}.ApplyTo(tally);
    return change_tasks(update);
  });
}

std::string TaskDraft::EncodeChanges() const {
  using enum TaskChange::Kind;
  std::string encoded;
  for (const auto& [key, value] : changes_)
    (value ? TaskChange{kPut, key, *value} : TaskChange{kDelete, key}).AppendTo(encoded);
  if (mark_) TaskChange{kMarkDone, mark_->first, {}, mark_->second}.AppendTo(encoded);
  return encoded;
}

}  // namespace winnow
