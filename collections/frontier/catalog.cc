// Opening, listing and closing a store's frontiers, and keeping one for a server.
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "collections/frontier/state.h"
#include "util/out_of_memory.h"
#include "util/quote.h"
#include "util/status.h"
#include "winnow/frontier.h"

namespace winnow {
namespace {

absl::Status CheckFrontierOptions(const FrontierOptions& options) {
  const auto refuse = [](std::string_view name, absl::Duration value, std::string_view rule) {
    return absl::InvalidArgumentError(
        Cat(name, " is ", absl::FormatDuration(value), ", but must be ", rule));
  };
  if (options.lease <= absl::ZeroDuration()) return refuse("lease", options.lease, "positive");
  if (options.revisit <= absl::ZeroDuration())
    return refuse("revisit", options.revisit, "positive");
  if (options.delay < absl::ZeroDuration() || options.delay == absl::InfiniteDuration())
    return refuse("delay", options.delay, "finite and not negative");
  if (options.attempts == 0)
    return absl::InvalidArgumentError("attempts is 0, but must be at least 1");
  return absl::OkStatus();
}

// Makes a frontier that is missing, rebuilds one that Repair has been at, and takes back the leases
// of the dead. It runs alone.
absl::Status PrepareFrontier(TaskStore& store) {
  WINNOW_ASSIGN_OR_RETURN(const auto record, store.Read(kFrontierTallyKey));
  // A handle may have outlived a frontier of this name, and its old leases must not fit new tasks.
  const FrontierTally fresh = {.last_number = store.set->store.last_sequence()};
  WINNOW_ASSIGN_OR_RETURN(FrontierTally tally, record ? FrontierTally::Parse(*record) : fresh);
  WINNOW_ASSIGN_OR_RETURN(const auto last_repair, ReadRecord(store.set->store, kLastRepairRecord));
  WINNOW_ASSIGN_OR_RETURN(const auto whole_at, store.Read(kFrontierRepairKey));
  const Frontier::ChangeSink no_sink;
  TaskDraft draft(store, std::move(tally), no_sink);
  TaskLifecycle tasks(draft);
  if (!record) draft.NoteTallyChanged();
  if (last_repair && last_repair != whole_at) {
    WINNOW_RETURN_IF_ERROR(tasks.Rebuild());
    draft.Put(kFrontierRepairKey, *last_repair);
  }
  WINNOW_RETURN_IF_ERROR(tasks.EndOrphanedLeases());
  return draft.Write();
}

absl::StatusOr<bool> HasFrontier(const Spaces& store, std::string_view name) {
  WINNOW_ASSIGN_OR_RETURN(const auto description, ReadDescription(store, name));
  if (!description) return false;
  WINNOW_ASSIGN_OR_RETURN(
      const auto tally,
      ReadTaskRecord(store, KeySpace::Tasks(description->number), kFrontierTallyKey));
  return tally.has_value();
}

}  // namespace

absl::StatusOr<Frontier> Frontier::Open(DB& db, std::string_view name,
                                        const FrontierOptions& options) {
  return CatchOutOfMemory([&]() -> absl::StatusOr<Frontier> {
    WINNOW_RETURN_IF_ERROR(CheckFrontierOptions(options));
    const Spaces spaces(db);
    const bool may_create = options.create_if_missing && !spaces.is_read_only();
    WINNOW_ASSIGN_OR_RETURN(const bool exists, HasFrontier(spaces, name));
    if (!exists && !may_create) {
      return absl::NotFoundError(
          Cat(spaces.path(), ": there is no frontier", name.empty() ? "" : " " + QuoteStart(name)));
    }
    // A frontier marks its keys done as they are.
    const SetOptions plain = {.key_rule = {.normalize = Normalization(), .hash = false, .near = 0},
                              .sync = options.sync,
                              .create_if_missing = !exists};
    WINNOW_ASSIGN_OR_RETURN(const Set set, Set::Open(db, name, plain));
    auto state = std::make_shared<State>(std::make_shared<TaskStore>(set.state_), options);
    if (!spaces.is_read_only())
      WINNOW_RETURN_IF_ERROR(spaces.RunAlone([&] { return PrepareFrontier(*state->store); }));
    return Frontier(std::move(state));
  });
}

absl::StatusOr<std::vector<std::string>> Frontier::List(const DB& db) {
  return CatchOutOfMemory([&]() -> absl::StatusOr<std::vector<std::string>> {
    WINNOW_ASSIGN_OR_RETURN(std::vector<std::string> sets, Set::List(db));
    sets.emplace(sets.begin());
    std::vector<std::string> names;
    for (std::string& name : sets) {
      WINNOW_ASSIGN_OR_RETURN(const bool has_frontier, HasFrontier(Spaces(db), name));
      if (has_frontier) names.push_back(std::move(name));
    }
    return names;
  });
}

const std::string& Frontier::name() const { return state_->store->set->name; }

absl::Status Frontier::Close() { return state_->Close(); }

absl::StatusOr<Frontier> Frontier::ForClient(const Lease& next, const FrontierOptions& options,
                                             ChangeSink sink) const {
  return CatchOutOfMemory([&]() -> absl::StatusOr<Frontier> {
    WINNOW_RETURN_IF_ERROR(CheckFrontierOptions(options));
    if (next.owner < kFirstClient)
      return absl::InvalidArgumentError(Cat("a client's number must be at least ", kFirstClient));
    auto state = std::make_shared<State>(state_->store, options);
    state->clients_lease = next;
    state->sink = std::move(sink);
    return Frontier(std::move(state));
  });
}

absl::StatusOr<std::vector<uint64_t>> Frontier::Owners() const {
  return CatchOutOfMemory([&]() -> absl::StatusOr<std::vector<uint64_t>> {
    WINNOW_ASSIGN_OR_RETURN(const FrontierTally tally, state_->store->ReadTally());
    std::vector<uint64_t> owners;
    for (const FrontierTally::Owner& owner : tally.owners) owners.push_back(owner.number);
    return owners;
  });
}

absl::Status Frontier::EndLeasesOf(uint64_t owner) {
  return state_->Change([&](TaskLifecycle& tasks) {
    return tasks.EndLeasesOf(owner, TaskLifecycle::Departure::kDied);
  });
}

absl::Status Frontier::Export(const ChangeSink& sink, const ReadOptions& options) const {
  constexpr size_t kEnoughBytes = 64 << 10;
  return CatchOutOfMemory([&]() -> absl::Status {
    const TaskStore& store = *state_->store;
    const auto records = store.set->store.NewIterator(store.space, {.snapshot = options.snapshot});
    std::string part;
    for (records->SeekToFirst(); records->Valid(); records->Next()) {
      if (part.size() >= kEnoughBytes) sink(std::exchange(part, {}));
      if (records->key() == kFrontierRepairKey) continue;  // It is about this store.
      TaskChange{TaskChange::Kind::kPut, records->key(), records->value()}.AppendTo(part);
    }
    WINNOW_RETURN_IF_ERROR(records->status());
    if (!part.empty()) sink(part);
    return absl::OkStatus();
  });
}

absl::Status Frontier::Import(std::string_view changes) {
  TaskStore& store = *state_->store;
  return store.set->store.RunAlone([&]() -> absl::Status {
    // The tally that comes may have any version.
    store.fronts = {};
    TaskDraft draft(store, {}, state_->sink);
    bool has_mark = false;
    for (Decoder in(changes); !in.empty();) {
      const TaskChange change = TaskChange::Take(in);
      const bool is_mark = change.kind == TaskChange::Kind::kMarkDone;
      if (!in.ok() || (is_mark && std::exchange(has_mark, true)))
        return absl::InvalidArgumentError("the changes to a frontier are malformed");
      draft.Add(change);
    }
    return draft.WriteAsGiven();
  });
}

}  // namespace winnow
