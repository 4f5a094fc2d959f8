// Reading and changing a frontier's records as if in a transaction.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "collections/frontier/records.h"
#include "collections/set_state.h"

namespace winnow {

// All the records from some key up to `end`.
struct TaskStretch {
  using Records = std::map<std::string, std::string, std::less<>>;

  Records records = {};
  std::string end = {};
};

// Where one frontier is stored, and the little of it that is kept in memory.
struct TaskStore {
  // Where a change begins in `changes`, and enough of its key to tell it from nearly any other.
  struct KeyPlace {
    size_t start;
    uint64_t hash;
  };

  explicit TaskStore(std::shared_ptr<Set::State> owner)
      : set(std::move(owner)), space(KeySpace::Tasks(set->description.number)) {}

  absl::Status Error(absl::StatusCode code, std::string_view what) const;
  absl::StatusOr<std::optional<std::string>> Read(std::string_view key) const {
    return ReadTaskRecord(set->store, space, key);
  }
  absl::StatusOr<FrontierTally> ReadTally() const;

  const std::shared_ptr<Set::State> set;
  const KeySpace space;

  // The rest is only for calls that run alone.

  // The tally as the last call left it, which holds until the store's next write.
  std::optional<FrontierTally> last_tally = {};
  Sequence last_sequence = 0;
  // The first few kResting and kDeadline records, as of one version of the tally.
  std::array<std::optional<TaskStretch>, 2> fronts = {};
  uint64_t version = 0;
  // Their memory is used again.
  std::string changes = {};
  std::vector<KeyPlace> keys = {};
  std::string stored_changes = {};
};

// Changes that are not written yet, and reads that see them. It must live within Spaces::RunAlone.
class TaskDraft {
 public:
  // `sink` may be null.
  TaskDraft(TaskStore& store, FrontierTally tally, const Frontier::ChangeSink& sink);
  TaskDraft(const TaskDraft&) = delete;
  ~TaskDraft();

  const TaskStore& store() const { return store_; }
  // It is written with any other change.
  FrontierTally& tally() { return tally_; }
  void NoteTallyChanged() { Put(kFrontierTallyKey, tally_.Encode()); }

  absl::StatusOr<std::optional<std::string>> Get(std::string_view key) const;
  // Up to about `most` of the first records that have `prefix`, from the key `from` on. It is empty
  // only if there are none.
  absl::StatusOr<TaskStretch> Scan(std::string_view prefix, size_t most,
                                   std::string_view from = {}) const;
  // The first record of kResting or kDeadline, or null. It lasts until the next change.
  absl::StatusOr<const TaskStretch::Records::value_type*> First(TaskTag tag);

  void Put(std::string_view key, std::string_view value) {
    Add({TaskChange::Kind::kPut, key, value});
  }
  void Delete(std::string_view key) { Add({TaskChange::Kind::kDelete, key}); }
  // One write has room for one kMarkDone.
  void Add(const TaskChange& change);

  // Each of these makes one write, or none if nothing has changed.
  absl::Status Write() { return WriteWithTally(store_.set->sync); }
  // For long work, at the points where the records agree with each other.
  absl::Status WriteIfLarge();
  // For changes that another frontier has made, which bring their own tally.
  absl::Status WriteAsGiven() { return Commit(store_.set->sync); }

 private:
  TaskChange ChangeAt(const TaskStore::KeyPlace& place) const;
  absl::Status WriteWithTally(bool sync);
  absl::Status Commit(bool sync);
  absl::Status WritePlainly(bool sync) const;
  absl::Status WriteWithMark(const TaskChange& mark) const;
  void Clear();

  TaskStore& store_;
  FrontierTally tally_;
  const Frontier::ChangeSink& sink_;
  std::optional<size_t> mark_start_;
};

}  // namespace winnow
