// A crawler's queue and its seen-set as one thing, which loses no task however its process ends.
//
//   auto frontier = winnow::Frontier::Open(*db, "pages", {.delay = absl::Seconds(1)});
//   frontier->Push({.key = url, .group = host});
//   if (const auto task = frontier->Pop(); task.ok() && *task) frontier->Done((*task)->lease);
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "winnow/db.h"
#include "winnow/set.h"

namespace winnow {

// Past these limits a call fails with InvalidArgument. A longer reason is cut short.
inline constexpr size_t kMaxTaskKeyBytes = 65'000;
inline constexpr size_t kMaxTaskPayloadBytes = size_t{16} << 20;
inline constexpr size_t kMaxTaskGroupBytes = 1024;
inline constexpr size_t kMaxTaskReasonBytes = 4096;

// They belong to a handle, and the store remembers none of them.
struct FrontierOptions {
  // How long a worker has for a task before it may go to another. It may be infinite.
  absl::Duration lease = absl::Minutes(5);
  // How often a task is given out before it is put among the failures.
  uint64_t attempts = 5;
  // How long after it is done a key can be queued again.
  absl::Duration revisit = absl::InfiniteDuration();
  // The least time between two tasks of one group.
  absl::Duration delay = absl::ZeroDuration();
  // Makes each change survive power loss too.
  bool sync = false;
  bool create_if_missing = true;
};

struct NewTask {
  std::string_view key = {};
  std::string_view payload = {};
  int64_t priority = 0;
  // Such as a host. Empty is none, and such tasks have no delay.
  std::string_view group = {};
  // How long its group rests once it is given out, in place of the frontier's delay.
  std::optional<absl::Duration> delay = {};
  // Queues it though its key is done.
  bool even_if_done = false;
};

// The right to say how one attempt at a task has ended.
struct Lease {
  bool operator==(const Lease&) const = default;

  uint64_t owner = 0;
  uint64_t number = 0;
};

struct Task {
  std::string key = {};
  std::string payload = {};
  int64_t priority = 0;
  std::string group = {};
  uint64_t attempt = 0;     // From 1.
  std::string reason = {};  // Why the last attempt came to nothing.
  Lease lease = {};         // A failure has none.
};

// What an attempt that came to nothing leaves on its task.
struct Setback {
  std::string_view reason = {};
  // In place of the task's own.
  std::optional<std::string_view> payload = {};
  std::optional<int64_t> priority = {};
};

struct FrontierCounts {
  bool operator==(const FrontierCounts&) const = default;

  uint64_t queued = 0;  // With those that wait out a delay or a retry.
  uint64_t leased = 0;
  uint64_t done = 0;  // A key that is revisited counts each time.
  uint64_t failed = 0;
};

struct FrontierOutlook {
  // That of the task which Pop would give. None if no task is due.
  std::optional<int64_t> priority = {};
  // No task comes due sooner than this, unless a call changes the frontier. It may be infinite.
  absl::Duration wait = absl::ZeroDuration();
  FrontierCounts counts = {};
};

// A handle to one of a store's frontiers. The keys that are done are the members of the set of the
// same name, and Set::Drop forgets both. Thread-safe, and cheap to copy. It may outlive its DB, and
// then fails as a closed store does. A call about one task is atomic.
//
// A handle and its copies own the leases that they give. When the last of them goes, or at Close,
// those tasks are queued again with no attempt spent. If their process dies, the next Open or Pop
// queues them, and the attempt counts.
class Frontier {
 public:
  // In a read-only store it changes nothing, and a frontier that is missing is NotFound.
  static absl::StatusOr<Frontier> Open(DB& db, std::string_view name = "",
                                       const FrontierOptions& options = {});
  // In order.
  static absl::StatusOr<std::vector<std::string>> List(const DB& db);

  const std::string& name() const;

  // These return 1 for each task that was queued: its key was not queued, leased, failed or done.
  // After an error in PushMany, some of the first tasks may be queued.
  absl::StatusOr<bool> Push(const NewTask& task);
  DB::Flags PushMany(std::span<const NewTask> tasks);

  // Leases the task of the highest priority that is due, if there is one. Among equals, groups take
  // turns, and a group's tasks come in the order in which they were queued.
  using MaybeTask = absl::StatusOr<std::optional<Task>>;
  MaybeTask Pop();
  // Pushes a task and leases it at once, whatever its group's delay. None where Push gives false.
  MaybeTask Take(const NewTask& task);
  // Tells what Pop would find, and how long to sleep if that is nothing.
  absl::StatusOr<FrontierOutlook> Peek();

  // These six are Aborted, and change nothing, if the lease has ended or has been taken back.
  absl::Status Done(const Lease& lease);
  // Queues the task again, to be due `after` this long. After its last attempt it fails instead.
  absl::Status Retry(const Lease& lease, absl::Duration after = {}, const Setback& setback = {});
  // Puts it among the failures, whatever attempts are left.
  absl::Status Fail(const Lease& lease, const Setback& setback = {});
  // Gives it back with no attempt spent.
  absl::Status Release(const Lease& lease);
  // Drops it, so that its key may be queued again.
  absl::Status Forget(const Lease& lease);
  // Makes the lease last for the options' time from now.
  absl::Status Extend(const Lease& lease);

  // Whether Push would pass the key over.
  absl::StatusOr<bool> Contains(std::string_view key) const;
  absl::StatusOr<FrontierCounts> Counts() const;
  // Visits the failures of one moment in the order of their keys, until `visit` returns false.
  absl::Status ForEachFailure(absl::FunctionRef<bool(const Task&)> visit,
                              std::string_view first_key = {}) const;
  // Queues the failures again with all their attempts, and returns how many there were.
  absl::StatusOr<uint64_t> RetryFailed();

  // Gives back the handle's leases, and ends its use. Closing again is OK.
  absl::Status Close();

  // The rest is for a server that keeps a frontier for its clients, and copies it to other servers.

  // It is given each write, as bytes for Import.
  using ChangeSink = std::function<void(std::string_view changes)>;
  // The least owner that is a client. Only the server can tell whether such an owner is alive.
  static constexpr uint64_t kFirstClient = uint64_t{1} << 63;
  // A handle for one command of a client's, which names the lease that Pop or Take is to give. If
  // that lease is held already, they give its task, so that a command may be sent again.
  absl::StatusOr<Frontier> ForClient(const Lease& next, const FrontierOptions& options,
                                     ChangeSink sink) const;
  // Those that have leases.
  absl::StatusOr<std::vector<uint64_t>> Owners() const;
  // Takes back all the leases of an owner that has died.
  absl::Status EndLeasesOf(uint64_t owner);
  // Gives all but the keys that are done, in parts for Import.
  absl::Status Export(const ChangeSink& sink, const ReadOptions& options = {}) const;
  absl::Status Import(std::string_view changes);

  // Made by Open.
  struct State;

 private:
  explicit Frontier(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace winnow
