/* Winnow's sets, store and filters for C99, and for any language that can call C. Link with
 * -lwinnow.
 *
 *   winnow_db* db;
 *   if (winnow_open("seen", NULL, &db) != WINNOW_OK) puts(winnow_error_message());
 *
 * Each call does what its namesake in <winnow/set.h>, <winnow/frontier.h>, <winnow/db.h> or
 * <winnow/filter.h> does, and these rules hold for all of them:
 *
 * - A call that can fail returns a code, and winnow_error_message then says why.
 * - Results go through the last arguments, which are zero or NULL after a failure. The exception is
 *   an array of flags, which is left alone.
 * - Options may be NULL for the defaults, and bytes may be NULL if their size is 0. Any other NULL
 *   is WINNOW_INVALID_ARGUMENT, unless the call says otherwise.
 * - No call keeps a pointer to the caller's bytes. Handles may be freed in any order, and freeing
 *   NULL does nothing.
 * - Any number of threads may use a store, a set, a claim or a frontier at once, or a handle that
 *   is passed as const.
 *
 * Later versions of libwinnow.so.1 only add functions and constants. */
#ifndef WINNOW_C_H_
#define WINNOW_C_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using): this is C. */
typedef struct winnow_db winnow_db;
typedef struct winnow_options winnow_options;
typedef struct winnow_read_options winnow_read_options;
typedef struct winnow_write_options winnow_write_options;
typedef struct winnow_batch winnow_batch;
typedef struct winnow_transaction winnow_transaction;
typedef struct winnow_loader winnow_loader;
typedef struct winnow_iterator winnow_iterator;
typedef struct winnow_snapshot winnow_snapshot;
typedef struct winnow_filter winnow_filter;
typedef struct winnow_set winnow_set;
typedef struct winnow_set_options winnow_set_options;
typedef struct winnow_near_set winnow_near_set;
typedef struct winnow_claim winnow_claim;
typedef struct winnow_frontier winnow_frontier;
typedef struct winnow_frontier_options winnow_frontier_options;
typedef struct winnow_task winnow_task;

typedef struct winnow_bytes {
  const void* data;
  size_t size;
} winnow_bytes;

typedef struct winnow_new_task {
  winnow_bytes key;
  winnow_bytes payload;
  int64_t priority;
  winnow_bytes group; /* Empty is none. */
} winnow_new_task;

typedef int winnow_code;
typedef winnow_code (*winnow_transaction_body)(winnow_transaction* transaction, void* context);
typedef winnow_code (*winnow_load_source)(winnow_loader* loader, void* context);
typedef void (*winnow_name_visitor)(const char* name, size_t size, void* context);
typedef void (*winnow_task_visitor)(const winnow_task* task, void* context);
typedef void (*winnow_statistic_visitor)(const char* name, int run, double value, void* context);
/* NOLINTEND(modernize-use-using) */

/* The codes have the numbers and meanings of absl::StatusCode. */
enum {
  WINNOW_OK = 0,
  WINNOW_INVALID_ARGUMENT = 3,
  WINNOW_NOT_FOUND = 5,
  WINNOW_ALREADY_EXISTS = 6,
  WINNOW_PERMISSION_DENIED = 7,
  WINNOW_RESOURCE_EXHAUSTED = 8,
  WINNOW_FAILED_PRECONDITION = 9,
  WINNOW_ABORTED = 10,
  WINNOW_OUT_OF_RANGE = 11,
  WINNOW_UNIMPLEMENTED = 12,
  WINNOW_INTERNAL = 13,
  WINNOW_UNAVAILABLE = 14,
  WINNOW_DATA_LOSS = 15
};

/* Durations and times are in microseconds, and times count from 1970. As a TTL, a timeout or an
 * expiry, this one never ends. */
#define WINNOW_FOREVER INT64_MAX

/* What lies behind a code, as in <winnow/cause.h>. */
enum {
  WINNOW_CAUSE_OTHER = 0,
  WINNOW_CAUSE_LOCKED = 1,
  WINNOW_CAUSE_CLOSED = 2,
  WINNOW_CAUSE_OUT_OF_MEMORY = 3,
  WINNOW_CAUSE_DISK_FULL = 4,
  WINNOW_CAUSE_DAMAGE = 5,
  WINNOW_CAUSE_OTHER_KEY_RULE = 6
};

/* Why this thread's last failed call failed: in words, as a cause, and for damage by the path of
 * the file, which is otherwise empty. The texts last until the thread's next call fails. */
const char* winnow_error_message(void);
int winnow_error_cause(void);
const char* winnow_error_damaged_file(void);
const char* winnow_version(void);
/* Frees bytes that a call gave through a char**. Those end in a NUL that their size leaves out. */
void winnow_free(void* bytes);

/* ---- Options. winnow_open checks their ranges. ---- */

enum {
  WINNOW_COMPRESSION_NONE = 0,
  WINNOW_COMPRESSION_SNAPPY = 1,
  WINNOW_COMPRESSION_LZ4 = 2,
  WINNOW_COMPRESSION_ZSTD = 3
};
enum {
  WINNOW_TABLE_FILTER_AUTO = 0,
  WINNOW_TABLE_FILTER_BLOOM = 1,
  WINNOW_TABLE_FILTER_RIBBON = 2,
  WINNOW_TABLE_FILTER_NONE = 3
};

winnow_code winnow_options_new(winnow_options** options);
void winnow_options_free(winnow_options* options);
winnow_code winnow_options_set_create_if_missing(winnow_options* options, bool create);
winnow_code winnow_options_set_read_only(winnow_options* options, bool read_only);
winnow_code winnow_options_set_write_buffer_size(winnow_options* options, size_t bytes);
winnow_code winnow_options_set_block_cache_size(winnow_options* options, size_t bytes);
winnow_code winnow_options_set_compression(winnow_options* options, int compression);
winnow_code winnow_options_set_filter_kind(winnow_options* options, int kind);
winnow_code winnow_options_set_filter_bits_per_key(winnow_options* options, double bits);
winnow_code winnow_options_set_filter_memory_limit(winnow_options* options, size_t bytes);
winnow_code winnow_options_set_filter_range_bits_per_key(winnow_options* options, double bits);
winnow_code winnow_options_set_filter_prefix_length(winnow_options* options, uint32_t bytes);
winnow_code winnow_options_set_filter_prefix_delimiter(winnow_options* options, char delimiter,
                                                       uint32_t occurrence);
winnow_code winnow_options_set_max_open_files(winnow_options* options, int files);
winnow_code winnow_options_set_background_threads(winnow_options* options, int threads);
winnow_code winnow_options_set_rewind_time(winnow_options* options, bool rewind);
winnow_code winnow_options_set_lock_timeout(winnow_options* options, int64_t micros);
winnow_code winnow_options_set_memory_budget(winnow_options* options, size_t bytes);
winnow_code winnow_options_set_large_value_bytes(winnow_options* options, size_t bytes);
winnow_code winnow_options_set_map_files(winnow_options* options, bool map);
winnow_code winnow_options_set_shared(winnow_options* options, bool shared);

winnow_code winnow_write_options_new(winnow_write_options** options);
void winnow_write_options_free(winnow_write_options* options);
winnow_code winnow_write_options_set_sync(winnow_write_options* options, bool sync);
winnow_code winnow_write_options_set_ttl(winnow_write_options* options, int64_t micros);
winnow_code winnow_write_options_set_keep_ttl(winnow_write_options* options, bool keep);

winnow_code winnow_read_options_new(winnow_read_options** options);
void winnow_read_options_free(winnow_read_options* options);
/* The options keep the snapshot's moment alive. NULL goes back to the latest state. */
winnow_code winnow_read_options_set_snapshot(winnow_read_options* options,
                                             const winnow_snapshot* snapshot);
/* These three limit only iterators. The lower bound is inclusive, and the upper one exclusive. */
winnow_code winnow_read_options_set_lower_bound(winnow_read_options* options, const void* key,
                                                size_t key_size);
winnow_code winnow_read_options_set_upper_bound(winnow_read_options* options, const void* key,
                                                size_t key_size);
winnow_code winnow_read_options_set_prefix(winnow_read_options* options, const void* prefix,
                                           size_t prefix_size);
winnow_code winnow_read_options_set_keys_only(winnow_read_options* options, bool keys_only);

/* ---- The store ---- */

winnow_code winnow_open(const char* path, const winnow_options* options, winnow_db** db);
/* Makes all writes durable and releases the lock. The handle must still be freed; until then, calls
 * on it are WINNOW_FAILED_PRECONDITION. */
winnow_code winnow_close(winnow_db* db);
/* Closes the store if it is open. Call winnow_close first to learn of an error. */
void winnow_db_free(winnow_db* db);

winnow_code winnow_put(winnow_db* db, const winnow_write_options* options, const void* key,
                       size_t key_size, const void* value, size_t value_size);
winnow_code winnow_delete(winnow_db* db, const winnow_write_options* options, const void* key,
                          size_t key_size);
winnow_code winnow_delete_range(winnow_db* db, const winnow_write_options* options,
                                const void* begin, size_t begin_size, const void* end,
                                size_t end_size);

/* An absent key is no error: *value is NULL. Free any other value with winnow_free. */
winnow_code winnow_get(const winnow_db* db, const winnow_read_options* options, const void* key,
                       size_t key_size, char** value, size_t* value_size);
winnow_code winnow_contains(const winnow_db* db, const winnow_read_options* options,
                            const void* key, size_t key_size, bool* found);
/* These two fill arrays of `count` elements, all from one moment. */
winnow_code winnow_multi_get(const winnow_db* db, const winnow_read_options* options,
                             const winnow_bytes* keys, size_t count, char** values,
                             size_t* value_sizes);
winnow_code winnow_multi_contains(const winnow_db* db, const winnow_read_options* options,
                                  const winnow_bytes* keys, size_t count, bool* found);

winnow_code winnow_put_if_absent(winnow_db* db, const winnow_write_options* options,
                                 const void* key, size_t key_size, const void* value,
                                 size_t value_size, bool* wrote);
/* Atomic. Of two equal keys the first is put. `wrote` is an array of `count`. */
winnow_code winnow_multi_put_if_absent(winnow_db* db, const winnow_write_options* options,
                                       const winnow_bytes* keys, size_t count, const void* value,
                                       size_t value_size, bool* wrote);
/* As `expected` or `desired`, NULL stands for "absent". */
winnow_code winnow_compare_and_swap(winnow_db* db, const winnow_write_options* options,
                                    const void* key, size_t key_size, const winnow_bytes* expected,
                                    const winnow_bytes* desired, bool* wrote);
winnow_code winnow_increment(winnow_db* db, const winnow_write_options* options, const void* key,
                             size_t key_size, int64_t delta, int64_t* sum);

winnow_code winnow_get_expiry(const winnow_db* db, const winnow_read_options* options,
                              const void* key, size_t key_size, bool* found, int64_t* expiry);
winnow_code winnow_set_expiry(winnow_db* db, const winnow_write_options* options, const void* key,
                              size_t key_size, int64_t ttl, bool* found);

winnow_code winnow_flush(winnow_db* db);
winnow_code winnow_compact(winnow_db* db);
winnow_code winnow_compact_range(winnow_db* db, const void* begin, size_t begin_size,
                                 const void* end, size_t end_size);
winnow_code winnow_wait_for_compaction(winnow_db* db);
winnow_code winnow_refresh(winnow_db* db);
winnow_code winnow_checkpoint(const winnow_db* db, const char* directory);
winnow_code winnow_backup(const winnow_db* db, const char* repository, uint64_t* id);
/* An `id` of 0 is the latest backup. */
winnow_code winnow_restore(const char* repository, const char* directory, uint64_t id);
winnow_code winnow_estimate_range(const winnow_db* db, const void* begin, size_t begin_size,
                                  const void* end, size_t end_size, uint64_t* keys,
                                  uint64_t* bytes);
/* Calls `visit` with each number of <winnow/stats.h>, by the name of its field. `run` is -1 for
 * those of the store, and else the place of a sorted run. `context` is passed on, and may be NULL.
 */
winnow_code winnow_statistics(const winnow_db* db, winnow_statistic_visitor visit, void* context);
/* The store's statistics in Prometheus's text format. Free them with winnow_free. */
winnow_code winnow_metrics(const winnow_db* db, char** text);

/* ---- Batches. A change that is not valid makes the write refuse the whole batch. ---- */

winnow_code winnow_batch_new(winnow_batch** batch);
void winnow_batch_free(winnow_batch* batch);
winnow_code winnow_batch_clear(winnow_batch* batch);
winnow_code winnow_batch_count(const winnow_batch* batch, size_t* changes);
winnow_code winnow_batch_put(winnow_batch* batch, const void* key, size_t key_size,
                             const void* value, size_t value_size);
winnow_code winnow_batch_put_with_ttl(winnow_batch* batch, const void* key, size_t key_size,
                                      const void* value, size_t value_size, int64_t ttl);
winnow_code winnow_batch_delete(winnow_batch* batch, const void* key, size_t key_size);
winnow_code winnow_batch_delete_range(winnow_batch* batch, const void* begin, size_t begin_size,
                                      const void* end, size_t end_size);
winnow_code winnow_batch_delete_prefix(winnow_batch* batch, const void* prefix, size_t prefix_size);
winnow_code winnow_batch_add(winnow_batch* batch, const void* key, size_t key_size, int64_t delta);
/* Makes the batch one for winnow_write_if. A `value` of NULL stands for "absent". */
winnow_code winnow_batch_expect(winnow_batch* batch, const void* key, size_t key_size,
                                const winnow_bytes* value);

winnow_code winnow_write(winnow_db* db, const winnow_write_options* options,
                         const winnow_batch* batch);
winnow_code winnow_write_if(winnow_db* db, const winnow_write_options* options,
                            const winnow_batch* batch, bool* wrote);

/* ---- Transactions ---- */

/* Runs `body`, and runs it again after a conflict. If it returns anything but WINNOW_OK, nothing is
 * written, and that is the result. Its transaction lasts only until it returns. `context` is passed
 * on, and may be NULL. */
winnow_code winnow_transact(winnow_db* db, const winnow_write_options* options,
                            winnow_transaction_body body, void* context);
winnow_code winnow_transaction_get(winnow_transaction* transaction, const void* key,
                                   size_t key_size, char** value, size_t* value_size);
winnow_code winnow_transaction_put(winnow_transaction* transaction, const void* key,
                                   size_t key_size, const void* value, size_t value_size);
winnow_code winnow_transaction_delete(winnow_transaction* transaction, const void* key,
                                      size_t key_size);
winnow_code winnow_transaction_add(winnow_transaction* transaction, const void* key,
                                   size_t key_size, int64_t delta);

/* ---- Loads ---- */

/* Runs `source` once, and puts all that it gave as one durable write. If it returns anything but
 * WINNOW_OK, nothing is written, and that is the result. Its loader lasts only until it returns. Of
 * the options, just the TTL counts. */
winnow_code winnow_load(winnow_db* db, const winnow_write_options* options,
                        winnow_load_source source, void* context);
winnow_code winnow_loader_put(winnow_loader* loader, const void* key, size_t key_size,
                              const void* value, size_t value_size);

/* ---- Snapshots and iterators ---- */

winnow_code winnow_snapshot_new(const winnow_db* db, winnow_snapshot** snapshot);
void winnow_snapshot_free(winnow_snapshot* snapshot);

/* It starts on no key. Once its store is closed, a move is WINNOW_FAILED_PRECONDITION. */
winnow_code winnow_iterator_new(const winnow_db* db, const winnow_read_options* options,
                                winnow_iterator** iterator);
void winnow_iterator_free(winnow_iterator* iterator);
winnow_code winnow_iterator_seek(winnow_iterator* iterator, const void* key, size_t key_size);
winnow_code winnow_iterator_seek_for_prev(winnow_iterator* iterator, const void* key,
                                          size_t key_size);
winnow_code winnow_iterator_seek_to_first(winnow_iterator* iterator);
winnow_code winnow_iterator_seek_to_last(winnow_iterator* iterator);
winnow_code winnow_iterator_next(winnow_iterator* iterator);
winnow_code winnow_iterator_prev(winnow_iterator* iterator);
/* False past either end, after an error, and for NULL. */
bool winnow_iterator_valid(const winnow_iterator* iterator);
/* The first error of any move, so that a loop need check only once, at its end. */
winnow_code winnow_iterator_status(const winnow_iterator* iterator);
/* Unless the iterator is valid, these are empty or 0. The bytes last until its next move. */
winnow_bytes winnow_iterator_key(const winnow_iterator* iterator);
winnow_bytes winnow_iterator_value(const winnow_iterator* iterator);
int64_t winnow_iterator_expiry(const winnow_iterator* iterator);

/* ---- Sets and claims ---- */

/* As the `ttl` of an add, this stands for the set's own. */
#define WINNOW_TTL_OF_SET 0

winnow_code winnow_set_options_new(winnow_set_options** options);
void winnow_set_options_free(winnow_set_options* options);
winnow_code winnow_set_options_set_ttl(winnow_set_options* options, int64_t micros);
winnow_code winnow_set_options_set_key_columns(winnow_set_options* options,
                                               const winnow_bytes* columns, size_t count);
winnow_code winnow_set_options_set_normalize(winnow_set_options* options, bool url,
                                             bool letter_case, bool space);
winnow_code winnow_set_options_set_hash(winnow_set_options* options, bool hash);
/* Only for winnow_near_set_open. */
winnow_code winnow_set_options_set_threshold(winnow_set_options* options, double threshold);
winnow_code winnow_set_options_set_rekey(winnow_set_options* options, bool rekey);
winnow_code winnow_set_options_set_sync(winnow_set_options* options, bool sync);
winnow_code winnow_set_options_set_create_if_missing(winnow_set_options* options, bool create);

winnow_code winnow_set_open(winnow_db* db, const void* name, size_t name_size,
                            const winnow_set_options* options, winnow_set** set);
void winnow_set_free(winnow_set* set);
/* Calls `visit` with each name, which ends in a NUL. `context` is passed on, and may be NULL. */
winnow_code winnow_list_sets(const winnow_db* db, winnow_name_visitor visit, void* context);
winnow_code winnow_drop_set(winnow_db* db, const void* name, size_t name_size, bool* existed);

winnow_code winnow_set_add(winnow_set* set, const void* item, size_t item_size, int64_t ttl,
                           bool* is_new);
winnow_code winnow_set_add_many(winnow_set* set, const winnow_bytes* items, size_t count,
                                int64_t ttl, bool* is_new);
/* Fills arrays of `count`: NULL for an item that is new, and else a value for winnow_free. */
winnow_code winnow_set_first_values(winnow_set* set, const winnow_bytes* items,
                                    const winnow_bytes* values, size_t count, int64_t ttl,
                                    char** first_values, size_t* first_value_sizes);
winnow_code winnow_set_update(winnow_set* set, const winnow_set* other);
winnow_code winnow_set_load(winnow_set* set, int64_t ttl, winnow_load_source source, void* context);
winnow_code winnow_set_discard(winnow_set* set, const void* item, size_t item_size,
                               bool* was_member);
winnow_code winnow_set_discard_many(winnow_set* set, const winnow_bytes* items, size_t count,
                                    bool* was_member);
winnow_code winnow_set_clear(winnow_set* set);

winnow_code winnow_set_contains(const winnow_set* set, const winnow_read_options* options,
                                const void* item, size_t item_size, bool* is_member);
winnow_code winnow_set_contains_many(const winnow_set* set, const winnow_read_options* options,
                                     const winnow_bytes* items, size_t count, bool* is_member);
winnow_code winnow_set_count(const winnow_set* set, const winnow_read_options* options,
                             uint64_t* items);
winnow_code winnow_set_stats(const winnow_set* set, uint64_t* items, uint64_t* adds,
                             uint64_t* repeats);
winnow_code winnow_set_get_ttl(const winnow_set* set, int64_t* micros);
winnow_code winnow_set_iterator_new(const winnow_set* set, const winnow_read_options* options,
                                    winnow_iterator** iterator);

winnow_code winnow_claim_new(winnow_set* set, winnow_claim** claim);
/* Releases the claim unless it is committed. */
void winnow_claim_free(winnow_claim* claim);
winnow_code winnow_claim_add(winnow_claim* claim, const void* item, size_t item_size, int64_t ttl,
                             bool* is_new);
winnow_code winnow_claim_add_many(winnow_claim* claim, const winnow_bytes* items, size_t count,
                                  int64_t ttl, bool* is_new);
winnow_code winnow_claim_commit(winnow_claim* claim);
winnow_code winnow_claim_release(winnow_claim* claim);

/* ---- Near-duplicates ---- */

winnow_code winnow_near_set_open(winnow_db* db, const void* name, size_t name_size,
                                 const winnow_set_options* options, winnow_near_set** set);
void winnow_near_set_free(winnow_near_set* set);
winnow_code winnow_near_set_claim_new(winnow_near_set* set, winnow_claim** claim);
/* These two fill arrays of `count`: NULL for a text that matches none, and else the id of the one
   that it matches, for winnow_free. `claim` may be NULL. */
winnow_code winnow_near_set_add_many(winnow_near_set* set, winnow_claim* claim,
                                     const winnow_bytes* texts, const winnow_bytes* ids,
                                     size_t count, char** matches, size_t* match_sizes);
winnow_code winnow_near_set_find_many(const winnow_near_set* set, const winnow_bytes* texts,
                                      size_t count, char** matches, size_t* match_sizes);
winnow_code winnow_near_set_discard_many(winnow_near_set* set, const winnow_bytes* texts,
                                         size_t count, uint64_t* discarded);
winnow_code winnow_near_set_count(const winnow_near_set* set, uint64_t* texts);

/* ---- Frontiers ---- */

winnow_code winnow_frontier_options_new(winnow_frontier_options** options);
void winnow_frontier_options_free(winnow_frontier_options* options);
winnow_code winnow_frontier_options_set_lease(winnow_frontier_options* options, int64_t micros);
winnow_code winnow_frontier_options_set_attempts(winnow_frontier_options* options,
                                                 uint64_t attempts);
winnow_code winnow_frontier_options_set_revisit(winnow_frontier_options* options, int64_t micros);
winnow_code winnow_frontier_options_set_delay(winnow_frontier_options* options, int64_t micros);
winnow_code winnow_frontier_options_set_sync(winnow_frontier_options* options, bool sync);
winnow_code winnow_frontier_options_set_create_if_missing(winnow_frontier_options* options,
                                                          bool create);

winnow_code winnow_frontier_open(winnow_db* db, const void* name, size_t name_size,
                                 const winnow_frontier_options* options,
                                 winnow_frontier** frontier);
/* Gives back its leases, as freeing the last of the frontier and its tasks does. */
winnow_code winnow_frontier_close(winnow_frontier* frontier);
void winnow_frontier_free(winnow_frontier* frontier);
winnow_code winnow_list_frontiers(const winnow_db* db, winnow_name_visitor visit, void* context);

winnow_code winnow_frontier_push(winnow_frontier* frontier, const winnow_new_task* task,
                                 bool* was_queued);
winnow_code winnow_frontier_push_many(winnow_frontier* frontier, const winnow_new_task* tasks,
                                      size_t count, bool* was_queued);
/* These two give NULL if there is no task to be had, and else one for winnow_task_free. */
winnow_code winnow_frontier_pop(winnow_frontier* frontier, winnow_task** task);
winnow_code winnow_frontier_take(winnow_frontier* frontier, const winnow_new_task* new_task,
                                 winnow_task** task);
/* The time until a task may be due: 0 if one is, and WINNOW_FOREVER if nothing is awaited. */
winnow_code winnow_frontier_next_due(winnow_frontier* frontier, int64_t* micros);
winnow_code winnow_frontier_contains(const winnow_frontier* frontier, const void* key,
                                     size_t key_size, bool* is_known);
winnow_code winnow_frontier_counts(const winnow_frontier* frontier, uint64_t* queued,
                                   uint64_t* leased, uint64_t* done, uint64_t* failed);
/* Calls `visit` with each failure, which lasts until it returns. */
winnow_code winnow_frontier_failed(const winnow_frontier* frontier, winnow_task_visitor visit,
                                   void* context);
winnow_code winnow_frontier_retry_failed(winnow_frontier* frontier, uint64_t* count);

/* It does not end the lease. */
void winnow_task_free(winnow_task* task);
/* For NULL these are empty or 0. The bytes last as long as the task, and a NUL follows them. */
winnow_bytes winnow_task_key(const winnow_task* task);
winnow_bytes winnow_task_payload(const winnow_task* task);
winnow_bytes winnow_task_group(const winnow_task* task);
winnow_bytes winnow_task_reason(const winnow_task* task);
int64_t winnow_task_priority(const winnow_task* task);
uint64_t winnow_task_attempt(const winnow_task* task);
/* These are WINNOW_ABORTED if the lease has ended. A reason may be NULL. */
winnow_code winnow_task_done(winnow_task* task);
winnow_code winnow_task_retry(winnow_task* task, int64_t after_micros, const char* reason);
winnow_code winnow_task_fail(winnow_task* task, const char* reason);
winnow_code winnow_task_extend(winnow_task* task);
winnow_code winnow_task_release(winnow_task* task);
winnow_code winnow_task_forget(winnow_task* task);

/* ---- Filters. A call that a kind does not have is WINNOW_FAILED_PRECONDITION. ---- */

/* `kind` is "bloom", "blocked", "counting", "scalable" or "cuckoo". */
winnow_code winnow_filter_new(const char* kind, uint64_t expected_items, double false_positive_rate,
                              uint64_t seed, winnow_filter** filter);
/* A filter of the kind "ribbon", which takes no more items. */
winnow_code winnow_filter_build_ribbon(const winnow_bytes* items, size_t count,
                                       double false_positive_rate, uint64_t seed,
                                       winnow_filter** filter);
/* A Bloom filter of the store's live keys. */
winnow_code winnow_export_filter(const winnow_db* db, double false_positive_rate,
                                 winnow_filter** filter);
void winnow_filter_free(winnow_filter* filter);

winnow_code winnow_filter_add(winnow_filter* filter, const void* item, size_t item_size);
winnow_code winnow_filter_may_contain(const winnow_filter* filter, const void* item,
                                      size_t item_size, bool* maybe);
winnow_code winnow_filter_multi_may_contain(const winnow_filter* filter, const winnow_bytes* items,
                                            size_t count, bool* maybe);
/* For "counting" and "cuckoo", and only for an item that was added. */
winnow_code winnow_filter_remove(winnow_filter* filter, const void* item, size_t item_size,
                                 bool* removed);
/* For two "bloom" or two "blocked" filters of the same size and seed. */
winnow_code winnow_filter_union(winnow_filter* filter, const winnow_filter* other);
winnow_code winnow_filter_intersect(winnow_filter* filter, const winnow_filter* other);

/* The name is never freed. */
winnow_code winnow_filter_kind(const winnow_filter* filter, const char** kind);
winnow_code winnow_filter_memory_bytes(const winnow_filter* filter, size_t* bytes);
winnow_code winnow_filter_estimate(const winnow_filter* filter, uint64_t* items,
                                   double* false_positive_rate);

/* Free the bytes with winnow_free. */
winnow_code winnow_filter_serialize(const winnow_filter* filter, char** bytes, size_t* size);
winnow_code winnow_filter_parse(const void* bytes, size_t size, winnow_filter** filter);
winnow_code winnow_filter_save(const winnow_filter* filter, const char* path);
winnow_code winnow_filter_load(const char* path, winnow_filter** filter);

#ifdef __cplusplus
}
#endif

#endif /* WINNOW_C_H_ */
