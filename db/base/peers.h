#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "db/base/membership.h"
#include "db/base/shared_lock.h"

namespace winnow {

// What a store that is shared has in common with the other processes that write it.
// docs/architecture.md explains how they work together.
class Peers {
 public:
  Peers(std::string directory, std::unique_ptr<Membership> membership, std::shared_ptr<Clock> clock)
      : directory_(std::move(directory)),
        self_(std::move(membership)),
        header_(self_->header()),
        clock_(std::move(clock)) {}

  Membership& self() const { return *self_; }
  SharedHeader& header() const { return header_; }

  // Whether this process has seen the latest manifest, and whether it has seen every write too.
  bool has_latest_manifest() const {
    return header_.generation.load(std::memory_order_acquire) ==
           seen_generation_.load(std::memory_order_acquire);
  }
  bool is_up_to_date() const {
    return header_.end.load(std::memory_order_acquire) ==
               seen_end_.load(std::memory_order_acquire) &&
           has_latest_manifest();
  }
  // Call these once readers can see all that the word stands for.
  void NoteEnd(uint64_t end) { seen_end_.store(end, std::memory_order_release); }
  void NoteGeneration(uint64_t generation) { seen_generation_ = generation; }
  bool is_amid_load() const { return header_.generation % 2 == 1; }

  // These two are held to write, and to replace the manifest, and are taken in that order.
  SharedLock& turn() { return turn_; }
  SharedLock& manifest() { return manifest_; }
  // The holders of these do that work, so that no two waste their time on the same.
  SharedLock& flushing() { return flushing_; }
  SharedLock& merging() { return merging_; }
  SharedLock& loading() { return loading_; }

  // Shows the others that this process is not stopped.
  void Pulse() {
    for (SharedLock* lock : {&turn_, &manifest_, &flushing_, &merging_, &loading_}) lock->Pulse();
  }
  Clock& clock() const { return *clock_; }

 private:
  const std::string directory_;
  const std::unique_ptr<Membership> self_;
  SharedHeader& header_;
  const std::shared_ptr<Clock> clock_;
  std::atomic<uint64_t> seen_end_ = 0;
  std::atomic<uint64_t> seen_generation_ = self_->is_first() ? 0 : UINT64_MAX - 1;

  SharedLock turn_{directory_, *self_, header_.turn, *clock_};
  SharedLock manifest_{directory_, *self_, header_.manifest, *clock_};
  SharedLock flushing_{directory_, *self_, header_.flushing, *clock_};
  SharedLock merging_{directory_, *self_, header_.merging, *clock_};
  SharedLock loading_{directory_, *self_, header_.loading, *clock_};
};

}  // namespace winnow
