/* The rules of a set's keys, and each call of a set of near-duplicates. */
#include "check.h"

static void test_rules(winnow_db* db) {
  winnow_set_options* options;
  winnow_set* set;
  bool is_new;
  OK(winnow_set_options_new(&options));
  OK(winnow_set_options_set_normalize(options, false, true, false));
  OK(winnow_set_options_set_hash(options, true));
  OK(winnow_set_open(db, TEXT("names"), options, &set));
  OK(winnow_set_add(set, TEXT("Ann"), WINNOW_TTL_OF_SET, &is_new));
  OK(winnow_set_add(set, TEXT("ANN"), WINNOW_TTL_OF_SET, &is_new));
  CHECK(!is_new);
  winnow_set_free(set);
  OK(winnow_set_options_set_hash(options, false));
  FAILS(winnow_set_open(db, TEXT("names"), options, &set), WINNOW_FAILED_PRECONDITION, "hashed");
  winnow_set_options_free(options);
}

static void test_near_set(winnow_db* db) {
  const winnow_bytes text = {TEXT("Not found")}, id = {TEXT("/a")};
  winnow_set_options* options;
  winnow_near_set* set;
  winnow_claim* claim;
  char* match;
  size_t size;
  uint64_t count;
  OK(winnow_set_options_new(&options));
  OK(winnow_set_options_set_threshold(options, 80));
  FAILS(winnow_near_set_open(db, TEXT("pages"), options, &set), WINNOW_INVALID_ARGUMENT, "80");
  OK(winnow_set_options_set_threshold(options, 0.9));
  OK(winnow_near_set_open(db, TEXT("pages"), options, &set));
  winnow_set_options_free(options);

  OK(winnow_near_set_claim_new(set, &claim));
  FAILS(winnow_near_set_add_many(set, claim, &text, NULL, 1, &match, &size),
        WINNOW_INVALID_ARGUMENT, "ids");
  OK(winnow_near_set_add_many(set, claim, &text, &id, 1, &match, &size));
  OK(winnow_near_set_count(set, &count));
  CHECK(match == NULL && count == 0);
  OK(winnow_claim_commit(claim));
  winnow_claim_free(claim);
  OK(winnow_near_set_find_many(set, &text, 1, &match, &size));
  CHECK(size == 2 && strcmp(match, "/a") == 0);
  winnow_free(match);
  OK(winnow_near_set_discard_many(set, &text, 1, &count));
  CHECK(count == 1);
  winnow_near_set_free(set);
}

int main(void) {
  winnow_db* db = open_store("store");
  test_rules(db);
  test_near_set(db);
  winnow_db_free(db);
  return 0;
}
