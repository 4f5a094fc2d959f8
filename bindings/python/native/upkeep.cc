// Upkeep, backups and insight. Each report becomes the dataclass of its name in winnow._reports.
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bindings/common/check_open.h"
#include "bindings/python/native/module.h"

// A number or a flag of `from`, under its own name.
#define FIELD(name) \
  { #name, py::cast(from.name) }

namespace winnow::python {
namespace {

py::object Report(const char* type,
                  std::initializer_list<std::pair<const char*, py::object>> fields,
                  const py::dict& arguments = {}) {
  for (const auto& [name, value] : fields) arguments[name] = value;
  return py::module_::import("winnow._reports").attr(type)(**arguments);
}

template <typename Element>
py::list Reports(const std::vector<Element>& elements, py::object (*report)(const Element&)) {
  py::list list;
  for (const Element& element : elements) list.append(report(element));
  return list;
}

template <typename Struct>
py::dict NumbersOf(const Struct& from) {
  py::dict numbers;
  for (const Statistic& each : StatisticsOf(from)) numbers[py::cast(each.name)] = each.value;
  return numbers;
}

py::object ReportLevel(const LevelStats& from) {
  return Report("LevelStats", {FIELD(level)}, NumbersOf(from));
}

py::object ReportStats(const Stats& from) {
  return Report("Stats",
                {{"levels", Reports(from.levels, ReportLevel)}, {"time", ToDatetime(from.time)}},
                NumbersOf(from));
}

py::object ReportStep(const Explanation::Step& from) {
  constexpr const char* kOutcomes[] = {"out_of_range", "filtered_out", "false_positive", "too_new",
                                       "found",        "deleted",      "expired",        "claimed"};
  constexpr const char* kSources[] = {"no_read", "cache", "disk"};
  return Report("LookupStep", {FIELD(level),
                               FIELD(false_positive_rate),
                               {"name", ToText(from.name)},
                               {"outcome", ToText(kOutcomes[static_cast<size_t>(from.outcome)])},
                               {"source", ToText(kSources[static_cast<size_t>(from.source)])},
                               {"filter", ToText(from.filter)}});
}

py::object ReportBackup(const BackupInfo& from) {
  return Report("BackupInfo", {FIELD(id),
                               FIELD(tables),
                               FIELD(bytes),
                               {"time", ToDatetime(from.time)},
                               {"error", ExceptionOf(from.status)}});
}

py::object ReportDamage(const Damage& from) {
  return Report("Damage", {{"file", ToPath(from.file)}, {"message", ToText(from.message)}});
}

py::object ReportLoss(const LostRange& from) {
  return Report("LostRange", {{"start", ToBytes(from.begin)},
                              {"stop", ToBytesOrNone(from.end)},
                              {"reason", ToText(from.reason)}});
}

Stats StatsOf(const Source& source) {
  Check(bindings::CheckOpen(*source.db));
  return WithoutGil([&] { return source.db->GetStats(); });
}

py::object ExplainLookup(const Source& source, const Bytes& key) {
  const auto from = Await([&] { return source.db->Explain(key.view(), source.options()); });
  return Report("Explanation", {FIELD(found),
                                {"steps", Reports(from.steps, ReportStep)},
                                {"value_file", ToText(from.value_file)}});
}

py::object EstimateRange(const Source& source, const Bytes& start, const Bytes& stop) {
  const auto from = Await([&] { return source.db->EstimateRange(start.view(), stop.view()); });
  return Report("RangeEstimate", {FIELD(keys), FIELD(bytes)});
}

py::object BackUp(const Source& source, const Bytes& repository) {
  const auto from = Await([&] { return Backup(*source.db, repository.view()); });
  return Report("BackupReport", {{"backup", ReportBackup(from.backup)},
                                 FIELD(tables_copied),
                                 FIELD(bytes_copied),
                                 FIELD(tables_replaced)});
}

py::object VerifyStore(const Bytes& path) {
  const auto from = Await([&] { return Verify(path.view()); });
  return Report("VerifyReport", {{"damage", Reports(from.damage, ReportDamage)},
                                 FIELD(tables),
                                 FIELD(logs),
                                 FIELD(value_files),
                                 FIELD(entries),
                                 FIELD(bytes)});
}

py::object RepairStore(const Bytes& path) {
  const auto from = Await([&] { return Repair(path.view()); });
  return Report("RepairReport", {{"damage", Reports(from.damage, ReportDamage)},
                                 {"lost", Reports(from.lost, ReportLoss)},
                                 FIELD(entries_saved),
                                 {"originals_directory", ToPath(from.originals_directory)}});
}

template <absl::Status (DB::*kCall)()>
void AwaitCall(const Source& source) {
  Await([&] { return (*source.db.*kCall)(); });
}

}  // namespace

void DefineUpkeep(py::module_& module, py::class_<Source>& source) {
  source.def("close", &AwaitCall<&DB::Close>)
      .def("flush", &AwaitCall<&DB::Flush>)
      .def("compact", &AwaitCall<&DB::Compact>)
      .def("wait_for_compaction", &AwaitCall<&DB::WaitForCompaction>)
      .def("refresh", &AwaitCall<&DB::Refresh>)
      .def("compact_range",
           [](const Source& self, const Bytes& start, const Bytes& stop) {
             Await([&] { return self.db->Compact(start.view(), stop.view()); });
           })
      .def("checkpoint",
           [](const Source& self, const Bytes& directory) {
             Await([&] { return self.db->Checkpoint(directory.view()); });
           })
      .def("export_filter",
           [](const Source& self, double rate) {
             return SharedFilter(Await([&] { return self.db->ExportFilter(rate); }));
           })
      .def("stats", [](const Source& self) { return ReportStats(StatsOf(self)); })
      .def("metrics", [](const Source& self) { return ToPrometheus(StatsOf(self)); })
      .def("explain", &ExplainLookup)
      .def("estimate_range", &EstimateRange)
      .def("backup", &BackUp);

  module.attr("STORE_NUMBERS") = NumbersOf(Stats());
  module.attr("RUN_NUMBERS") = NumbersOf(LevelStats());
  module.def("verify", &VerifyStore)
      .def("repair", &RepairStore)
      .def("list_backups",
           [](const Bytes& repository) {
             return Reports(Await([&] { return ListBackups(repository.view()); }), ReportBackup);
           })
      .def("prune_backups",
           [](const Bytes& repository, size_t keep) {
             return Await([&] { return PruneBackups(repository.view(), keep); });
           })
      .def("restore",
           [](const Bytes& repository, const Bytes& directory, std::optional<uint64_t> id) {
             return ReportBackup(
                 Await([&] { return Restore(repository.view(), directory.view(), id); }));
           });
}

}  // namespace winnow::python

#undef FIELD
