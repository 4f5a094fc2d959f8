#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "collections/claim_state.h"
#include "collections/item_changes.h"
#include "collections/made_keys.h"
#include "util/out_of_memory.h"
#include "util/status.h"
#include "winnow/set.h"

namespace winnow {

absl::Status Claim::State::WhileOpen(absl::FunctionRef<absl::Status()> work) {
  return CatchOutOfMemory([&] {
    // A forked child must not wait for a lock that one of its parent's threads held.
    if (set->store.is_inherited()) return CommitItems(*set, {});
    const std::lock_guard lock(mutex);
    if (phase == Phase::kOpen) return work();
    return phase == Phase::kReleased
               ? absl::AbortedError("the claim has been released")
               : absl::FailedPreconditionError("the claim has been committed");
  });
}

absl::Status Claim::State::Add(Addition addition) {
  return WhileOpen([&] {
    MadeKeys made;
    WINNOW_RETURN_IF_ERROR(made.Replace(*set, addition.items));
    WINNOW_RETURN_IF_ERROR(addition.Check());
    return HoldOrRelease([&] { return HoldItems(*set, addition, holding); });
  });
}

absl::Status Claim::State::HoldOrRelease(absl::FunctionRef<absl::Status()> hold) {
  absl::Status status = CatchOutOfMemory(hold);
  if (!status.ok()) Release();
  return status;
}

void Claim::State::Release() {
  phase = Phase::kReleased;
  ReleaseItems(*set, holding);
}

Claim Set::NewClaim() { return Claim(std::make_unique<Claim::State>(state_)); }

Claim::Claim(std::unique_ptr<State> state) : state_(std::move(state)) {}
Claim::Claim(Claim&&) noexcept = default;

Claim& Claim::operator=(Claim&& other) noexcept {
  if (this == &other) return *this;
  Release();
  state_ = std::move(other.state_);
  return *this;
}

Claim::~Claim() { Release(); }

absl::StatusOr<bool> Claim::Add(std::string_view item, const AddOptions& options) {
  uint8_t is_new = 0;
  WINNOW_RETURN_IF_ERROR(
      state_->Add({.items = {&item, 1}, .ttl = options.ttl, .is_new = {&is_new, 1}}));
  return is_new != 0;
}

Set::Flags Claim::AddMany(const Items& items, const AddOptions& options) {
  return CatchOutOfMemory([&]() -> Set::Flags {
    std::vector<uint8_t> is_new(items.span().size());
    WINNOW_RETURN_IF_ERROR(
        state_->Add({.items = items.span(), .ttl = options.ttl, .is_new = is_new}));
    return is_new;
  });
}

absl::Status Claim::Commit() {
  const absl::Status status = state_->WhileOpen([&] {
    WINNOW_RETURN_IF_ERROR(CommitItems(*state_->set, state_->holding));
    state_->phase = State::Phase::kCommitted;
    return absl::OkStatus();
  });
  return state_->phase == State::Phase::kCommitted ? absl::OkStatus() : status;
}

void Claim::Release() {
  if (state_ == nullptr || state_->set->store.is_inherited()) return;
  const std::lock_guard lock(state_->mutex);
  if (state_->phase == State::Phase::kOpen) state_->Release();
}

}  // namespace winnow
