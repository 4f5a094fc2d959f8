#include "bindings/python/native/loads.h"

#include <cstddef>
#include <exception>
#include <string_view>
#include <vector>

#include "bindings/python/native/items.h"

namespace winnow::python {
namespace {

// Gathers puts under the GIL, and gives them to a loader without it.
class LoadFeed {
 public:
  explicit LoadFeed(Loader& loader) : loader_(loader) {}

  void Add(std::string_view key, std::string_view value = "") {
    keys_and_values_.AddCopy(key);
    keys_and_values_.AddCopy(value);
    bytes_ += key.size() + value.size() + 2 * sizeof(std::string_view);
    if (bytes_ >= kEnoughBytes) Flush();
  }

  void Flush() {
    Await([&] {
      const std::vector<std::string_view>& views = keys_and_values_.views();
      absl::Status status;
      for (size_t i = 0; i < views.size() && status.ok(); i += 2)
        status = loader_.Put(views[i], views[i + 1]);
      return status;
    });
    keys_and_values_ = {};
    bytes_ = 0;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  }

 private:
  static constexpr size_t kEnoughBytes = 256 << 10;

  Loader& loader_;
  ViewList keys_and_values_;
  size_t bytes_ = 0;
};

// Calls `load` without the GIL, and `fill` with it.
void LoadThrough(absl::FunctionRef<absl::Status(LoadSource)> load,
                 absl::FunctionRef<void(LoadFeed&)> fill) {
  std::exception_ptr thrown;
  absl::Status status;
  {
    ReleasedGil released;
    status = load([&](Loader& loader) {
      released.Suspend([&] {
        try {
          LoadFeed feed(loader);
          fill(feed);
          feed.Flush();
        } catch (const std::exception&) {
          thrown = std::current_exception();
        }
      });
      return thrown ? absl::CancelledError() : absl::OkStatus();
    });
  }
  if (thrown) std::rethrow_exception(thrown);
  Check(status);
}

void AddPair(py::handle pair, LoadFeed& feed) {
  const bool is_sequence = py::isinstance<py::tuple>(pair) || py::isinstance<py::list>(pair);
  if (!is_sequence || py::len(pair) != 2)
    throw py::type_error("expected a pair of a key and a value, not this " + TypeNameOf(pair));
  const py::tuple parts(py::reinterpret_borrow<py::object>(pair));
  feed.Add(Bytes::Keeping(parts[0]).view(), Bytes::Keeping(parts[1]).view());
}

}  // namespace

void LoadPairs(DB& db, py::handle pairs, Seconds ttl) {
  LoadThrough([&](LoadSource source) { return db.Load(source, DurationOf(ttl)); },
              [&](LoadFeed& feed) {
                ForEachElement(pairs, [&](py::handle pair) { AddPair(pair, feed); });
              });
}

void LoadItems(Set& set, py::handle items, bool is_array, Seconds ttl) {
  LoadThrough([&](LoadSource source) { return set.Load(source, {DurationOf(ttl)}); },
              [&](LoadFeed& feed) {
                if (!is_array)
                  return ForEachElement(items,
                                        [&](py::handle item) { feed.Add(ItemOf(item).view()); });
                const ItemList column(items);
                for (const std::string_view item : column.views()) feed.Add(item);
              });
}

}  // namespace winnow::python
