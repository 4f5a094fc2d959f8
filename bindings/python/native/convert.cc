#include "bindings/python/native/convert.h"

#include <cstddef>
#include <tuple>

namespace winnow::python {
namespace {

bool IsBuffer(py::handle object) {
  return PyByteArray_Check(object.ptr()) || PyMemoryView_Check(object.ptr());
}

}  // namespace

std::string TypeNameOf(py::handle object) { return Py_TYPE(object.ptr())->tp_name; }

std::string RowRefusal(size_t row, const std::string& what) {
  return "row " + std::to_string(row) + " is " + what +
         ", but an item must be bytes, text, an integer or a UUID";
}

Bytes::Bytes(py::handle object) {
  if (PyUnicode_Check(object.ptr())) {
    Py_ssize_t size = 0;
    const char* data = PyUnicode_AsUTF8AndSize(object.ptr(), &size);
    if (data == nullptr) throw py::error_already_set();
    view_ = {data, static_cast<size_t>(size)};
    return;
  }
  if (!PyBytes_Check(object.ptr())) {
    if (!IsBuffer(object)) throw py::type_error("expected bytes or str, not " + TypeNameOf(object));
    object = copy_ = Own(PyBytes_FromObject(object.ptr()));
  }
  view_ = {PyBytes_AS_STRING(object.ptr()), static_cast<size_t>(PyBytes_GET_SIZE(object.ptr()))};
}

Bytes Bytes::Keeping(py::object object) {
  Bytes bytes(object);
  if (!bytes.copy_) bytes.copy_ = std::move(object);
  return bytes;
}

bool Bytes::Takes(py::handle object) {
  return PyUnicode_Check(object.ptr()) || PyBytes_Check(object.ptr()) || IsBuffer(object);
}

void ForEachElement(py::handle iterable, absl::FunctionRef<void(py::handle)> visit) {
  if (Bytes::Takes(iterable)) {
    throw py::type_error("expected an iterable of bytes or str, not one " + TypeNameOf(iterable));
  }
  const py::object iterator =
      Own(OrParkAtShutdown([&] { return PyObject_GetIter(iterable.ptr()); }));
  while (PyObject* next = OrParkAtShutdown([&] { return PyIter_Next(iterator.ptr()); })) {
    visit(Own(next));
  }
  if (PyErr_Occurred() != nullptr) throw py::error_already_set();
}

void ForEachBytes(py::handle iterable, absl::FunctionRef<void(std::string_view)> visit) {
  ForEachElement(iterable, [&](py::handle element) { visit(Bytes(element).view()); });
}

BytesList::BytesList(py::handle iterable) {
  ForEachBytes(iterable, [&](std::string_view element) { list_->AddCopy(element); });
}

WriteOptions WriteOptionsOf(py::handle tuple) {
  const auto [ttl, sync, keep_ttl] = tuple.cast<std::tuple<Seconds, bool, bool>>();
  return {.sync = sync, .ttl = DurationOf(ttl), .keep_ttl = keep_ttl};
}

py::object ExceptionOf(const absl::Status& status) {
  if (status.ok()) return py::none();
  const py::object message = ToText({status.message().data(), status.message().size()});
  return py::module_::import("winnow._errors")
      .attr("error_of")(status.raw_code(), static_cast<int>(CauseOf(status)), message,
                        ToPath(DamagedFileOf(status)));
}

void Raise(const absl::Status& status) {
  const py::object exception = ExceptionOf(status);
  PyErr_SetObject(py::type::handle_of(exception).ptr(), exception.ptr());
  throw py::error_already_set();
}

py::object Own(PyObject* result) {
  if (result == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

py::object ToBytes(std::string_view bytes) {
  return Own(PyBytes_FromStringAndSize(bytes.data(), static_cast<Py_ssize_t>(bytes.size())));
}

py::object ToBytesOrNone(const std::optional<std::string>& bytes) {
  return bytes ? ToBytes(*bytes) : py::none();
}

py::list ToListOfBytesOrNone(const std::vector<std::optional<std::string>>& all) {
  py::list list;
  for (const std::optional<std::string>& bytes : all) list.append(ToBytesOrNone(bytes));
  return list;
}

py::object ToText(std::string_view text) {
  const auto size = static_cast<Py_ssize_t>(text.size());
  return Own(PyUnicode_DecodeUTF8(text.data(), size, "backslashreplace"));
}

py::object ToPath(const std::string& path) {
  return Own(PyUnicode_DecodeFSDefaultAndSize(path.data(), static_cast<Py_ssize_t>(path.size())));
}

py::object ToBools(const std::vector<uint8_t>& flags) {
  py::object list = Own(PyList_New(static_cast<Py_ssize_t>(flags.size())));
  Py_ssize_t index = 0;
  for (const uint8_t flag : flags) PyList_SET_ITEM(list.ptr(), index++, PyBool_FromLong(flag));
  return list;
}

py::object ToDatetime(std::optional<absl::Time> time) {
  if (!time || *time == absl::InfiniteFuture()) return py::none();
  return py::module_::import("winnow._values").attr("datetime_of")(absl::ToUnixMicros(*time));
}

}  // namespace winnow::python
