#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "db/base/file_id_source.h"
#include "db/values/value_file.h"
#include "db/values/value_file_writer.h"

namespace winnow {

// The value files whose values a merge copies, so that its tables do not need those files.
struct Collection {
  enum class Loss {
    kFailMerge,
    kKeepAddress,
    kCopyDamage,  // Its bytes go to the new file as they are, where they fail their checksum too.
    kDeleteKey,   // To drop the entry would uncover an older value.
  };

  // By number. Null for a file that is gone.
  std::map<uint64_t, std::shared_ptr<const ValueFile>> files = {};
  // Decides what becomes of an entry whose value is damaged.
  std::function<Loss(const Entry&, const absl::Status&)> on_damage =
      [](const Entry&, const absl::Status&) { return Loss::kFailMerge; };
};

// Writes the value files that go with a merge's tables. They take the values of the collected
// files, and any large value that an entry still holds itself.
class ValueMover {
 public:
  // A file ends once it has `file_bytes`. The references must outlive this object.
  ValueMover(const Folder& folder, FileIdSource& file_ids, const ValueOptions& options,
             uint64_t file_bytes, const Collection& collection)
      : folder_(folder),
        file_ids_(file_ids),
        options_(options),
        file_bytes_(file_bytes),
        collection_(collection) {}

  bool Moves(const Entry& entry) const {
    return IsLarge(entry.kind) ? collection_.files.contains(ValueAddress::Of(entry).file)
                               : options_.Separates(entry);
  }

  // The entry to write in place of one that it moves. That lasts until the next call.
  absl::StatusOr<Entry> Move(const Entry& entry);

  // Writes what is left, and syncs it.
  absl::Status Finish();

  // After an error too, when the caller must remove them.
  std::vector<ListedValueFile> TakeFiles() { return std::move(files_); }

 private:
  absl::StatusOr<PackedBytes> PackedValue(const Entry& entry);
  absl::StatusOr<std::string_view> DamagedBytes(const ValueAddress& address);
  absl::Status BeginFile();

  const Folder& folder_;
  FileIdSource& file_ids_;
  const ValueOptions options_;
  const uint64_t file_bytes_;
  const Collection& collection_;

  std::optional<ValueFileWriter> writer_;
  std::vector<ListedValueFile> files_;
  Scratch packed_;
  std::string address_;
};

}  // namespace winnow
