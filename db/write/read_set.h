#pragma once

#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "db/read/reader.h"
#include "db/write/group_changes.h"

namespace winnow {

// The keys that a conditional write depends on, and what each holds.
//
// They are read before the write joins the commit queue, so that its reads from disk hold up
// nobody. In the queue they are brought up to date from memory alone, but for a large value that
// has only just been written.
class ReadSet {
 public:
  struct Key {
    // Takes on the effect of a put or a delete.
    void Apply(const Entry& change) {
      if (needs_value) value = change.value;
      is_known = true;
      is_present = change.kind != EntryKind::kDelete && change.claim == 0;
      is_held = false;
      expiry = is_present ? change.expiry : kNever;
      claim = change.claim;
    }

    bool is_taken() const { return is_present || is_held; }

    std::string_view key = {};
    bool needs_value = false;
    bool is_known = false;
    bool is_present = false;
    bool is_held = false;    // Whether it is absent only until an open claim is committed.
    std::string value = {};  // Only if it is needed.
    Micros expiry = kNever;
    ClaimId claim = 0;  // That of its entry, unless that was found to be committed.
  };

  // It takes at most `most_keys` calls to Insert.
  explicit ReadSet(size_t most_keys) {
    keys_.reserve(most_keys);
    if (most_keys > kMostUnindexed) slots_.resize(4 * most_keys);
  }

  // The key's bytes must outlive this set.
  Key& Insert(std::string_view key);
  size_t size() const { return keys_.size(); }
  // Null if it is not in the set.
  Key* Find(std::string_view key);
  void DeleteRange(std::string_view begin, std::string_view end);

  // Says that the keys which are known so far were so at `sequence`.
  void AssumeAt(Sequence sequence) {
    sequence_ = sequence;
    is_assumed_ = true;
  }
  void ForgetAll();
  // Reads the keys that are not known.
  absl::Status Read(Reader& reader, const ReadState& state);
  // For the head of the queue. False if the keys must be read again, because a flush has taken away
  // changes since they were read, or a commit may have brought one of them to life.
  absl::StatusOr<bool> CatchUp(Reader& reader, ReadState& state, GroupChanges* earlier);

 private:
  // Up to this many keys are searched one by one.
  static constexpr size_t kMostUnindexed = 8;

  // The slot that holds the key, or the empty one that would.
  Key*& SlotOf(std::string_view key);
  // False if a claim has ended that may have been committed since the keys were read.
  bool JudgeClaims(const OpenClaims& claims);
  absl::Status CatchUpWithMemtables(const ReadScope& scope, Key& key) const;

  absl::InlinedVector<Key, 2> keys_;  // They never move.
  std::vector<Key*> slots_;           // Probed linearly, and at most a quarter full.
  std::vector<Key*> in_order_;        // Made for the first range delete.
  // Every change up to this one shows in `keys_`, and perhaps some later ones.
  Sequence sequence_ = kMaxSequence;
  bool is_assumed_ = false;
};

}  // namespace winnow
