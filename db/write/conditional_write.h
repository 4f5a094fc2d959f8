#pragma once

#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "db/format/batch.h"
#include "db/read/reader.h"
#include "db/write/commit_queue.h"

namespace winnow {

// Commits `changes` if `key` has the value `expected`, or with none is absent, and returns whether
// it did. Atomic against every other write.
//
// The key is read before joining the queue, so a read from disk holds up no other writer. At the
// head of the queue only the memtables are searched, for changes since that read.
absl::StatusOr<bool> WriteIfEqual(Reader& reader, ReadState& state, CommitQueue& queue,
                                  std::string_view key, std::optional<std::string_view> expected,
                                  const Changes& changes, bool sync);

}  // namespace winnow
