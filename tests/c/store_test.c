/* Each of the store's calls, used as it is meant to be. */
#include "check.h"

static const int64_t kHour = 3600000000;

static void keeps_any_bytes_across_a_reopen(void) {
  winnow_db* db = open_store("bytes");
  OK(winnow_put(db, NULL, TEXT("a\0b"), TEXT("\0\xff")));
  OK(winnow_put(db, NULL, NULL, 0, NULL, 0));
  OK(winnow_put(db, NULL, TEXT("gone"), TEXT("1")));
  OK(winnow_delete(db, NULL, TEXT("gone")));
  OK(winnow_close(db));
  winnow_db_free(db);

  db = open_store("bytes");
  char* value;
  size_t size;
  OK(winnow_get(db, NULL, TEXT("a\0b"), &value, &size));
  CHECK(size == 2 && memcmp(value, "\0\xff", 3) == 0);
  winnow_free(value);
  CHECK(has(db, NULL, "", "") && has(db, NULL, "a", NULL) && has(db, NULL, "gone", NULL));

  const winnow_bytes keys[] = {{TEXT("gone")}, {TEXT("a\0b")}};
  char* values[2];
  size_t sizes[2];
  bool found[2];
  OK(winnow_multi_get(db, NULL, keys, 2, values, sizes));
  CHECK(values[0] == NULL && sizes[0] == 0 && sizes[1] == 2 && values[1][1] == '\xff');
  winnow_free(values[1]);
  OK(winnow_multi_contains(db, NULL, keys, 2, found));
  CHECK(!found[0] && found[1]);
  OK(winnow_contains(db, NULL, TEXT("a\0b"), found));
  CHECK(found[0]);
  winnow_db_free(db);
}

static void writes_only_if_the_condition_holds(winnow_db* db) {
  bool wrote[3];
  OK(winnow_put_if_absent(db, NULL, TEXT("k"), TEXT("1"), &wrote[0]));
  OK(winnow_put_if_absent(db, NULL, TEXT("k"), TEXT("2"), &wrote[1]));
  CHECK(wrote[0] && !wrote[1] && has(db, NULL, "k", "1"));

  const winnow_bytes keys[] = {{TEXT("k")}, {TEXT("new")}, {TEXT("new")}};
  OK(winnow_multi_put_if_absent(db, NULL, keys, 3, TEXT("v"), wrote));
  CHECK(!wrote[0] && wrote[1] && !wrote[2] && has(db, NULL, "new", "v"));

  const winnow_bytes v = {TEXT("v")};
  OK(winnow_compare_and_swap(db, NULL, TEXT("new"), NULL, &v, &wrote[0]));
  OK(winnow_compare_and_swap(db, NULL, TEXT("new"), &v, NULL, &wrote[1]));
  CHECK(!wrote[0] && wrote[1] && has(db, NULL, "new", NULL));

  int64_t sum;
  OK(winnow_increment(db, NULL, TEXT("k"), -5, &sum));
  CHECK(sum == -4);
}

static void applies_a_batch_in_order(winnow_db* db) {
  winnow_batch* batch;
  OK(winnow_batch_new(&batch));
  const char* keys[] = {"a", "b", "c", "d/1", "e"};
  for (int i = 0; i < 5; ++i) OK(winnow_batch_put(batch, keys[i], strlen(keys[i]), TEXT("7")));
  OK(winnow_batch_delete(batch, TEXT("a")));
  OK(winnow_batch_delete_range(batch, TEXT("b"), TEXT("c")));
  OK(winnow_batch_delete_prefix(batch, TEXT("d/")));
  OK(winnow_batch_add(batch, TEXT("e"), 3));
  size_t count;
  OK(winnow_batch_count(batch, &count));
  CHECK(count == 9);
  OK(winnow_write(db, NULL, batch));
  CHECK(has(db, NULL, "a", NULL) && has(db, NULL, "b", NULL) && has(db, NULL, "c", "7"));
  CHECK(has(db, NULL, "d/1", NULL) && has(db, NULL, "e", "10"));

  bool first, second;
  OK(winnow_batch_clear(batch));
  OK(winnow_batch_expect(batch, TEXT("a"), NULL));
  OK(winnow_batch_put(batch, TEXT("a"), TEXT("once")));
  OK(winnow_write_if(db, NULL, batch, &first));
  OK(winnow_write_if(db, NULL, batch, &second));
  CHECK(first && !second && has(db, NULL, "e", "10"));
  winnow_batch_free(batch);
}

static int64_t expiry_of(const winnow_db* db, const char* key) {
  bool found;
  int64_t expiry;
  OK(winnow_get_expiry(db, NULL, key, strlen(key), &found, &expiry));
  CHECK(found);
  return expiry;
}

static void sets_keeps_and_removes_an_expiry(winnow_db* db) {
  winnow_write_options* options;
  OK(winnow_write_options_new(&options));
  OK(winnow_write_options_set_sync(options, true));
  OK(winnow_write_options_set_ttl(options, kHour));
  OK(winnow_put(db, options, TEXT("k"), TEXT("1")));
  const int64_t expiry = expiry_of(db, "k");
  CHECK(expiry != WINNOW_FOREVER);

  OK(winnow_write_options_set_ttl(options, WINNOW_FOREVER));
  OK(winnow_write_options_set_keep_ttl(options, true));
  OK(winnow_put(db, options, TEXT("k"), TEXT("2")));
  CHECK(expiry_of(db, "k") == expiry);
  winnow_write_options_free(options);

  winnow_batch* batch;
  OK(winnow_batch_new(&batch));
  OK(winnow_batch_put_with_ttl(batch, TEXT("later"), TEXT(""), 2 * kHour));
  OK(winnow_write(db, NULL, batch));
  CHECK((expiry_of(db, "later") - expiry) / kHour == 1);
  winnow_batch_free(batch);

  bool found;
  OK(winnow_set_expiry(db, NULL, TEXT("k"), WINNOW_FOREVER, &found));
  CHECK(found && expiry_of(db, "k") == WINNOW_FOREVER);
}

struct transfer {
  winnow_db* db;
  int runs;
  winnow_code result;
};

/* Moves "from" to "to". Its first run changes "from" behind its own back. */
static winnow_code move_value(winnow_transaction* transaction, void* context) {
  struct transfer* transfer = context;
  char* value;
  size_t size;
  OK(winnow_transaction_get(transaction, TEXT("from"), &value, &size));
  if (++transfer->runs == 1) OK(winnow_put(transfer->db, NULL, TEXT("from"), TEXT("changed")));
  OK(winnow_transaction_put(transaction, TEXT("to"), value, size));
  OK(winnow_transaction_delete(transaction, TEXT("from")));
  OK(winnow_transaction_add(transaction, TEXT("moves"), 1));
  winnow_free(value);
  return transfer->result;
}

static void runs_a_transaction_again_after_a_conflict(winnow_db* db) {
  struct transfer refused = {db, 1, -77};
  FAILS(winnow_transact(db, NULL, move_value, &refused), -77, "gave up");
  CHECK(has(db, NULL, "moves", NULL));

  struct transfer transfer = {db, 0, WINNOW_OK};
  OK(winnow_transact(db, NULL, move_value, &transfer));
  CHECK(transfer.runs == 2 && has(db, NULL, "to", "changed") && has(db, NULL, "moves", "1"));
  CHECK(has(db, NULL, "from", NULL));
}

static winnow_code put_two_keys(winnow_loader* loader, void* result) {
  OK(winnow_loader_put(loader, TEXT("b"), TEXT("first")));
  OK(winnow_loader_put(loader, TEXT("a"), TEXT("only")));
  OK(winnow_loader_put(loader, TEXT("b"), TEXT("last")));
  return *(const winnow_code*)result;
}

static void loads_all_or_nothing(winnow_db* db) {
  winnow_code result = -77;
  FAILS(winnow_load(db, NULL, put_two_keys, &result), -77, "gave up");
  FAILS(winnow_load(db, NULL, NULL, NULL), WINNOW_INVALID_ARGUMENT, "source");
  result = WINNOW_OK;
  winnow_set* set;
  uint64_t items;
  OK(winnow_set_open(db, TEXT("named"), NULL, &set));
  OK(winnow_set_load(set, WINNOW_TTL_OF_SET, put_two_keys, &result));
  OK(winnow_set_count(set, NULL, &items));
  winnow_set_free(set);
  CHECK(items == 2 && has(db, NULL, "a", NULL));

  OK(winnow_load(db, NULL, put_two_keys, &result));
  CHECK(has(db, NULL, "a", "only") && has(db, NULL, "b", "last"));
}

static bool is_on(const winnow_iterator* iterator, const char* key) {
  const winnow_bytes found = winnow_iterator_key(iterator);
  return found.size == strlen(key) && memcmp(found.data, key, found.size) == 0;
}

static void iterates_over_a_snapshot_within_limits(winnow_db* db) {
  const char* keys[] = {"a", "b1", "b2", "b3", "b4", "c"};
  for (int i = 0; i < 6; ++i) OK(winnow_put(db, NULL, keys[i], strlen(keys[i]), TEXT("old")));
  winnow_snapshot* snapshot;
  winnow_read_options* options;
  OK(winnow_snapshot_new(db, &snapshot));
  OK(winnow_read_options_new(&options));
  OK(winnow_read_options_set_snapshot(options, snapshot));
  winnow_snapshot_free(snapshot);
  OK(winnow_delete_range(db, NULL, TEXT("a"), TEXT("z")));
  OK(winnow_compact(db));
  CHECK(has(db, options, "a", "old") && has(db, NULL, "a", NULL));

  winnow_iterator* iterator;
  OK(winnow_read_options_set_prefix(options, TEXT("b")));
  OK(winnow_iterator_new(db, options, &iterator));
  OK(winnow_iterator_seek_to_last(iterator));
  CHECK(is_on(iterator, "b4"));
  winnow_iterator_free(iterator);

  OK(winnow_read_options_set_lower_bound(options, TEXT("b2")));
  OK(winnow_read_options_set_upper_bound(options, TEXT("b4")));
  OK(winnow_iterator_new(db, options, &iterator));
  winnow_read_options_free(options);
  OK(winnow_iterator_seek_to_first(iterator));
  CHECK(is_on(iterator, "b2") && winnow_iterator_value(iterator).size == 3);
  CHECK(winnow_iterator_expiry(iterator) == WINNOW_FOREVER);
  OK(winnow_iterator_seek(iterator, TEXT("b25")));
  CHECK(is_on(iterator, "b3"));
  OK(winnow_iterator_prev(iterator));
  CHECK(is_on(iterator, "b2"));
  OK(winnow_iterator_seek_for_prev(iterator, TEXT("z")));
  CHECK(is_on(iterator, "b3"));
  OK(winnow_iterator_next(iterator));
  CHECK(!winnow_iterator_valid(iterator));
  OK(winnow_iterator_status(iterator));
  winnow_iterator_free(iterator);
}

static void follows_a_writer_and_copies_it(void) {
  winnow_options* options;
  winnow_db *writer, *reader;
  OK(winnow_options_new(&options));
  OK(winnow_options_set_write_buffer_size(options, 1 << 16));
  OK(winnow_options_set_block_cache_size(options, 0));
  OK(winnow_options_set_compression(options, WINNOW_COMPRESSION_ZSTD));
  OK(winnow_options_set_filter_kind(options, WINNOW_TABLE_FILTER_BLOOM));
  OK(winnow_options_set_filter_prefix_delimiter(options, '/', 1));
  OK(winnow_open("followed", options, &writer));
  OK(winnow_options_set_read_only(options, true));
  OK(winnow_open("followed", options, &reader));
  winnow_options_free(options);

  OK(winnow_put(writer, NULL, TEXT("k"), TEXT("v")));
  OK(winnow_flush(writer));
  OK(winnow_compact_range(writer, TEXT("a"), TEXT("z")));
  OK(winnow_wait_for_compaction(writer));
  CHECK(has(reader, NULL, "k", NULL));
  OK(winnow_refresh(reader));
  CHECK(has(reader, NULL, "k", "v"));
  FAILS(winnow_flush(reader), WINNOW_FAILED_PRECONDITION, "read-only");

  uint64_t keys, bytes, id;
  char* metrics;
  OK(winnow_estimate_range(writer, TEXT("a"), TEXT("z"), &keys, &bytes));
  CHECK(keys == 1 && bytes > 0);
  OK(winnow_metrics(writer, &metrics));
  CHECK(strstr(metrics, "\nwinnow_") != NULL);
  winnow_free(metrics);

  OK(winnow_checkpoint(writer, "checkpoint"));
  OK(winnow_backup(reader, "backups", &id));
  CHECK(id == 1);
  OK(winnow_restore("backups", "restored", 0));
  winnow_db_free(writer);
  winnow_db_free(reader);
  const char* copies[] = {"checkpoint", "restored"};
  for (int i = 0; i < 2; ++i) {
    winnow_db* copy = open_store(copies[i]);
    CHECK(has(copy, NULL, "k", "v"));
    winnow_db_free(copy);
  }
}

static void in_new_store(const char* path, void (*test)(winnow_db*)) {
  winnow_db* db = open_store(path);
  test(db);
  winnow_db_free(db);
}

int main(void) {
  CHECK(strchr(winnow_version(), '.') != NULL);
  keeps_any_bytes_across_a_reopen();
  in_new_store("conditions", writes_only_if_the_condition_holds);
  in_new_store("batch", applies_a_batch_in_order);
  in_new_store("expiry", sets_keeps_and_removes_an_expiry);
  in_new_store("transaction", runs_a_transaction_again_after_a_conflict);
  in_new_store("load", loads_all_or_nothing);
  in_new_store("iterator", iterates_over_a_snapshot_within_limits);
  follows_a_writer_and_copies_it();
  return 0;
}
