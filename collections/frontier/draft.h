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
  explicit TaskStore(std::shared_ptr<Set::State> owner)
      : set(std::move(owner)), space(KeySpace::Tasks(set->description.number)) {}

  absl::Status Error(absl::StatusCode code, std::string_view what) const;
  absl::StatusOr<std::optional<std::string>> Read(std::string_view key) const {
    return ReadTaskRecord(set->store, space, key);
  }
  absl::StatusOr<FrontierTally> ReadTally() const;

  const std::shared_ptr<Set::State> set;
  const KeySpace space;

  // The first few of the ready groups, the resting ones and the deadlines, as of one version of the
  // tally. They spare nearly every pop a seek. Only a draft uses them.
  std::array<std::optional<TaskStretch>, 3> fronts = {};
  uint64_t version = 0;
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

  absl::StatusOr<std::optional<std::string>> Get(std::string_view key) const;
  // Up to about `most` of the first records that have `prefix`, from the key `from` on. It is empty
  // only if there are none.
  absl::StatusOr<TaskStretch> Scan(std::string_view prefix, size_t most,
                                   std::string_view from = {}) const;
  // The first record of kReady, kResting or kDeadline, or null. It lasts until the next change.
  absl::StatusOr<const TaskStretch::Records::value_type*> First(TaskTag tag);

  void Put(std::string key, std::string value) { Change(std::move(key), std::move(value)); }
  void Delete(std::string key) { Change(std::move(key), std::nullopt); }
  // Makes a key a member of the set. One write has room for one.
  void MarkDone(std::string key, Micros expiry) { mark_.emplace(std::move(key), expiry); }

  // Each of these makes one write, or none if nothing has changed.
  absl::Status Write();
  // For long work, at the points where the records agree with each other.
  absl::Status WriteIfLarge();
  // For changes that another frontier has made, which bring their own tally.
  absl::Status WriteAsGiven();

 private:
  void Change(std::string key, std::optional<std::string> value);
  absl::Status Apply() const;
  std::string EncodeChanges() const;

  TaskStore& store_;
  FrontierTally tally_;
  const Frontier::ChangeSink& sink_;
  std::map<std::string, std::optional<std::string>, std::less<>> changes_;
  std::optional<std::pair<std::string, Micros>> mark_;
  size_t bytes_ = 0;
};

}  // namespace winnow
