#include "db/write/transaction_run.h"

#include <utility>

#include "db/write/conditional_write.h"

namespace winnow {

absl::StatusOr<std::optional<std::string>> TransactionRun::Get(std::string_view key) {
  WINNOW_ASSIGN_OR_RETURN(const Key* settled, Settle(key));
  return settled->value;
}

absl::StatusOr<bool> TransactionRun::Contains(std::string_view key) {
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
  if (status_.ok() && !key.is_known) status_ = Read(name, key);
  for (const int64_t delta : std::exchange(key.deltas, {})) {
    const absl::StatusOr<int64_t> sum = AddToCounter(name, key.value, delta);
    status_.Update(sum.status());
    if (sum.ok()) key.value = Cat(*sum);
  }
  if (!status_.ok()) return status_;
  return &key;
}

absl::Status TransactionRun::Read(std::string_view name, Key& key) {
  return reader_.FindIn(scope_, StoredKeys({scope_.view.reserved, {}}, {&name, 1}).keys().front(),
                        /*wants_value=*/true, [&](const Lookup& lookup) {
                          if (lookup.found()) key.value = lookup.value();
                          BatchAccess::Expect(
                              batch_, lookup.found()
                                          ? PutExpiringAt(name, lookup.value(), lookup.expiry())
                                          : Entry{.key = name, .kind = EntryKind::kDelete});
                          key.is_known = true;
                        });
}

}  // namespace winnow
