#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "bindings/python/native/convert.h"

namespace winnow::python {

// Python raises the exception of a signal, such as Ctrl-C's, only once a call into here has
// returned, and then the call's result is lost. So a call that adds items also leaves a receipt in
// a list of the caller's, by which the package takes them out again.
class Receipt {
 public:
  using Remove = std::function<absl::Status(std::span<const std::string_view> items)>;

  static void Leave(py::list& receipts, std::span<const std::string_view> items,
                    std::span<const uint8_t> is_new, Remove remove);

  void TakeBack() const;

 private:
  std::string joined_;
  std::vector<size_t> sizes_;
  Remove remove_;
};

}  // namespace winnow::python
