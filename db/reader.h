#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "absl/cleanup/cleanup.h"
#include "absl/status/statusor.h"
#include "db/lookup.h"
#include "db/multi_get.h"
#include "db/snapshot_list.h"
#include "db/store_context.h"
#include "db/view_publisher.h"
#include "table/block_cache.h"
#include "winnow/iterator.h"

namespace winnow {

// A store's read side: what has been published to readers, and the calls that read it.
// Thread-safe. Iterators share in owning it, so that they may outlive their DB.
class Reader : public std::enable_shared_from_this<Reader> {
 public:
  explicit Reader(std::shared_ptr<StoreContext> context);

  // Looks `key` up, and calls `use(const Lookup&, const ReadScope&)` with the answer.
  template <typename Use>
  absl::Status Find(std::string_view key, const Snapshot* snapshot, const Use& use) {
    return WithScope(snapshot, [&](const ReadScope& scope) {
      Lookup lookup;
      lookup.Start(scope, key);
      if (!lookup.SearchMemory(scope)) {
        use(lookup, scope);
        return absl::OkStatus();
      }
      const absl::Cleanup release = [&] { scope.slot.blocks.Release(); };
      if (const absl::Status status = lookup.SearchTables(scope); !status.ok()) {
        return ReadError(status);
      }
      use(lookup, scope);
      return absl::OkStatus();
    });
  }

  LookupResults FindAll(std::span<const std::string_view> keys, const Snapshot* snapshot);
  absl::StatusOr<Explanation> Explain(std::string_view key, const Snapshot* snapshot);
  std::unique_ptr<Iterator> NewIterator(const IteratorOptions& options);

  // Pins the current view, and calls `read(ReadScope&)`, which returns a Status.
  template <typename Read>
  absl::Status WithScope(const Snapshot* snapshot, const Read& read) {
    // View first: if the sequence were read first, a compaction could drop the version it needs.
    const ViewPublisher::Pin pin(views_);
    if (!pin) [[unlikely]] {
      return context_->ClosedError();
    }
    ReadScope scope = {pin.view(), pin.slot(), cache_.get(), context_->clock,
                       last_visible_.load(std::memory_order_acquire)};
    if (snapshot != nullptr) [[unlikely]] {
      if (absl::Status status = RewindTo(*snapshot, scope); !status.ok()) return status;
    }
    return read(scope);
  }

  // What to return for a read that failed. Damage is reported as an event too.
  absl::Status ReadError(const absl::Status& status) const;

  StoreContext& context() const { return *context_; }
  ViewPublisher& views() { return views_; }
  SnapshotList& snapshots() { return snapshots_; }
  const BlockCache* cache() const { return cache_.get(); }
  // Raised by the writer once a group's changes are all in the memtable.
  std::atomic<Sequence>& last_visible() { return last_visible_; }

 private:
  absl::Status RewindTo(const Snapshot& snapshot, ReadScope& scope) const;

  const std::shared_ptr<StoreContext> context_;
  const std::unique_ptr<BlockCache> cache_;
  SnapshotList snapshots_;
  ViewPublisher views_;
  alignas(kCacheLineBytes) std::atomic<Sequence> last_visible_ = 0;
};

}  // namespace winnow
