#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "db/compaction/scheduler.h"
#include "db/read/reader.h"
#include "db/write/bulk_loads.h"
#include "db/write/commit_queue.h"
#include "db/write/conditional_write.h"
#include "db/write/update.h"
#include "db/write/upkeep.h"
#include "db/write/write_buffer.h"
#include "winnow/transaction.h"
#include "winnow/write_batch.h"

namespace winnow {

// A store's write side: the calls that change it, each of which takes its turn in the commit queue.
// Thread-safe.
class Writer {
 public:
  // `reader` serves conditional writes.
  Writer(const ReservedPrefix& reserved, Reader& reader, ReadState& state, CommitQueue& queue,
         WriteBuffer& buffer, Scheduler& scheduler, Upkeep& upkeep, BulkLoads& loads,
         StoreCounters& counters)
      : reserved_(reserved),
        reader_(reader),
        state_(state),
        queue_(queue),
        buffer_(buffer),
        scheduler_(scheduler),
        upkeep_(upkeep),
        loads_(loads),
        counters_(counters),
        has_written_own_keys_(state.peers ? state.peers->header().has_written_own_keys
                                          : has_written_own_keys_alone_) {}
  ~Writer() { scheduler_.Stop(); }

  // Flushes what Open replayed, which also installs a fresh manifest, and starts background work.
  // If that fails it is retried in the background, and no write is taken until it succeeds. A peer
  // that has joined others has only the last to do.
  absl::Status Start();

  const ReservedPrefix& reserved() const { return reserved_; }

  // A put or a delete of one of the store's own keys.
  absl::Status Write(const Entry& change, const WriteOptions& options);
  absl::StatusOr<bool> PutIfAbsent(const Entry& put, const WriteOptions& options);
  absl::Status Write(const WriteBatch& batch, const WriteOptions& options);
  absl::StatusOr<ConditionalWrite::Outcome> WriteIf(const KeySpace& space, const WriteBatch& batch,
                                                    const WriteOptions& options);
  using TransactionBody = absl::FunctionRef<absl::Status(Transaction&)>;
  absl::Status Transact(TransactionBody body, const WriteOptions& options);

  // The first is for the store's own keys.
  absl::Status Load(LoadSource source, std::optional<absl::Duration> ttl);
  absl::Status Load(const LoadRequest& request) { return loads_.Load(reserved_, request); }
  absl::Status Apply(const UpdateRequest& request, Update::Decide decide);
  // Commits an open claim, in one write with the changes of an update.
  absl::Status Commit(ClaimId claim, const UpdateRequest& request, Update::Decide decide);
  // No other thread writes while `action` runs.
  absl::Status RunAlone(absl::FunctionRef<absl::Status()> action) {
    return queue_.RunAlone(action);
  }
  // Whether the store's own calls have written since Open, which for a shared store is the first
  // peer's. It changes only between two RunAlones.
  bool has_written_own_keys() const { return has_written_own_keys_; }

  absl::Status Flush();
  absl::Status Compact(const std::optional<KeyRange>& range);
  absl::Status WaitForCompaction();
  absl::Status Close();

 private:
  // A batch with its keys as they are stored, and each TTL made a time.
  struct Prepared {
    Changes changes = {};
    std::string_view expectations = {};
    std::array<std::string, 3> storage = {};
  };

  WritePath path() const { return {reader_, state_, queue_}; }
  absl::Status Prepare(const KeySpace& space, const WriteBatch& batch, const WriteOptions& options,
                       Prepared& prepared);
  // Whether Prepare would leave a batch of that one change as it is, and do nothing else.
  bool NeedsNoBatch(const Entry& change, const WriteOptions& options) const {
    return SmallChange::Fits(change) && !options.ttl && !options.keep_ttl &&
           !MayBeReserved(change.key) && has_written_own_keys_;
  }
  absl::Status NoteOwnWrite();
  // Returns false after a conflict.
  absl::StatusOr<bool> TryTransaction(TransactionBody body, const WriteOptions& options);

  const ReservedPrefix reserved_;
  Reader& reader_;
  ReadState& state_;
  CommitQueue& queue_;
  WriteBuffer& buffer_;
  Scheduler& scheduler_;
  Upkeep& upkeep_;
  BulkLoads& loads_;
  StoreCounters& counters_;
  std::atomic<bool> has_written_own_keys_alone_ = false;
  std::atomic<bool>& has_written_own_keys_;
};

}  // namespace winnow
