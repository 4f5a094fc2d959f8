// Opening, listing and dropping a store's sets.
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "collections/frontier/records.h"
#include "collections/key_rules.h"
#include "collections/near/signature.h"
#include "collections/set_state.h"
#include "util/out_of_memory.h"
#include "util/status.h"
#include "winnow/set.h"

namespace winnow {
namespace {

using SharedState = std::shared_ptr<Set::State>;

absl::StatusOr<bool> IsEmpty(const Set::State& set) {
  const std::unique_ptr<Iterator> keys = set.store.NewIterator(set.space, {.keys_only = true});
  keys->SeekToFirst();
  if (!IsDamage(keys->status())) WINNOW_RETURN_IF_ERROR(keys->status());
  return keys->status().ok() && !keys->Valid();
}

// Whether the keys that a set has, which were made by the rule `had`, may stay under its new one.
absl::Status CheckNewRule(const Set::State& set, const KeyRule& had, const SetOptions& options) {
  const KeyRule& rule = set.description.key_rule;
  const auto refusal = [&](std::string_view advice) {
    return set.Error(absl::StatusCode::kFailedPrecondition,
                     Cat("has keys that were made from ", DescribeKeys(had),
                         ", and these would be made from ", DescribeKeys(rule), advice));
  };
  bool agrees = rule == Combined(had, options.key_rule);
  if (!TreatItemsAlike(rule, had)) {
    WINNOW_ASSIGN_OR_RETURN(bool is_unused, IsEmpty(set));
    is_unused &= set.store.is_read_only() || !set.store.claims().HasAnyIn(set.space);
    if (rule.is_near() != had.is_near() && !is_unused)
      return refusal("; exact items and near-duplicates need a set each");
    // The store's own keys have no record until this release uses them as a set.
    WINNOW_ASSIGN_OR_RETURN(const auto tally, ReadRecord(set.store, set.tally_key));
    agrees &= is_unused || (had == KeyRule() && !tally);
  }
  return agrees || options.rekey ? absl::OkStatus() : WithCause(Cause::kOtherKeyRule, refusal(""));
}

// The set as it will be under these options.
absl::StatusOr<SharedState> Describe(const Spaces& store, std::string_view name,
                                     const std::optional<SetDescription>& stored,
                                     const SetOptions& options) {
  SetDescription description = stored.value_or(SetDescription{store.last_sequence() + 1});
  const KeyRule had = description.key_rule;
  const KeyRule& rule = description.key_rule = Combined(options.key_rule, had);
  WINNOW_RETURN_IF_ERROR(CheckKeyRule(rule));
  if (rule.is_near() != had.is_near())
    description.band_places = rule.is_near() ? BandPlacesFor(*rule.near) : 0;
  auto state = std::make_shared<Set::State>(store, name, std::move(description), options.sync,
                                            options.takes_stored_keys);
  if (stored) {
    WINNOW_RETURN_IF_ERROR(CheckNewRule(*state, had, options));
  } else if (store.is_read_only() || !options.create_if_missing) {
    return state->Error(absl::StatusCode::kNotFound, "does not exist");
  }
  return state;
}

// Writes whatever of a set's records is missing or has changed. It runs alone.
absl::Status Record(const Set::State& set, const std::optional<SetDescription>& stored,
                    const SetOptions& options) {
  WINNOW_ASSIGN_OR_RETURN(const auto record, ReadRecord(set.store, set.tally_key));
  WINNOW_ASSIGN_OR_RETURN(SetTally tally, record ? SetTally::Parse(*record) : SetTally());
  if (!stored) {
    tally.count = 0;
    WINNOW_ASSIGN_OR_RETURN(const auto last_repair, ReadRecord(set.store, kLastRepairRecord));
    tally.last_repair = last_repair.value_or("");
  }
  tally.ttl = options.ttl.value_or(tally.ttl);
  // The set "" needs no tally that says nothing. Any other has one, unless Repair has lost it.
  const std::string usual = set.space.is_own() ? SetTally().Encode() : "";
  WINNOW_RETURN_IF_ERROR(
      set.store.Apply({.space = set.space, .sync = set.sync}, [&](Update& update) {
        if (set.description != stored)
          update.PutIn(KeySpace::Records(), SetDescription::KeyOf(set.name),
                       set.description.Encode());
        if (tally.Encode() != record.value_or(usual))
          update.PutIn(KeySpace::Records(), set.tally_key, tally.Encode());
        return absl::OkStatus();
      }));

  if (record || !options.create_if_missing || !set.space.is_own() || set.store.keeps_time() ||
      set.store.has_written_own_keys() || set.store.claims().HasAnyIn(set.space))
    return absl::OkStatus();
  WINNOW_ASSIGN_OR_RETURN(const bool is_empty, IsEmpty(set));
  if (!is_empty) return absl::OkStatus();
  return set.ChangeAndSetCount(0, [](Update&, SetTally&) { return absl::OkStatus(); });
}

absl::StatusOr<bool> MayHaveTasks(const Spaces& store, const KeySpace& tasks) {
  const auto tally = ReadTaskRecord(store, tasks, kFrontierTallyKey);
  if (IsDamage(tally.status())) return true;
  WINNOW_RETURN_IF_ERROR(tally.status());
  return tally->has_value();
}

}  // namespace

absl::StatusOr<Set> Set::Open(DB& db, std::string_view name, const SetOptions& options) {
  return CatchOutOfMemory([&]() -> absl::StatusOr<Set> {
    WINNOW_RETURN_IF_ERROR(CheckTtl(options.ttl));
    const Spaces store(db);
    SharedState state;
    const auto open = [&]() -> absl::Status {
      WINNOW_ASSIGN_OR_RETURN(const auto stored, ReadDescription(store, name));
      WINNOW_ASSIGN_OR_RETURN(state, Describe(store, name, stored, options));
      return store.is_read_only() ? absl::OkStatus() : Record(*state, stored, options);
    };
    WINNOW_RETURN_IF_ERROR(store.is_read_only() ? open() : store.RunAlone(open));
    return Set(std::move(state));
  });
}

absl::StatusOr<std::vector<std::string>> Set::List(const DB& db) {
  return CatchOutOfMemory([&]() -> absl::StatusOr<std::vector<std::string>> {
    const std::string prefix = SetDescription::KeyOf("");
    const auto records =
        Spaces(db).NewIterator(KeySpace::Records(), {.prefix = prefix, .keys_only = true});
    std::vector<std::string> names;
    for (records->Seek(KeyAfter(prefix)); records->Valid(); records->Next()) {
      names.emplace_back(records->key().substr(prefix.size()));
    }
    WINNOW_RETURN_IF_ERROR(records->status());
    return names;
  });
}

absl::StatusOr<bool> Set::Drop(DB& db, std::string_view name) {
  const Spaces store(db);
  bool existed = false;
  WINNOW_RETURN_IF_ERROR(store.RunAlone([&]() -> absl::Status {
    WINNOW_ASSIGN_OR_RETURN(const auto description, ReadDescription(store, name));
    existed = description.has_value();
    if (!existed) return absl::OkStatus();
    const KeySpace space = description->space();
    store.claims().ReleaseAllIn(space);
    const KeySpace tasks = KeySpace::Tasks(description->number);
    WINNOW_ASSIGN_OR_RETURN(const bool may_have_tasks, MayHaveTasks(store, tasks));
    return store.Apply({space}, [&](winnow::Update& update) {
      update.DeleteAll();
      if (may_have_tasks) update.DeleteAllIn(tasks);
      update.DeleteIn(KeySpace::Records(), SetDescription::KeyOf(name));
      update.DeleteIn(KeySpace::Records(), SetTally::KeyOf(description->number));
      return absl::OkStatus();
    });
  }));
  return existed;
}

}  // namespace winnow
