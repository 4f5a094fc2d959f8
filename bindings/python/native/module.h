// The parts of winnow._native. It is a thin, private layer: the Python package around it has the
// names, defaults and documentation, and _native.pyi has its types.
#pragma once

#include <memory>
#include <utility>

#include "bindings/python/native/convert.h"
#include "winnow/db.h"

namespace winnow::python {

// A store as of one snapshot or, with none, as it is now. It keeps both alive.
struct Source {
  ReadOptions options() const { return {.snapshot = snapshot.get()}; }

  std::shared_ptr<DB> db;
  std::shared_ptr<const Snapshot> snapshot;
};

using SharedFilter = CopyOnWrite<AnyFilter>;

IteratorOptions LimitsOf(const std::optional<Bytes>& prefix, const std::optional<Bytes>& start,
                         const std::optional<Bytes>& stop, bool keys_only);
// Raises the error of an iterator that has failed.
py::object ToCursor(std::unique_ptr<Iterator> iterator);

void DefineFilter(py::module_& module);
void DefineOpen(py::module_& module);
void DefineSets(py::module_& module, py::class_<Source>& source);
void DefineNearSets(py::module_& module, py::class_<Source>& source);
void DefineFrontier(py::module_& module, py::class_<Source>& source);
void DefineReads(py::module_& module, py::class_<Source>& source);
void DefineWrites(py::module_& module, py::class_<Source>& source);
void DefineUpkeep(py::module_& module, py::class_<Source>& source);

}  // namespace winnow::python
