#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <new>
#include <tuple>
#include <utility>

#include "bindings/python/native/convert.h"

namespace winnow::python {

// A Python function of `kArguments` positional arguments, which calls `kCall(self, arguments)`.
// pybind11's own dispatch costs as much as a lookup, so the calls on one item do without it.
template <auto kCall, Py_ssize_t kArguments, typename Self>
py::object BareFunction(Self self) {
  constexpr auto kEntry =
      +[](PyObject* capsule, PyObject* const* arguments, Py_ssize_t count) -> PyObject* {
    try {
      if (count != kArguments) throw py::type_error("wrong number of arguments");
      return PyBool_FromLong(
          kCall(*static_cast<Self*>(PyCapsule_GetPointer(capsule, nullptr)), arguments));
    } catch (py::error_already_set& error) {
      error.restore();
    } catch (const py::builtin_exception& error) {
      error.set_error();
    } catch (const std::bad_alloc&) {
      PyErr_NoMemory();
    } catch (const std::exception& error) {
      PyErr_SetString(PyExc_RuntimeError, error.what());
    }
    return nullptr;
  };
  static PyMethodDef definition = {
      "call", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(kEntry)), METH_FASTCALL,
      nullptr};
  auto owned = std::make_unique<Self>(std::move(self));
  const py::capsule capsule(owned.get(), [](void* kept) { delete static_cast<Self*>(kept); });
  std::ignore = owned.release();
  return Own(PyCFunction_New(&definition, capsule.ptr()));
}

}  // namespace winnow::python
