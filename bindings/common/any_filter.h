// The filters' calls, for a filter whose kind is known only at run time. A call that the kind does
// not have is FailedPrecondition.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "winnow/filter.h"

namespace winnow::bindings {

template <typename Filter>
absl::StatusOr<AnyFilter> AsAnyFilter(absl::StatusOr<Filter> filter) {
  if (!filter.ok()) return filter.status();
  return AnyFilter(*std::move(filter));
}

// `kind` is a name that FilterKindName gives, other than "ribbon".
inline absl::StatusOr<AnyFilter> CreateFilter(std::string_view kind, uint64_t items, double rate,
                                              uint64_t seed) {
  if (kind == "bloom") return AsAnyFilter(BloomFilter::Create(items, rate, seed));
  if (kind == "blocked") return AsAnyFilter(BlockedBloomFilter::Create(items, rate, seed));
  if (kind == "counting") return AsAnyFilter(CountingBloomFilter::Create(items, rate, seed));
  if (kind == "scalable") return AsAnyFilter(ScalableBloomFilter::Create(items, rate, seed));
  if (kind == "cuckoo") return AsAnyFilter(CuckooFilter::Create(items, rate, seed));
  return absl::InvalidArgumentError(
      "an empty filter is bloom, blocked, counting, scalable or cuckoo, not \"" +
      std::string(kind) + "\"");
}

inline absl::Status KindCannot(const AnyFilter& filter, const char* action) {
  return absl::FailedPreconditionError("a " + std::string(FilterKindName(filter)) +
                                       " filter cannot " + action);
}

inline absl::Status AddItem(AnyFilter& filter, std::string_view item) {
  return std::visit(
      [&](auto& kind) -> absl::Status {
        if constexpr (!requires { kind.Add(item); }) {
          return KindCannot(filter, "take more items");
        } else if constexpr (std::is_void_v<decltype(kind.Add(item))>) {
          kind.Add(item);
          return absl::OkStatus();
        } else {
          return kind.Add(item);
        }
      },
      filter);
}

// After an error, the items before the one that failed have been added.
inline absl::Status AddItems(AnyFilter& filter, std::span<const std::string_view> items) {
  return std::visit(
      [&](auto& kind) {
        absl::Status status;
        if constexpr (requires { kind.AddBatch(items); }) {
          kind.AddBatch(items);
        } else {
          for (size_t i = 0; i < items.size() && status.ok(); ++i) {
            status = AddItem(filter, items[i]);
          }
        }
        return status;
      },
      filter);
}

inline bool MayContainItem(const AnyFilter& filter, std::string_view item) {
  return std::visit([&](const auto& kind) { return kind.MayContain(item); }, filter);
}

inline std::vector<uint8_t> MayContainItems(const AnyFilter& filter,
                                            std::span<const std::string_view> items) {
  return std::visit(
      [&](const auto& kind) {
        if constexpr (requires { kind.MayContainBatch(items); }) {
          return kind.MayContainBatch(items);
        } else {
          std::vector<uint8_t> answers(items.size());
          for (size_t i = 0; i < items.size(); ++i) answers[i] = kind.MayContain(items[i]);
          return answers;
        }
      },
      filter);
}

inline absl::StatusOr<bool> RemoveItem(AnyFilter& filter, std::string_view item) {
  if (auto* counting = std::get_if<CountingBloomFilter>(&filter)) return counting->Remove(item);
  if (auto* cuckoo = std::get_if<CuckooFilter>(&filter)) return cuckoo->Remove(item);
  return KindCannot(filter, "remove items");
}

enum class SetOperation : uint8_t { kUnion, kIntersection };

inline absl::Status CombineFilters(AnyFilter& filter, const AnyFilter& other,
                                   SetOperation operation) {
  return std::visit(
      [&]<typename Kind>(Kind& kind) {
        if constexpr (requires { kind.Union(kind); }) {
          const Kind* same = std::get_if<Kind>(&other);
          if (same == nullptr) return absl::InvalidArgumentError("the filters differ in kind");
          return operation == SetOperation::kUnion ? kind.Union(*same) : kind.Intersect(*same);
        } else {
          return KindCannot(filter, "be combined with another");
        }
      },
      filter);
}

inline uint64_t EstimatedItemsOf(const AnyFilter& filter) {
  return std::visit([](const auto& kind) { return kind.EstimatedItems(); }, filter);
}

inline double EstimatedRateOf(const AnyFilter& filter) {
  return std::visit([](const auto& kind) { return kind.EstimatedFalsePositiveRate(); }, filter);
}

inline size_t MemoryBytesOf(const AnyFilter& filter) {
  return std::visit([](const auto& kind) { return kind.memory_bytes(); }, filter);
}

inline std::string SerializeFilter(const AnyFilter& filter) {
  return std::visit([](const auto& kind) { return kind.Serialize(); }, filter);
}

inline absl::Status SaveFilter(const AnyFilter& filter, std::string_view path) {
  return std::visit([&](const auto& kind) { return kind.Save(path); }, filter);
}

}  // namespace winnow::bindings
