#include "db/write/conditional_write.h"

#include "util/status.h"

namespace winnow {
namespace {

// What a read made of the key, and for how long that holds if nobody writes it.
struct Observation {
  bool matches = false;
  Sequence sequence = 0;
  Micros expiry = kNever;
};

bool Matches(const Lookup& lookup, std::optional<std::string_view> expected) {
  return lookup.found() ? expected == lookup.value() : !expected;
}

// Whether the key matches now; none if memory alone cannot tell.
std::optional<bool> Recheck(Reader& reader, ReadState& state, std::string_view key,
                            std::optional<std::string_view> expected, const Observation& before) {
  if (before.expiry != kNever && state.clock.HasPassed(before.expiry)) {
    return std::nullopt;
  }
  if (state.last_visible.load(std::memory_order_relaxed) == before.sequence) return true;
  std::optional<bool> matches;
  const auto search = [&](const ReadScope& scope) {
    Lookup lookup;
    lookup.Start(scope, key);
    lookup.SearchMemtables(scope);
    if (lookup.settled()) {
      matches = Matches(lookup, expected);
    } else if (scope.view.flushed_sequence <= before.sequence) {
      const bool deleted = scope.view.NewestRangeTombstone(key, scope.sequence) > before.sequence;
      matches = !deleted || !expected;
    }
    return absl::OkStatus();
  };
  reader.WithScope(nullptr, search).IgnoreError();  // The next read meets the same error.
  return matches;
}

}  // namespace

absl::StatusOr<bool> WriteIfEqual(Reader& reader, ReadState& state, CommitQueue& queue,
                                  std::string_view key, std::optional<std::string_view> expected,
                                  const Changes& changes, bool sync) {
  while (true) {
    // Before the view is pinned, so that the view is sure to hold every change up to it. The read's
    // own sequence may count changes to a memtable that came after the view.
    Observation seen = {.sequence = state.last_visible.load(std::memory_order_acquire)};
    WINNOW_RETURN_IF_ERROR(reader.Find(key, nullptr, [&](const Lookup& lookup) {
      seen.matches = Matches(lookup, expected);
      if (lookup.found()) seen.expiry = lookup.expiry();
    }));
    if (!seen.matches) {
      if (sync) WINNOW_RETURN_IF_ERROR(queue.Write({}, sync));
      return false;
    }
    std::optional<bool> matches;
    WINNOW_RETURN_IF_ERROR(queue.WriteIf(changes, sync, [&] {
      matches = Recheck(reader, state, key, expected, seen);
      return matches.value_or(false);
    }));
    if (matches) return *matches;
  }
}

}  // namespace winnow
