#include "bindings/valkey/store/stored_set.h"

#include "absl/status/status.h"
#include "bindings/valkey/store/error.h"
#include "bindings/valkey/store/records.h"

namespace winnow::valkey {

std::string Reservation::Encode() const {
  std::string bytes;
  AppendNumber(bytes, capacity);
  AppendNumber(bytes, expansion);
  return bytes;
}

Reservation Reservation::Take(std::string_view& in) { return {TakeNumber(in), TakeNumber(in)}; }

std::string StoredSet::Record() const {
  if (!has_key || is_incomplete) return "";
  std::string record = reservation.Encode();
  AppendNumber(record, is_transient);
  AppendNumber(record, static_cast<uint64_t>(key_expiry));
  AppendNumber(record, static_cast<uint64_t>(database));
  return record + name;
}

void StoredSet::ReadRecord(std::string_view record) {
  stored_record = record;
  reservation = Reservation::Take(record);
  is_transient = TakeNumber(record) != 0;
  key_expiry = static_cast<int64_t>(TakeNumber(record));
  database = static_cast<int>(TakeNumber(record));
  name = record;
  has_key = true;
}

bool StoredSet::IsStoredRecordWrong() const {
  if (stored_record.empty()) return false;
  StoredSet stored;
  stored.ReadRecord(stored_record);
  return !has_key || is_incomplete || stored.database != database || stored.name != name ||
         stored.key_expiry != key_expiry;
}

void StoredSet::CheckComplete() const {
  if (!is_incomplete) return;
  Check(
      absl::DataLossError("this node could not store a change to the set, and its log says why; "
                          "remove the cause and restart the node"));
}

}  // namespace winnow::valkey
