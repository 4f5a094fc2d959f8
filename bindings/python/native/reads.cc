// Lookups, snapshots and iterators.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "bindings/common/check_open.h"
#include "bindings/python/native/module.h"

namespace winnow::python {
namespace {

// The numbers of _PART in _scan.py.
enum Part { kKeys = 1, kValues = 2, kItems = kKeys | kValues };

// An iterator that refuses a second thread, since it moves without the GIL.
class Cursor {
 public:
  explicit Cursor(std::unique_ptr<Iterator> iterator) : iterator_(std::move(iterator)) {}

  // Each move returns whether the iterator is on a key.
  bool Seek(const std::optional<Bytes>& key, bool backward) {
    return Move([&](Iterator& iterator) {
      if (backward) {
        key ? iterator.SeekForPrev(key->view()) : iterator.SeekToLast();
      } else {
        key ? iterator.Seek(key->view()) : iterator.SeekToFirst();
      }
    });
  }

  bool Step(bool backward) {
    return Move([&](Iterator& iterator) { backward ? iterator.Prev() : iterator.Next(); });
  }

  uint64_t CountRest() {
    uint64_t count = 0;
    Move([&](Iterator& iterator) {
      for (; iterator.Valid(); iterator.Next()) ++count;
    });
    return count;
  }

  // Moves over at most `most` entries, and returns them. An error that comes after some entries is
  // raised by the next call.
  py::list Take(int part, size_t most, bool backward) {
    constexpr size_t kEnoughBytes = size_t{1} << 20;
    std::string bytes;
    std::vector<std::pair<size_t, size_t>> sizes;
    Use([&](Iterator& iterator) {
      while (iterator.Valid() && sizes.size() < most && bytes.size() < kEnoughBytes) {
        const std::string_view key = (part & kKeys) != 0 ? iterator.key() : "";
        const std::string_view value = (part & kValues) != 0 ? iterator.value() : "";
        bytes.append(key).append(value);
        sizes.emplace_back(key.size(), value.size());
        backward ? iterator.Prev() : iterator.Next();
      }
    });
    if (sizes.empty()) Check(Idle().status());

    py::list entries;
    const char* next = bytes.data();
    const auto cut = [&](size_t size) { return ToBytes({std::exchange(next, next + size), size}); };
    for (const auto& [key_size, value_size] : sizes) {
      py::object entry = cut(part == kValues ? value_size : key_size);
      if (part == kItems) entry = py::make_tuple(entry, cut(value_size));
      entries.append(entry);
    }
    return entries;
  }

  bool valid() const { return Idle().Valid(); }
  py::object key() const { return ToBytes(OnKey().key()); }
  py::object value() const { return ToBytes(OnKey().value()); }
  py::object expiry() const { return ToDatetime(OnKey().expiry()); }

 private:
  Iterator& Idle() const {
    if (is_moving_) Raise(absl::FailedPreconditionError("another thread is using this cursor"));
    return *iterator_;
  }

  const Iterator& OnKey() const {
    if (!valid()) Raise(absl::FailedPreconditionError("the cursor is not on a key"));
    return *iterator_;
  }

  template <typename Steps>
  void Use(const Steps& steps) {
    Iterator& iterator = Idle();
    is_moving_ = true;
    const absl::Cleanup done = [&] { is_moving_ = false; };
    WithoutGil([&] { steps(iterator); });
  }

  template <typename Steps>
  bool Move(const Steps& steps) {
    Use(steps);
    Check(iterator_->status());
    return iterator_->Valid();
  }

  std::unique_ptr<Iterator> iterator_;
  bool is_moving_ = false;
};

py::object NewCursor(const Source& source, const std::optional<Bytes>& prefix,
                     const std::optional<Bytes>& start, const std::optional<Bytes>& stop,
                     bool keys_only) {
  IteratorOptions limits = LimitsOf(prefix, start, stop, keys_only);
  limits.snapshot = source.snapshot.get();
  return ToCursor(WithoutGil([&] { return source.db->NewIterator(limits); }));
}

py::object Get(const Source& source, const Bytes& key) {
  return ToBytesOrNone(Await([&] { return source.db->Get(key.view(), source.options()); }));
}

bool Contains(const Source& source, const Bytes& key) {
  return Await([&] { return source.db->Contains(key.view(), source.options()); });
}

py::list GetMany(const Source& source, py::handle keys) {
  const BytesList list(keys);
  auto results = WithoutGil([&] { return source.db->MultiGet(list.views(), source.options()); });
  if (results.empty()) Check(bindings::CheckOpen(*source.db));
  py::list values;
  for (const DB::GetResult& result : results) {
    Check(result.status());
    values.append(ToBytesOrNone(*result));
  }
  return values;
}

py::object ContainsMany(const Source& source, py::handle keys) {
  const BytesList list(keys);
  return ToBools(Await([&] { return source.db->MultiContains(list.views(), source.options()); }));
}

// Whether the key is there, and when it expires.
py::tuple GetExpiry(const Source& source, const Bytes& key) {
  const auto expiry = Await([&] { return source.db->GetExpiry(key.view(), source.options()); });
  return py::make_tuple(expiry.has_value(), ToDatetime(expiry));
}

Source TakeSnapshot(const Source& source) {
  Check(bindings::CheckOpen(*source.db));
  return {.db = source.db, .snapshot = std::make_shared<Snapshot>(source.db->GetSnapshot())};
}

}  // namespace

IteratorOptions LimitsOf(const std::optional<Bytes>& prefix, const std::optional<Bytes>& start,
                         const std::optional<Bytes>& stop, bool keys_only) {
  IteratorOptions limits = {.keys_only = keys_only};
  if (start) limits.lower_bound = start->view();
  if (stop) limits.upper_bound = stop->view();
  if (prefix) limits.prefix = prefix->view();
  return limits;
}

py::object ToCursor(std::unique_ptr<Iterator> iterator) {
  Check(iterator->status());
  return py::cast(Cursor(std::move(iterator)));
}

void DefineReads(py::module_& module, py::class_<Source>& source) {
  py::class_<Cursor>(module, "Cursor")
      .def("seek", &Cursor::Seek)
      .def("step", &Cursor::Step)
      .def("count_rest", &Cursor::CountRest)
      .def("take", &Cursor::Take)
      .def("valid", &Cursor::valid)
      .def("key", &Cursor::key)
      .def("value", &Cursor::value)
      .def("expiry", &Cursor::expiry);

  source.def("get", &Get)
      .def("contains", &Contains)
      .def("get_many", &GetMany)
      .def("contains_many", &ContainsMany)
      .def("get_expiry", &GetExpiry)
      .def("snapshot", &TakeSnapshot)
      .def("cursor", &NewCursor)
      .def("check_open", [](const Source& self) { Check(bindings::CheckOpen(*self.db)); });
}

}  // namespace winnow::python
