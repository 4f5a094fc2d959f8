// Filters that answer "have I seen this item?" with "no" or "maybe", and never lose an item.
// They need nothing of the store: link winnow::filter.
//
//   absl::StatusOr<winnow::BloomFilter> seen = winnow::BloomFilter::Create(1'000'000, 0.01);
//   seen->Add("https://example.com/");
//   if (!seen->MayContain(url)) Fetch(url);
//
// Every filter is a value. As with a standard container, const calls may run on many threads at
// once, and a copy throws std::bad_alloc if memory runs out. Filters of one kind with different
// seeds make different mistakes.
#pragma once

#include <string_view>
#include <variant>

#include "absl/status/statusor.h"
#include "winnow/cause.h"
#include "winnow/filter/bloom_filter.h"
#include "winnow/filter/counting_bloom_filter.h"
#include "winnow/filter/cuckoo_filter.h"
#include "winnow/filter/ribbon_filter.h"
#include "winnow/filter/scalable_bloom_filter.h"
#include "winnow/filter/sizing.h"

namespace winnow {

using AnyFilter = std::variant<BloomFilter, BlockedBloomFilter, CountingBloomFilter,
                               ScalableBloomFilter, CuckooFilter, RibbonFilter>;

// Like each filter's own Parse and Load, for when the kind is not known.
absl::StatusOr<AnyFilter> ParseFilter(std::string_view bytes);
absl::StatusOr<AnyFilter> LoadFilter(std::string_view path);
absl::StatusOr<AnyFilter> LoadFilter(const FilesystemPath auto& path) {
  return LoadFilter(path.native());
}

// "bloom", "blocked", "counting", "scalable", "cuckoo" or "ribbon".
std::string_view FilterKindName(const AnyFilter& filter);

}  // namespace winnow
