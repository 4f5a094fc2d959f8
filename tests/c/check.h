/* What the C tests check with. The first check that fails ends the program. */
#ifndef WINNOW_TESTS_C_CHECK_H_
#define WINNOW_TESTS_C_CHECK_H_

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <winnow/c.h>

/* A string literal as a pointer and a size. */
#define TEXT(literal) (literal), sizeof(literal) - 1

#define CHECK(condition) check_at(__LINE__, #condition, (condition))
#define OK(call) CHECK((call) == WINNOW_OK)
#define FAILS(call, code, words) \
  CHECK((call) == (code) && strstr(winnow_error_message(), (words)) != NULL)

static inline void check_at(int line, const char* text, bool holds) {
  if (holds) return;
  fprintf(stderr, "line %d: %s does not hold; the last error was: %s\n", line, text,
          winnow_error_message());
  exit(1);
}

static inline winnow_db* open_store(const char* path) {
  winnow_db* db;
  OK(winnow_open(path, NULL, &db));
  return db;
}

/* An `expected` of NULL stands for "absent". */
static inline bool has(const winnow_db* db, const winnow_read_options* options, const char* key,
                       const char* expected) {
  char* value;
  size_t size;
  OK(winnow_get(db, options, key, strlen(key), &value, &size));
  const bool same = value == NULL || expected == NULL
                        ? value == expected
                        : size == strlen(expected) && strcmp(value, expected) == 0;
  winnow_free(value);
  return same;
}

#endif /* WINNOW_TESTS_C_CHECK_H_ */
