// The filters. A call that only touches memory keeps the GIL, which is what makes it thread-safe.
#include <cstdint>
#include <string_view>
#include <variant>

#include "bindings/common/any_filter.h"
#include "bindings/python/native/module.h"

namespace winnow::python {
namespace {

SharedFilter BuildRibbon(py::handle items, double rate, uint64_t seed) {
  RibbonFilter::Builder builder = Check(RibbonFilter::Builder::Create(rate, seed));
  ForEachBytes(items, [&](std::string_view item) { builder.Add(item); });
  return SharedFilter(Await([&] { return builder.Build(); }));
}

template <bindings::SetOperation kOperation>
void Combine(SharedFilter& filter, const SharedFilter& other) {
  AnyFilter& edited = filter.Edit();  // First, since `other` may be the same filter.
  Check(bindings::CombineFilters(edited, other.get(), kOperation));
}

void Save(const SharedFilter& filter, const Bytes& path) {
  const auto shared = filter.Share();
  Await([&] { return bindings::SaveFilter(*shared, path.view()); });
}

}  // namespace

void DefineFilter(py::module_& module) {
  using Self = SharedFilter;
  py::class_<Self>(module, "Filter")
      .def("add", [](Self& self,
                     const Bytes& item) { Check(bindings::AddItem(self.Edit(), item.view())); })
      .def("add_many",
           [](Self& self, py::handle items) {
             const BytesList list(items);
             Check(bindings::AddItems(self.Edit(), list.views()));
           })
      .def("contains",
           [](const Self& self, const Bytes& item) {
             return bindings::MayContainItem(self.get(), item.view());
           })
      .def("contains_many",
           [](const Self& self, py::handle items) {
             const BytesList list(items);
             return ToBools(bindings::MayContainItems(self.get(), list.views()));
           })
      .def("remove",
           [](Self& self, const Bytes& item) {
             return Check(bindings::RemoveItem(self.Edit(), item.view()));
           })
      .def("union", &Combine<bindings::SetOperation::kUnion>)
      .def("intersect", &Combine<bindings::SetOperation::kIntersection>)
      .def("copy", [](const Self& self) { return Self(self.get()); })
      .def("kind", [](const Self& self) { return FilterKindName(self.get()); })
      .def("capacity",
           [](const Self& self) {
             return std::visit([](const auto& kind) { return kind.capacity(); }, self.get());
           })
      .def("seed",
           [](const Self& self) {
             return std::visit([](const auto& kind) { return kind.seed(); }, self.get());
           })
      .def("memory_bytes", [](const Self& self) { return bindings::MemoryBytesOf(self.get()); })
      .def("estimated_items",
           [](const Self& self) { return bindings::EstimatedItemsOf(self.get()); })
      .def("estimated_rate", [](const Self& self) { return bindings::EstimatedRateOf(self.get()); })
      .def("serialize",
           [](const Self& self) { return ToBytes(bindings::SerializeFilter(self.get())); })
      .def("save", &Save);

  module
      .def("create_filter",
           [](std::string_view kind, uint64_t items, double rate, uint64_t seed) {
             return Self(Await([&] { return bindings::CreateFilter(kind, items, rate, seed); }));
           })
      .def("build_ribbon", &BuildRibbon)
      .def(
          "parse_filter",
          [](const Bytes& bytes) { return Self(Await([&] { return ParseFilter(bytes.view()); })); })
      .def("load_filter",
           [](const Bytes& path) { return Self(Await([&] { return LoadFilter(path.view()); })); });
}

}  // namespace winnow::python
