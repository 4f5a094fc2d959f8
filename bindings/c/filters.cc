// The C API's filters.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include "bindings/c/boundary.h"
#include "bindings/c/handles.h"
#include "bindings/common/any_filter.h"

namespace winnow::c {
namespace {

template <typename Make>
winnow_code NewFilter(winnow_filter** filter, const Make& make) {
  return Guard([&] {
    RESULT(filter);
    *filter = new winnow_filter{Check(make())};
  });
}

winnow_code Combine(winnow_filter* filter, const winnow_filter* other,
                    bindings::SetOperation operation) {
  return Guard([&] {
    Check(bindings::CombineFilters(REQUIRED(filter).value, REQUIRED(other).value, operation));
  });
}

}  // namespace

extern "C" {

winnow_code winnow_filter_new(const char* kind, uint64_t expected_items, double false_positive_rate,
                              uint64_t seed, winnow_filter** filter) {
  return NewFilter(filter, [&] {
    return bindings::CreateFilter(&REQUIRED(kind), expected_items, false_positive_rate, seed);
  });
}

winnow_code winnow_filter_build_ribbon(const winnow_bytes* items, size_t count,
                                       double false_positive_rate, uint64_t seed,
                                       winnow_filter** filter) {
  return NewFilter(filter, [&] {
    return RibbonFilter::Build(ViewsOf(ARRAY(items, count), count), false_positive_rate, seed);
  });
}

winnow_code winnow_export_filter(const winnow_db* db, double false_positive_rate,
                                 winnow_filter** filter) {
  return NewFilter(filter, [&] { return REQUIRED(db).value->ExportFilter(false_positive_rate); });
}

void winnow_filter_free(winnow_filter* filter) { delete filter; }

winnow_code winnow_filter_add(winnow_filter* filter, const void* item, size_t item_size) {
  return Guard([&] { Check(bindings::AddItem(REQUIRED(filter).value, BYTES(item, item_size))); });
}

winnow_code winnow_filter_may_contain(const winnow_filter* filter, const void* item,
                                      size_t item_size, bool* maybe) {
  return Guard([&] {
    RESULT(maybe);
    *maybe = bindings::MayContainItem(REQUIRED(filter).value, BYTES(item, item_size));
  });
}

winnow_code winnow_filter_multi_may_contain(const winnow_filter* filter, const winnow_bytes* items,
                                            size_t count, bool* maybe) {
  return Guard([&] {
    ARRAY(maybe, count);
    const auto flags =
        bindings::MayContainItems(REQUIRED(filter).value, ViewsOf(ARRAY(items, count), count));
    std::copy(flags.begin(), flags.end(), maybe);
  });
}

winnow_code winnow_filter_remove(winnow_filter* filter, const void* item, size_t item_size,
                                 bool* removed) {
  return Guard([&] {
    RESULT(removed);
    *removed = Check(bindings::RemoveItem(REQUIRED(filter).value, BYTES(item, item_size)));
  });
}

winnow_code winnow_filter_union(winnow_filter* filter, const winnow_filter* other) {
  return Combine(filter, other, bindings::SetOperation::kUnion);
}

winnow_code winnow_filter_intersect(winnow_filter* filter, const winnow_filter* other) {
  return Combine(filter, other, bindings::SetOperation::kIntersection);
}

winnow_code winnow_filter_kind(const winnow_filter* filter, const char** kind) {
  return Guard([&] {
    RESULT(kind);
    *kind = FilterKindName(REQUIRED(filter).value).data();  // A view of a literal.
  });
}

winnow_code winnow_filter_memory_bytes(const winnow_filter* filter, size_t* bytes) {
  return Guard([&] {
    RESULT(bytes);
    *bytes = bindings::MemoryBytesOf(REQUIRED(filter).value);
  });
}

winnow_code winnow_filter_estimate(const winnow_filter* filter, uint64_t* items,
                                   double* false_positive_rate) {
  return Guard([&] {
    RESULT(items);
    RESULT(false_positive_rate);
    *items = bindings::EstimatedItemsOf(REQUIRED(filter).value);
    *false_positive_rate = bindings::EstimatedRateOf(filter->value);
  });
}

winnow_code winnow_filter_serialize(const winnow_filter* filter, char** bytes, size_t* size) {
  return Guard([&] {
    RESULT(bytes);
    RESULT(size);
    const std::string serialized = bindings::SerializeFilter(REQUIRED(filter).value);
    *bytes = CopyOut(serialized);
    *size = serialized.size();
  });
}

winnow_code winnow_filter_parse(const void* bytes, size_t size, winnow_filter** filter) {
  return NewFilter(filter, [&] { return ParseFilter(BYTES(bytes, size)); });
}

winnow_code winnow_filter_save(const winnow_filter* filter, const char* path) {
  return Guard([&] { Check(bindings::SaveFilter(REQUIRED(filter).value, &REQUIRED(path))); });
}

winnow_code winnow_filter_load(const char* path, winnow_filter** filter) {
  return NewFilter(filter, [&] { return LoadFilter(&REQUIRED(path)); });
}

}  // extern "C"
}  // namespace winnow::c
