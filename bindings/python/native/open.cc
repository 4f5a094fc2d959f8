// Opening a store: its options, and the queue of its events.
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "bindings/python/native/module.h"

namespace winnow::python {
namespace {

// The engine's threads never call Python, which may be shutting down or waiting for them. They
// leave their events here, and a Python thread fetches them.
class EventQueue {
 public:
  void Push(const Event& event) {
    const std::lock_guard lock(mutex_);
    if (events_.size() == kMostEvents) events_.pop_front();
    events_.push_back(event);
  }

  py::list Drain() {
    std::deque<Event> events;
    {
      const std::lock_guard lock(mutex_);
      events.swap(events_);
    }
    py::list drained;
    for (const Event& event : events) {
      drained.append(py::make_tuple(static_cast<int>(event.kind), ToText(event.message),
                                    ExceptionOf(event.status)));
    }
    return drained;
  }

 private:
  static constexpr size_t kMostEvents = 10'000;

  std::mutex mutex_;
  std::deque<Event> events_;
};

// The package has checked each option's name and type. Those that it leaves out keep their
// defaults.
Options OptionsOf(const py::dict& given) {
  const auto take = [&]<typename Field>(const char* name, Field& field) {
    if (given.contains(name)) field = given[name].cast<Field>();
  };
  const auto take_enum = [&]<typename Enum>(const char* name, Enum& field) {
    if (given.contains(name)) field = static_cast<Enum>(given[name].cast<int>());
  };
  Options options;
  take("create_if_missing", options.create_if_missing);
  take("read_only", options.read_only);
  take("shared", options.shared);
  take("memory_budget", options.memory_budget);
  take("write_buffer_size", options.write_buffer_size);
  take("block_cache_size", options.block_cache_size);
  take_enum("compression", options.compression);
  take_enum("filter_kind", options.filter.kind);
  take("filter_bits_per_key", options.filter.bits_per_key);
  take("filter_memory_limit", options.filter.memory_limit);
  take("filter_range_bits_per_key", options.filter.range_bits_per_key);
  take("large_value_bytes", options.large_value_bytes);
  take("map_files", options.map_files);
  take("max_open_files", options.max_open_files);
  take("background_threads", options.background_threads);
  take("rewind_time", options.rewind_time);
  if (given.contains("filter_prefix")) {
    const auto [count, delimiter] = given["filter_prefix"].cast<std::pair<uint32_t, int>>();
    options.filter.prefix = delimiter < 0
                                ? PrefixRule::FixedLength(count)
                                : PrefixRule::Delimited(static_cast<char>(delimiter), count);
  }
  return options;
}

Source OpenStore(const Bytes& path, const py::dict& given, double lock_timeout,
                 const std::shared_ptr<EventQueue>& events) {
  Options options = OptionsOf(given);
  options.lock_timeout = absl::Seconds(lock_timeout);
  if (events != nullptr) options.on_event = [events](const Event& event) { events->Push(event); };
  std::unique_ptr<DB> db = Await([&] { return DB::Open(path.view(), options); });
  // Its owners are all Python objects, so the last one goes with the GIL held.
  const auto destroy = [](DB* dropped) { WithoutGil([&] { delete dropped; }); };
  return {.db = std::shared_ptr<DB>(db.release(), destroy), .snapshot = nullptr};
}

}  // namespace

void DefineOpen(py::module_& module) {
  py::class_<EventQueue, std::shared_ptr<EventQueue>>(module, "EventQueue")
      .def(py::init())
      .def("drain", &EventQueue::Drain);
  module.def("open", &OpenStore);
}

}  // namespace winnow::python
