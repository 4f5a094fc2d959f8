// What the copies of one handle to a frontier share.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "collections/frontier/lifecycle.h"
#include "winnow/frontier.h"

namespace winnow {

// A handle in a folder owns its leases under the number of an open claim that holds no items. So
// the engine tells whether it is alive, as it does for any claim.
struct Frontier::State {
  State(std::shared_ptr<TaskStore> store, const FrontierOptions& options)
      : store(std::move(store)), options(options) {}
  ~State();

  absl::Status CheckOpen() const;
  // Runs `work` while no other thread writes, and writes what it has changed unless it fails.
  using Work = absl::FunctionRef<absl::Status(TaskLifecycle&)>;
  absl::Status Change(Work work);
  // The same for work that finds a task, if there is one, which is then leased.
  MaybeTask Lend(absl::FunctionRef<TaskLifecycle::MaybeStored(TaskLifecycle&, Micros now)> find);
  absl::Status Close();
  Micros Now() const { return store->set->store.Now(); }

  const std::shared_ptr<TaskStore> store;
  const FrontierOptions options;
  // These two are only for a handle that acts for a client.
  std::optional<Lease> clients_lease;
  ChangeSink sink;

 private:
  // From its first lease on. It changes only while no other thread writes.
  std::atomic<uint64_t> owner_ = kNobody;
  std::atomic<bool> is_closed_ = false;
};

}  // namespace winnow
