#include "bindings/python/native/receipt.h"

#include <utility>

namespace winnow::python {

void Receipt::Leave(py::list& receipts, std::span<const std::string_view> items,
                    std::span<const uint8_t> is_new, Remove remove) {
  Receipt receipt;
  for (size_t i = 0; i < items.size(); ++i) {
    if (is_new[i] == 0) continue;
    receipt.joined_ += items[i];
    receipt.sizes_.push_back(items[i].size());
  }
  if (receipt.sizes_.empty()) return;
  receipt.remove_ = std::move(remove);
  receipts.append(std::move(receipt));
}

void Receipt::TakeBack() const {
  constexpr size_t kItemsAtOnce = 1024;
  Await([&] {
    absl::Status status;
    std::vector<std::string_view> items;
    const char* next = joined_.data();
    for (const size_t& size : sizes_) {
      items.emplace_back(std::exchange(next, next + size), size);
      if (items.size() == kItemsAtOnce || &size == &sizes_.back())
        status.Update(remove_(std::exchange(items, {})));
    }
    return status;
  });
}

}  // namespace winnow::python
