// Repair changes a store in one step, by replacing its manifest. Before that step it only adds
// files, and after it, it only removes names whose files it has kept. So it may stop anywhere.
#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/escaping.h"
#include "db/format/store_folder.h"
#include "db/recovery/repair_tables.h"
#include "db/recovery/verify.h"
#include "filter/table_filter.h"
#include "table/table.h"
#include "util/status.h"

namespace winnow {
namespace {

constexpr std::string_view kStagingName = "repair.tmp";
constexpr std::string_view kReportName = "REPORT";

absl::Status RemoveFlatFolder(FileSystem& files, const std::string& folder) {
  WINNOW_ASSIGN_OR_RETURN(const std::vector<std::string> names, files.List(folder));
  for (const std::string& name : names) WINNOW_RETURN_IF_ERROR(files.Remove(PathIn(folder, name)));
  return files.Remove(folder);
}

// Removes the staging folder, and first those of its tables that were linked into the store for a
// manifest that never came: they would make the real one look out of date.
absl::Status ClearStaging(FileSystem& files, const std::string& directory, Directory& handle) {
  const std::string staging = PathIn(directory, kStagingName);
  const absl::StatusOr<std::vector<std::string>> names = files.List(staging);
  if (!names.ok()) return absl::IsNotFound(names.status()) ? absl::OkStatus() : names.status();
  const absl::StatusOr<Manifest> manifest = LoadManifest(files, directory);
  for (const std::string& name : *names) {
    const std::optional<NumberedFile> file = NumberedFile::Parse(name);
    if (manifest.ok() && file && file->number >= manifest->next_file_number) {
      files.Remove(file->PathIn(directory)).IgnoreError();
    }
  }
  WINNOW_RETURN_IF_ERROR(handle.Sync());
  return RemoveFlatFolder(files, staging);
}

// A store does not record its options, but its newest readable table shows those that matter most.
Options OptionsOfNewestTable(FileSystem& files, const std::string& directory,
                             const Inventory& inventory) {
  Options options;
  for (auto file = inventory.files.rbegin(); file != inventory.files.rend(); ++file) {
    const absl::StatusOr<Table> table = Table::Open(files, file->name.PathIn(directory));
    if (!table.ok() || !IsKnownCompression(table->properties().compression)) continue;
    options.compression = table->properties().compression;
    const auto filter = TableFilterInfo::Parse(table->ReadSection(Section::kFilter).value_or(""));
    if (filter.ok()) options.filter.prefix = filter->prefix;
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
  TreeReplacer(StoreContext& context, Directory& handle, const Inventory& inventory,
               const RebuiltTree& tree)
      : files_(*context.files), directory_(context.directory), handle_(handle), tree_(tree) {
    // Unlisted files are kept too: they may hold what is lost, and Open would remove them.
    for (const FoundFile& file : inventory.files) replaced_.insert(file.name.name());
    for (const ListedTable& table : tree.manifest.tables) {
      replaced_.erase(NumberedFile{FileType::kTable, table.number}.name());
    }
  }

  absl::Status Replace(RepairReport& report) {
    WINNOW_ASSIGN_OR_RETURN(report.originals_directory, CreateOriginalsFolder());
    StoreOutcome outcome = {KeepOriginals(report)};
    if (outcome.status.ok()) outcome.status = LinkNewTables();
    if (outcome.status.ok()) outcome = StoreManifest(files_, directory_, handle_, tree_.manifest);
    if (!outcome.status.ok()) {
      if (!outcome.in_doubt) RemoveFlatFolder(files_, report.originals_directory).IgnoreError();
      return outcome.status;
    }
    // The store is whole by now, and the report matters more than a name that stays behind.
    for (const std::string& name : replaced_) files_.Remove(PathIn(directory_, name)).IgnoreError();
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<std::string> CreateOriginalsFolder() {
    for (uint64_t number = 1;; ++number) {
      std::string folder = PathIn(directory_, Cat("originals-", number));
      const absl::Status status = files_.CreateDirectory(folder);
      if (status.ok()) return folder;
      if (!absl::IsAlreadyExists(status)) return status;
    }
  }

  // The report is kept with them, since a crash at the end would lose the one that is returned.
  absl::Status KeepOriginals(const RepairReport& report) {
    const std::string& folder = report.originals_directory;
    for (const std::string& name : replaced_) {
      WINNOW_RETURN_IF_ERROR(Share(name, directory_, folder));
    }
    const absl::Status status = Share(kManifestName, directory_, folder);
    if (!absl::IsNotFound(status)) WINNOW_RETURN_IF_ERROR(status);
    WINNOW_RETURN_IF_ERROR(
        WriteSyncedFile(files_, PathIn(folder, kReportName), DescribeRepair(report)));
    return SyncDirectory(files_, folder);
  }

  absl::Status LinkNewTables() {
    const std::string staging = PathIn(directory_, kStagingName);
    WINNOW_RETURN_IF_ERROR(SyncDirectory(files_, staging));
    for (const ListedTable& table : tree_.manifest.tables) {
      if (table.number < tree_.first_new_number) continue;
      WINNOW_RETURN_IF_ERROR(
          Share(NumberedFile{FileType::kTable, table.number}.name(), staging, directory_));
    }
    return absl::OkStatus();
  }

  absl::Status Share(std::string_view name, const std::string& from, const std::string& to) {
    WINNOW_ASSIGN_OR_RETURN(const auto file, files_.OpenFile(PathIn(from, name)));
    return LinkOrCopy(files_, PathIn(from, name), *file, PathIn(to, name));
  }

  FileSystem& files_;
  const std::string& directory_;
  Directory& handle_;
  const RebuiltTree& tree_;
  std::set<std::string> replaced_;
};

absl::StatusOr<RepairReport> RepairSurveyed(StoreContext& context, Directory& handle,
                                            const Survey& survey) {
  const Inventory& inventory = survey.inventory;
  const uint64_t after_files = inventory.files.empty() ? 1 : inventory.files.back().name.number + 1;
  context.file_ids.Resume(inventory.manifest.store_id,
                          std::max(inventory.manifest.next_file_number, after_files));
  const std::string staging = PathIn(context.directory, kStagingName);
  WINNOW_RETURN_IF_ERROR(CreateDirectories(*context.files, staging));
  WINNOW_ASSIGN_OR_RETURN(const RebuiltTree tree, RebuildTree(context, survey, staging));
  RepairReport report = {survey.report.damage, tree.lost, tree.entries};
  WINNOW_RETURN_IF_ERROR(TreeReplacer(context, handle, inventory, tree).Replace(report));
  return report;
}

}  // namespace

absl::StatusOr<RepairReport> RepairIn(const Environment& environment, std::string_view path) {
  const StoreContext reading(environment, path, {});
  FileSystem& files = *reading.files;
  const std::string& directory = reading.directory;
  WINNOW_ASSIGN_OR_RETURN(const FolderKind kind, InspectFolder(files, directory));
  if (kind == FolderKind::kEmpty) return RequireStore(kind, directory);
  WINNOW_ASSIGN_OR_RETURN(const auto lock, LockFolder(files, directory));
  WINNOW_RETURN_IF_ERROR(ClearStaging(files, directory, *lock));
  WINNOW_ASSIGN_OR_RETURN(const Survey survey, SurveyStore(reading));
  if (survey.report.ok()) return RepairReport{.entries_saved = survey.report.entries};

  RecordLockHolder(files, directory);
  StoreContext writing(environment, path, OptionsOfNewestTable(files, directory, survey.inventory));
  absl::StatusOr<RepairReport> report = RepairSurveyed(writing, *lock, survey);
  ClearStaging(files, directory, *lock).IgnoreError();
  return report;
}

absl::StatusOr<RepairReport> Repair(std::string_view path) { return RepairIn({}, path); }

}  // namespace winnow
