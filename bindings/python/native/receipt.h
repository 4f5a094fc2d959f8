#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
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

  static void Leave(py::list& receipts, std::shared_ptr<const ViewList> items,
                    std::vector<uint8_t> is_new, Remove remove);

  void TakeBack() const;

 private:
  std::shared_ptr<const ViewList> items_;
  std::vector<uint8_t> is_new_;
  Remove remove_;
};

// The items that were new, by the answers of a call that gives a value for each other one.
inline std::vector<uint8_t> WhichAreAbsent(const std::vector<std::optional<std::string>>& values) {
  std::vector<uint8_t> is_absent;
  is_absent.reserve(values.size());
  for (const std::optional<std::string>& value : values) is_absent.push_back(!value);
  return is_absent;
}

}  // namespace winnow::python
