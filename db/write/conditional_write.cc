#include "db/write/conditional_write.h"

#include <charconv>
#include <utility>

#include "util/quote.h"

namespace winnow {
namespace {

bool IsSkipped(const Entry& change, const ReadSet::Key& key) {
  if (change.kind == kPutIfAbsent) return key.is_taken();
  return change.kind == kSetExpiry && !key.is_present;
}

bool ExpectsValue(const Entry& expected) {
  return expected.kind != EntryKind::kDelete && expected.kind != kAnyValue;
}

size_t CountChanges(std::string_view encoded) {
  size_t count = 0;
  ForEachChange(encoded, 0, [&](const Entry&) { ++count; });
  return count;
}

}  // namespace

absl::StatusOr<int64_t> AddToCounter(std::string_view key, std::optional<std::string_view> counter,
                                     int64_t delta) {
  int64_t number = 0;
  if (counter) {
    const char* const end = counter->data() + counter->size();
    if (const auto parsed = std::from_chars(counter->data(), end, number);
        parsed.ec != std::errc() || parsed.ptr != end) {
      return absl::FailedPreconditionError(Cat("cannot add to key ", QuoteStart(key),
                                               ": its value ", QuoteStart(*counter),
                                               " is not a 64-bit number in decimal"));
    }
  }
  int64_t sum = 0;
  if (!__builtin_add_overflow(number, delta, &sum)) return sum;
  return absl::OutOfRangeError(Cat("cannot add ", delta, " to key ", QuoteStart(key),
                                   ": its value ", number, " would overflow 64 bits"));
}

ConditionalWrite::ConditionalWrite(std::string_view expectations, const Changes& changes)
    : expectations_(expectations),
      changes_(changes),
      keys_(CountChanges(expectations) + (changes.has_relative_changes ? changes.count : 0)) {
  ForEachChange(expectations_, 0, [&](const Entry& expected) {
    keys_.Insert(expected.key).needs_value |= ExpectsValue(expected);
  });
  if (!changes_.has_relative_changes) return;
  relative_keys_.reserve(changes_.count);
  ForEachChange(changes_.encoded, 0, [&](const Entry& change) {
    if (!IsRelative(change.kind)) return;
    relative_keys_.push_back(&keys_.Insert(change.key));
    relative_keys_.back()->needs_value |= change.kind == kAdd || change.kind == kSetExpiry;
  });
  outcome_.results.reserve(relative_keys_.size());
}

void ConditionalWrite::AssumeExpectationsAt(Sequence sequence) {
  ForEachChange(expectations_, 0, [&](const Entry& expected) {
    ReadSet::Key& key = *keys_.Find(expected.key);
    if (expected.kind != kAnyValue || !key.needs_value) key.Apply(expected);
  });
  keys_.AssumeAt(sequence);
}

absl::StatusOr<ConditionalWrite::Outcome> ConditionalWrite::Commit(const WritePath& path,
                                                                   bool sync) && {
  const auto has_work = [&]() -> absl::StatusOr<bool> {
    outcome_.held = ExpectationsHold();
    if (outcome_.held && !ChangesNothing()) return true;
    outcome_.results.resize(outcome_.held ? changes_.count : 0);
    return false;
  };
  const auto resolve = [&](Sequence) -> absl::StatusOr<Changes> {
    outcome_.held = ExpectationsHold();
    return outcome_.held ? Resolve(path.state.clock) : Changes();
  };
  WINNOW_RETURN_IF_ERROR(
      (DependentWrite{keys_, changes_.encoded.size(), sync, has_work, resolve}.Commit(path)));
  return std::move(outcome_);
}

bool ConditionalWrite::ExpectationsHold() {
  bool hold = true;
  ForEachChange(expectations_, 0, [&](const Entry& expected) {
    const ReadSet::Key& key = *keys_.Find(expected.key);
    hold &= key.is_present == (expected.kind != EntryKind::kDelete) &&
            (!ExpectsValue(expected) || key.value == expected.value);
  });
  return hold;
}

bool ConditionalWrite::ChangesNothing() {
  size_t next = 0;
  for (Decoder in(changes_.encoded); !in.empty();) {
    const Entry change = DecodeChange(in);
    if (!IsRelative(change.kind) || !IsSkipped(change, *relative_keys_[next++])) return false;
  }
  return true;
}

// Each change is also applied to the read set, since a later one in the batch may depend on it.
absl::StatusOr<Changes> ConditionalWrite::Resolve(StoreClock& clock) {
  if (!changes_.has_relative_changes) return changes_;
  Changes resolved = {.has_range_deletes = changes_.has_range_deletes};
  resolved_.reserve(changes_.encoded.size());
  std::string digits;
  size_t next = 0;
  for (Decoder in(changes_.encoded); !in.empty();) {
    Entry change = DecodeChange(in);
    ReadSet::Key* const key =
        IsRelative(change.kind) ? relative_keys_[next++] : keys_.Find(change.key);
    if (IsRelative(change.kind)) {
      const bool is_skipped = IsSkipped(change, *key);
      outcome_.results.push_back(!is_skipped);
      if (is_skipped) continue;
      WINNOW_RETURN_IF_ERROR(ResolveRelative(change, *key, digits));
    }
    AppendChange(resolved_, change);
    ++resolved.count;
    if (change.kind == EntryKind::kRangeDelete) {
      keys_.DeleteRange(change.key, change.value);
    } else if (key != nullptr) {
      const bool is_born_expired = change.expiry != kNever && clock.HasPassed(change.expiry);
      key->Apply(is_born_expired ? Entry{.kind = EntryKind::kDelete} : change);
    }
  }
  resolved.encoded = resolved_;
  return resolved;
}

absl::Status ConditionalWrite::ResolveRelative(Entry& change, const ReadSet::Key& key,
                                               std::string& digits) {
  const bool keeps_expiry = key.is_present && change.kind != kSetExpiry;
  if (change.kind == kAdd) {
    const auto counter = key.is_present ? std::optional<std::string_view>(key.value) : std::nullopt;
    WINNOW_ASSIGN_OR_RETURN(
        const int64_t sum,
        AddToCounter(change.key, counter, LoadFixed<int64_t>(change.value.data())));
    outcome_.results.back() = sum;
    change.value = digits = Cat(sum);
  } else if (change.kind == kSetExpiry) {
    change.value = key.value;
  }
  change = PutExpiringAt(change.key, change.value, keeps_expiry ? key.expiry : change.expiry);
  return absl::OkStatus();
}

}  // namespace winnow
