// Large values on the write path. A log may have a value file of the same number, which takes the
// values so that the log need hold only their addresses.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "db/format/batch.h"
#include "db/values/value_file.h"
#include "db/values/value_file_writer.h"

namespace winnow {

struct LargeValues {
  size_t count = 0;
  size_t bytes = 0;
};

// Those that a group has yet to separate.
LargeValues CountLargeValues(std::span<const Changes> group, const ValueOptions& options);

// The value file of the open log. Used by one thread at a time.
class ValueLog {
 public:
  // Creates, syncs and opens the file for log `log`. It goes again unless it is installed.
  static absl::StatusOr<ValueLog> Create(const Folder& folder, const ValueFileLoader& loader,
                                         const FileId& log, const ValueOptions& options);

  // That of a log which another process has made, with no values yet as far as this one knows.
  static absl::StatusOr<ValueLog> Reopen(const Folder& folder,
                                         std::shared_ptr<const ValueFile> file,
                                         const ValueOptions& options);
  // Takes note of the values that another process has written for `changes`.
  absl::Status Follow(const Changes& changes);

  struct Separated {
    Changes changes;       // The whole group, with addresses. It lasts until the next call.
    size_t address_bytes;  // Their total size.
  };
  // Makes the records for a group that is numbered from `first`, in memory.
  Separated Separate(std::span<const Changes> group, Sequence first);
  // Writes those records, which must be done before the log takes the changes.
  absl::Status Append();
  // Must be done before the log is synced, so that a durable address has a durable value.
  absl::Status Sync() { return writer_.Sync(); }

  const std::shared_ptr<const ValueFile>& file() const { return file_; }
  uint64_t size() const { return writer_.size(); }
  ListedValueFile listing() const { return writer_.listing(); }
  bool is_synced() const { return writer_.is_synced(); }
  // After a failed append the file ends in unknown bytes, and must take no more.
  bool broken() const { return broken_; }

 private:
  ValueLog(ValueFileWriter writer, std::shared_ptr<const ValueFile> file,
           const ValueOptions& options)
      : writer_(std::move(writer)), file_(std::move(file)), options_(options) {}

  ValueFileWriter writer_;
  std::shared_ptr<const ValueFile> file_;
  ValueOptions options_;
  Scratch compressed_;
  std::string changes_;
  bool broken_ = false;
};

// Where the last value ends that a log's changes point to; 0 if there is none. DataLoss unless all
// are in value file `number`. The message does not name the log.
absl::StatusOr<uint64_t> EndOfValues(const Changes& changes, std::optional<uint64_t> number);

// Reads the values of changes that are numbered from `first`. DataLoss if one is not intact.
absl::Status CheckValues(const Changes& changes, Sequence first, const ValueFile& file);

}  // namespace winnow
