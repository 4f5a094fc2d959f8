// Turning Python's values into the engine's, and the engine's results and errors into Python's.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "bindings/python/native/gil.h"
#include "bindings/python/native/view_list.h"
#include "winnow/cause.h"
#include "winnow/options.h"

namespace winnow::python {

namespace py = pybind11;

// The bytes of a key, value or item: bytes, a str as UTF-8, or a copy of a bytearray or memoryview.
// They cannot change, so they may be read without the GIL. Any other type raises TypeError.
class Bytes {
 public:
  Bytes() = default;
  // `object` must outlive this.
  explicit Bytes(py::handle object);
  static Bytes Keeping(py::object object);
  static bool Takes(py::handle object);

  std::string_view view() const { return view_; }

 private:
  std::string_view view_;
  py::object copy_;
};

inline std::optional<std::string_view> ViewOrAbsent(const std::optional<Bytes>& bytes) {
  return bytes ? std::optional(bytes->view()) : std::nullopt;
}

// Visits each element before it asks for the next, since a generator may reuse its buffer.
void ForEachElement(py::handle iterable, absl::FunctionRef<void(py::handle)> visit);
void ForEachBytes(py::handle iterable, absl::FunctionRef<void(std::string_view)> visit);

// A copy of the bytes of every element of an iterable, which may be read without the GIL.
class BytesList {
 public:
  explicit BytesList(py::handle iterable);
  BytesList(const BytesList&) = delete;

  const std::vector<std::string_view>& views() const { return list_->views(); }
  std::shared_ptr<const ViewList> Share() const { return list_; }

 private:
  const std::shared_ptr<ViewList> list_ = std::make_shared<ViewList>();
};

std::string TypeNameOf(py::handle object);
// The message for a row that cannot be an item. _arrays.py has the same words.
std::string RowRefusal(size_t row, const std::string& what);

// The package passes durations as seconds, or None.
using Seconds = std::optional<double>;
inline std::optional<absl::Duration> DurationOf(Seconds seconds) {
  return seconds ? std::optional(absl::Seconds(*seconds)) : std::nullopt;
}

// From the tuple (ttl, sync, keep_ttl).
WriteOptions WriteOptionsOf(py::handle tuple);

// The package's exception for an error, or None for OK.
py::object ExceptionOf(const absl::Status& status);
[[noreturn]] void Raise(const absl::Status& status);

inline void Check(const absl::Status& status) {
  if (!status.ok()) Raise(status);
}

template <typename Value>
Value Check(absl::StatusOr<Value> result) {
  if (!result.ok()) Raise(result.status());
  return *std::move(result);
}

// Calls `work` without the GIL, and returns its value or raises its error.
template <typename Work>
auto Await(const Work& work) {
  return Check(WithoutGil(work));
}

// Takes over the result of a call of Python's C API, and raises its error if there is none.
py::object Own(PyObject* result);
py::object ToBytes(std::string_view bytes);
py::object ToBytesOrNone(const std::optional<std::string>& bytes);
py::list ToListOfBytesOrNone(const std::vector<std::optional<std::string>>& all);
// A message may hold a path that is not UTF-8.
py::object ToText(std::string_view text);
py::object ToPath(const std::string& path);
py::object ToBools(const std::vector<uint8_t>& flags);
// An aware datetime, or None for no time and for the infinite future.
py::object ToDatetime(std::optional<absl::Time> time);

}  // namespace winnow::python

template <>
struct pybind11::detail::type_caster<winnow::python::Bytes> {
  PYBIND11_TYPE_CASTER(winnow::python::Bytes, const_name("bytes | str"));

  bool load(handle object, bool /*convert*/) {
    value = winnow::python::Bytes(object);
    return true;
  }
};
