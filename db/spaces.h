// A store as its collections see it: key spaces beside its own keys, updates, and claims.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "db/format/key_space.h"
#include "db/write/bulk_loads.h"
#include "db/write/update.h"
#include "winnow/db.h"

namespace winnow {

// Thread-safe. It may outlive its DB, and its calls then fail as on a store that is closed.
class Spaces {
 public:
  explicit Spaces(const DB& db);
  Spaces(const Spaces&) = default;
  ~Spaces();

  const std::string& path() const;
  bool is_read_only() const;
  bool is_inherited() const;

  // Calls `on_found` for each key that is present, all at one moment. It gets the values of those
  // from `first_with_value` on.
  using OnFound = absl::FunctionRef<void(size_t index, std::string_view value)>;
  absl::Status Find(const KeySpace& space, std::span<const std::string_view> keys,
                    size_t first_with_value, const ReadOptions& options, OnFound on_found) const;
  std::unique_ptr<Iterator> NewIterator(const KeySpace& space,
                                        const IteratorOptions& options) const;
  absl::StatusOr<RangeEstimate> EstimateRange(const KeySpace& space, const KeyRange& range) const;
  absl::StatusOr<Explanation> Explain(const KeySpace& space, std::string_view key,
                                      const ReadOptions& options) const;
  Snapshot GetSnapshot() const;
  // Only for a store that is open for writing.
  KeyMap MapOf(const KeySpace& space) const;

  // None of these three counts as a write of the store's own calls, even in its own space.
  absl::Status Apply(const UpdateRequest& request, Update::Decide decide) const;
  absl::Status Commit(ClaimId claim, const UpdateRequest& request, Update::Decide decide) const;
  absl::Status Load(const LoadRequest& request) const;
  // Plain puts and deletes of keys as they are stored, for a caller that has read them while it
  // runs alone. They must not be the store's own.
  absl::Status Write(const Changes& changes, bool sync) const;
  // This one does count.
  absl::StatusOr<bool> WriteIf(const KeySpace& space, const WriteBatch& batch,
                               const WriteOptions& options) const;

  // No other thread writes while `action` runs. The next three are steady only then.
  absl::Status RunAlone(absl::FunctionRef<absl::Status()> action) const;
  // Of the last write. One that has been durable is never used again.
  Sequence last_sequence() const;
  // Whether the store's own calls have written since it was opened.
  bool has_written_own_keys() const;
  // Whether any key can expire, or has expired and may still be stored. After a crash and a clock
  // that went back, such a key may live again.
  bool keeps_time() const;
  // The store's time, which runs from the first call on.
  Micros Now() const;
  // Not for a store that is inherited.
  OpenClaims& claims() const;

 private:
  std::shared_ptr<DB::Parts> parts_;
};

}  // namespace winnow
