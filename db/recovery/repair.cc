// Repair changes a store in one step, by replacing its manifest. Before that step it only adds
// files, and after it, it only removes names whose files it has kept. So it may stop anywhere.
#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "db/format/store_folder.h"
#include "db/recovery/repair_tables.h"
#include "db/recovery/verify.h"
#include "filter/table_filter.h"
#include "table/table.h"
#include "util/out_of_memory.h"
#include "util/status.h"

namespace winnow {
namespace {

constexpr std::string_view kStagingName = "repair.tmp";
constexpr std::string_view kReportName = "REPORT";

// Removes the staging folder, and first those of its files that were linked into the store for a
// manifest that never came: they would make the real one look out of date.
absl::Status ClearStaging(const Folder& store) {
  const Path staging = store / kStagingName;
  const absl::StatusOr<std::vector<std::string>> names = store.files().List(staging);
  if (!names.ok()) return absl::IsNotFound(names.status()) ? absl::OkStatus() : names.status();
  const absl::StatusOr<Manifest> manifest = LoadManifest(store);
  for (const std::string& name : *names) {
    const std::optional<NumberedFile> file = NumberedFile::Parse(name);
    if (manifest.ok() && file && file->number >= manifest->next_file_number) {
      store.Remove(name).IgnoreError();
    }
  }
  WINNOW_RETURN_IF_ERROR(store.Sync());
  return RemoveFolder(store.files(), staging);
}

// A store does not record its options, but its newest readable table shows those that matter most.
Options OptionsOfNewestTable(const Folder& store, const Inventory& inventory) {
  Options options;
  if (inventory.manifest.value_files.empty()) options.large_value_bytes = 0;
  for (auto file = inventory.files.rbegin(); file != inventory.files.rend(); ++file) {
    const absl::StatusOr<Table> table = Table::Open(store.files(), store / file->name.name());
    if (!table.ok() || !IsKnownCompression(table->properties().compression)) continue;
    options.compression = table->properties().compression;
    const auto filter = TableFilterInfo::Parse(table->ReadSection(Section::kFilter).value_or(""));
    if (filter.ok()) options.filter.prefix = filter->prefix;
    const auto ranges =
        RangeFilterInfo::Parse(table->ReadSection(Section::kRangeFilter).value_or(""));
    if (ranges.ok()) options.filter.range_bits_per_key = ranges->bits_per_key;
    break;
  }
  return options;
}

std::string DescribeRepair(const RepairReport& report) {
  const auto quote = [](const std::string& key) { return Cat("\"", absl::CHexEscape(key), "\""); };
  std::string text;
  for (const Damage& damage : report.damage) text += Cat("damage: ", damage.message, "\n");
  for (const LostRange& range : report.lost) {
    text += Cat("lost: from ", quote(range.begin), " to ",
                range.end ? quote(*range.end) : "the end", ": ", range.reason, "\n");
  }
  return Cat(text, "entries saved: ", report.entries_saved, "\n");
}

// Puts a rebuilt tree in the place of the old one.
class TreeReplacer {
 public:
  TreeReplacer(const Folder& store, const Folder& staging, const Inventory& inventory,
               const RebuiltTree& tree)
      : store_(store), staging_(staging), tree_(tree) {
    // Unlisted files are kept too: they may hold what is lost, and Open would remove them.
    for (const FoundFile& file : inventory.files) replaced_.insert(file.name.name());
    for (const std::string& name : tree.manifest.FileNames()) replaced_.erase(name);
  }

  absl::Status Replace(RepairReport& report) {
    WINNOW_ASSIGN_OR_RETURN(const Path originals, CreateOriginalsFolder());
    report.originals_directory = originals.text();
    StoreOutcome outcome = {KeepOriginals(originals, report)};
    if (outcome.status.ok()) outcome.status = LinkNewFiles();
    if (outcome.status.ok()) outcome = StoreManifest(store_, tree_.manifest);
    if (!outcome.status.ok()) {
      if (!outcome.in_doubt) RemoveFolder(store_.files(), originals).IgnoreError();
      return outcome.status;
    }
    // The store is whole by now, and the report matters more than a name that stays behind.
    for (const std::string& name : replaced_) store_.Remove(name).IgnoreError();
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<Path> CreateOriginalsFolder() {
    for (uint64_t number = 1;; ++number) {
      Path folder = store_ / Cat("originals-", number);
      const absl::Status status = store_.files().CreateDirectory(folder);
      if (status.ok()) return folder;
      if (!absl::IsAlreadyExists(status)) return status;
    }
  }

  // The report is kept with them, since a crash at the end would lose the one that is returned.
  absl::Status KeepOriginals(const Path& path, const RepairReport& report) {
    WINNOW_ASSIGN_OR_RETURN(const Folder originals, store_.OpenFolder(path));
    for (const std::string& name : replaced_) {
      WINNOW_RETURN_IF_ERROR(Share(name, store_, originals));
    }
    const absl::Status status = Share(kManifestName, store_, originals);
    if (!absl::IsNotFound(status)) WINNOW_RETURN_IF_ERROR(status);
    WINNOW_RETURN_IF_ERROR(
        WriteSyncedFile(store_.files(), originals / kReportName, DescribeRepair(report)));
    return originals.Sync();
  }

  absl::Status LinkNewFiles() {
    WINNOW_RETURN_IF_ERROR(staging_.Sync());
    for (const ListedFile& file : tree_.manifest.DataFiles()) {
      if (file.name.number < tree_.first_new_number) continue;
      WINNOW_RETURN_IF_ERROR(Share(file.name.name(), staging_, store_));
    }
    return absl::OkStatus();
  }

  static absl::Status Share(std::string_view name, const Folder& from, const Folder& to) {
    WINNOW_ASSIGN_OR_RETURN(const auto file, from.OpenFile(name));
    return LinkOrCopy(from.files(), from / name, *file, to / name);
  }

  const Folder& store_;
  const Folder& staging_;
  const RebuiltTree& tree_;
  std::set<std::string> replaced_;
};

absl::StatusOr<RepairReport> RepairSurveyed(const Environment& environment, const Folder& store,
                                            const Survey& survey) {
  const Inventory& inventory = survey.inventory;
  const uint64_t after_files = inventory.files.empty() ? 1 : inventory.files.back().name.number + 1;
  FileIdSource file_ids(environment.ChooseSeed());
  file_ids.Resume(inventory.manifest.store_id,
                  std::max(inventory.manifest.next_file_number, after_files));
  file_ids.SetReservedPrefix(inventory.manifest.reserved_prefix);
  WINNOW_RETURN_IF_ERROR(store.files().CreateDirectory(store / kStagingName));
  WINNOW_RETURN_IF_ERROR(store.Sync());
  WINNOW_ASSIGN_OR_RETURN(const Folder staging, store.OpenFolder(store / kStagingName));
  const Options options = OptionsOfNewestTable(store, inventory);
  const TableOutput output(staging, file_ids, options, environment.tuning.WithDefaults(options));
  WINNOW_ASSIGN_OR_RETURN(const RebuiltTree tree, RebuildTree(store, survey, output));
  RepairReport report = {survey.report.damage, tree.lost, tree.entries};
  WINNOW_RETURN_IF_ERROR(TreeReplacer(store, staging, inventory, tree).Replace(report));
  return report;
}

}  // namespace

absl::StatusOr<RepairReport> RepairIn(const Environment& environment, std::string_view path) {
  WINNOW_ASSIGN_OR_RETURN(const Folder store,
                          OpenStoreFolder(environment.LimitedFiles({}), std::string(path)));
  // No lock file may be made in a folder that is not a store.
  WINNOW_RETURN_IF_ERROR(TakeInventory(store).status());
  WINNOW_ASSIGN_OR_RETURN(const auto lock, LockFolder(store));
  WINNOW_RETURN_IF_ERROR(ClearStaging(store));
  WINNOW_ASSIGN_OR_RETURN(const Survey survey, SurveyStore(store));
  if (survey.report.ok()) return RepairReport{.entries_saved = survey.report.entries};

  RecordLockHolder(*lock);
  absl::StatusOr<RepairReport> report =
      CatchOutOfMemory([&] { return RepairSurveyed(environment, store, survey); });
  ClearStaging(store).IgnoreError();
  return report;
}

absl::StatusOr<RepairReport> Repair(std::string_view path) {
  return CatchOutOfMemory([&] { return RepairIn({}, path); });
}

}  // namespace winnow
