#include "collections/frontier/state.h"

#include "absl/cleanup/cleanup.h"
#include "util/status.h"

namespace winnow {

Frontier::State::~State() {
  if (!clients_lease) Close().IgnoreError();
}

absl::Status Frontier::State::CheckOpen() const {
  if (!is_closed_) return absl::OkStatus();
  return WithCause(Cause::kClosed,
                   store->Error(absl::StatusCode::kFailedPrecondition, "is closed"));
}

absl::Status Frontier::State::Change(Work work) {
  return store->set->store.RunAlone([&]() -> absl::Status {
    WINNOW_RETURN_IF_ERROR(CheckOpen());
    const Spaces& spaces = store->set->store;
    std::optional<FrontierTally> tally = std::exchange(store->last_tally, {});
    if (!tally || store->last_sequence != spaces.last_sequence()) {
      WINNOW_ASSIGN_OR_RETURN(tally, store->ReadTally());
    }
    TaskDraft draft(*store, *std::move(tally), sink);
    TaskLifecycle tasks(draft);
    WINNOW_RETURN_IF_ERROR(work(tasks));
    WINNOW_RETURN_IF_ERROR(draft.Write());
    store->last_tally = std::move(draft.tally());
    store->last_sequence = spaces.last_sequence();
    return absl::OkStatus();
  });
}

Frontier::MaybeTask Frontier::State::Lend(
    absl::FunctionRef<TaskLifecycle::MaybeStored(TaskLifecycle&, Micros now)> find) {
  const Spaces& spaces = store->set->store;
  std::optional<Task> task;
  WINNOW_RETURN_IF_ERROR(Change([&](TaskLifecycle& tasks) -> absl::Status {
    const Micros now = Now();
    WINNOW_ASSIGN_OR_RETURN(std::optional<StoredTask> stored, clients_lease
                                                                  ? tasks.TakeBack(*clients_lease)
                                                                  : std::optional<StoredTask>());
    if (!stored) {
      WINNOW_ASSIGN_OR_RETURN(stored, find(tasks, now));
      if (!stored) return absl::OkStatus();
      stored->is_last_attempt = ++stored->task.attempt >= options.attempts;
    }

    // The sequence that this write is about to take is one that no other claim can have.
    const bool is_first = !clients_lease && owner_ == kNobody;
    const uint64_t owner = is_first ? spaces.last_sequence() + 1 : owner_.load();
    if (is_first) WINNOW_RETURN_IF_ERROR(spaces.claims().Begin(owner, store->space));
    const absl::Cleanup release_if_unused = [&] {
      if (is_first && owner_ == kNobody) spaces.claims().Release(owner);
    };
    tasks.Lend(*stored, clients_lease.value_or(Lease{owner, ++tasks.draft().tally().last_number}),
               TimeAfter(now, MicrosIn(options.lease)));
    WINNOW_RETURN_IF_ERROR(tasks.draft().Write());
    owner_ = owner;
    task = std::move(stored->task);
    return absl::OkStatus();
  }));
  return task;
}

absl::Status Frontier::State::Close() {
  const Spaces& spaces = store->set->store;
  absl::Status status;
  if (!is_closed_ && (clients_lease || owner_ != kNobody)) {
    status = Change([&](TaskLifecycle& tasks) {
      is_closed_ = true;  // Before another thread can take a lease.
      return tasks.EndLeasesOf(clients_lease ? clients_lease->owner : owner_.load(),
                               TaskLifecycle::Departure::kClosed);
    });
  }
  is_closed_ = true;
  // If that has failed, any other handle now takes the leases back.
  if (const uint64_t owner = owner_.exchange(kNobody); owner != kNobody && !spaces.is_inherited())
    spaces.claims().Release(owner);
  // A store that is closed, or a frontier that is dropped, has ended the leases already.
  return absl::IsFailedPrecondition(status) ? absl::OkStatus() : status;
}

}  // namespace winnow
