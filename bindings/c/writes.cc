// The C API's writes: plain and conditional ones, batches and transactions.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "bindings/c/boundary.h"
#include "bindings/c/handles.h"

namespace winnow::c {
extern "C" {

winnow_code winnow_put(winnow_db* db, const winnow_write_options* options, const void* key,
                       size_t key_size, const void* value, size_t value_size) {
  return Guard([&] {
    DB& store = *REQUIRED(db).value;
    Check(store.Put(BYTES(key, key_size), BYTES(value, value_size), OptionsOf(options)));
  });
}

winnow_code winnow_delete(winnow_db* db, const winnow_write_options* options, const void* key,
                          size_t key_size) {
  return Guard(
      [&] { Check(REQUIRED(db).value->Delete(BYTES(key, key_size), OptionsOf(options))); });
}

winnow_code winnow_delete_range(winnow_db* db, const winnow_write_options* options,
                                const void* begin, size_t begin_size, const void* end,
                                size_t end_size) {
  return Guard([&] {
    DB& store = *REQUIRED(db).value;
    Check(store.DeleteRange(BYTES(begin, begin_size), BYTES(end, end_size), OptionsOf(options)));
  });
}

winnow_code winnow_put_if_absent(winnow_db* db, const winnow_write_options* options,
                                 const void* key, size_t key_size, const void* value,
                                 size_t value_size, bool* wrote) {
  return Guard([&] {
    RESULT(wrote);
    *wrote = Check(REQUIRED(db).value->PutIfAbsent(BYTES(key, key_size), BYTES(value, value_size),
                                                   OptionsOf(options)));
  });
}

winnow_code winnow_multi_put_if_absent(winnow_db* db, const winnow_write_options* options,
                                       const winnow_bytes* keys, size_t count, const void* value,
                                       size_t value_size, bool* wrote) {
  return Guard([&] {
    ARRAY(wrote, count);
    const auto flags = Check(REQUIRED(db).value->MultiPutIfAbsent(
        ViewsOf(ARRAY(keys, count), count), BYTES(value, value_size), OptionsOf(options)));
    std::copy(flags.begin(), flags.end(), wrote);
  });
}

winnow_code winnow_compare_and_swap(winnow_db* db, const winnow_write_options* options,
                                    const void* key, size_t key_size, const winnow_bytes* expected,
                                    const winnow_bytes* desired, bool* wrote) {
  return Guard([&] {
    RESULT(wrote);
    *wrote = Check(REQUIRED(db).value->CompareAndSwap(BYTES(key, key_size), BytesOrAbsent(expected),
                                                      BytesOrAbsent(desired), OptionsOf(options)));
  });
}

winnow_code winnow_increment(winnow_db* db, const winnow_write_options* options, const void* key,
                             size_t key_size, int64_t delta, int64_t* sum) {
  return Guard([&] {
    RESULT(sum);
    *sum = Check(REQUIRED(db).value->Increment(BYTES(key, key_size), delta, OptionsOf(options)));
  });
}

winnow_code winnow_set_expiry(winnow_db* db, const winnow_write_options* options, const void* key,
                              size_t key_size, int64_t ttl, bool* found) {
  return Guard([&] {
    RESULT(found);
    DB& store = *REQUIRED(db).value;
    *found = Check(store.SetExpiry(BYTES(key, key_size), DurationOf(ttl), OptionsOf(options)));
  });
}

winnow_code winnow_batch_new(winnow_batch** batch) {
  return Guard([&] {
    RESULT(batch);
    *batch = new winnow_batch();
  });
}

void winnow_batch_free(winnow_batch* batch) { delete batch; }

winnow_code winnow_batch_clear(winnow_batch* batch) {
  return Guard([&] { REQUIRED(batch).value.Clear(); });
}

winnow_code winnow_batch_count(const winnow_batch* batch, size_t* changes) {
  return Guard([&] {
    RESULT(changes);
    *changes = REQUIRED(batch).value.count();
  });
}

winnow_code winnow_batch_put(winnow_batch* batch, const void* key, size_t key_size,
                             const void* value, size_t value_size) {
  return Guard([&] { REQUIRED(batch).value.Put(BYTES(key, key_size), BYTES(value, value_size)); });
}

winnow_code winnow_batch_put_with_ttl(winnow_batch* batch, const void* key, size_t key_size,
                                      const void* value, size_t value_size, int64_t ttl) {
  return Guard([&] {
    REQUIRED(batch).value.Put(BYTES(key, key_size), BYTES(value, value_size), DurationOf(ttl));
  });
}

winnow_code winnow_batch_delete(winnow_batch* batch, const void* key, size_t key_size) {
  return Guard([&] { REQUIRED(batch).value.Delete(BYTES(key, key_size)); });
}

winnow_code winnow_batch_delete_range(winnow_batch* batch, const void* begin, size_t begin_size,
                                      const void* end, size_t end_size) {
  return Guard(
      [&] { REQUIRED(batch).value.DeleteRange(BYTES(begin, begin_size), BYTES(end, end_size)); });
}

winnow_code winnow_batch_delete_prefix(winnow_batch* batch, const void* prefix,
                                       size_t prefix_size) {
  return Guard([&] { REQUIRED(batch).value.DeletePrefix(BYTES(prefix, prefix_size)); });
}

winnow_code winnow_batch_add(winnow_batch* batch, const void* key, size_t key_size, int64_t delta) {
  return Guard([&] { REQUIRED(batch).value.Add(BYTES(key, key_size), delta); });
}

winnow_code winnow_batch_expect(winnow_batch* batch, const void* key, size_t key_size,
                                const winnow_bytes* value) {
  return Guard([&] { REQUIRED(batch).value.Expect(BYTES(key, key_size), BytesOrAbsent(value)); });
}

winnow_code winnow_write(winnow_db* db, const winnow_write_options* options,
                         const winnow_batch* batch) {
  return Guard(
      [&] { Check(REQUIRED(db).value->Write(REQUIRED(batch).value, OptionsOf(options))); });
}

winnow_code winnow_write_if(winnow_db* db, const winnow_write_options* options,
                            const winnow_batch* batch, bool* wrote) {
  return Guard([&] {
    RESULT(wrote);
    *wrote = Check(REQUIRED(db).value->WriteIf(REQUIRED(batch).value, OptionsOf(options)));
  });
}

winnow_code winnow_transact(winnow_db* db, const winnow_write_options* options,
                            winnow_transaction_body body, void* context) {
  winnow_code body_code = WINNOW_OK;
  const winnow_code code = Guard([&] {
    if (body == nullptr) FailOnNull("body");
    const auto run = [&](Transaction& transaction) {
      winnow_transaction handle = {transaction};
      Report(WINNOW_OK, "the transaction's body gave up");  // Unless a call in it says more.
      body_code = body(&handle, context);
      return body_code == WINNOW_OK ? absl::OkStatus() : absl::CancelledError();
    };
    const absl::Status status = REQUIRED(db).value->Transact(run, OptionsOf(options));
    if (body_code == WINNOW_OK) Check(status);
  });
  return body_code == WINNOW_OK ? code : body_code;
}

winnow_code winnow_transaction_get(winnow_transaction* transaction, const void* key,
                                   size_t key_size, char** value, size_t* value_size) {
  return Guard([&] {
    RESULT(value);
    RESULT(value_size);
    if (const auto found = Check(REQUIRED(transaction).value.Get(BYTES(key, key_size)))) {
      *value = CopyOut(*found);
      *value_size = found->size();
    }
  });
}

winnow_code winnow_transaction_put(winnow_transaction* transaction, const void* key,
                                   size_t key_size, const void* value, size_t value_size) {
  return Guard(
      [&] { REQUIRED(transaction).value.Put(BYTES(key, key_size), BYTES(value, value_size)); });
}

winnow_code winnow_transaction_delete(winnow_transaction* transaction, const void* key,
                                      size_t key_size) {
  return Guard([&] { REQUIRED(transaction).value.Delete(BYTES(key, key_size)); });
}

winnow_code winnow_transaction_add(winnow_transaction* transaction, const void* key,
                                   size_t key_size, int64_t delta) {
  return Guard([&] { REQUIRED(transaction).value.Add(BYTES(key, key_size), delta); });
}

}  // extern "C"
}  // namespace winnow::c
