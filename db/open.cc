// Opening a store: from a path to its parts, wired together.
#include <utility>

#include "db/base/environment.h"
#include "db/check_options.h"
#include "db/db_parts.h"
#include "db/format/store_folder.h"
#include "db/recovery/recovery.h"
#include "util/status.h"

namespace winnow {
namespace {

// Checks the folder, and for a writer locks it, after creating it if need be.
absl::StatusOr<FolderKind> EnterFolder(StoreContext& context, std::unique_ptr<Directory>& lock) {
  FileSystem& files = *context.files;
  const std::string& directory = context.directory;
  const bool may_create = context.options.create_if_missing && !context.options.read_only;
  const auto inspect = [&]() -> absl::StatusOr<FolderKind> {
    WINNOW_ASSIGN_OR_RETURN(const FolderKind kind, InspectFolder(files, directory));
    if (kind != FolderKind::kEmpty || !may_create) {
      WINNOW_RETURN_IF_ERROR(RequireStore(kind, directory));
    }
    return kind;
  };
  WINNOW_ASSIGN_OR_RETURN(const FolderKind kind, inspect());
  if (context.options.read_only) return kind;
  if (kind == FolderKind::kEmpty) WINNOW_RETURN_IF_ERROR(CreateDirectories(files, directory));
  WINNOW_ASSIGN_OR_RETURN(lock, LockFolder(files, directory));
  return inspect();  // Another writer may have come and gone before the lock was taken.
}

// Reports the loss, and keeps a log that still has intact records from being removed.
absl::Status NoteDroppedTail(StoreContext& context, const DroppedTail& tail) {
  std::string message = Cat(tail.path, ": dropped ", tail.bytes, " bytes from offset ", tail.offset,
                            ", which no sync is known to have covered");
  if (tail.has_intact_records && !context.options.read_only) {
    const std::string kept = Cat(tail.path, ".damaged");
    WINNOW_ASSIGN_OR_RETURN(const auto log, context.files->OpenFile(tail.path));
    context.files->Remove(kept).IgnoreError();  // An earlier Open may have died while copying.
    WINNOW_RETURN_IF_ERROR(LinkOrCopy(*context.files, tail.path, *log, kept));
    message += Cat("; they hold intact records, so the log is kept as ", kept);
  }
  // To a reader, a torn tail is most likely a record that the writer is appending.
  if (tail.has_intact_records || !context.options.read_only) {
    context.ReportError(Event::Kind::kRecoveryLoss, absl::DataLossError(message));
  }
  return absl::OkStatus();
}

absl::Status StartWriter(const Environment& environment, std::shared_ptr<Memtable> memtable,
                         bool is_new, DB::Parts& parts) {
  StoreContext& context = parts.reader->context();
  std::shared_ptr<Executor> executor = environment.executor;
  if (executor == nullptr) {
    WINNOW_ASSIGN_OR_RETURN(executor, NewThreadExecutor(context.options.background_threads));
  }
  parts.writer.emplace(*parts.reader, *parts.installer, std::move(executor), std::move(memtable));
  const absl::Status status = parts.writer->Start();
  // A full disk must not keep anybody from reading.
  if (is_new || !absl::IsResourceExhausted(status)) WINNOW_RETURN_IF_ERROR(status);
  WINNOW_RETURN_IF_ERROR(parts.installer->halted());
  RecordLockHolder(*context.files, context.directory);
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<DB::Parts>> OpenParts(const Environment& environment,
                                                     std::string_view path,
                                                     const Options& options) {
  WINNOW_RETURN_IF_ERROR(CheckOptions(options));
  const auto context = std::make_shared<StoreContext>(environment, path, options);
  auto parts = std::make_unique<DB::Parts>();
  WINNOW_ASSIGN_OR_RETURN(const FolderKind kind, EnterFolder(*context, parts->lock));
  const bool is_new = kind == FolderKind::kEmpty;
  WINNOW_ASSIGN_OR_RETURN(Recovered recovered,
                          is_new ? NewStoreState(*context) : Recover(*context));
  if (recovered.dropped_tail) {
    WINNOW_RETURN_IF_ERROR(NoteDroppedTail(*context, *recovered.dropped_tail));
  }
  parts->reader = std::make_shared<Reader>(context);
  parts->reader->last_visible() = recovered.last_sequence;
  parts->installer.emplace(*context, parts->reader->views(), parts->lock.get(),
                           std::move(recovered.state));
  if (!options.read_only) {
    WINNOW_RETURN_IF_ERROR(StartWriter(environment, std::move(recovered.memtable), is_new, *parts));
  }
  return parts;
}

}  // namespace

absl::StatusOr<std::unique_ptr<DB>> OpenIn(const Environment& environment, std::string_view path,
                                           const Options& options) {
  absl::StatusOr<std::unique_ptr<DB::Parts>> parts = OpenParts(environment, path, options);
  if (!parts.ok()) return WithRepairAdvice(parts.status(), path);
  return std::make_unique<DB>(*std::move(parts));
}

absl::StatusOr<std::unique_ptr<DB>> DB::Open(std::string_view path, const Options& options) {
  return OpenIn({}, path, options);
}

}  // namespace winnow
