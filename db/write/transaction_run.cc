#include "db/write/transaction_run.h"

#include <utility>

#include "db/write/conditional_write.h"

namespace winnow {

absl::StatusOr<std::optional<std::string>> TransactionRun::Get(std::string_view key) {
  WINNOW_ASSIGN_OR_RETURN(const Key* settled, Settle(key));
  return settled->value;
}

absl::StatusOr<bool> TransactionRun::Contains(std::string_view key) {
  if (Key& state = KeyOf(key); !state.is_known && state.deltas.empty()) {
    if (status_.ok() && !state.is_present) status_ = Read(key, state, /*wants_value=*/false);
    if (!status_.ok()) return status_;
    return state.is_present.value_or(false);
  }
  WINNOW_ASSIGN_OR_RETURN(const Key* settled, Settle(key));
  return settled->value.has_value();
}

void TransactionRun::Put(std::string_view key, std::string_view value,
                         std::optional<absl::Duration> ttl) {
  KeyOf(key) = {.is_known = true, .value = std::string(value)};
  batch_.Put(key, value, ttl);
}

void TransactionRun::Delete(std::string_view key) {
  KeyOf(key) = {.is_known = true};
  batch_.Delete(key);
}

void TransactionRun::Add(std::string_view key, int64_t delta) {
  KeyOf(key).deltas.push_back(delta);
  batch_.Add(key, delta);
}

TransactionRun::Key& TransactionRun::KeyOf(std::string_view key) {
  const auto place = keys_.lower_bound(key);
  return (place != keys_.end() && place->first == key ? place
                                                      : keys_.emplace_hint(place, key, Key()))
      ->second;
}

absl::StatusOr<const TransactionRun::Key*> TransactionRun::Settle(std::string_view name) {
  Key& key = KeyOf(name);
  if (status_.ok() && !key.is_known) status_ = Read(name, key, /*wants_value=*/true);
  for (const int64_t delta : std::exchange(key.deltas, {})) {
    const absl::StatusOr<int64_t> sum = AddToCounter(name, key.value, delta);
    status_.Update(sum.status());
    if (sum.ok()) key.value = Cat(*sum);
  }
  if (!status_.ok()) return status_;
  return &key;
}

absl::Status TransactionRun::Read(std::string_view name, Key& key, bool wants_value) {
  const auto note = [&](const Lookup& lookup) {
    Entry expected = {.key = name, .kind = EntryKind::kDelete};
    if (lookup.found() && wants_value) {
      key.value = lookup.value();
      expected = PutExpiringAt(name, lookup.value(), lookup.expiry());
    } else if (lookup.found()) {
      expected = {.key = name, .kind = kAnyValue, .expiry = lookup.expiry()};
    }
    BatchAccess::Expect(batch_, expected);
    key.is_present = lookup.found();
    key.is_known = wants_value;
  };
  const StoredKeys stored({scope_.view.reserved, {}}, {&name, 1});
  return reader_.FindIn(scope_, stored.keys().front(), wants_value, note);
}

}  // namespace winnow
