#include "bindings/python/native/module.h"

PYBIND11_MODULE(_native, module) {
  namespace python = winnow::python;
  module.attr("VERSION") = winnow::kVersion;
  pybind11::class_<python::Source> source(module, "Source");
  python::DefineFilter(module);
  python::DefineOpen(module);
  python::DefineSets(module, source);
  python::DefineNearSets(module, source);
  python::DefineFrontier(module, source);
  python::DefineReads(module, source);
  python::DefineWrites(module, source);
  python::DefineUpkeep(module, source);
}
