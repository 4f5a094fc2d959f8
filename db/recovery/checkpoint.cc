#include "db/recovery/checkpoint.h"

#include <string>
#include <vector>

#include "db/compaction/jobs.h"
#include "db/compaction/run_writer.h"
#include "db/format/file_names.h"
#include "util/status.h"

namespace winnow {
namespace {

absl::Status FillCheckpoint(StoreContext& context, const ReadView& view, Sequence sequence,
                            const std::string& directory) {
  FileSystem& files = *context.files;
  const Version& version = view.tree->version();
  for (const Tree::Run& run : view.tree->runs()) {
    for (const Table* table : run.files) {
      WINNOW_RETURN_IF_ERROR(LinkOrCopy(files, table->path(), table->file(),
                                        TablePath(directory, table->id().number)));
    }
  }
  Manifest manifest = {.store_id = context.file_ids.store_id(),
                       .flushed_sequence = sequence,
                       .time = context.clock.Now()};
  MergeInput input = MemtableInput(view.memtables, version, {.time = manifest.time});
  input.last_sequence = sequence;
  CompactionStream stream(std::move(input));
  WINNOW_ASSIGN_OR_RETURN(manifest.tables, WriteRun(context, stream, {directory}));
  for (ListedTable& table : version.ListTables()) manifest.tables.push_back(std::move(table));
  manifest.next_file_number = context.file_ids.next_number();
  WINNOW_RETURN_IF_ERROR(
      WriteSyncedFile(files, PathIn(directory, kManifestName), EncodeManifest(manifest)));
  return SyncDirectory(files, directory);
}

void RemoveFolder(FileSystem& files, const std::string& directory) {
  for (const std::string& name : files.List(directory).value_or(std::vector<std::string>())) {
    files.Remove(PathIn(directory, name)).IgnoreError();
  }
  files.Remove(directory).IgnoreError();
}

}  // namespace

absl::Status WriteCheckpoint(StoreContext& context, const ReadView& view, Sequence sequence,
                             std::string_view directory) {
  while (directory.size() > 1 && directory.ends_with('/')) directory.remove_suffix(1);
  if (directory.empty() || directory.find('\0') != std::string_view::npos) {
    return absl::InvalidArgumentError("a checkpoint's path must not be empty or hold a NUL byte");
  }
  FileSystem& files = *context.files;
  const std::string target(directory);
  absl::Status existing = files.OpenDirectory(target).status();
  if (existing.ok() || absl::IsFailedPrecondition(existing)) {
    return absl::AlreadyExistsError(
        Cat(target, ": already exists, and a checkpoint needs a new folder"));
  }
  if (!absl::IsNotFound(existing)) return existing;

  const std::string staged = Cat(target, ".partial-", absl::Hex(context.file_ids.Next().identity));
  absl::Status status = CreateDirectories(files, staged);
  if (status.ok()) status = FillCheckpoint(context, view, sequence, staged);
  if (status.ok()) status = files.Rename(staged, target);
  if (status.ok()) return SyncDirectory(files, ParentDirectory(target));
  RemoveFolder(files, staged);
  return status;
}

}  // namespace winnow
