#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include "absl/functional/function_ref.h"
#include "db/tree/commits.h"
#include "db/tree/probe_ledger.h"
#include "db/tree/read_view.h"
#include "table/block_reader.h"

namespace winnow {

// What one reader has to itself while it has a view pinned.
struct alignas(kCacheLineBytes) ReaderSlot {
  using PerLane = std::array<std::atomic<uint64_t>, kProbeLanes>;

  std::atomic<const ReadView*> pinned = nullptr;  // Null while the slot is free.
  std::atomic<uint64_t> keys_read = 0;
  uint64_t keys_read_at_search = 0;  // When a table was last searched.
  PerLane filter_negatives = {};
  PerLane filter_false_positives = {};
  PerLane filter_true_positives = {};
  std::atomic<uint64_t> keys_found = 0;
  std::atomic<uint64_t> iterators = 0;
  std::atomic<uint64_t> prefix_filter_skips = 0;
  std::atomic<uint64_t> remembered_false_positives = 0;
  std::atomic<uint64_t> range_filter_skips = 0;
  // An iterator adds to these after it has left the slot.
  std::atomic<uint64_t> range_filter_seek_skips = 0;
  std::atomic<uint64_t> surplus_seeks = 0;  // Of sorted runs, beyond the one that a seek needs.
  std::atomic<uint64_t> scanned_blocks = 0;
  std::atomic<uint64_t> block_reads = 0;
  BlockReader blocks;
  std::atomic<uint64_t> value_reads = 0;
  ValueReader values;
  std::atomic<uint64_t> row_cache_hits = 0;
  CommitCache commits{8192};
  Scratch row_value;  // Of the last row that came from the row cache.
};

// Hands the current view to readers with no lock, and no write to a shared cache line.
//
// A reader announces the view that it uses in a slot, which is a hazard pointer, and withdraws it
// when done. A replaced view is freed by whoever is last to leave it, so an idle thread keeps no
// dead file alive.
class ViewPublisher {
 public:
  class Pin {
   public:
    explicit Pin(ViewPublisher& publisher) : publisher_(publisher) {
      while ((view_ = publisher.current_.load(std::memory_order_acquire)) != nullptr) {
        slot_ = &publisher.Claim(view_);
        // Only if it is still current was it announced in time for a publisher to see.
        if (publisher.current_.load() == view_) [[likely]] {
          return;
        }
        Leave();
      }
    }
    Pin(const Pin&) = delete;
    ~Pin() {
      if (view_ != nullptr) Leave();
    }

    // False once the store is closed.
    explicit operator bool() const { return view_ != nullptr; }
    const ReadView& view() const { return *view_; }
    ReaderSlot& slot() const { return *slot_; }

   private:
    void Leave() {
      slot_->pinned.exchange(nullptr);
      if (publisher_.current_.load() != view_) [[unlikely]] {
        publisher_.FreeUnusedViews();
      }
    }

    ViewPublisher& publisher_;
    const ReadView* view_ = nullptr;
    ReaderSlot* slot_ = nullptr;
  };

  // A view with the memory that publishing it takes, so that Publish cannot fail.
  using Staged = std::list<std::shared_ptr<const ReadView>>;
  // An empty one closes the store to readers.
  void Publish(Staged view) noexcept;

  // For those who are not in a hurry, or keep the view for long. Null once closed.
  std::shared_ptr<const ReadView> Current() const;
  bool IsCurrent(const ReadView& view) const { return current_.load() == &view; }
  bool closed() const { return current_.load(std::memory_order_relaxed) == nullptr; }

  void ForEachSlot(absl::FunctionRef<void(const ReaderSlot&)> visit) const;

  // Since Open: the probes of one run of the current tree, or with none, all of them.
  ProbeCounts CountProbes(std::optional<RunId> run) const;

 private:
  static constexpr size_t kFixedSlots = 64;

  static bool TryClaim(ReaderSlot& slot, const ReadView* view) {
    const ReadView* free = nullptr;
    return slot.pinned.compare_exchange_strong(free, view);
  }
  ReaderSlot& Claim(const ReadView* view) {
    ReaderSlot& usual = slots_[usual_slot_];
    return TryClaim(usual, view) ? usual : ClaimAnother(view);
  }
  ReaderSlot& ClaimAnother(const ReadView* view);
  void FreeUnusedViews() noexcept;
  // Needs the lock.
  LaneCounts CountLanes() const;

  // A thread that finds its slot taken moves to another, so busy threads soon have one each.
  static inline thread_local size_t usual_slot_ = 0;

  alignas(kCacheLineBytes) std::atomic<const ReadView*> current_ = nullptr;
  std::array<ReaderSlot, kFixedSlots> slots_;

  mutable std::mutex mutex_;
  std::deque<ReaderSlot> extra_slots_;
  ProbeLedger ledger_;
  Staged owned_;
  std::list<std::shared_ptr<const ReadView>> replaced_;
};

}  // namespace winnow
