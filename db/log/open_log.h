#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "db/base/file_id_source.h"
#include "db/base/store_counters.h"
#include "db/log/log_writer.h"
#include "db/tree/installer.h"
#include "db/values/value_log.h"

namespace winnow {

// A log that is open for writing, with any ring and value file.
struct OpenLog {
  uint64_t number() const { return writer->id().number; }
  bool broken() const { return writer->broken() || (values && values->broken()); }
  // Records its lengths in `edit`. It must have been synced.
  void CloseIn(Edit& edit) const;

  std::unique_ptr<LogWriter> writer;
  std::optional<ValueLog> values;
  std::mutex values_mutex;  // Held to sync them, which a flush may do once the log has ended.
};

// The steps in a log's life that are the same whoever shares it. An error that leaves the disk in
// doubt halts the store.
class LogKeeper {
 public:
  LogKeeper(Folder folder, const Options& options, FileIdSource& file_ids,
            const ValueFileLoader& value_loader, Installer& installer, const DiskReserve& reserve,
            StoreCounters& counters)
      : folder_(std::move(folder)),
        value_options_({options.large_value_bytes, options.compression}),
        file_ids_(file_ids),
        value_loader_(value_loader),
        installer_(installer),
        reserve_(reserve),
        counters_(counters) {}

  // Makes the files of `log`, adds them to `edit`, and has `install` install that. It does without
  // a ring that cannot be made. After an error no file of it is left.
  absl::Status Create(OpenLog& log, uint64_t ring_bytes, bool has_values, Edit edit,
                      absl::FunctionRef<absl::Status(const Edit&)> install) const;
  // Opens one that another process has made. `values` are those of the manifest that lists it.
  absl::Status Reopen(OpenLog& log, const ListedLog& listed, const ValueFiles& values) const;

  // Writes any large values that have been separated, and then the record. It does not sync, but
  // takes the way that is best if the caller `will_sync`.
  absl::Status Append(OpenLog& log, Sequence first, std::span<const Changes> group,
                      bool will_sync) const;
  absl::Status Drain(OpenLog& log) const { return HaltOnLoss(*log.writer, log.writer->Drain()); }
  absl::Status Sync(OpenLog& log) const;
  absl::StatusOr<ListedValueFile> SyncValues(OpenLog& log) const;

 private:
  // Returns the error that the store has halted with, if the log has lost records.
  absl::Status HaltOnLoss(const LogWriter& log, const absl::Status& status) const {
    return !status.ok() && log.has_lost_records() ? installer_.Halt(status) : status;
  }

  const Folder folder_;
  const ValueOptions value_options_;
  FileIdSource& file_ids_;
  const ValueFileLoader& value_loader_;
  Installer& installer_;
  const DiskReserve& reserve_;
  StoreCounters& counters_;
};

}  // namespace winnow
