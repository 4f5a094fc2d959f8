#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "util/folder.h"

namespace winnow {

// A file that holds disk space for the work that frees some: deletes, flushes, purges and
// manifests. Puts are refused before they take that space, so a store that has filled its disk can
// get out again. Thread-safe. It keeps no descriptor.
//
// Its base is 1/64 of the store. Once the disk is nearly full it holds that twice, and room for the
// largest job as well.
class DiskReserve {
 public:
  struct Needs {
    uint64_t store_bytes = 0;
    uint64_t job_bytes = 0;  // The most that one flush or purge writes.
  };

  // Each may take space that those before it must leave.
  enum class Spender { kPuts, kDeletes, kDeletesWhenNoJobHelps, kRangeDeletes };

  explicit DiskReserve(Folder folder, bool is_shared = false)
      : folder_(std::move(folder)), is_shared_(is_shared) {}

  // Sets aside what `spender` must leave. Returns how many bytes, at least `bytes`, it may write
  // before it asks again, or else the error of a full disk.
  absl::StatusOr<uint64_t> Keep(const Needs& needs, Spender spender, uint64_t bytes = 0);

  // The same for puts, but it returns 0 and changes nothing unless the disk is far from full.
  uint64_t KeepIfRoomy(const Needs& needs, uint64_t bytes);
  // If `failure` came of a full disk, these run `again` with the reserve's space. Otherwise, or if
  // there is none to lend, they return it. A job leaves a part, so that a manifest can be written
  // even if the process dies in the middle of it.
  using Retry = absl::FunctionRef<absl::Status()>;
  absl::Status LendToJob(const absl::Status& failure, Retry again) {
    return Lend(failure, again, /*leaves_part=*/true);
  }
  absl::Status LendAll(const absl::Status& failure, Retry again) {
    return Lend(failure, again, /*leaves_part=*/false);
  }

  // As of the last Keep: whether the disk is nearly full, and whether puts must be refused.
  bool is_tight() const { return is_tight_.load(std::memory_order_relaxed); }
  bool is_exhausted() const { return is_exhausted_.load(std::memory_order_relaxed); }

 private:
  absl::Status Lend(const absl::Status& failure, Retry again, bool leaves_part);
  // These need the lock.
  uint64_t HeldBytes();
  absl::Status Resize(uint64_t bytes);

  const Folder folder_;
  const bool is_shared_;  // If so, another process may resize the file at any time.
  std::atomic<bool> is_tight_ = false;
  std::atomic<bool> is_exhausted_ = false;
  std::mutex mutex_;
  std::optional<uint64_t> held_bytes_;  // None until the file has been looked at.
  uint64_t base_bytes_ = 64 << 10;
  int loans_ = 0;
};

}  // namespace winnow
