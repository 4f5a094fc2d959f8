/* Answers the requests of client.py in C. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <winnow/c.h>

enum { kMost = 32 }; /* Places, and items in a request. */

static winnow_db* db;
static winnow_set* sets[kMost];
static winnow_claim* claims[kMost];

static const char* command;
static winnow_bytes items[kMost];
static size_t count;
static bool flags[kMost];

static bool is(const char* name) { return strcmp(command, name) == 0; }

static void say_item(const char* bytes, size_t size, void* unused) {
  (void)unused;
  printf(bytes == NULL ? "-" : "x");
  for (size_t i = 0; i < size; ++i) printf("%02x", (unsigned char)bytes[i]);
  printf(" ");
}

static winnow_code say_flags(winnow_code code) {
  for (size_t i = 0; code == WINNOW_OK && i < count; ++i) printf("%d ", flags[i]);
  return code;
}

static winnow_code open_set(int64_t ttl, winnow_set** set) {
  winnow_set_options* options;
  winnow_code code = winnow_set_options_new(&options);
  if (code == WINNOW_OK && ttl != WINNOW_TTL_OF_SET)
    code = winnow_set_options_set_ttl(options, ttl);
  if (code == WINNOW_OK) code = winnow_set_open(db, items[0].data, items[0].size, options, set);
  winnow_set_options_free(options);
  return code;
}

static winnow_code say_first_values(winnow_set* set, int64_t ttl) {
  char* values[kMost];
  size_t sizes[kMost];
  const size_t half = count / 2;
  const winnow_code code =
      winnow_set_first_values(set, items, items + half, half, ttl, values, sizes);
  for (size_t i = 0; code == WINNOW_OK && i < half; ++i) {
    say_item(values[i], sizes[i], NULL);
    winnow_free(values[i]);
  }
  return code;
}

static winnow_code say_members(const winnow_set* set) {
  winnow_iterator* members;
  winnow_code code = winnow_set_iterator_new(set, NULL, &members);
  if (code == WINNOW_OK) code = winnow_iterator_seek_to_first(members);
  for (; code == WINNOW_OK && winnow_iterator_valid(members);
       code = winnow_iterator_next(members)) {
    say_item(winnow_iterator_key(members).data, winnow_iterator_key(members).size, NULL);
  }
  winnow_iterator_free(members);
  return code;
}

static winnow_code say_numbers(const winnow_set* set) {
  int64_t ttl = 0;
  uint64_t numbers[3] = {0};
  const winnow_code code = is("ttl")     ? winnow_set_get_ttl(set, &ttl)
                           : is("count") ? winnow_set_count(set, NULL, numbers)
                                         : winnow_set_stats(set, numbers, numbers + 1, numbers + 2);
  if (code != WINNOW_OK) return code;
  if (is("ttl")) printf("%" PRId64, ttl == WINNOW_FOREVER ? -1 : ttl);
  for (int i = 0; i < (is("stats") ? 3 : is("count")); ++i) printf("%" PRIu64 " ", numbers[i]);
  return WINNOW_OK;
}

static winnow_code answer(long place, int64_t number) {
  const int64_t ttl = number == -1 ? WINNOW_FOREVER : number;
  winnow_set* const set = sets[place];
  winnow_claim* const claim = claims[place];
  const void* const item = items[0].data;
  const size_t size = items[0].size;
  if (is("set")) return open_set(ttl, &sets[place]);
  if (is("sets")) return winnow_list_sets(db, say_item, NULL);
  if (is("drop")) return say_flags(winnow_drop_set(db, item, size, flags));
  if (is("add")) return say_flags(winnow_set_add(set, item, size, ttl, flags));
  if (is("add_many")) return say_flags(winnow_set_add_many(set, items, count, ttl, flags));
  if (is("first_values")) return say_first_values(set, ttl);
  if (is("has")) return say_flags(winnow_set_contains(set, NULL, item, size, flags));
  if (is("has_many")) return say_flags(winnow_set_contains_many(set, NULL, items, count, flags));
  if (is("discard")) return winnow_set_discard(set, item, size, flags);
  if (is("clear")) return winnow_set_clear(set);
  if (is("update")) return winnow_set_update(set, sets[number]);
  if (is("ttl") || is("count") || is("stats")) return say_numbers(set);
  if (is("items")) return say_members(set);
  if (is("claim")) return winnow_claim_new(sets[number], &claims[place]);
  if (is("hold")) return say_flags(winnow_claim_add(claim, item, size, ttl, flags));
  if (is("hold_many")) return say_flags(winnow_claim_add_many(claim, items, count, ttl, flags));
  if (is("commit")) return winnow_claim_commit(claim);
  return is("release") ? winnow_claim_release(claim) : WINNOW_UNIMPLEMENTED;
}

/* The bytes take the place of their hex. */
static winnow_bytes decode(char* word) {
  const size_t size = strlen(word) / 2;
  for (size_t i = 0; i < size; ++i) {
    const char digits[] = {word[2 * i + 1], word[2 * i + 2], '\0'};
    word[i] = (char)strtol(digits, NULL, 16);
  }
  return (winnow_bytes){word, size};
}

int main(int argc, char** argv) {
  if (argc != 2 || winnow_open(argv[1], NULL, &db) != WINNOW_OK) return 1;
  char* line = NULL;
  for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0; fflush(stdout)) {
    char* rest;
    command = strtok_r(line, " ", &rest);
    const long place = strtol(rest, &rest, 10);
    const int64_t number = strtoll(rest, &rest, 10);
    count = 0;
    for (char* word; (word = strtok_r(NULL, " \n", &rest)) != NULL;) items[count++] = decode(word);
    const winnow_code code = answer(place, number);
    if (code != WINNOW_OK) printf("error %d", code);
    printf("\n");
  }
  free(line);
  for (int place = 0; place < kMost; ++place) {
    winnow_claim_free(claims[place]);
    winnow_set_free(sets[place]);
  }
  const winnow_code code = winnow_close(db);
  winnow_db_free(db);
  return code;
}
