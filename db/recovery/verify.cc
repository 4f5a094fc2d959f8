#include "db/recovery/verify.h"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "db/base/environment.h"
#include "db/format/log.h"
#include "db/format/store_folder.h"
#include "db/recovery/logged_values.h"
#include "db/recovery/recovery.h"
#include "db/recovery/tree_check.h"
#include "db/values/value_scan.h"
#include "table/table_check.h"
#include "util/out_of_memory.h"
#include "util/status.h"

namespace winnow {
namespace {

constexpr int kMostSurveyAttempts = 1000;

struct SurveyedTable {
  absl::StatusOr<std::shared_ptr<const Table>> table;
  std::optional<TableCheck> check = {};
};

struct SurveyedValueFile {
  absl::StatusOr<std::shared_ptr<const ValueFile>> file;
  std::optional<std::vector<absl::Status>> damage = {};
};

// By number. They are kept between attempts, so that each has less to do than the last.
struct SurveyedFiles {
  std::map<uint64_t, SurveyedTable> tables = {};
  std::map<uint64_t, SurveyedValueFile> values = {};
};

absl::StatusOr<std::shared_ptr<const ValueFile>> Shared(absl::StatusOr<ValueFile> file) {
  WINNOW_RETURN_IF_ERROR(file.status());
  return std::make_shared<const ValueFile>(*std::move(file));
}

// One attempt. It ends with Unavailable if a live writer removes a file from under it.
class Surveyor {
 public:
  Surveyor(const Folder& folder, const Inventory& inventory, SurveyedFiles& files)
      : folder_(folder),
        manifest_(inventory.manifest),
        has_own_manifest_(inventory.has_own_manifest),
        tables_(files.tables),
        values_(files.values),
        report_({inventory.damage, manifest_.tables.size(), manifest_.logs.size()}) {
    if (has_own_manifest_) last_sequence_ = manifest_.flushed_sequence;
    report_.value_files = manifest_.value_files.size();
  }

  absl::StatusOr<VerifyReport> Run() {
    WINNOW_RETURN_IF_ERROR(OpenFiles());
    const size_t earlier_damage = report_.damage.size();
    for (size_t i = 0; i < logs_.size(); ++i) {
      const absl::Status status = CheckLog(i);
      const std::string path = folder_.PathOf(LogName(manifest_.logs[i].number));
      const std::string blamed = DamagedFileOf(status);  // It may be a ring, or the log before.
      WINNOW_RETURN_IF_ERROR(NoteDamage(blamed.empty() ? path : blamed, status));
    }
    // A live writer may have removed a log or a ring, or recorded why its sequences jump.
    if (report_.damage.size() > earlier_damage) WINNOW_RETURN_IF_ERROR(CheckManifestStands());
    for (const ListedValueFile& file : manifest_.value_files) {
      WINNOW_RETURN_IF_ERROR(
          NoteDamage(folder_.PathOf(ValueFileName(file.number)), CheckListed(file)));
    }
    for (const ListedTable& table : manifest_.tables) {
      WINNOW_RETURN_IF_ERROR(
          NoteDamage(folder_.PathOf(TableName(table.number)), CheckListed(table)));
    }
    if (!has_own_manifest_) return std::move(report_);
    WINNOW_ASSIGN_OR_RETURN(const std::vector<Damage> misplaced, CheckTableOrder(sound_));
    report_.damage.insert(report_.damage.end(), misplaced.begin(), misplaced.end());
    return std::move(report_);
  }

 private:
  // All are opened before any is checked, since an open file outlives its removal.
  absl::Status OpenFiles() {
    logs_.resize(manifest_.logs.size());
    for (size_t i = logs_.size(); i-- > 0;) logs_[i] = OpenedLog::Open(folder_, manifest_.logs[i]);
    bool any_missing = !OpenValueFiles();
    auto earlier = std::exchange(tables_, {});
    for (const ListedTable& listed : manifest_.tables) {
      auto known = earlier.extract(listed.number);
      if (known && known.mapped().table.ok()) {
        tables_.insert(std::move(known));
        continue;
      }
      auto table = Table::OpenShared(folder_.files(), folder_ / TableName(listed.number));
      any_missing |= absl::IsNotFound(table.status());
      tables_.emplace(listed.number, SurveyedTable{std::move(table)});
    }
    return any_missing ? CheckManifestStands() : absl::OkStatus();
  }

  absl::Status CheckManifestStands() const {
    if (!has_own_manifest_) return absl::OkStatus();
    WINNOW_ASSIGN_OR_RETURN(const Manifest latest, LoadManifest(folder_));
    if (latest == manifest_) return absl::OkStatus();
    return absl::UnavailableError(Cat(folder_.path(), ": changes too fast to be checked"));
  }

  // Returns whether all are there. A log's is opened anew, since it may have grown.
  bool OpenValueFiles() {
    bool are_there = true;
    auto earlier = std::exchange(values_, {});
    for (const ListedValueFile& listed : manifest_.value_files) {
      auto known = earlier.extract(listed.number);
      if (known && known.mapped().file.ok() && !manifest_.ListsLog(listed.number) &&
          (*known.mapped().file)->size() >= listed.bytes) {
        values_.insert(std::move(known));
        continue;
      }
      auto file = Shared(ValueFile::Open(folder_.files(), folder_ / ValueFileName(listed.number),
                                         listed, manifest_.store_id));
      are_there &= !absl::IsNotFound(file.status());
      values_.emplace(listed.number, SurveyedValueFile{std::move(file)});
    }
    return are_there;
  }

  // A power loss may tear the values of records that were never synced, which is no damage.
  absl::Status CheckValuesOf(const ListedLog& log, LogContents contents) {
    if (log.IsOfThisBoot(folder_.files())) contents.durable_bytes = UINT64_MAX;
    const auto own = values_.find(log.number);
    if (own != values_.end() && !own->second.file.ok()) return absl::OkStatus();
    const ValueFile* file = own == values_.end() ? nullptr : own->second.file->get();
    const std::string path = folder_.PathOf(LogName(log.number));
    const absl::StatusOr<uint64_t> bytes = CheckDurableValues(contents, file, path);
    logged_value_bytes_[log.number] = bytes.value_or(0);
    return NoteDamage(file == nullptr ? path : file->path(), bytes.status());
  }

  absl::Status CheckListed(const ListedValueFile& listed) {
    auto& [opened, damage] = values_.at(listed.number);
    const std::string path = folder_.PathOf(ValueFileName(listed.number));
    WINNOW_RETURN_IF_ERROR(ListedFileError(opened.status(), path));
    const uint64_t bytes = std::max(listed.bytes, logged_value_bytes_[listed.number]);
    if (!damage) {
      WINNOW_ASSIGN_OR_RETURN(damage, CheckValueFile(**opened, bytes));
    }
    report_.bytes += bytes;
    for (const absl::Status& error : *damage) WINNOW_RETURN_IF_ERROR(NoteDamage(path, error));
    return absl::OkStatus();
  }

  absl::Status CheckLog(size_t index) {
    const ListedLog& log = manifest_.logs[index];
    const absl::StatusOr<OpenedLog>& file = logs_[index];
    const std::string path = folder_.PathOf(LogName(log.number));
    // After damage, nothing says where the next log should start.
    const std::optional<Sequence> before = std::exchange(last_sequence_, std::nullopt);
    WINNOW_RETURN_IF_ERROR(ListedFileError(file.status(), path));
    WINNOW_ASSIGN_OR_RETURN(const std::string bytes, file->ReadFrom(0));
    report_.bytes += bytes.size();
    const FileId id = {manifest_.store_id, log.number, log.identity};
    const bool is_newest = log == manifest_.logs.back();
    const absl::StatusOr<LogContents> contents = ParseLog(bytes, id, log.closed_bytes, is_newest);
    const bool ends_at_its_length = log.closed_bytes && !is_newest;
    if (!contents.ok() || (contents->dropped_records > 0 && !ends_at_its_length)) {
      const std::string_view within =
          std::string_view{bytes}.substr(0, ends_at_its_length ? *log.closed_bytes : bytes.size());
      return ListLogDamage(path, FindLogRecords(within, log.identity), contents);
    }
    // One is what a failed write leaves.
    if (contents->dropped_records > 1) {
      return DamageError(path, "has ", contents->dropped_records,
                         " intact records past its recorded length of ", *log.closed_bytes,
                         " bytes");
    }
    WINNOW_RETURN_IF_ERROR(CheckValuesOf(log, *contents));
    const std::vector<LogRecord>& records = contents->records;
    for (const LogRecord& record : records) report_.entries += record.changes.count;
    if (!records.empty()) {
      const Sequence last = before.value_or(records.front().first_sequence - 1);
      if (records.front().first_sequence > last + 1 && index > 0 &&
          !manifest_.logs[index - 1].closed_bytes) {
        return GapError(folder_, manifest_.logs[index - 1], log);
      }
      WINNOW_RETURN_IF_ERROR(InFile(path, CheckSequences(records, last)));
    }
    if (has_own_manifest_) {
      last_sequence_ = records.empty() ? before : records.back().last_sequence();
    }
    return absl::OkStatus();
  }

  // Parsing stops at the first fault. This lists that one, and each later stretch of bad bytes.
  absl::Status ListLogDamage(const std::string& path, const std::vector<LogRecord>& records,
                             const absl::StatusOr<LogContents>& contents) {
    WINNOW_RETURN_IF_ERROR(NoteDamage(path, InFile(path, contents.status())));
    uint64_t good_end = kFileHeaderBytes;
    for (const LogRecord& record : records) {
      const std::string fault = Cat("the record at offset ", good_end, " is damaged");
      if (record.offset != good_end && fault != MessageOf(contents.status())) {
        report_.damage.push_back({path, Cat(path, ": ", fault, ", and intact ones follow it")});
      }
      good_end = record.end;
      report_.entries += record.changes.count;
    }
    return absl::OkStatus();
  }

  absl::Status CheckListed(const ListedTable& listed) {
    auto& [opened, check] = tables_.at(listed.number);
    WINNOW_RETURN_IF_ERROR(
        ListedFileError(opened.status(), folder_.PathOf(TableName(listed.number))));
    const std::shared_ptr<const Table>& table = *opened;
    if (!check) {
      WINNOW_ASSIGN_OR_RETURN(check, CheckTable(*table));
    }
    report_.bytes += table->file_bytes();
    report_.entries += check->entries;
    for (const TableDamage& damage : check->damage) {
      report_.damage.push_back({table->path(), std::string(MessageOf(damage.error))});
    }
    if (!has_own_manifest_) return absl::OkStatus();
    WINNOW_RETURN_IF_ERROR(CheckListedTable(*table, listed, manifest_.store_id));
    if (table->properties().largest_sequence > manifest_.flushed_sequence) {
      return DamageError(table->path(), "holds changes newer than the manifest allows");
    }
    for (const auto& [number, bytes] : table->properties().value_file_uses) {
      if (!values_.contains(number)) return UnlistedValuesError(*table, number);
    }
    if (check->damage.empty() && listed.place.standing != Standing::kQuarantined) {
      sound_.push_back({table});
    }
    return absl::OkStatus();
  }

  // Returns any other error.
  absl::Status NoteDamage(const std::string& path, const absl::Status& status) {
    if (!IsDamage(status)) return status;
    report_.damage.push_back({path, std::string(MessageOf(status))});
    return absl::OkStatus();
  }

  const Folder& folder_;
  const Manifest& manifest_;
  const bool has_own_manifest_;
  std::map<uint64_t, SurveyedTable>& tables_;
  std::map<uint64_t, SurveyedValueFile>& values_;
  std::map<uint64_t, uint64_t> logged_value_bytes_;  // What each log's durable records need.
  std::vector<absl::StatusOr<OpenedLog>> logs_;
  std::optional<Sequence> last_sequence_;
  std::vector<TableRef> sound_;
  VerifyReport report_;
};

}  // namespace

absl::StatusOr<Survey> SurveyStore(const Folder& folder) {
  SurveyedFiles files;
  std::optional<Manifest> tried;
  for (int attempts = 1;; ++attempts) {
    WINNOW_ASSIGN_OR_RETURN(Inventory inventory, TakeInventory(folder));
    absl::StatusOr<VerifyReport> report = Surveyor(folder, inventory, files).Run();
    if (report.ok()) return Survey{std::move(inventory), *std::move(report)};
    if (!absl::IsUnavailable(report.status()) || tried == inventory.manifest ||
        attempts == kMostSurveyAttempts) {
      return report.status();
    }
    tried = std::move(inventory.manifest);
  }
}

absl::StatusOr<VerifyReport> VerifyIn(const Environment& environment, std::string_view path) {
  WINNOW_ASSIGN_OR_RETURN(
      const Folder folder,
      OpenStoreFolder(environment.LimitedFiles({.read_only = true}), std::string(path)));
  WINNOW_ASSIGN_OR_RETURN(Survey survey, SurveyStore(folder));
  return std::move(survey.report);
}

absl::StatusOr<VerifyReport> Verify(std::string_view path) {
  return CatchOutOfMemory([&] { return VerifyIn({}, path); });
}

}  // namespace winnow
