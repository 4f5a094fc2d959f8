/* Each call of a frontier, and what it does with bad arguments. */
#include "check.h"

static bool is(winnow_bytes bytes, const char* text) {
  return bytes.size == strlen(text) && strcmp(bytes.data, text) == 0;
}

static bool counts_are(const winnow_frontier* frontier, uint64_t queued, uint64_t leased,
                       uint64_t done, uint64_t failed) {
  uint64_t counts[4];
  OK(winnow_frontier_counts(frontier, &counts[0], &counts[1], &counts[2], &counts[3]));
  return counts[0] == queued && counts[1] == leased && counts[2] == done && counts[3] == failed;
}

static winnow_task* pop(winnow_frontier* frontier, const char* key) {
  winnow_task* task;
  OK(winnow_frontier_pop(frontier, &task));
  CHECK(key == NULL ? task == NULL : is(winnow_task_key(task), key));
  return task;
}

static void print_failure(const winnow_task* task, void* context) {
  printf("%s %s: %s\n", (const char*)context, (const char*)winnow_task_key(task).data,
         (const char*)winnow_task_reason(task).data);
}

static void print_name(const char* name, size_t size, void* context) {
  CHECK(context == NULL && size == strlen(name));
  puts(name);
}

static winnow_frontier* open_frontier(winnow_db* db) {
  winnow_frontier_options* options;
  winnow_frontier* frontier;
  OK(winnow_frontier_options_new(&options));
  OK(winnow_frontier_options_set_create_if_missing(options, false));
  FAILS(winnow_frontier_open(db, TEXT("pages"), options, &frontier), WINNOW_NOT_FOUND, "pages");
  OK(winnow_frontier_options_set_create_if_missing(options, true));
  OK(winnow_frontier_options_set_lease(options, 0));
  FAILS(winnow_frontier_open(db, TEXT("pages"), options, &frontier), WINNOW_INVALID_ARGUMENT,
        "lease");
  OK(winnow_frontier_options_set_lease(options, WINNOW_FOREVER));
  OK(winnow_frontier_options_set_attempts(options, 2));
  OK(winnow_frontier_options_set_revisit(options, WINNOW_FOREVER));
  OK(winnow_frontier_options_set_delay(options, 3600000000));
  OK(winnow_frontier_options_set_sync(options, true));
  OK(winnow_frontier_open(db, TEXT("pages"), options, &frontier));
  winnow_frontier_options_free(options);
  return frontier;
}

static void give_by_priority_and_delay(winnow_frontier* frontier) {
  const winnow_new_task tasks[] = {{{TEXT("a")}, {NULL, 0}, 0, {TEXT("host")}},
                                   {{TEXT("b")}, {TEXT("data")}, 7, {TEXT("host")}},
                                   {{TEXT("a")}, {NULL, 0}, 9, {NULL, 0}}};
  bool flags[3];
  OK(winnow_frontier_push_many(frontier, tasks, 3, flags));
  CHECK(flags[0] && flags[1] && !flags[2]);
  winnow_task* task = pop(frontier, "b");
  CHECK(is(winnow_task_payload(task), "data") && is(winnow_task_group(task), "host"));
  CHECK(winnow_task_priority(task) == 7 && winnow_task_attempt(task) == 1);
  pop(frontier, NULL);
  int64_t wait;
  OK(winnow_frontier_next_due(frontier, &wait));
  CHECK(wait > 0 && wait <= 3600000000);
  OK(winnow_task_extend(task));
  OK(winnow_task_done(task));
  FAILS(winnow_task_done(task), WINNOW_ABORTED, "no such lease");
  winnow_task_free(task);
  OK(winnow_frontier_contains(frontier, TEXT("b"), flags));
  CHECK(flags[0] && counts_are(frontier, 1, 0, 1, 0));
}

static void end_in_every_other_way(winnow_frontier* frontier) {
  const winnow_new_task new_task = {{TEXT("c")}, {NULL, 0}, 0, {NULL, 0}};
  winnow_task* task;
  OK(winnow_frontier_take(frontier, &new_task, &task));
  OK(winnow_task_forget(task));
  winnow_task_free(task);
  bool was_queued;
  OK(winnow_frontier_push(frontier, &new_task, &was_queued));
  CHECK(was_queued);
  OK(winnow_task_release(task = pop(frontier, "c")));
  winnow_task_free(task);
  for (int attempt = 1; attempt <= 2; ++attempt) {
    OK(winnow_task_retry(task = pop(frontier, "c"), 0, "too slow"));
    winnow_task_free(task);
  }
  OK(winnow_frontier_failed(frontier, print_failure, "gave up")); /* Prints: gave up c: too slow */
  uint64_t count;
  OK(winnow_frontier_retry_failed(frontier, &count));
  OK(winnow_task_fail(task = pop(frontier, "c"), NULL));
  winnow_task_free(task);
  CHECK(count == 1 && counts_are(frontier, 1, 0, 1, 1));
}

int main(void) {
  winnow_db* db = open_store("store");
  winnow_frontier* frontier = open_frontier(db);
  give_by_priority_and_delay(frontier);
  end_in_every_other_way(frontier);
  OK(winnow_list_frontiers(db, print_name, NULL)); /* Prints: pages */

  const winnow_new_task bad = {{NULL, 1}, {NULL, 0}, 0, {NULL, 0}};
  bool was_queued;
  winnow_task* task;
  FAILS(winnow_frontier_push(frontier, &bad, &was_queued), WINNOW_INVALID_ARGUMENT, "key");
  FAILS(winnow_frontier_pop(NULL, &task), WINNOW_INVALID_ARGUMENT, "frontier");
  FAILS(winnow_task_done(NULL), WINNOW_INVALID_ARGUMENT, "task");
  OK(winnow_frontier_close(frontier));
  FAILS(winnow_frontier_pop(frontier, &task), WINNOW_FAILED_PRECONDITION, "closed");
  winnow_db_free(db);
  winnow_frontier_free(frontier);
  return 0;
}
