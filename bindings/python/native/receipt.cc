#include "bindings/python/native/receipt.h"

#include <algorithm>
#include <cstddef>
#include <utility>

namespace winnow::python {

void Receipt::Leave(py::list& receipts, std::shared_ptr<const ViewList> items,
                    std::vector<uint8_t> is_new, Remove remove) {
  if (std::ranges::find(is_new, 1) == is_new.end()) return;
  Receipt receipt;
  receipt.items_ = std::move(items);
  receipt.is_new_ = std::move(is_new);
  receipt.remove_ = std::move(remove);
  receipts.append(std::move(receipt));
}

void Receipt::TakeBack() const {
  constexpr size_t kItemsAtOnce = 1024;
  Await([&] {
    absl::Status status;
    std::vector<std::string_view> items;
    for (size_t i = 0; i < is_new_.size(); ++i) {
      if (is_new_[i] != 0) items.push_back(items_->views()[i]);
      if (items.size() == kItemsAtOnce || i + 1 == is_new_.size())
        status.Update(remove_(std::exchange(items, {})));
    }
    return status;
  });
}

}  // namespace winnow::python
