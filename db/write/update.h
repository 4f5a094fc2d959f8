// A write that a collection works out from what some of its keys, and one record, hold.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "db/format/key_space.h"
#include "db/write/dependent_write.h"

namespace winnow {

absl::Status ReleasedClaimError();

struct UpdateRequest {
  const KeySpace& space;
  std::span<const std::string_view> keys = {};  // Within kMaxKeyBytes. They may repeat.
  size_t first_with_value = SIZE_MAX;           // From this one on, their values are read too.
  std::string_view record = {};                 // Its key. Empty is none.
  bool sync = false;
  // If this is given, the puts are that claim's. One that is 0 gets its number with its first put.
  ClaimId* claim = nullptr;
  // Says that it puts just the keys that are absent. If all are present, it may then end without
  // reading the record or deciding.
  bool puts_absent_keys = false;
};

// What those keys hold, and the changes so far. Changes do not show in the keys.
class Update {
 public:
  // It may be called more than once, and the changes of the last call are the ones that are
  // written. It must not use the store, and may run on another thread.
  using Decide = absl::FunctionRef<absl::Status(Update&)>;

  // Both must outlive it.
  Update(const ReservedPrefix& reserved, const UpdateRequest& request);
  // Aborted if the request's claim has been released.
  absl::Status Commit(const WritePath& path, Decide decide) &&;

  // Equal keys are one object.
  const ReadSet::Key& key(size_t index) const { return *keys_[index]; }
  // Whether the key is equal to an earlier one.
  bool is_repeated(size_t index) const { return is_repeated_[index]; }
  // The record's value, unless it is absent.
  std::optional<std::string_view> record() const;
  // By the store's time.
  Micros ExpiryAfter(absl::Duration ttl);

  void Put(size_t index, std::string_view value, Micros expiry);
  void Delete(size_t index);
  void PutRecord(std::string_view value) { Add({stored_record_, value}); }
  // Every key of the request's space.
  void DeleteAll() { DeleteAllIn(request_.space); }
  // For keys of the engine's spaces.
  void PutIn(const KeySpace& space, std::string_view key, std::string_view value);
  void DeleteIn(const KeySpace& space, std::string_view key);
  void DeleteAllIn(const KeySpace& space);

 private:
  void InsertRecord();
  absl::StatusOr<bool> HasWork(Decide decide);
  absl::StatusOr<Changes> Resolve(Sequence first, Decide decide);
  void Add(const Entry& change);

  const ReservedPrefix& reserved_;
  const UpdateRequest& request_;
  const StoredKeys stored_;
  std::string stored_record_;
  ReadSet read_;
  absl::InlinedVector<const ReadSet::Key*, 2> keys_;
  absl::InlinedVector<bool, 2> is_repeated_;
  const ReadSet::Key* record_ = nullptr;
  size_t key_bytes_ = 0;

  ReadState* state_ = nullptr;
  bool is_trial_ = true;  // Then changes are only counted.
  ClaimId claim_ = 0;
  bool has_begun_claim_ = false;
  Changes changes_;
  std::string encoded_;
};

}  // namespace winnow
