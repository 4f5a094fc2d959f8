// The items of a set. One is whatever Bytes takes, an integer as its decimal text, or a UUID as its
// usual text.
#pragma once

#include <memory>

#include "bindings/python/native/convert.h"
#include "bindings/python/native/view_list.h"

namespace winnow::python {

// `object` must outlive the result. Any other type raises TypeError.
Bytes ItemOf(py::handle object);

// All those of an iterable, a NumPy array or an Arrow column. They may be read without the GIL.
class ItemList {
 public:
  explicit ItemList(py::handle items);

  const std::vector<std::string_view>& views() const { return list_->views(); }
  std::shared_ptr<const ViewList> Share() const { return list_; }

  // A flag for each item: a mask if they came as an array, and else a list.
  py::object Answer(const std::vector<uint8_t>& flags) const;

 private:
  void ReadIterable(py::handle iterable);

  const std::shared_ptr<ViewList> list_ = std::make_shared<ViewList>();
  bool is_array_ = false;
};

}  // namespace winnow::python
