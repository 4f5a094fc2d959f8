// Sets and claims.
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bindings/common/check_open.h"
#include "bindings/python/native/bare_function.h"
#include "bindings/python/native/items.h"
#include "bindings/python/native/loads.h"
#include "bindings/python/native/module.h"
#include "bindings/python/native/receipt.h"
#include "winnow/set.h"

namespace winnow::python {
namespace {

struct OpenSet {
  void LeaveReceipt(py::list& receipts, const ItemList& items, std::vector<uint8_t> is_new) const {
    Receipt::Leave(receipts, items.Share(), std::move(is_new),
                   [handle = set](std::span<const std::string_view> added) mutable {
                     return handle.DiscardMany(added).status();
                   });
  }

  std::shared_ptr<DB> db;  // Keeps the store open.
  Set set;
};

// From the package's KeyRule.
KeyRule KeyRuleOf(const py::tuple& given) {
  KeyRule rule = {.near = 0};
  if (!given[0].is_none()) {
    const auto [url, letter_case, space] = given[0].cast<std::array<bool, 3>>();
    rule.normalize = {url, letter_case, space};
  }
  if (!given[1].is_none()) rule.hash = given[1].cast<bool>();
  return rule;
}

// The package passes None for the TTL that the set has, and infinity for never.
OpenSet OpenSetIn(const Source& source, const Bytes& name, Seconds ttl, bool sync,
                  const py::tuple& rule, bool rekey) {
  const SetOptions options = {DurationOf(ttl), KeyRuleOf(rule), rekey, sync};
  return {source.db, Await([&] { return Set::Open(*source.db, name.view(), options); })};
}

// For a set at a URL, whose servers are given keys.
py::list KeysOf(py::handle column, const py::tuple& given) {
  const KeyRule rule = KeyRuleOf(given);
  const ItemList items(column);
  py::list keys;
  for (const std::string_view item : items.views())
    keys.append(rule.changes_items() ? ToBytes(rule.KeyOf(item)) : ToBytes(item));
  return keys;
}

// Its arguments are an item, a TTL and a list for receipts. The receipt is True, since the caller
// knows what to discard.
bool AddItem(OpenSet& self, PyObject* const* arguments) {
  const Bytes item = ItemOf(arguments[0]);
  AddOptions options;
  if (arguments[1] != Py_None) options.ttl = absl::Seconds(py::cast<double>(arguments[1]));
  const bool is_new = Await([&] { return self.set.Add(item.view(), options); });
  if (is_new && PyList_Append(arguments[2], Py_True) != 0) throw py::error_already_set();
  return is_new;
}

bool ContainsItem(const OpenSet& self, PyObject* const* arguments) {
  const Bytes item = ItemOf(arguments[0]);
  return Await([&] { return self.set.Contains(item.view()); });
}

py::object AddItems(OpenSet& self, py::handle column, Seconds ttl, py::list receipts) {
  const ItemList items(column);
  const auto is_new = Await([&] { return self.set.AddMany(items.views(), {DurationOf(ttl)}); });
  self.LeaveReceipt(receipts, items, is_new);
  return items.Answer(is_new);
}

py::list FirstValues(OpenSet& self, py::handle item_column, py::handle value_column, Seconds ttl,
                     py::list receipts) {
  const ItemList items(item_column);
  const ItemList values(value_column);
  const auto found =
      Await([&] { return self.set.FirstValues(items.views(), values.views(), {DurationOf(ttl)}); });
  self.LeaveReceipt(receipts, items, WhichAreAbsent(found));
  return ToListOfBytesOrNone(found);
}

// A claim is taken back by its release, so its receipts only tell that a call went through.
void DefineClaim(py::module_& module) {
  py::class_<Claim>(module, "Claim")
      .def("add",
           [](Claim& self, py::handle object, Seconds ttl, py::list receipts) {
             const Bytes item = ItemOf(object);
             const bool is_new = Await([&] { return self.Add(item.view(), {DurationOf(ttl)}); });
             receipts.append(true);
             return is_new;
           })
      .def("add_many",
           [](Claim& self, py::handle column, Seconds ttl, py::list receipts) {
             const ItemList items(column);
             const auto is_new =
                 Await([&] { return self.AddMany(items.views(), {DurationOf(ttl)}); });
             receipts.append(true);
             return items.Answer(is_new);
           })
      .def("commit", [](Claim& self) { Await([&] { return self.Commit(); }); })
      .def("release", [](Claim& self) { WithoutGil([&] { self.Release(); }); });
}

}  // namespace

void DefineSets(py::module_& module, py::class_<Source>& source) {
  DefineClaim(module);
  module.def("keys_of", &KeysOf);
  py::class_<Receipt>(module, "Receipt").def("take_back", &Receipt::TakeBack);
  py::class_<OpenSet>(module, "Set")
      .def_property_readonly("add",
                             [](const OpenSet& self) { return BareFunction<AddItem, 3>(self); })
      .def("add_many", &AddItems)
      .def("first_values", &FirstValues)
      .def("load", [](OpenSet& self, py::handle items, bool is_array,
                      Seconds ttl) { LoadItems(self.set, items, is_array, ttl); })
      .def("update",
           [](OpenSet& self, const OpenSet& other) {
             Await([&] { return self.set.Update(other.set); });
           })
      .def(
          "claim",
          [](OpenSet& self) {
            Check(bindings::CheckOpen(*self.db));
            return self.set.NewClaim();
          },
          py::keep_alive<0, 1>())
      .def("discard",
           [](OpenSet& self, py::handle object) {
             const Bytes item = ItemOf(object);
             Await([&] { return self.set.Discard(item.view()); });
           })
      .def("clear", [](OpenSet& self) { Await([&] { return self.set.Clear(); }); })
      .def_property_readonly(
          "contains", [](const OpenSet& self) { return BareFunction<ContainsItem, 1>(self); })
      .def("contains_many",
           [](const OpenSet& self, py::handle column) {
             const ItemList items(column);
             return items.Answer(Await([&] { return self.set.ContainsMany(items.views()); }));
           })
      .def("count", [](const OpenSet& self) { return Await([&] { return self.set.Count(); }); })
      .def("stats",
           [](const OpenSet& self) {
             const SetStats stats = Await([&] { return self.set.GetStats(); });
             return py::make_tuple(stats.items, stats.adds, stats.repeats);
           })
      .def("ttl",
           [](const OpenSet& self) {
             return absl::ToDoubleSeconds(Await([&] { return self.set.GetTtl(); }));
           })
      .def("rule",
           [](const OpenSet& self) {
             const KeyRule& rule = self.set.key_rule();
             const Normalization how = rule.normalize.value_or(Normalization());
             return py::make_tuple(py::make_tuple(how.url, how.letter_case, how.space),
                                   rule.hash.value_or(false));
           })
      .def("export_filter",
           [](const OpenSet& self, double rate) {
             return SharedFilter(Await([&] { return self.set.ExportFilter(rate); }));
           })
      .def("cursor",
           [](const OpenSet& self, const std::optional<Bytes>& prefix,
              const std::optional<Bytes>& start, const std::optional<Bytes>& stop, bool keys_only) {
             const IteratorOptions limits = LimitsOf(prefix, start, stop, keys_only);
             return ToCursor(WithoutGil([&] { return self.set.NewIterator(limits); }));
           })
      .def("check_open", [](const OpenSet& self) { Check(bindings::CheckOpen(*self.db)); });

  source.def("set", &OpenSetIn)
      .def("sets",
           [](const Source& self) {
             py::list names;
             for (const std::string& name : Await([&] { return Set::List(*self.db); }))
               names.append(ToBytes(name));
             return names;
           })
      .def("drop_set", [](const Source& self, const Bytes& name) {
        return Await([&] { return Set::Drop(*self.db, name.view()); });
      });
}

}  // namespace winnow::python
