// Frontiers. _values.py says what is in each tuple.
#include "winnow/frontier.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "bindings/python/native/module.h"

namespace winnow::python {
namespace {

struct OpenFrontier {
  std::shared_ptr<DB> db;  // Keeps the store open.
  Frontier frontier;
};

using RulesTuple = std::tuple<double, uint64_t, double, double>;
using TaskTuple = std::tuple<Bytes, Bytes, int64_t, Bytes, Seconds, bool>;
using SetbackTuple = std::tuple<Bytes, std::optional<Bytes>, std::optional<int64_t>>;
using LeasePair = std::pair<uint64_t, uint64_t>;

OpenFrontier OpenFrontierIn(const Source& source, const Bytes& name, const RulesTuple& rules,
                            bool sync) {
  const auto& [lease, attempts, revisit, delay] = rules;
  const FrontierOptions options = {absl::Seconds(lease), attempts, absl::Seconds(revisit),
                                   absl::Seconds(delay), sync};
  return {source.db, Await([&] { return Frontier::Open(*source.db, name.view(), options); })};
}

NewTask NewTaskOf(const TaskTuple& tuple) {
  const auto& [key, payload, priority, group, delay, even_if_done] = tuple;
  return {key.view(), payload.view(), priority, group.view(), DurationOf(delay), even_if_done};
}

Setback SetbackOf(const SetbackTuple& tuple) {
  const auto& [reason, payload, priority] = tuple;
  return {reason.view(), ViewOrAbsent(payload), priority};
}

py::tuple FieldsOf(const Task& task) {
  return py::make_tuple(ToBytes(task.key), ToBytes(task.payload), task.priority,
                        ToBytes(task.group), task.attempt, ToBytes(task.reason));
}

py::object ToLeasedOrNone(const std::optional<Task>& task) {
  if (!task) return py::none();
  return py::make_tuple(FieldsOf(*task), LeasePair(task->lease.owner, task->lease.number));
}

template <absl::Status (Frontier::*kCall)(const Lease&)>
void CallWithLease(OpenFrontier& self, LeasePair lease) {
  Await([&] { return (self.frontier.*kCall)({lease.first, lease.second}); });
}

py::object PushTasks(OpenFrontier& self, const std::vector<TaskTuple>& tuples) {
  std::vector<NewTask> tasks;
  tasks.reserve(tuples.size());
  for (const TaskTuple& tuple : tuples) tasks.push_back(NewTaskOf(tuple));
  return ToBools(Await([&] { return self.frontier.PushMany(tasks); }));
}

py::list AllFailures(const OpenFrontier& self) {
  std::vector<Task> tasks;
  Await([&] {
    return self.frontier.ForEachFailure([&](const Task& task) {
      tasks.push_back(task);
      return true;
    });
  });
  py::list failures;
  for (const Task& task : tasks) failures.append(FieldsOf(task));
  return failures;
}

}  // namespace

void DefineFrontier(py::module_& module, py::class_<Source>& source) {
  py::class_<OpenFrontier>(module, "Frontier")
      .def("push",
           [](OpenFrontier& self, const TaskTuple& task) {
             return Await([&] { return self.frontier.Push(NewTaskOf(task)); });
           })
      .def("push_many", &PushTasks)
      .def("pop",
           [](OpenFrontier& self) {
             return ToLeasedOrNone(Await([&] { return self.frontier.Pop(); }));
           })
      .def("take",
           [](OpenFrontier& self, const TaskTuple& task) {
             return ToLeasedOrNone(Await([&] { return self.frontier.Take(NewTaskOf(task)); }));
           })
      .def("peek",
           [](OpenFrontier& self) {
             const FrontierOutlook outlook = Await([&] { return self.frontier.Peek(); });
             return std::pair(absl::ToDoubleSeconds(outlook.wait),
                              outlook.counts.queued + outlook.counts.leased);
           })
      .def("done", &CallWithLease<&Frontier::Done>)
      .def("release", &CallWithLease<&Frontier::Release>)
      .def("forget", &CallWithLease<&Frontier::Forget>)
      .def("extend", &CallWithLease<&Frontier::Extend>)
      .def("retry",
           [](OpenFrontier& self, LeasePair lease, double after, const SetbackTuple& setback) {
             Await([&] {
               return self.frontier.Retry({lease.first, lease.second}, absl::Seconds(after),
                                          SetbackOf(setback));
             });
           })
      .def("fail",
           [](OpenFrontier& self, LeasePair lease, const SetbackTuple& setback) {
             Await([&] {
               return self.frontier.Fail({lease.first, lease.second}, SetbackOf(setback));
             });
           })
      .def("contains",
           [](const OpenFrontier& self, const Bytes& key, const Bytes& /*group*/) {
             return Await([&] { return self.frontier.Contains(key.view()); });
           })
      .def("counts",
           [](const OpenFrontier& self) {
             const FrontierCounts counts = Await([&] { return self.frontier.Counts(); });
             return py::make_tuple(counts.queued, counts.leased, counts.done, counts.failed);
           })
      .def("failed", &AllFailures)
      .def("retry_failed",
           [](OpenFrontier& self) { return Await([&] { return self.frontier.RetryFailed(); }); })
      .def("close", [](OpenFrontier& self) { Await([&] { return self.frontier.Close(); }); });

  source.def("frontier", &OpenFrontierIn).def("frontiers", [](const Source& self) {
    py::list names;
    for (const std::string& name : Await([&] { return Frontier::List(*self.db); }))
      names.append(ToBytes(name));
    return names;
  });
}

}  // namespace winnow::python
