#include "bindings/python/native/items.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bindings/python/native/arrow_column.h"

namespace winnow::python {
namespace {

py::object ArraysModule() { return py::module_::import("winnow._arrays"); }

bool IsInteger(py::handle object) {
  // A NumPy array has __index__ too.
  return PyIndex_Check(object.ptr()) && !PyBool_Check(object.ptr()) &&
         !PySequence_Check(object.ptr()) && !TypeNameOf(object).starts_with("numpy.bool");
}

std::optional<Bytes> ItemIfAny(py::handle object) {
  if (Bytes::Takes(object)) return Bytes(object);
  if (IsInteger(object)) return Bytes::Keeping(Own(PyNumber_ToBase(object.ptr(), 10)));
  if (!py::isinstance(object, py::module_::import("uuid").attr("UUID"))) return std::nullopt;
  return Bytes::Keeping(py::str(object));
}

// False for a number that is no character.
bool AppendUtf8(uint32_t code, std::string& text) {
  constexpr uint8_t kLeads[] = {0x00, 0xc0, 0xe0, 0xf0};
  if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) return false;
  int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  text += static_cast<char>(kLeads[more] | code >> (6 * more));
  while (more-- > 0) text += static_cast<char>(0x80 | (code >> (6 * more) & 0x3f));
  return true;
}

// The elements are copied, since another thread may change them. NumPy takes the zeros at the end
// of a string for padding.
void ReadNumpyElements(char kind, const char* data, size_t count, size_t width, ViewList& items) {
  items.Reserve(count);
  std::string text;
  for (size_t row = 0; row < count; ++row) {
    const std::string_view element(data + row * width, width);
    if (kind == 'V') {
      items.AddCopy(element);
    } else if (kind == 'S') {
      items.AddCopy(element.substr(0, element.find_last_not_of('\0') + 1));
    } else if (kind == 'U') {
      text.clear();
      for (size_t i = 0; i < width / sizeof(uint32_t); ++i) {
        if (!AppendUtf8(NumberAt<uint32_t>(element.data(), i), text))
          throw py::value_error("row " + std::to_string(row) + " has a lone surrogate");
      }
      text.resize(text.find_last_not_of('\0') + 1);
      items.AddCopy(text);
    } else {
      WithIntegerAt(data, row, width, kind == 'i', [&](auto number) { items.AddDecimal(number); });
    }
  }
}

}  // namespace

Bytes ItemOf(py::handle object) {
  if (PyUnicode_Check(object.ptr())) [[likely]]
    return Bytes(object);
  std::optional<Bytes> item = ItemIfAny(object);
  if (!item) throw py::type_error("expected bytes, str, int or UUID, not " + TypeNameOf(object));
  return *std::move(item);
}

ItemList::ItemList(py::handle items) {
  if (PyList_CheckExact(items.ptr()) || PyTuple_CheckExact(items.ptr())) {
    list_->Reserve(PySequence_Fast_GET_SIZE(items.ptr()));
    ReadIterable(items);
    return;
  }
  const py::object find = ArraysModule().attr("column_of");
  const py::tuple column =
      Own(OrParkAtShutdown([&] { return PyObject_CallOneArg(find.ptr(), items.ptr()); }));
  const auto form = column[0].cast<std::string>();
  is_array_ = form != "iterable";
  if (form == "arrow array") {
    ReadArrowArray(column[1], column[2], *list_);
  } else if (form == "arrow stream") {
    ReadArrowStream(column[1], *list_);
  } else if (form == "numpy") {
    const auto kind = column[1].cast<char>();
    const py::buffer_info rows = py::buffer(column[2]).request();
    WithoutGil([&] {
      ReadNumpyElements(kind, static_cast<const char*>(rows.ptr), rows.shape[0], rows.shape[1],
                        *list_);
    });
  } else {
    ReadIterable(column[1]);
  }
}

void ItemList::ReadIterable(py::handle iterable) {
  ForEachElement(iterable, [&](py::handle element) {
    if (PyUnicode_Check(element.ptr())) return list_->AddCopy(Bytes(element).view());
    if (PyLong_CheckExact(element.ptr())) {
      int overflow = 0;
      const long long number = PyLong_AsLongLongAndOverflow(element.ptr(), &overflow);
      if (overflow == 0) return list_->AddDecimal(number);
    }
    const std::optional<Bytes> item = ItemIfAny(element);
    if (item) return list_->AddCopy(item->view());
    throw py::type_error(RowRefusal(
        views().size(), element.is_none() ? "None" : "of the type " + TypeNameOf(element)));
  });
}

py::object ItemList::Answer(const std::vector<uint8_t>& flags) const {
  if (!is_array_) return ToBools(flags);
  return ArraysModule().attr("mask_of")(Own(PyByteArray_FromStringAndSize(
      reinterpret_cast<const char*>(flags.data()), static_cast<Py_ssize_t>(flags.size()))));
}

}  // namespace winnow::python
