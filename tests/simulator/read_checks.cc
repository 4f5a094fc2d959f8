#include "tests/simulator/read_checks.h"

#include <optional>
#include <vector>

#include "util/status.h"

namespace winnow::test {
namespace {

// The first may leave a note of dead keys, the second add the tables' gaps, and the third use both.
constexpr int kSeeksInARow = 3;

Stored StoredAt(const Iterator& iterator) {
  return {std::string(iterator.value()), iterator.expiry().value_or(absl::InfiniteFuture())};
}

void CheckValue(const Expectation& expected, std::string_view call, std::string_view key,
                const std::optional<std::string>& value) {
  const Stored* wanted = FindLive(expected.contents, key, expected.now);
  if (wanted == nullptr ? !value : value == wanted->value) return;
  throw Violation(Cat(call, "(", Show(key), ") gave ", value ? Show(*value) : "absent", ", not ",
                      Show(wanted), expected.snapshot != nullptr ? ", in a snapshot" : ""));
}

void CheckPresence(const Expectation& expected, std::string_view call, std::string_view key,
                   bool found) {
  const Stored* wanted = FindLive(expected.contents, key, expected.now);
  if (found == (wanted != nullptr)) return;
  throw Violation(Cat(call, "(", Show(key), ") is wrong: the key is ", Show(wanted)));
}

void CheckMultiGet(const Expectation& expected, const std::vector<std::string>& keys) {
  const auto results = expected.db.MultiGet(keys, {.snapshot = expected.snapshot});
  if (results.size() != keys.size()) throw Violation("MultiGet gave too few or too many results");
  // A read that fails for one key must not make the answer for another wrong.
  for (size_t i = 0; i < keys.size(); ++i) {
    if (results[i].ok()) CheckValue(expected, "MultiGet", keys[i], *results[i]);
  }
  for (const DB::GetResult& result : results) Need(result.status());
  const std::vector<uint8_t> present = Need(expected.db.MultiContains(keys, {expected.snapshot}));
  for (size_t i = 0; i < keys.size(); ++i) {
    CheckPresence(expected, "MultiContains", keys[i], present.at(i) != 0);
  }
}

void CheckLookup(const Expectation& expected, const std::string& key, SimRandom& random) {
  const DB& db = expected.db;
  const ReadOptions options = {.snapshot = expected.snapshot};
  switch (random.Below(7)) {
    case 5: {
      const Stored* wanted = FindLive(expected.contents, key, expected.now);
      const std::optional<absl::Time> expiry = Need(db.GetExpiry(key, options));
      if (wanted == nullptr ? !expiry : expiry == wanted->expiry) return;
      throw Violation(Cat("GetExpiry(", Show(key), ") is wrong: the key is ", Show(wanted)));
    }
    case 6: {
      const RangeEstimate all = Need(db.EstimateRange("", std::string(kMaxKeyBytes + 1, '\xff')));
      const RangeEstimate one = Need(db.EstimateRange(key, KeyAfter(key)));
      const Stats stats = db.GetStats();
      const uint64_t stored_bytes =
          stats.memtable_memory_bytes + stats.value_file_bytes + stats.table_bytes;
      if (one.bytes <= stored_bytes && (all.keys == 0 || all.bytes > 0)) return;
      throw Violation(Cat("an estimate for ", Show(key), " cannot be right"));
    }
    case 0:
      return CheckValue(expected, "Get", key, Need(db.Get(key, options)));
    case 1: {
      std::string value = "untouched";
      const bool found = Need(db.GetInto(key, &value, options));
      if (!found && value != "untouched") throw Violation("GetInto wrote for an absent key");
      return CheckValue(expected, "GetInto", key, found ? std::optional(value) : std::nullopt);
    }
    case 2: {
      std::optional<std::string> value;
      const auto keep = [&](std::string_view lent) { value = lent; };
      CheckPresence(expected, "Read", key, Need(db.Read(key, keep, options)));
      return CheckValue(expected, "Read", key, value);
    }
    case 3:
      return CheckPresence(expected, "Contains", key, Need(db.Contains(key, options)));
    default:
      return CheckPresence(expected, "Explain", key, Need(db.Explain(key, options)).found);
  }
}

}  // namespace

absl::StatusOr<Contents> ScanAll(const DB& db) {
  Contents contents;
  const std::unique_ptr<Iterator> iterator = db.NewIterator();
  for (iterator->SeekToFirst(); iterator->Valid(); iterator->Next()) {
    if (!contents.empty() && iterator->key() <= contents.rbegin()->first) {
      throw Violation(Cat("a scan met ", Show(iterator->key()), " out of order"));
    }
    contents.emplace_hint(contents.end(), iterator->key(), StoredAt(*iterator));
  }
  WINNOW_RETURN_IF_ERROR(iterator->status());
  return contents;
}

void CheckLookups(const Expectation& expected, Workload& workload, SimRandom& random) {
  std::vector<std::string> keys(random.Below(random.OneIn(20) ? 150 : 8));
  for (std::string& key : keys) key = workload.Probe();
  if (random.OneIn(3)) return CheckMultiGet(expected, keys);
  for (const std::string& key : keys) CheckLookup(expected, key, random);
}

void CheckEveryKey(const Expectation& expected) {
  for (const auto& [key, stored] : expected.contents) {
    CheckValue(expected, "Get", key, Need(expected.db.Get(key, {.snapshot = expected.snapshot})));
  }
}

CheckedIterator::CheckedIterator(const Expectation& expected, IteratorOptions limits) {
  limits.snapshot = expected.snapshot;
  iterator_ = expected.db.NewIterator(limits);
  for (const auto& [key, stored] : expected.contents) {
    if (stored.expiry <= expected.now || (limits.lower_bound && key < *limits.lower_bound) ||
        (limits.upper_bound && key >= *limits.upper_bound) ||
        (limits.prefix && !key.starts_with(*limits.prefix))) {
      continue;
    }
    visible_.emplace_hint(visible_.end(), key,
                          limits.keys_only ? Stored{.expiry = stored.expiry} : stored);
  }
  position_ = visible_.end();
  Check("NewIterator");
}

void CheckedIterator::MoveAtRandom(Workload& workload, SimRandom& random) {
  const uint64_t choice = random.Below(position_ == visible_.end() ? 7 : 20);
  if (choice >= 6) return Step(random.OneIn(2));
  if (choice == 0) {
    iterator_->SeekToFirst();
    position_ = visible_.begin();
    return Check("SeekToFirst");
  }
  if (choice == 1) {
    iterator_->SeekToLast();
    SettleBefore(visible_.end());
    return Check("SeekToLast");
  }
  const std::string target = workload.Probe();
  if (choice < 4) {
    for (int i = 0; i < kSeeksInARow; ++i) iterator_->Seek(target);
    position_ = visible_.lower_bound(target);
    return Check(Cat("Seek to ", Show(target)));
  }
  iterator_->SeekForPrev(target);
  SettleBefore(visible_.upper_bound(target));
  Check(Cat("SeekForPrev to ", Show(target)));
}

void CheckedIterator::ScanToTheEnd(bool forward) {
  if (forward) {
    for (int i = 0; i < kSeeksInARow; ++i) iterator_->SeekToFirst();
    position_ = visible_.begin();
  } else {
    iterator_->SeekToLast();
    SettleBefore(visible_.end());
  }
  Check(forward ? "SeekToFirst" : "SeekToLast");
  while (position_ != visible_.end()) Step(forward);
}

void CheckedIterator::Step(bool forward) {
  if (forward) {
    iterator_->Next();
    if (position_ != visible_.end()) ++position_;
  } else {
    iterator_->Prev();
    if (position_ != visible_.end()) SettleBefore(position_);
  }
  Check(forward ? "Next" : "Prev");
}

void CheckedIterator::SettleBefore(Contents::const_iterator next) {
  position_ = next == visible_.begin() ? visible_.end() : std::prev(next);
}

void CheckedIterator::Check(std::string_view move) const {
  if (!iterator_->status().ok() && iterator_->Valid()) {
    throw Violation("an iterator is valid after an error");
  }
  Need(iterator_->status());
  const bool should_be_valid = position_ != visible_.end();
  const Stored found = StoredAt(*iterator_);
  if (should_be_valid
          ? iterator_->Valid() && iterator_->key() == position_->first && found == position_->second
          : !iterator_->Valid() && iterator_->key().empty() && found == Stored{}) {
    return;
  }
  throw Violation(Cat(
      move, " ended on ",
      iterator_->Valid() ? Cat(Show(iterator_->key()), " = ", Show(&found)) : "no key", ", not on ",
      should_be_valid ? Cat(Show(position_->first), " = ", Show(&position_->second)) : "no key"));
}

}  // namespace winnow::test
