/* Misuse gives an error that names its cause, and changes nothing. */
#define _POSIX_C_SOURCE 200809L

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

#define IS_NULL(name, call) FAILS(call, WINNOW_INVALID_ARGUMENT, "`" name "` is a null pointer")

/* Somewhere for results to go. */
static bool flag;
static char* text;
static size_t size;
static int64_t number;
static uint64_t count;
static double rate;
static winnow_filter* new_filter;
static winnow_iterator* new_iterator;
static winnow_snapshot* new_snapshot;
static const winnow_bytes kKey = {TEXT("k")};

static winnow_code do_nothing(winnow_transaction* transaction, void* context) {
  (void)transaction;
  (void)context;
  return WINNOW_OK;
}

/* Every call that takes a store, other than winnow_close, fails in the same way. */
static void check_every_call_fails(winnow_db* db, winnow_code code, const char* words) {
  winnow_batch* batch;
  OK(winnow_batch_new(&batch));
  FAILS(winnow_put(db, NULL, TEXT("k"), TEXT("v")), code, words);
  FAILS(winnow_delete(db, NULL, TEXT("k")), code, words);
  FAILS(winnow_delete_range(db, NULL, TEXT("a"), TEXT("z")), code, words);
  FAILS(winnow_get(db, NULL, TEXT("k"), &text, &size), code, words);
  FAILS(winnow_contains(db, NULL, TEXT("k"), &flag), code, words);
  FAILS(winnow_multi_get(db, NULL, &kKey, 1, &text, &size), code, words);
  FAILS(winnow_multi_contains(db, NULL, &kKey, 1, &flag), code, words);
  FAILS(winnow_put_if_absent(db, NULL, TEXT("k"), TEXT("v"), &flag), code, words);
  FAILS(winnow_multi_put_if_absent(db, NULL, &kKey, 1, TEXT("v"), &flag), code, words);
  FAILS(winnow_compare_and_swap(db, NULL, TEXT("k"), NULL, NULL, &flag), code, words);
  FAILS(winnow_increment(db, NULL, TEXT("k"), 1, &number), code, words);
  FAILS(winnow_get_expiry(db, NULL, TEXT("k"), &flag, &number), code, words);
  FAILS(winnow_set_expiry(db, NULL, TEXT("k"), 1, &flag), code, words);
  FAILS(winnow_flush(db), code, words);
  FAILS(winnow_compact(db), code, words);
  FAILS(winnow_compact_range(db, TEXT("a"), TEXT("z")), code, words);
  FAILS(winnow_wait_for_compaction(db), code, words);
  FAILS(winnow_refresh(db), code, words);
  FAILS(winnow_checkpoint(db, "checkpoint"), code, words);
  FAILS(winnow_backup(db, "backups", &count), code, words);
  FAILS(winnow_estimate_range(db, TEXT("a"), TEXT("z"), &count, &count), code, words);
  FAILS(winnow_metrics(db, &text), code, words);
  FAILS(winnow_write(db, NULL, batch), code, words);
  FAILS(winnow_write_if(db, NULL, batch, &flag), code, words);
  FAILS(winnow_transact(db, NULL, do_nothing, NULL), code, words);
  FAILS(winnow_snapshot_new(db, &new_snapshot), code, words);
  FAILS(winnow_iterator_new(db, NULL, &new_iterator), code, words);
  FAILS(winnow_export_filter(db, 0.01, &new_filter), code, words);
  winnow_batch_free(batch);
}

static void refuses_null_handles(void) {
  check_every_call_fails(NULL, WINNOW_INVALID_ARGUMENT, "`db` is a null pointer");
  IS_NULL("db", winnow_close(NULL));
  IS_NULL("options", winnow_options_set_read_only(NULL, true));
  IS_NULL("options", winnow_options_set_compression(NULL, 0));
  IS_NULL("options", winnow_options_set_filter_bits_per_key(NULL, 1));
  IS_NULL("options", winnow_write_options_set_ttl(NULL, 1));
  IS_NULL("options", winnow_read_options_set_snapshot(NULL, NULL));
  IS_NULL("options", winnow_read_options_set_prefix(NULL, TEXT("k")));
  IS_NULL("batch", winnow_batch_put(NULL, TEXT("k"), TEXT("v")));
  IS_NULL("batch", winnow_batch_count(NULL, &size));
  IS_NULL("transaction", winnow_transaction_get(NULL, TEXT("k"), &text, &size));
  IS_NULL("transaction", winnow_transaction_put(NULL, TEXT("k"), TEXT("v")));
  IS_NULL("iterator", winnow_iterator_next(NULL));
  IS_NULL("iterator", winnow_iterator_status(NULL));
  CHECK(!winnow_iterator_valid(NULL) && winnow_iterator_expiry(NULL) == 0);
  CHECK(winnow_iterator_key(NULL).size == 0 && winnow_iterator_value(NULL).size == 0);
  IS_NULL("filter", winnow_filter_add(NULL, TEXT("k")));
  IS_NULL("filter", winnow_filter_estimate(NULL, &count, &rate));
  IS_NULL("filter", winnow_filter_save(NULL, "saved.filter"));

  winnow_free(NULL);
  winnow_db_free(NULL);
  winnow_options_free(NULL);
  winnow_read_options_free(NULL);
  winnow_write_options_free(NULL);
  winnow_batch_free(NULL);
  winnow_iterator_free(NULL);
  winnow_snapshot_free(NULL);
  winnow_filter_free(NULL);
}

static void refuses_null_arguments_before_it_writes(winnow_db* db) {
  winnow_db* other = db;
  IS_NULL("path", winnow_open(NULL, NULL, &other));
  CHECK(other == NULL);
  IS_NULL("db", winnow_open("never", NULL, NULL));
  CHECK(access("never", F_OK) != 0);

  const winnow_bytes keys[] = {{TEXT("k")}, {NULL, 1}};
  bool flags[2];
  IS_NULL("key", winnow_put(db, NULL, NULL, 1, TEXT("v")));
  IS_NULL("value", winnow_put(db, NULL, TEXT("k"), NULL, 1));
  IS_NULL("wrote", winnow_put_if_absent(db, NULL, TEXT("k"), TEXT("v"), NULL));
  IS_NULL("wrote", winnow_multi_put_if_absent(db, NULL, keys, 1, TEXT("v"), NULL));
  IS_NULL("keys", winnow_multi_put_if_absent(db, NULL, NULL, 1, TEXT("v"), flags));
  IS_NULL("winnow_bytes.data", winnow_multi_put_if_absent(db, NULL, keys, 2, TEXT("v"), flags));
  IS_NULL("sum", winnow_increment(db, NULL, TEXT("k"), 1, NULL));
  IS_NULL("batch", winnow_write(db, NULL, NULL));
  IS_NULL("body", winnow_transact(db, NULL, NULL, NULL));
  IS_NULL("value", winnow_get(db, NULL, TEXT("k"), NULL, &size));
  IS_NULL("value_size", winnow_get(db, NULL, TEXT("k"), &text, NULL));
  IS_NULL("values", winnow_multi_get(db, NULL, keys, 1, NULL, &size));
  IS_NULL("directory", winnow_checkpoint(db, NULL));
  IS_NULL("repository", winnow_restore(NULL, "restored", 0));
  IS_NULL("iterator", winnow_iterator_new(db, NULL, NULL));
  IS_NULL("options", winnow_options_new(NULL));
  IS_NULL("batch", winnow_batch_new(NULL));
  IS_NULL("kind", winnow_filter_new(NULL, 1, 0.01, 0, &new_filter));
  IS_NULL("bytes", winnow_filter_parse(NULL, 1, &new_filter));
  IS_NULL("path", winnow_filter_load(NULL, &new_filter));
  CHECK(has(db, NULL, "k", NULL));
}

static void refuses_values_out_of_range(winnow_db* db) {
  static const char long_key[(64 << 10) + 1];
  FAILS(winnow_put(db, NULL, long_key, sizeof long_key, TEXT("")), WINNOW_INVALID_ARGUMENT,
        "limit");
  FAILS(winnow_contains(db, NULL, "k", (size_t)-1, &flag), WINNOW_INVALID_ARGUMENT, "size");
  FAILS(winnow_delete_range(db, NULL, TEXT("z"), TEXT("a")), WINNOW_INVALID_ARGUMENT, "reversed");
  FAILS(winnow_set_expiry(db, NULL, TEXT("k"), -1, &flag), WINNOW_INVALID_ARGUMENT, "positive");
  FAILS(winnow_filter_new("blom", 1, 0.01, 0, &new_filter), WINNOW_INVALID_ARGUMENT, "blom");
  FAILS(winnow_filter_new("bloom", 1, 2, 0, &new_filter), WINNOW_INVALID_ARGUMENT, "rate");
  FAILS(winnow_filter_new("bloom", UINT64_MAX >> 12, 0.01, 0, &new_filter),
        WINNOW_RESOURCE_EXHAUSTED, "allocate");
}

/* Each setter is shown to reach its option by the error that winnow_open then gives. */
#define REFUSED(setting, code, words)                           \
  OK(winnow_options_new(&options));                             \
  OK(setting);                                                  \
  FAILS(winnow_open("refused", options, &db), (code), (words)); \
  winnow_options_free(options)

static void refuses_bad_options(void) {
  winnow_options* options;
  winnow_db* db;
  const winnow_code invalid = WINNOW_INVALID_ARGUMENT;
  REFUSED(winnow_options_set_create_if_missing(options, false), WINNOW_NOT_FOUND, "refused");
  REFUSED(winnow_options_set_write_buffer_size(options, 1), invalid, "write_buffer_size");
  REFUSED(winnow_options_set_block_cache_size(options, SIZE_MAX), invalid, "block_cache_size");
  REFUSED(winnow_options_set_filter_bits_per_key(options, 65), invalid, "bits_per_key");
  REFUSED(winnow_options_set_filter_prefix_length(options, 0), invalid, "prefix");
  REFUSED(winnow_options_set_max_open_files(options, -1), invalid, "max_open_files");
  REFUSED(winnow_options_set_background_threads(options, 0), invalid, "background_threads");
  REFUSED(winnow_options_set_memory_budget(options, 1), invalid, "memory_budget");
  REFUSED(winnow_options_set_lock_timeout(options, -1), invalid, "lock_timeout");

  OK(winnow_options_new(&options));
  FAILS(winnow_options_set_compression(options, 256), invalid, "256 is not a compression");
  FAILS(winnow_options_set_filter_kind(options, -1), invalid, "-1 is not");
  OK(winnow_options_set_filter_memory_limit(options, 1));
  OK(winnow_options_set_map_files(options, true));
  OK(winnow_options_set_shared(options, false));
  OK(winnow_options_set_rewind_time(options, true));
  OK(winnow_options_set_read_only(options, true));
  FAILS(winnow_open("refused", options, &db), invalid, "rewind_time");
  winnow_options_free(options);
}

static void refuses_a_store_in_a_forked_child(winnow_db* db) {
  const pid_t child = fork();
  if (child == 0) {
    check_every_call_fails(db, WINNOW_FAILED_PRECONDITION, "forked");
    winnow_db_free(db);
    raise(SIGKILL); /* An exit would count the parent's memory as leaked. */
  }
  int status;
  CHECK(waitpid(child, &status, 0) == child && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
  OK(winnow_put(db, NULL, TEXT("k"), TEXT("v")));
}

static void lets_handles_outlive_their_store(winnow_db* db) {
  winnow_iterator* iterator;
  winnow_snapshot* snapshot;
  OK(winnow_flush(db));
  OK(winnow_iterator_new(db, NULL, &iterator));
  OK(winnow_iterator_seek_to_first(iterator));
  OK(winnow_snapshot_new(db, &snapshot));
  OK(winnow_close(db));
  OK(winnow_close(db));
  check_every_call_fails(db, WINNOW_FAILED_PRECONDITION, "closed");
  CHECK(winnow_error_cause() == WINNOW_CAUSE_CLOSED && *winnow_error_damaged_file() == '\0');
  winnow_db_free(db);

  CHECK(memcmp(winnow_iterator_value(iterator).data, "v", 1) == 0);
  FAILS(winnow_iterator_next(iterator), WINNOW_FAILED_PRECONDITION, "closed");
  FAILS(winnow_iterator_status(iterator), WINNOW_FAILED_PRECONDITION, "closed");
  CHECK(!winnow_iterator_valid(iterator));
  winnow_iterator_free(iterator);

  winnow_read_options* options;
  db = open_store("store");
  OK(winnow_read_options_new(&options));
  OK(winnow_read_options_set_snapshot(options, snapshot));
  FAILS(winnow_contains(db, options, TEXT("k"), &flag), WINNOW_FAILED_PRECONDITION, "snapshot");
  winnow_db_free(db);
  winnow_read_options_free(options);
  winnow_snapshot_free(snapshot);
}

int main(void) {
  refuses_null_handles();
  refuses_bad_options();
  winnow_db* db = open_store("store");
  refuses_null_arguments_before_it_writes(db);
  refuses_values_out_of_range(db);
  refuses_a_store_in_a_forked_child(db);
  lets_handles_outlive_their_store(db);
  return 0;
}
