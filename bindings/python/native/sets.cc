// Sets and claims.
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bindings/common/check_open.h"
#include "bindings/python/native/module.h"
#include "bindings/python/native/receipt.h"
#include "winnow/set.h"

namespace winnow::python {
namespace {

struct OpenSet {
  void LeaveReceipt(py::list& receipts, std::span<const std::string_view> items,
                    std::span<const uint8_t> is_new) const {
    Receipt::Leave(receipts, items, is_new,
                   [handle = set](std::span<const std::string_view> added) mutable {
                     return handle.DiscardMany(added).status();
                   });
  }

  std::shared_ptr<DB> db;  // Keeps the store open.
  Set set;
};

// The package passes None for the TTL that the set has, and infinity for never.
OpenSet OpenSetIn(const Source& source, const Bytes& name, Seconds ttl, bool sync) {
  return {source.db, Await([&] {
            return Set::Open(*source.db, name.view(), {.ttl = DurationOf(ttl), .sync = sync});
          })};
}

bool AddItem(OpenSet& self, const Bytes& item, Seconds ttl, py::list receipts) {
  const std::string_view view = item.view();
  const uint8_t is_new = Await([&] { return self.set.Add(view, {DurationOf(ttl)}); });
  if (is_new != 0) self.LeaveReceipt(receipts, {&view, 1}, {&is_new, 1});
  return is_new != 0;
}

py::object AddItems(OpenSet& self, py::handle iterable, Seconds ttl, py::list receipts) {
  const BytesList items(iterable);
  const auto is_new = Await([&] { return self.set.AddMany(items.views(), {DurationOf(ttl)}); });
  self.LeaveReceipt(receipts, items.views(), is_new);
  return ToBools(is_new);
}

py::list FirstValues(OpenSet& self, py::handle item_iterable, py::handle value_iterable,
                     Seconds ttl, py::list receipts) {
  const BytesList items(item_iterable);
  const BytesList values(value_iterable);
  const auto found =
      Await([&] { return self.set.FirstValues(items.views(), values.views(), {DurationOf(ttl)}); });
  std::vector<uint8_t> is_new(found.size());
  for (size_t i = 0; i < found.size(); ++i) is_new[i] = !found[i];
  self.LeaveReceipt(receipts, items.views(), is_new);
  py::list first_values;
  for (const std::optional<std::string>& value : found) first_values.append(ToBytesOrNone(value));
  return first_values;
}

// A claim is taken back by its release, so its receipts only tell that a call went through.
void DefineClaim(py::module_& module) {
  py::class_<Claim>(module, "Claim")
      .def("add",
           [](Claim& self, const Bytes& item, Seconds ttl, py::list receipts) {
             const bool is_new = Await([&] { return self.Add(item.view(), {DurationOf(ttl)}); });
             receipts.append(true);
             return is_new;
           })
      .def("add_many",
           [](Claim& self, py::handle iterable, Seconds ttl, py::list receipts) {
             const BytesList items(iterable);
             const auto is_new =
                 Await([&] { return self.AddMany(items.views(), {DurationOf(ttl)}); });
             receipts.append(true);
             return ToBools(is_new);
           })
      .def("commit", [](Claim& self) { Await([&] { return self.Commit(); }); })
      .def("release", [](Claim& self) { WithoutGil([&] { self.Release(); }); });
}

}  // namespace

void DefineSets(py::module_& module, py::class_<Source>& source) {
  DefineClaim(module);
  py::class_<Receipt>(module, "Receipt").def("take_back", &Receipt::TakeBack);
  py::class_<OpenSet>(module, "Set")
      .def("add", &AddItem)
      .def("add_many", &AddItems)
      .def("first_values", &FirstValues)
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
           [](OpenSet& self, const Bytes& item) {
             Await([&] { return self.set.Discard(item.view()); });
           })
      .def("clear", [](OpenSet& self) { Await([&] { return self.set.Clear(); }); })
      .def("contains",
           [](const OpenSet& self, const Bytes& item) {
             return Await([&] { return self.set.Contains(item.view()); });
           })
      .def("contains_many",
           [](const OpenSet& self, py::handle iterable) {
             const BytesList items(iterable);
             return ToBools(Await([&] { return self.set.ContainsMany(items.views()); }));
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
