#include "bindings/valkey/frontier_commands.h"

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "bindings/valkey/node.h"
#include "bindings/valkey/set_type.h"
#include "bindings/valkey/settings.h"
#include "bindings/valkey/store/error.h"
#include "winnow/frontier.h"

namespace winnow::valkey {
namespace {

constexpr size_t kWordsOfTask = 6;
constexpr size_t kBytesInPageOfFailures = 256 << 10;

absl::Duration WaitIn(const String* argument) {
  return absl::Milliseconds(ParseNumber("milliseconds", BytesOf(argument), 0, kMaxTtlMs));
}

// 0 is for ever.
absl::Duration TermIn(const String* argument) {
  const absl::Duration term = WaitIn(argument);
  return term == absl::ZeroDuration() ? absl::InfiniteDuration() : term;
}

int64_t PriorityIn(const String* argument) {
  const std::string_view text = BytesOf(argument);
  int64_t priority = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), priority);
  if (error != std::errc() || end != text.data() + text.size())
    throw Error("a priority must be a whole number of 64 bits");
  return priority;
}

uint64_t OwnerIn(const String* argument) {
  return ParseNumber("the owner", BytesOf(argument), Frontier::kFirstClient, UINT64_MAX);
}

// It follows the key.
Lease LeaseIn(Arguments arguments) {
  return {OwnerIn(arguments[1]), ParseNumber("the lease", BytesOf(arguments[2]), 0, UINT64_MAX)};
}

NewTask TaskIn(Arguments words) {
  return {BytesOf(words[0]),
          BytesOf(words[1]),
          PriorityIn(words[2]),
          BytesOf(words[3]),
          BytesOf(words[4]).empty() ? std::nullopt : std::optional(WaitIn(words[4])),
          ParseNumber("the flag", BytesOf(words[5]), 0, 1) == 1};
}

Setback SetbackIn(Arguments words) {
  Setback setback = {BytesOf(words[0])};
  for (size_t i = 1; i < words.size(); i += 2) {
    const bool has_value = i + 1 < words.size();
    if (has_value && IsWord(BytesOf(words[i]), "payload")) {
      setback.payload = BytesOf(words[i + 1]);
    } else if (has_value && IsWord(BytesOf(words[i]), "priority")) {
      setback.priority = PriorityIn(words[i + 1]);
    } else {
      throw Error("syntax error; only PAYLOAD or PRIORITY, with its value, may follow the reason");
    }
  }
  return setback;
}

// The key of one command that may change its frontier.
class FrontierKey {
 public:
  FrontierKey(Context* context, String* name)
      : context_(context), name_(name), key_(context, name, kRead | kWrite) {}

  bool has_frontier() const { return key_.Find() != nullptr && key_.Find()->frontier; }

  // It makes one that is missing.
  Frontier For(const Lease& lease = {Frontier::kFirstClient}, const FrontierOptions& options = {}) {
    const Frontier& frontier = node->store.FrontierToChange(key_.FindOrMake());
    return Check(frontier.ForClient(lease, options, [this](std::string_view changes) {
      Replicate(changes);
      key_.NoteChange("frontier.change");
    }));
  }

  // So that WAIT covers a command which came again, and found its work done.
  void ReplicateEvenNothing() {
    if (!has_replicated_ && has_frontier()) Replicate("");
  }

 private:
  void Replicate(std::string_view changes) {
    server.Replicate(context_, "SEEN.LOAD", "sbl", name_, changes.data(), changes.size(),
                     static_cast<long long>(Piece::kTasks));
    has_replicated_ = true;
  }

  Context* const context_;
  String* const name_;
  SetKey key_;
  bool has_replicated_ = false;
};

// Null if the key has none. It lasts for the command.
const Frontier* FrontierToRead(Context* context, String* name) {
  const StoredSet* const set = SetKey(context, name, kRead).Find();
  return set != nullptr && set->frontier ? &*set->frontier : nullptr;
}

void ReplyWithNumber(Context* context, std::optional<int64_t> number) {
  number ? server.ReplyWithLongLong(context, *number) : server.ReplyWithNull(context);
}

void ReplyWithEachCount(Context* context, const FrontierCounts& counts) {
  for (const uint64_t count : {counts.queued, counts.leased, counts.done, counts.failed})
    ReplyWithNumber(context, count);
}

void ReplyWithTask(Context* context, const Task& task) {
  server.ReplyWithArray(context, 6);
  ReplyWithBytes(context, task.key);
  ReplyWithBytes(context, task.payload);
  ReplyWithNumber(context, task.priority);
  ReplyWithBytes(context, task.group);
  ReplyWithNumber(context, task.attempt);
  ReplyWithBytes(context, task.reason);
}

// For POP and TAKE, whose first five arguments are the same.
void LendTask(Context* context, Arguments arguments, FrontierKey& key, absl::Duration delay,
              absl::FunctionRef<Frontier::MaybeTask(Frontier&)> lend) {
  const Lease lease = LeaseIn(arguments);
  Frontier frontier =
      key.For(lease, {.lease = TermIn(arguments[3]),
                      .attempts = ParseNumber("attempts", BytesOf(arguments[4]), 1, INT64_MAX),
                      .delay = delay});
  node->leases.Revive(std::to_string(lease.owner), server.GetClientId(context));
  const std::optional<Task> task = Check(lend(frontier));
  task ? ReplyWithTask(context, *task) : ReplyWithNumber(context, std::nullopt);
}

// Replies with whether the lease was held.
void UseLease(Context* context, Arguments arguments, const FrontierOptions& options,
              absl::FunctionRef<absl::Status(Frontier&, const Lease&)> use) {
  const Lease lease = LeaseIn(arguments);
  FrontierKey key(context, arguments[0]);
  if (!key.has_frontier()) return ReplyWithNumber(context, 0);
  Frontier frontier = key.For(lease, options);
  const absl::Status status = use(frontier, lease);
  if (!absl::IsAborted(status)) Check(status);
  key.ReplicateEvenNothing();
  ReplyWithNumber(context, status.ok());
}

}  // namespace

void FrontierPush(Context* context, Arguments arguments) {
  if (arguments.size() % kWordsOfTask != 1) {
    throw Error("syntax error; each task is a key, payload, priority, group, delay and flag");
  }
  std::vector<NewTask> tasks;
  for (size_t i = 1; i < arguments.size(); i += kWordsOfTask)
    tasks.push_back(TaskIn(arguments.subspan(i)));
  FrontierKey key(context, arguments[0]);
  const Flags was_queued = Check(key.For().PushMany(tasks));
  key.ReplicateEvenNothing();
  server.ReplyWithArray(context, static_cast<long>(tasks.size()));
  for (const uint8_t flag : was_queued) ReplyWithNumber(context, flag);
}

void FrontierTake(Context* context, Arguments arguments) {
  const NewTask task = TaskIn(arguments.last(kWordsOfTask));
  FrontierKey key(context, arguments[0]);
  LendTask(context, arguments, key, {}, [&](Frontier& frontier) { return frontier.Take(task); });
  key.ReplicateEvenNothing();
}

void FrontierPop(Context* context, Arguments arguments) {
  FrontierKey key(context, arguments[0]);
  if (!key.has_frontier()) return ReplyWithNumber(context, std::nullopt);
  LendTask(context, arguments, key, WaitIn(arguments[5]),
           [](Frontier& frontier) { return frontier.Pop(); });
}

void FrontierPeek(Context* context, Arguments arguments) {
  FrontierKey key(context, arguments[0]);
  FrontierOutlook outlook = {.wait = absl::InfiniteDuration()};
  if (key.has_frontier()) {
    Frontier frontier = key.For();
    for (const uint64_t owner : Check(frontier.Owners())) {
      if (!node->leases.Watch(std::to_string(owner))) Check(frontier.EndLeasesOf(owner));
    }
    outlook = Check(frontier.Peek());
  }
  server.ReplyWithArray(context, 6);
  ReplyWithNumber(context, outlook.priority);
  const absl::Duration wait = absl::Ceil(outlook.wait, absl::Milliseconds(1));
  ReplyWithNumber(context, wait == absl::InfiniteDuration()
                               ? std::nullopt
                               : std::optional(absl::ToInt64Milliseconds(wait)));
  ReplyWithEachCount(context, outlook.counts);
}

void FrontierDone(Context* context, Arguments arguments) {
  UseLease(context, arguments, {.revisit = TermIn(arguments[3])},
           [](Frontier& frontier, const Lease& lease) { return frontier.Done(lease); });
}

void FrontierRetry(Context* context, Arguments arguments) {
  const absl::Duration after = WaitIn(arguments[3]);
  const Setback setback = SetbackIn(arguments.subspan(4));
  UseLease(context, arguments, {}, [&](Frontier& frontier, const Lease& lease) {
    return frontier.Retry(lease, after, setback);
  });
}

void FrontierFail(Context* context, Arguments arguments) {
  const Setback setback = SetbackIn(arguments.subspan(3));
  UseLease(context, arguments, {},
           [&](Frontier& frontier, const Lease& lease) { return frontier.Fail(lease, setback); });
}

void FrontierRelease(Context* context, Arguments arguments) {
  UseLease(context, arguments, {},
           [](Frontier& frontier, const Lease& lease) { return frontier.Release(lease); });
}

void FrontierForget(Context* context, Arguments arguments) {
  UseLease(context, arguments, {},
           [](Frontier& frontier, const Lease& lease) { return frontier.Forget(lease); });
}

void FrontierExtend(Context* context, Arguments arguments) {
  UseLease(context, arguments, {.lease = TermIn(arguments[3])},
           [](Frontier& frontier, const Lease& lease) { return frontier.Extend(lease); });
}

void FrontierLeave(Context* context, Arguments arguments) {
  const uint64_t owner = OwnerIn(arguments[1]);
  FrontierKey key(context, arguments[0]);
  if (key.has_frontier()) Check(key.For({owner}).Close());
  server.ReplyWithSimpleString(context, "OK");
}

void FrontierRetryFailed(Context* context, Arguments arguments) {
  FrontierKey key(context, arguments[0]);
  const uint64_t count = key.has_frontier() ? Check(key.For().RetryFailed()) : 0;
  key.ReplicateEvenNothing();
  ReplyWithNumber(context, count);
}

void FrontierHas(Context* context, Arguments arguments) {
  const Frontier* const frontier = FrontierToRead(context, arguments[0]);
  ReplyWithNumber(context, frontier != nullptr && Check(frontier->Contains(BytesOf(arguments[1]))));
}

void FrontierCount(Context* context, Arguments arguments) {
  const Frontier* const frontier = FrontierToRead(context, arguments[0]);
  const FrontierCounts counts = frontier == nullptr ? FrontierCounts() : Check(frontier->Counts());
  server.ReplyWithArray(context, 4);
  ReplyWithEachCount(context, counts);
}

void FrontierFailed(Context* context, Arguments arguments) {
  const Frontier* const frontier = FrontierToRead(context, arguments[0]);
  std::vector<Task> page;
  size_t bytes = 0;
  const auto add_to_page = [&](const Task& task) {
    page.push_back(task);
    bytes += sizeof task + task.key.size() + task.payload.size() + task.reason.size();
    return bytes < kBytesInPageOfFailures;
  };
  if (frontier != nullptr) Check(frontier->ForEachFailure(add_to_page, BytesOf(arguments[1])));
  server.ReplyWithArray(context, static_cast<long>(page.size()));
  for (const Task& task : page) ReplyWithTask(context, task);
}

// ROLE lists the replicas that have finished their sync, but an ACL seldom lets a client send it.
void FrontierReplicas(Context* context, Arguments /*arguments*/) {
  const OwnedReply role(server.Call(context, "ROLE", ""));
  if (role == nullptr || server.CallReplyType(role.get()) == kErrorReply)
    throw Error("the server lacks the command ROLE; give the URL a ?wait");
  const bool is_replica = (server.GetContextFlags(context) & kIsReplica) != 0;
  ReplyWithNumber(
      context,
      is_replica ? 0 : server.CallReplyLength(server.CallReplyArrayElement(role.get(), 2)));
}

}  // namespace winnow::valkey
