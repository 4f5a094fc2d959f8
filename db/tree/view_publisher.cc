#include "db/tree/view_publisher.h"

#include <algorithm>
#include <utility>

namespace winnow {

void ViewPublisher::Publish(Staged view) noexcept {
  WINNOW_ASSERT(view.size() <= 1);
  {
    const std::lock_guard lock(mutex_);
    if (!view.empty() && view.front()->tree != nullptr)
      ledger_.Follow(*view.front()->tree, CountLanes());
    current_.store(view.empty() ? nullptr : view.front().get());
    replaced_.splice(replaced_.end(), owned_);
    owned_ = std::move(view);
  }
  FreeUnusedViews();
}

std::shared_ptr<const ReadView> ViewPublisher::Current() const {
  const std::lock_guard lock(mutex_);
  return owned_.empty() ? nullptr : owned_.front();
}

void ViewPublisher::ForEachSlot(absl::FunctionRef<void(const ReaderSlot&)> visit) const {
  const std::lock_guard lock(mutex_);
  for (const ReaderSlot& slot : slots_) visit(slot);
  for (const ReaderSlot& slot : extra_slots_) visit(slot);
}

ProbeCounts ViewPublisher::CountProbes(std::optional<RunId> run) const {
  const std::lock_guard lock(mutex_);
  const LaneCounts counted = CountLanes();
  if (run) return ledger_.CountsOf(*run, counted);
  ProbeCounts all;
  for (const ProbeCounts& lane : counted) all += lane;
  return all;
}

LaneCounts ViewPublisher::CountLanes() const {
  LaneCounts counted;
  const auto add = [&](const ReaderSlot& slot) {
    if (slot.keys_read == 0) return;
    for (size_t i = 0; i < kProbeLanes; ++i) {
      counted[i] +=
          {slot.filter_negatives[i], slot.filter_false_positives[i], slot.filter_true_positives[i]};
    }
  };
  std::ranges::for_each(slots_, add);
  std::ranges::for_each(extra_slots_, add);
  return counted;
}

ReaderSlot& ViewPublisher::ClaimAnother(const ReadView* view) {
  for (size_t tries = 0; tries < kFixedSlots; ++tries) {
    usual_slot_ = (usual_slot_ + 1) % kFixedSlots;
    if (TryClaim(slots_[usual_slot_], view)) return slots_[usual_slot_];
  }
  const std::lock_guard lock(mutex_);
  for (ReaderSlot& slot : extra_slots_) {
    if (TryClaim(slot, view)) return slot;
  }
  extra_slots_.emplace_back().pinned.store(view);
  return extra_slots_.back();
}

void ViewPublisher::FreeUnusedViews() noexcept {
  // Destroyed after the lock is released, since a view's end may remove files.
  std::list<std::shared_ptr<const ReadView>> unused;
  const std::lock_guard lock(mutex_);
  for (auto next = replaced_.begin(); next != replaced_.end();) {
    const auto view = next++;
    const auto pins_it = [&](const ReaderSlot& slot) { return slot.pinned.load() == view->get(); };
    if (std::none_of(slots_.begin(), slots_.end(), pins_it) &&
        std::none_of(extra_slots_.begin(), extra_slots_.end(), pins_it)) {
      unused.splice(unused.end(), replaced_, view);
    }
  }
}

}  // namespace winnow
