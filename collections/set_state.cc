#include "collections/set_state.h"

#include <utility>

#include "util/quote.h"
#include "util/status.h"

namespace winnow {

Set::State::State(const Spaces& store, std::string_view name, SetDescription description, bool sync,
                  bool takes_stored_keys)
    : store(store),
      name(name),
      description(std::move(description)),
      space(this->description.space()),
      tally_key(SetTally::KeyOf(this->description.number)),
      sync(sync),
      stores_items_as_given(!this->description.key_rule.is_near() &&
                            (takes_stored_keys || !this->description.key_rule.changes_items())) {}

absl::Status Set::State::Error(absl::StatusCode code, std::string_view what) const {
  return {code,
          Cat(store.path(), ": the set ", name.empty() ? "" : Cat(QuoteStart(name), " "), what)};
}

absl::Status Set::State::CheckIsExact() const {
  if (!description.key_rule.is_near()) return absl::OkStatus();
  return Error(absl::StatusCode::kFailedPrecondition,
               "is one of near-duplicates, and has no exact items");
}

absl::StatusOr<SetTally> Set::State::TallyIn(std::optional<std::string_view> record) const {
  if (record) return SetTally::Parse(*record);
  if (space.is_own()) return SetTally();
  return Error(absl::StatusCode::kFailedPrecondition, "has been dropped; open it again");
}

absl::Status Set::State::DecideWithTally(winnow::Update& update, Decide decide) const {
  WINNOW_ASSIGN_OR_RETURN(const SetTally before, TallyIn(update.record()));
  SetTally after = before;
  WINNOW_RETURN_IF_ERROR(decide(update, after));
  if (after != before) update.PutRecord(after.Encode());
  return absl::OkStatus();
}

absl::Status Set::State::Change(UpdateRequest&& request, Decide decide) const {
  request.record = tally_key;
  // Nothing of a claim need be durable before its commit is.
  request.sync = sync && request.claim == nullptr;
  return store.Apply(request,
                     [&](winnow::Update& update) { return DecideWithTally(update, decide); });
}

absl::Status Set::State::Commit(ClaimId claim, Decide decide) const {
  return store.Commit(claim, {.space = space, .record = tally_key, .sync = sync},
                      [&](winnow::Update& update) { return DecideWithTally(update, decide); });
}

absl::Status Set::State::ChangeAndSetCount(uint64_t count, Decide decide) const {
  WINNOW_ASSIGN_OR_RETURN(const auto last_repair, ReadRecord(store, kLastRepairRecord));
  return Change([&](winnow::Update& update, SetTally& tally) {
    // The store deletes the record of untouched keys only at the first write of its own calls.
    const bool can_keep_count = !space.is_own() || !store.has_written_own_keys();
    tally.count = can_keep_count ? std::optional(count) : std::nullopt;
    if (can_keep_count) tally.last_repair = last_repair.value_or("");
    if (can_keep_count && space.is_own())
      update.PutIn(KeySpace::Records(), kOwnKeysUntouchedRecord, "");
    return decide(update, tally);
  });
}

absl::Status Set::State::Clear() const {
  store.claims().ReleaseAllIn(space);
  return ChangeAndSetCount(0, [](winnow::Update& update, SetTally&) {
    update.DeleteAll();
    return absl::OkStatus();
  });
}

absl::StatusOr<std::optional<std::string>> ReadRecord(const Spaces& store, std::string_view key,
                                                      const ReadOptions& options) {
  std::optional<std::string> record;
  WINNOW_RETURN_IF_ERROR(store.Find(KeySpace::Records(), {&key, 1}, 0, options,
                                    [&](size_t, std::string_view value) { record = value; }));
  return record;
}

absl::StatusOr<std::optional<SetDescription>> ReadDescription(const Spaces& store,
                                                              std::string_view name) {
  if (name.size() > kMaxSetNameBytes) {
    return absl::InvalidArgumentError(Cat("a set's name of ", name.size(),
                                          " bytes is over the limit of ", kMaxSetNameBytes,
                                          " bytes"));
  }
  WINNOW_ASSIGN_OR_RETURN(const auto record, ReadRecord(store, SetDescription::KeyOf(name)));
  if (!record) return name.empty() ? std::optional(SetDescription()) : std::nullopt;
  const absl::StatusOr<SetDescription> description = SetDescription::Parse(*record);
  if (!description.ok()) return WithContext(store.path(), description.status());
  return std::optional(*description);
}

}  // namespace winnow
