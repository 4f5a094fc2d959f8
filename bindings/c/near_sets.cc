// The C API's sets of near-duplicates.
#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "bindings/c/boundary.h"
#include "bindings/c/handles.h"

namespace winnow::c {
namespace {

// Calls `ask(texts)`, which gives a match or none for each.
template <typename Ask>
winnow_code AskForMatches(const winnow_bytes* texts, size_t count, char** matches,
                          size_t* match_sizes, const Ask& ask) {
  return Guard([&] {
    std::fill_n(ARRAY(matches, count), count, nullptr);
    std::fill_n(ARRAY(match_sizes, count), count, 0);
    CopyAllOut(Check(ask(ViewsOf(ARRAY(texts, count), count))), matches, match_sizes);
  });
}

}  // namespace

extern "C" {

winnow_code winnow_near_set_open(winnow_db* db, const void* name, size_t name_size,
                                 const winnow_set_options* options, winnow_near_set** set) {
  return Guard([&] {
    RESULT(set);
    *set = new winnow_near_set{Check(NearSet::Open(*REQUIRED(db).value, BYTES(name, name_size),
                                                   options ? options->value : SetOptions()))};
  });
}

void winnow_near_set_free(winnow_near_set* set) { delete set; }

winnow_code winnow_near_set_claim_new(winnow_near_set* set, winnow_claim** claim) {
  return Guard([&] {
    RESULT(claim);
    *claim = new winnow_claim{REQUIRED(set).value.NewClaim()};
  });
}

winnow_code winnow_near_set_add_many(winnow_near_set* set, winnow_claim* claim,
                                     const winnow_bytes* texts, const winnow_bytes* ids,
                                     size_t count, char** matches, size_t* match_sizes) {
  return AskForMatches(texts, count, matches, match_sizes, [&](const Items& all) {
    return REQUIRED(set).value.AddMany(all, ViewsOf(ARRAY(ids, count), count),
                                       claim ? &claim->value : nullptr);
  });
}

winnow_code winnow_near_set_find_many(const winnow_near_set* set, const winnow_bytes* texts,
                                      size_t count, char** matches, size_t* match_sizes) {
  return AskForMatches(texts, count, matches, match_sizes,
                       [&](const Items& all) { return REQUIRED(set).value.FindMany(all); });
}

winnow_code winnow_near_set_discard_many(winnow_near_set* set, const winnow_bytes* texts,
                                         size_t count, uint64_t* discarded) {
  return Guard([&] {
    RESULT(discarded);
    *discarded = Check(REQUIRED(set).value.DiscardMany(ViewsOf(ARRAY(texts, count), count)));
  });
}

winnow_code winnow_near_set_count(const winnow_near_set* set, uint64_t* texts) {
  return Guard([&] {
    RESULT(texts);
    *texts = Check(REQUIRED(set).value.Count());
  });
}

}  // extern "C"
}  // namespace winnow::c
