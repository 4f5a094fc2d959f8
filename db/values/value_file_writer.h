#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "db/format/manifest.h"
#include "db/values/value_record.h"
#include "table/file_header.h"
#include "table/value_address.h"
#include "util/folder.h"
#include "winnow/options.h"

namespace winnow {

// Which values go to value files, and how.
struct ValueOptions {
  bool Separates(const Entry& entry) const {
    return entry.value.size() >= large_value_bytes && large_value_bytes > 0 &&
           (entry.kind == EntryKind::kPut || entry.kind == EntryKind::kExpiringPut);
  }

  size_t large_value_bytes = 0;
  Compression compression = Compression::kNone;
};

// Appends records to a new value file. After an error it must take no more.
class ValueFileWriter {
 public:
  // Creates the file and writes its header. After an error the caller must remove the file.
  static absl::StatusOr<ValueFileWriter> Create(const Folder& folder, const FileId& id);

  // One that another process has created. Seek must come before each append.
  static absl::StatusOr<ValueFileWriter> Reopen(const Folder& folder, const FileId& id);
  // Goes on after the first `size` bytes, which others may have written.
  void Seek(uint64_t size) {
    file_->Seek(size);
    size_ = size;
  }

  // Adds a record for the put `entry`, in memory.
  ValueAddress Add(const Entry& entry, const PackedBytes& value);
  ValueAddress AddRaw(std::string_view bytes);
  size_t unwritten_bytes() const { return unwritten_.size(); }
  void DropUnwritten() { unwritten_.clear(); }

  // Hands those records to the file, with one call.
  absl::Status WriteOut();
  absl::Status Sync();

  bool is_synced() const { return synced_bytes_ == size_; }
  // Up to the end of the last record that was written out.
  uint64_t size() const { return size_; }
  ListedValueFile listing() const { return {id_.number, id_.identity, size_}; }

 private:
  ValueFileWriter(std::unique_ptr<NewFile> file, const FileId& id)
      : file_(std::move(file)), id_(id) {}

  std::unique_ptr<NewFile> file_;
  FileId id_;
  std::string unwritten_;
  uint64_t size_ = kFileHeaderBytes;
  uint64_t synced_bytes_ = 0;
  uint64_t written_back_bytes_ = 0;
};

}  // namespace winnow
