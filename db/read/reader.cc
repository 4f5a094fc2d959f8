#include "db/read/reader.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "db/base/store_errors.h"
#include "db/read/estimate.h"
#include "db/read/explain.h"
#include "db/read/store_iterator.h"
#include "util/out_of_memory.h"
#include "util/status.h"

namespace winnow {

absl::Status Reader::Find(const KeySpace& space, std::string_view key, const Snapshot* snapshot,
                          bool wants_value, UseLookup use) {
  return WithScope(snapshot, [&](const ReadScope& scope) {
    const KeyMap map(scope.view.reserved, space);
    if (map.is_void()) return absl::OkStatus();
    return FindIn(scope, StoredKeys(map, {&key, 1}).keys().front(), wants_value, use);
  });
}

absl::Status Reader::FindAll(const KeySpace* space, std::span<const std::string_view> keys,
                             const Snapshot* snapshot, WantsValue wants_value,
                             OnKeyFound on_found) {
  return WithTimedScope(snapshot, [&](const ReadScope& scope) {
    const KeyMap map = space == nullptr ? KeyMap({}, {}) : KeyMap(scope.view.reserved, *space);
    if (map.is_void()) return absl::OkStatus();
    absl::Status first_error;
    LookUpAll(scope, StoredKeys(map, keys).keys(), wants_value, on_found,
              [&](size_t, const absl::Status& error) { first_error.Update(error); });
    return first_error.ok() ? first_error : ReadError(first_error);
  });
}

Reader::GetResults Reader::GetAll(std::span<const std::string_view> keys,
                                  const Snapshot* snapshot) {
  GetResults results;
  results.reserve(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) results.emplace_back(absl::in_place);
  const absl::Status status = CatchOutOfMemory([&] {
    return WithTimedScope(snapshot, [&](const ReadScope& scope) {
      LookUpAll(
          scope, StoredKeys({scope.view.reserved, {}}, keys).keys(), [](size_t) { return true; },
          [&](size_t i, const Lookup& lookup) {
            if (lookup.found()) results[i]->emplace(lookup.value());
          },
          [&](size_t i, const absl::Status& error) { results[i] = ReadError(error); });
      return absl::OkStatus();
    });
  });
  if (!status.ok()) std::ranges::fill(results, status);
  return results;
}

absl::StatusOr<Explanation> Reader::Explain(const KeySpace& space, std::string_view key,
                                            const Snapshot* snapshot) {
  absl::StatusOr<Explanation> explanation;
  const absl::Status status = WithTimedScope(snapshot, [&](const ReadScope& scope) {
    explanation = ExplainLookup(scope, KeyMap(scope.view.reserved, space).Stored(key));
    return explanation.status();
  });
  if (!status.ok()) return ReadError(status);
  return explanation;
}

std::unique_ptr<Iterator> Reader::NewIterator(const KeySpace& space,
                                              const IteratorOptions& options) {
  if (options.lower_bound && options.upper_bound && *options.lower_bound > *options.upper_bound) {
    return NewFailedIterator(
        absl::InvalidArgumentError("the range is reversed: lower_bound sorts after upper_bound"));
  }
  std::unique_ptr<Iterator> iterator;
  const absl::Status status = CatchOutOfMemory([&] {
    return WithTimedScope(options.snapshot, [&](const ReadScope& scope) {
      AddAsOnlyWriter(scope.slot.iterators, 1);
      iterator = NewStoreIterator(shared_from_this(), scope, {scope.view.reserved, space}, options);
      return absl::OkStatus();
    });
  });
  return status.ok() ? std::move(iterator) : NewFailedIterator(status);
}

absl::StatusOr<RangeEstimate> Reader::EstimateRange(const KeySpace& space, const KeyRange& range) {
  WINNOW_RETURN_IF_ERROR(CheckRangeOrder(range.begin, range.end));
  RangeEstimate total;
  WINNOW_RETURN_IF_ERROR(WithScope(nullptr, [&](const ReadScope& scope) {
    for (const KeyRange& stored : KeyMap(scope.view.reserved, space).StoredRanges(range)) {
      const RangeEstimate part = EstimateRangeIn(scope.view, stored);
      total = {total.keys + part.keys, total.bytes + part.bytes};
    }
    return absl::OkStatus();
  }));
  return total;
}

absl::Status Reader::WithTimedScope(const Snapshot* snapshot,
                                    absl::FunctionRef<absl::Status(const ReadScope&)> read) {
  if (snapshot != nullptr) return WithScope(snapshot, read);
  for (bool is_current = false;;) {
    absl::Status status = WithScope(nullptr, [&](ReadScope scope) {
      // The time comes after the view, whose tables may already lack keys that expired just now. If
      // the view is still current, it also has every change up to the moment.
      Moment moment = CurrentMoment(state_->last_visible, state_->clock);
      if (state_->peers != nullptr && moment.time > 0) {  // A peer may have renewed a key by then.
        if (const absl::Status error = state_->CatchUp(); !error.ok()) return ReadError(error);
        moment.sequence = state_->last_visible;
      }
      scope.sequence = moment.sequence == kMaxSequence
                           ? scope.view.last_sequence()
                           : std::max(moment.sequence, scope.view.least_sequence);
      scope.time = moment.time;
      is_current = state_->views.IsCurrent(scope.view);
      return is_current ? read(scope) : absl::OkStatus();
    });
    if (is_current || !status.ok()) return status;
  }
}

Snapshot Reader::KeepPresent() {
  SnapshotList::Taken taken;
  const absl::Status status = WithTimedScope(nullptr, [&](const ReadScope& scope) {
    taken = {{scope.sequence, *scope.time}, scope.view.shared_from_this()};
    return absl::OkStatus();
  });
  return status.ok() ? state_->snapshots.Keep(std::move(taken)) : state_->snapshots.Keep(status);
}

bool Reader::HasChangedSince(const ReadScope& scope) const {
  return (state_->peers != nullptr && !state_->peers->is_up_to_date()) ||
         state_->last_visible.load() != scope.sequence || !state_->views.IsCurrent(scope.view);
}

absl::Status Reader::FindAgain(std::string_view key, bool wants_value, UseLookup use) {
  return WithTimedScope(
      nullptr, [&](const ReadScope& scope) { return FindIn(scope, key, wants_value, use); });
}

absl::Status Reader::AnswerWithLargeValue(const ReadScope& scope, Lookup& lookup, UseLookup use) {
  const absl::Cleanup release = [&] { scope.slot.values.Release(); };
  if (const absl::Status status = lookup.LoadValue(scope); !status.ok()) {
    // The sequence was read after the view, which may lack the value file of a later log.
    const bool may_be_newer = !scope.time && !state_->views.IsCurrent(scope.view);
    return may_be_newer ? FindAgain(lookup.key(), /*wants_value=*/true, use) : ReadError(status);
  }
  use(lookup);
  return absl::OkStatus();
}

absl::Status Reader::ReadError(const absl::Status& status) const {
  absl::Status error = WithRepairAdvice(status, directory_);
  if (absl::IsDataLoss(error)) events_.ReportError(Event::Kind::kDamage, error);
  return error;
}

absl::Status Reader::NotOpenError() const {
  return is_inherited() ? InheritedError(directory_) : ClosedError(directory_);
}

absl::Status Reader::ForeignSnapshotError() const {
  return absl::FailedPreconditionError(
      Cat(directory_, ": the snapshot is not of this store, or was moved from"));
}

}  // namespace winnow
