#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "db/write/dependent_write.h"
#include "db/write/read_set.h"

namespace winnow {

// The sum of a counter, which is absent or in decimal text, and `delta`. An error names `key`.
absl::StatusOr<int64_t> AddToCounter(std::string_view key, std::optional<std::string_view> counter,
                                     int64_t delta);

// A batch that depends on what the store holds, through its expectations or its relative changes.
class ConditionalWrite {
 public:
  struct Outcome {
    bool held = false;  // Whether the expectations did.
    // For each relative change: an addition's sum, or else whether it changed its key.
    absl::InlinedVector<int64_t, 2> results = {};
  };

  // Both are as a batch encodes them, and must outlive this object.
  ConditionalWrite(std::string_view expectations, const Changes& changes);

  // Spares a read of the expected keys: at `sequence`, they were just as expected, expiry included.
  void AssumeExpectationsAt(Sequence sequence);

  absl::StatusOr<Outcome> Commit(const WritePath& path, bool sync) &&;

 private:
  bool ExpectationsHold();
  bool ChangesNothing();
  // The changes as they go to the log.
  absl::StatusOr<Changes> Resolve(StoreClock& clock);
  // Turns a relative change that is not skipped into a put, whose value may lie in `digits`.
  absl::Status ResolveRelative(Entry& change, const ReadSet::Key& key, std::string& digits);

  const std::string_view expectations_;
  const Changes changes_;
  ReadSet keys_;
  absl::InlinedVector<ReadSet::Key*, 2> relative_keys_;  // That of each relative change.
  std::string resolved_;
  Outcome outcome_;
};

}  // namespace winnow
