#include "winnow/near_set.h"

#include <algorithm>
#include <span>

#include "absl/cleanup/cleanup.h"
#include "collections/claim_state.h"
#include "collections/near/sketches.h"
#include "collections/near/text_changes.h"
#include "util/out_of_memory.h"
#include "util/status.h"

namespace winnow {
namespace {

using TextViews = std::span<const std::string_view>;
using MatchSlots = std::span<std::optional<std::string>>;

// Calls `use(sketches, first)` for a few of the texts at a time.
absl::Status ForEachPartOfTexts(const Set::State& set, TextViews texts,
                                absl::FunctionRef<absl::Status(const Sketches&, size_t)> use) {
  for (size_t first = 0; first < texts.size(); first += Sketches::kMostTexts) {
    const size_t count = std::min(Sketches::kMostTexts, texts.size() - first);
    WINNOW_RETURN_IF_ERROR(
        use(Sketches(texts.subspan(first, count), set.description.band_places), first));
  }
  return absl::OkStatus();
}

absl::Status CheckIds(TextViews texts, TextViews ids) {
  if (ids.size() != texts.size()) {
    return absl::InvalidArgumentError(
        Cat("there are ", texts.size(), " texts, but ", ids.size(), " ids"));
  }
  for (const std::string_view id : ids) {
    if (id.size() <= kMaxTextIdBytes) continue;
    return absl::InvalidArgumentError(
        Cat("an id of ", id.size(), " bytes is over the limit of ", kMaxTextIdBytes, " bytes"));
  }
  return absl::OkStatus();
}

absl::Status FindTexts(const Set::State& set, const Sketches& texts, MatchSlots matches) {
  // For each key that was found, the key of the record that it is or names.
  std::vector<std::string> named(texts.keys().size());
  WINNOW_RETURN_IF_ERROR(
      set.store.Find(set.space, texts.keys(), 0, {}, [&](size_t key, std::string_view value) {
        if (key % texts.keys_per_text() == 0) value = texts.keys()[key];
        if (Sketches::IsRecordKey(value)) named[key] = value;
      }));
  std::vector<std::string_view> record_keys;
  std::vector<size_t> askers;
  for (size_t key = 0; key < named.size(); ++key) {
    const size_t text = key / texts.keys_per_text();
    if (named[key].empty()) continue;
    if (!askers.empty() && askers.back() == text && record_keys.back() == named[key]) continue;
    record_keys.emplace_back(named[key]);
    askers.push_back(text);
  }
  std::vector<std::string> records(record_keys.size());
  WINNOW_RETURN_IF_ERROR(
      set.store.Find(set.space, record_keys, 0, {},
                     [&](size_t i, std::string_view value) { records[i] = value; }));
  for (size_t text = 0, i = 0; text < texts.size(); ++text) {
    BestMatch best(texts.SignatureAt(text), *set.description.key_rule.near);
    for (; i < askers.size() && askers[i] == text; ++i) best.Consider(records[i]);
    matches[text] = best.id();
  }
  return absl::OkStatus();
}

NearSet::Match OnlyMatchOf(NearSet::Matches matches) {
  if (!matches.ok()) return matches.status();
  return std::move(matches->front());
}

}  // namespace

absl::StatusOr<NearSet> NearSet::Open(DB& db, std::string_view name, SetOptions options) {
  return CatchOutOfMemory([&]() -> absl::StatusOr<NearSet> {
    std::optional<double>& threshold = options.key_rule.near;
    if (threshold == 0.0) {
      return absl::InvalidArgumentError(
          Cat("the threshold is 0, but must be from ", kLeastNearThreshold, " to 1"));
    }
    if (!threshold) {
      WINNOW_ASSIGN_OR_RETURN(const auto stored, ReadDescription(Spaces(db), name));
      threshold = stored.value_or(SetDescription()).key_rule.near.value_or(kUsualNearThreshold);
    }
    WINNOW_ASSIGN_OR_RETURN(Set set, Set::Open(db, name, options));
    return NearSet(std::move(set));
  });
}

double NearSet::threshold() const { return *set_.key_rule().near; }

NearSet::Match NearSet::Add(std::string_view text, std::string_view id, Claim* claim) {
  return OnlyMatchOf(AddMany({text}, {id}, claim));
}

NearSet::Matches NearSet::AddMany(const Items& texts, const Items& ids, Claim* claim) {
  return CatchOutOfMemory([&]() -> Matches {
    const Set::State& set = *set_.state_;
    WINNOW_RETURN_IF_ERROR(CheckIds(texts.span(), ids.span()));
    std::vector<std::optional<std::string>> matches(texts.span().size());
    const auto add = [&](Holding* holding) {
      return ForEachPartOfTexts(set, texts.span(), [&](const Sketches& part, size_t first) {
        return AddTexts(set, part, ids.span().subspan(first), std::span(matches).subspan(first),
                        holding);
      });
    };
    if (claim != nullptr) {
      Claim::State& state = *claim->state_;
      if (state.set != set_.state_)
        return absl::InvalidArgumentError("the claim was not made by this set");
      WINNOW_RETURN_IF_ERROR(state.WhileOpen(
          [&] { return state.HoldOrRelease([&] { return add(&state.holding); }); }));
    } else if (matches.size() == 1) {
      WINNOW_RETURN_IF_ERROR(add(nullptr));
    } else {
      // Several writes go through a claim, so that they are still all or nothing.
      Holding holding;
      absl::Cleanup release = [&] { ReleaseItems(set, holding); };
      WINNOW_RETURN_IF_ERROR(add(&holding));
      WINNOW_RETURN_IF_ERROR(CommitItems(set, holding));
      std::move(release).Cancel();
    }
    return matches;
  });
}

NearSet::Match NearSet::Find(std::string_view text) const { return OnlyMatchOf(FindMany({text})); }

NearSet::Matches NearSet::FindMany(const Items& texts) const {
  return CatchOutOfMemory([&]() -> Matches {
    std::vector<std::optional<std::string>> matches(texts.span().size());
    WINNOW_RETURN_IF_ERROR(
        ForEachPartOfTexts(*set_.state_, texts.span(), [&](const Sketches& part, size_t first) {
          return FindTexts(*set_.state_, part, std::span(matches).subspan(first));
        }));
    return matches;
  });
}

absl::StatusOr<uint64_t> NearSet::DiscardMany(const Items& texts) {
  return CatchOutOfMemory([&]() -> absl::StatusOr<uint64_t> {
    uint64_t total = 0;
    WINNOW_RETURN_IF_ERROR(ForEachPartOfTexts(
        *set_.state_, texts.span(), [&](const Sketches& part, size_t) -> absl::Status {
          WINNOW_ASSIGN_OR_RETURN(const uint64_t discarded, DiscardTexts(*set_.state_, part));
          total += discarded;
          return absl::OkStatus();
        }));
    return total;
  });
}

}  // namespace winnow
