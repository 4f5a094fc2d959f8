/* Each of the filters' calls, for each kind. */
#include "check.h"

static const winnow_bytes kItems[] = {{TEXT("in")}, {TEXT("out")}};

static void check_holds_just_the_first_item(const winnow_filter* filter, const char* kind) {
  bool maybe[2];
  OK(winnow_filter_multi_may_contain(filter, kItems, 2, maybe));
  CHECK(maybe[0] && !maybe[1]);
  OK(winnow_filter_may_contain(filter, TEXT("in"), &maybe[0]));
  OK(winnow_filter_may_contain(filter, TEXT("out"), &maybe[1]));
  CHECK(maybe[0] && !maybe[1]);

  const char* name;
  uint64_t items;
  double rate;
  size_t bytes;
  OK(winnow_filter_kind(filter, &name));
  OK(winnow_filter_estimate(filter, &items, &rate));
  OK(winnow_filter_memory_bytes(filter, &bytes));
  CHECK(strcmp(name, kind) == 0 && items == 1 && rate <= 0.001 && bytes > 0);
}

static void check_round_trips(const winnow_filter* filter, const char* kind) {
  winnow_filter* copy;
  char* bytes;
  size_t size;
  OK(winnow_filter_serialize(filter, &bytes, &size));
  OK(winnow_filter_parse(bytes, size, &copy));
  check_holds_just_the_first_item(copy, kind);
  winnow_filter_free(copy);
  bytes[size - 1] ^= 1;
  CHECK(winnow_filter_parse(bytes, size, &copy) == WINNOW_DATA_LOSS && copy == NULL);
  winnow_free(bytes);

  OK(winnow_filter_save(filter, "saved.filter"));
  OK(winnow_filter_load("saved.filter", &copy));
  check_holds_just_the_first_item(copy, kind);
  winnow_filter_free(copy);
}

static void check_kind(const char* kind, bool combines, bool removes) {
  winnow_filter *filter, *empty;
  OK(winnow_filter_new(kind, 100, 0.001, 7, &filter));
  OK(winnow_filter_new(kind, 100, 0.001, 7, &empty));
  OK(winnow_filter_add(filter, TEXT("in")));
  check_round_trips(filter, kind);

  bool answer;
  if (combines) {
    OK(winnow_filter_union(empty, filter));
    OK(winnow_filter_add(filter, TEXT("out")));
    OK(winnow_filter_intersect(filter, empty));
    check_holds_just_the_first_item(filter, kind);
  } else {
    FAILS(winnow_filter_union(empty, filter), WINNOW_FAILED_PRECONDITION, kind);
  }
  if (removes) {
    OK(winnow_filter_remove(filter, TEXT("in"), &answer));
    CHECK(answer);
    OK(winnow_filter_may_contain(filter, TEXT("in"), &answer));
    CHECK(!answer);
  } else {
    FAILS(winnow_filter_remove(filter, TEXT("in"), &answer), WINNOW_FAILED_PRECONDITION, kind);
  }
  winnow_filter_free(filter);
  winnow_filter_free(empty);
}

int main(void) {
  check_kind("bloom", true, false);
  check_kind("blocked", true, false);
  check_kind("counting", false, true);
  check_kind("scalable", false, false);
  check_kind("cuckoo", false, true);

  winnow_filter *ribbon, *exported;
  OK(winnow_filter_build_ribbon(kItems, 1, 0.001, 0, &ribbon));
  check_round_trips(ribbon, "ribbon");
  FAILS(winnow_filter_add(ribbon, TEXT("out")), WINNOW_FAILED_PRECONDITION, "more items");

  winnow_db* db = open_store("exported");
  OK(winnow_put(db, NULL, TEXT("in"), TEXT("")));
  OK(winnow_export_filter(db, 0.001, &exported));
  winnow_db_free(db);
  check_holds_just_the_first_item(exported, "bloom");
  FAILS(winnow_filter_union(exported, ribbon), WINNOW_INVALID_ARGUMENT, "differ in kind");
  winnow_filter_free(ribbon);
  winnow_filter_free(exported);
  return 0;
}
