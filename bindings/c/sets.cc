// The C API's sets and claims.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include "bindings/c/boundary.h"
#include "bindings/c/handles.h"

namespace winnow::c {
namespace {

// Calls `ask(items)`, which gives a flag for each.
template <typename Ask>
winnow_code AskMany(const winnow_bytes* items, size_t count, bool* flags, const Ask& ask) {
  return Guard([&] {
    ARRAY(flags, count);
    std::ranges::copy(Check(ask(ViewsOf(ARRAY(items, count), count))), flags);
  });
}

template <typename Ask>
winnow_code AskOne(const void* item, size_t item_size, bool* flag, const Ask& ask) {
  return Guard([&] {
    RESULT(flag);
    *flag = Check(ask(BYTES(item, item_size)));
  });
}

}  // namespace

extern "C" {

winnow_code winnow_set_open(winnow_db* db, const void* name, size_t name_size,
                            const winnow_set_options* options, winnow_set** set) {
  return Guard([&] {
    RESULT(set);
    *set = new winnow_set{Check(Set::Open(*REQUIRED(db).value, BYTES(name, name_size),
                                          options ? options->value : SetOptions()))};
  });
}

void winnow_set_free(winnow_set* set) { delete set; }

winnow_code winnow_list_sets(const winnow_db* db, winnow_name_visitor visit, void* context) {
  return Guard([&] {
    if (visit == nullptr) FailOnNull("visit");
    for (const std::string& name : Check(Set::List(*REQUIRED(db).value)))
      visit(name.c_str(), name.size(), context);
  });
}

winnow_code winnow_drop_set(winnow_db* db, const void* name, size_t name_size, bool* existed) {
  return Guard([&] {
    RESULT(existed);
    *existed = Check(Set::Drop(*REQUIRED(db).value, BYTES(name, name_size)));
  });
}

winnow_code winnow_set_add(winnow_set* set, const void* item, size_t item_size, int64_t ttl,
                           bool* is_new) {
  return AskOne(item, item_size, is_new, [&](std::string_view one) {
    return REQUIRED(set).value.Add(one, AddOptionsOf(ttl));
  });
}

winnow_code winnow_set_add_many(winnow_set* set, const winnow_bytes* items, size_t count,
                                int64_t ttl, bool* is_new) {
  return AskMany(items, count, is_new, [&](const Items& all) {
    return REQUIRED(set).value.AddMany(all, AddOptionsOf(ttl));
  });
}

winnow_code winnow_set_first_values(winnow_set* set, const winnow_bytes* items,
                                    const winnow_bytes* values, size_t count, int64_t ttl,
                                    char** first_values, size_t* first_value_sizes) {
  return Guard([&] {
    std::fill_n(ARRAY(first_values, count), count, nullptr);
    std::fill_n(ARRAY(first_value_sizes, count), count, 0);
    const auto found = Check(REQUIRED(set).value.FirstValues(ViewsOf(ARRAY(items, count), count),
                                                             ViewsOf(ARRAY(values, count), count),
                                                             AddOptionsOf(ttl)));
    CopyAllOut(found, first_values, first_value_sizes);
  });
}

winnow_code winnow_set_update(winnow_set* set, const winnow_set* other) {
  return Guard([&] { Check(REQUIRED(set).value.Update(REQUIRED(other).value)); });
}

winnow_code winnow_set_discard(winnow_set* set, const void* item, size_t item_size,
                               bool* was_member) {
  return AskOne(item, item_size, was_member,
                [&](std::string_view one) { return REQUIRED(set).value.Discard(one); });
}

winnow_code winnow_set_discard_many(winnow_set* set, const winnow_bytes* items, size_t count,
                                    bool* was_member) {
  return AskMany(items, count, was_member,
                 [&](const Items& all) { return REQUIRED(set).value.DiscardMany(all); });
}

winnow_code winnow_set_clear(winnow_set* set) {
  return Guard([&] { Check(REQUIRED(set).value.Clear()); });
}

winnow_code winnow_set_contains(const winnow_set* set, const winnow_read_options* options,
                                const void* item, size_t item_size, bool* is_member) {
  return AskOne(item, item_size, is_member, [&](std::string_view one) {
    return REQUIRED(set).value.Contains(one, OptionsOf(options));
  });
}

winnow_code winnow_set_contains_many(const winnow_set* set, const winnow_read_options* options,
                                     const winnow_bytes* items, size_t count, bool* is_member) {
  return AskMany(items, count, is_member, [&](const Items& all) {
    return REQUIRED(set).value.ContainsMany(all, OptionsOf(options));
  });
}

winnow_code winnow_set_count(const winnow_set* set, const winnow_read_options* options,
                             uint64_t* items) {
  return Guard([&] {
    RESULT(items);
    *items = Check(REQUIRED(set).value.Count(OptionsOf(options)));
  });
}

winnow_code winnow_set_stats(const winnow_set* set, uint64_t* items, uint64_t* adds,
                             uint64_t* repeats) {
  return Guard([&] {
    RESULT(items);
    RESULT(adds);
    RESULT(repeats);
    const SetStats stats = Check(REQUIRED(set).value.GetStats());
    *items = stats.items;
    *adds = stats.adds;
    *repeats = stats.repeats;
  });
}

winnow_code winnow_set_get_ttl(const winnow_set* set, int64_t* micros) {
  return Guard([&] {
    RESULT(micros);
    *micros = absl::ToInt64Microseconds(Check(REQUIRED(set).value.GetTtl()));  // It saturates.
  });
}

winnow_code winnow_claim_new(winnow_set* set, winnow_claim** claim) {
  return Guard([&] {
    RESULT(claim);
    *claim = new winnow_claim{REQUIRED(set).value.NewClaim()};
  });
}

void winnow_claim_free(winnow_claim* claim) { delete claim; }

winnow_code winnow_claim_add(winnow_claim* claim, const void* item, size_t item_size, int64_t ttl,
                             bool* is_new) {
  return AskOne(item, item_size, is_new, [&](std::string_view one) {
    return REQUIRED(claim).value.Add(one, AddOptionsOf(ttl));
  });
}

winnow_code winnow_claim_add_many(winnow_claim* claim, const winnow_bytes* items, size_t count,
                                  int64_t ttl, bool* is_new) {
  return AskMany(items, count, is_new, [&](const Items& all) {
    return REQUIRED(claim).value.AddMany(all, AddOptionsOf(ttl));
  });
}

winnow_code winnow_claim_commit(winnow_claim* claim) {
  return Guard([&] { Check(REQUIRED(claim).value.Commit()); });
}

winnow_code winnow_claim_release(winnow_claim* claim) {
  return Guard([&] { REQUIRED(claim).value.Release(); });
}

}  // extern "C"
}  // namespace winnow::c
