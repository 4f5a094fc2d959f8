// The changes to a SeenSet. Most of its adds are repeats, so it keeps the latest items in a cache
// that the GIL guards, and answers for those without entering the engine.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "bindings/python/native/item_cache.h"
#include "bindings/python/native/module.h"

namespace winnow::python {
namespace {

// Every item in the cache is in the store. For that, all changes to the store must come through
// here, and `cache_bytes` must be 0 if any key can expire.
class SeenSet {
 public:
  SeenSet(const Source& source, py::handle options, size_t cache_bytes)
      : db_(source.db), options_(WriteOptionsOf(options)), cache_(cache_bytes) {}

  bool Add(const Bytes& item) {
    if (cache_.Contains(item.view())) return false;
    const uint64_t removals = removals_;
    const bool is_new = Await([&] { return db_->PutIfAbsent(item.view(), "", options_); });
    if (removals == removals_) cache_.Insert(item.view());
    return is_new;
  }

  py::object AddMany(py::handle iterable) {
    const BytesList items(iterable);
    std::vector<uint8_t> flags = cache_.ContainsEach(items.views());
    std::vector<std::string_view> unknown;
    unknown.reserve(flags.size());
    for (size_t i = 0; i < flags.size(); ++i) {
      if (!flags[i]) unknown.push_back(items.views()[i]);
    }

    const uint64_t removals = removals_;
    const auto was_put = Await([&] { return db_->MultiPutIfAbsent(unknown, "", options_); });
    if (removals == removals_) {
      for (const std::string_view item : unknown) cache_.Insert(item);
    }
    auto next = was_put.begin();
    for (uint8_t& flag : flags) flag = flag ? 0 : *next++;  // From "is cached" to "is new".
    return ToBools(flags);
  }

  bool Contains(const Bytes& item) const {
    return cache_.Contains(item.view()) || Await([&] { return db_->Contains(item.view()); });
  }

  void Discard(const Bytes& item) {
    Remove([&] { cache_.Erase(item.view()); }, [&] { return db_->Delete(item.view(), options_); });
  }

  void Clear() {
    WriteBatch batch;
    batch.DeletePrefix("");
    Remove([&] { cache_.Clear(); }, [&] { return db_->Write(batch, options_); });
  }

  // Before the store is closed, so that every later call gets its error.
  void DropCache() { cache_.Release(); }

 private:
  // While the GIL is released, an add may learn of an item that is about to go. If that add ends
  // first, the second `forget` undoes it. If it ends later, it sees that `removals_` has changed.
  template <typename Forget, typename Delete>
  void Remove(const Forget& forget, const Delete& remove) {
    forget();
    const absl::Cleanup again = [&] {
      forget();
      ++removals_;
    };
    Await(remove);
  }

  const std::shared_ptr<DB> db_;
  const WriteOptions options_;
  ItemCache cache_;
  uint64_t removals_ = 0;
};

}  // namespace

void DefineSeenSet(py::module_& module) {
  module.attr("DEFAULT_BLOCK_CACHE_SIZE") = Options().block_cache_size;
  py::class_<SeenSet>(module, "SeenSet")
      .def(py::init<const Source&, py::handle, size_t>())
      .def("add", &SeenSet::Add)
      .def("add_many", &SeenSet::AddMany)
      .def("contains", &SeenSet::Contains)
      .def("discard", &SeenSet::Discard)
      .def("clear", &SeenSet::Clear)
      .def("drop_cache", &SeenSet::DropCache);
}

}  // namespace winnow::python
