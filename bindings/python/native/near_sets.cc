// Sets of near-duplicates.
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "bindings/common/check_open.h"
#include "bindings/python/native/items.h"
#include "bindings/python/native/module.h"
#include "bindings/python/native/receipt.h"
#include "winnow/near_set.h"

namespace winnow::python {
namespace {

struct OpenNearSet {
  std::shared_ptr<DB> db;  // Keeps the store open.
  NearSet set;
};

OpenNearSet OpenNearSetIn(const Source& source, const Bytes& name, std::optional<double> threshold,
                          Seconds ttl, bool sync, bool rekey) {
  const SetOptions options = {
      .ttl = DurationOf(ttl), .key_rule = {.near = threshold}, .rekey = rekey, .sync = sync};
  return {source.db, Await([&] { return NearSet::Open(*source.db, name.view(), options); })};
}

py::list AddTexts(OpenNearSet& self, py::handle text_column, py::handle id_column, Claim* claim,
                  py::list receipts) {
  const ItemList texts(text_column);
  const ItemList ids(id_column);
  const auto matches = Await([&] { return self.set.AddMany(texts.views(), ids.views(), claim); });
  if (claim != nullptr) {
    receipts.append(true);
  } else {
    Receipt::Leave(receipts, texts.Share(), WhichAreAbsent(matches),
                   [set = self.set](std::span<const std::string_view> added) mutable {
                     return set.DiscardMany(added).status();
                   });
  }
  return ToListOfBytesOrNone(matches);
}

}  // namespace

void DefineNearSets(py::module_& module, py::class_<Source>& source) {
  py::class_<OpenNearSet>(module, "NearSet")
      .def("add_many", &AddTexts)
      .def("find_many",
           [](const OpenNearSet& self, py::handle column) {
             const ItemList texts(column);
             return ToListOfBytesOrNone(Await([&] { return self.set.FindMany(texts.views()); }));
           })
      .def(
          "claim",
          [](OpenNearSet& self) {
            Check(bindings::CheckOpen(*self.db));
            return self.set.NewClaim();
          },
          py::keep_alive<0, 1>())
      .def("discard",
           [](OpenNearSet& self, py::handle object) {
             const Bytes text = ItemOf(object);
             Await([&] { return self.set.DiscardMany({text.view()}); });
           })
      .def("clear", [](OpenNearSet& self) { Await([&] { return self.set.Clear(); }); })
      .def("count", [](const OpenNearSet& self) { return Await([&] { return self.set.Count(); }); })
      .def("threshold", [](const OpenNearSet& self) { return self.set.threshold(); });
  source.def("near_set", &OpenNearSetIn);
}

}  // namespace winnow::python
