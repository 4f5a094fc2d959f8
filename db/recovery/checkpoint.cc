#include "db/recovery/checkpoint.h"

#include <string>
#include <utility>

#include "db/compaction/jobs.h"
#include "db/compaction/run_writer.h"
#include "db/format/file_names.h"
#include "util/out_of_memory.h"
#include "util/status.h"

namespace winnow {
namespace {

absl::Status FillCheckpoint(const TableOutput& store, const ReadView& view, const Moment& moment,
                            const std::string& directory) {
  FileSystem& files = store.folder.files();
  TableOutput copy = store;
  WINNOW_ASSIGN_OR_RETURN(copy.folder, store.folder.OpenFolder(directory));
  for (const TableRef& table : view.tree->version().Tables()) {
    const std::string name = TableName(table->id().number);
    WINNOW_RETURN_IF_ERROR(
        LinkOrCopy(files, store.folder / name, table->file(), copy.folder / name));
  }

  for (const ValueFileRef& file : view.values->files()) {
    if (file.is_logged) continue;
    const std::string name = ValueFileName(file.number());
    WINNOW_RETURN_IF_ERROR(LinkOrCopy(files, store.folder / name, *file.file, copy.folder / name));
  }
  WINNOW_ASSIGN_OR_RETURN(const Manifest manifest, CaptureMoment(copy, view, moment));
  WINNOW_RETURN_IF_ERROR(
      WriteSyncedFile(files, copy.folder / kManifestName, EncodeManifest(manifest)));
  return copy.folder.Sync();
}

}  // namespace

absl::StatusOr<Manifest> CaptureMoment(const TableOutput& output, const ReadView& view,
                                       const Moment& moment) {
  const Version& version = view.tree->version();
  Manifest manifest = {.store_id = output.file_ids.store_id(),
                       .flushed_sequence = moment.sequence,
                       .time = moment.time,
                       .reserved_prefix = view.reserved.number()};
  MergeInput input = MemtableInput(view.memtables, {.time = moment.time});
  input.older = {[&](std::string_view key) { return view.tree->MayHold(key, 0); },
                 [&](const KeyRange& range) { return view.tree->Overlaps(range, 0); }};
  input.last_sequence = moment.sequence;
  // A log's value file is still growing, so it cannot be shared.
  RunSpec spec;
  for (const ValueFileRef& file : view.values->files()) {
    if (file.is_logged) {
      spec.collection.files.emplace(file.number(), file.file);
    } else {
      manifest.value_files.push_back(file.listing());
    }
  }
  CompactionStream stream(std::move(input));
  WINNOW_ASSIGN_OR_RETURN(WrittenRun written, WriteRun(output, stream, spec));
  manifest.tables = std::move(written.tables);
  for (const ListedValueFile& file : written.value_files) manifest.value_files.push_back(file);
  for (ListedTable& table : version.ListTables()) manifest.tables.push_back(std::move(table));
  manifest.next_file_number = output.file_ids.next_number();
  return manifest;
}

absl::Status WriteCheckpoint(const TableOutput& store, const ReadView& view, const Moment& moment,
                             std::string_view directory) {
  while (directory.size() > 1 && directory.ends_with('/')) directory.remove_suffix(1);
  if (directory.empty() || directory.find('\0') != std::string_view::npos) {
    return absl::InvalidArgumentError("a checkpoint's path must not be empty or hold a NUL byte");
  }
  FileSystem& files = store.folder.files();
  const std::string target(directory);
  absl::Status existing = files.OpenDirectory(target).status();
  if (existing.ok() || absl::IsFailedPrecondition(existing)) {
    return absl::AlreadyExistsError(
        Cat(target, ": already exists, and a checkpoint needs a new folder"));
  }
  if (!absl::IsNotFound(existing)) return existing;

  const std::string staged = Cat(target, ".partial-", absl::Hex(store.file_ids.Next().identity));
  absl::Status status = CatchOutOfMemory([&] {
    WINNOW_RETURN_IF_ERROR(
        CreateDirectories(files, staged, store.folder.PermissionsForCopy(kManifestName)));
    WINNOW_RETURN_IF_ERROR(SyncParents(files, staged));
    WINNOW_RETURN_IF_ERROR(FillCheckpoint(store, view, moment, staged));
    return files.Rename(staged, target);
  });
  if (status.ok()) return SyncDirectory(files, ParentDirectory(target));
  RemoveFolder(files, staged).IgnoreError();
  return status;
}

}  // namespace winnow
