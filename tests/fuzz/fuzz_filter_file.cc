// A filter file with a right checksum is either refused, or a filter that works.
#include <cstdlib>
#include <type_traits>

#include "tests/fuzz/edit_bytes.h"
#include "util/hash.h"
#include "winnow/filter.h"

namespace winnow {
namespace {

// Returns whether the filter took the item.
template <typename Filter>
bool TryToAdd(Filter& filter, std::string_view item) {
  if constexpr (std::is_same_v<Filter, RibbonFilter>) {
    return false;
  } else if constexpr (std::is_void_v<decltype(filter.Add(item))>) {
    filter.Add(item);
    return true;
  } else {
    return filter.Add(item).ok();
  }
}

template <typename Filter>
std::string ValidFile() {
  Filter filter = Filter::Create(100, 0.01).value();
  for (int i = 0; i < 120; ++i) TryToAdd(filter, std::to_string(i));
  return filter.Serialize();
}

template <typename Filter>
void Exercise(Filter& filter) {
  const double rate = filter.EstimatedFalsePositiveRate();
  if (!(rate >= 0 && rate <= 1)) std::abort();
  for (int i = 115; i < 125; ++i) {
    const std::string item = std::to_string(i);
    if constexpr (requires { filter.Remove(item); }) filter.Remove(item);
    const bool added = TryToAdd(filter, item);
    if (!filter.MayContain(item) && added) std::abort();
  }
  if (Filter::Parse(filter.Serialize()).value().EstimatedItems() != filter.EstimatedItems()) {
    std::abort();
  }
}

}  // namespace
}  // namespace winnow

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::vector<std::string> files = {
      winnow::ValidFile<winnow::BloomFilter>(),
      winnow::ValidFile<winnow::BlockedBloomFilter>(),
      winnow::ValidFile<winnow::CountingBloomFilter>(),
      winnow::ValidFile<winnow::ScalableBloomFilter>(),
      winnow::ValidFile<winnow::CuckooFilter>(),
      winnow::RibbonFilter::Build({"115", "116"}, 0.001).value().Serialize()};
  const winnow::Decoder input({reinterpret_cast<const char*>(data), size});
  std::string file = winnow::test::EditedBytes(files, input);
  if (file.size() >= sizeof(uint64_t)) {
    const size_t end = file.size() - sizeof(uint64_t);
    winnow::StoreFixed(&file[end], winnow::HashKey({file.data(), end}));
  }
  absl::StatusOr<winnow::AnyFilter> filter = winnow::ParseFilter(file);
  if (filter.ok()) std::visit([](auto& kind) { winnow::Exercise(kind); }, *filter);
  return 0;
}
