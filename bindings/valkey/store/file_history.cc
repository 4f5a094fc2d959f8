#include "bindings/valkey/store/file_history.h"

#include <optional>
#include <random>
#include <string>
#include <string_view>

#include "bindings/valkey/store/error.h"
#include "bindings/valkey/store/records.h"

namespace winnow::valkey {

FileHistory::FileHistory(DB& db) : db_(db) {
  if (const std::optional<std::string> record = Check(db_.Get(kFilesRecord))) {
    std::string_view rest = *record;
    for (uint64_t* const stamp : {&on_disk_, &being_saved_, &loaded_}) *stamp = TakeNumber(rest);
  }
  if (const std::optional<std::string> record = Check(db_.Get(kEpochRecord))) {
    std::string_view rest = *record;
    epoch_ = TakeNumber(rest);
  }
}

uint64_t FileHistory::NewStamp() {
  std::random_device random;
  return std::uniform_int_distribution<uint64_t>(1)(random);
}

bool FileHistory::IsLatest(uint64_t stamp) const {
  const std::lock_guard lock(mutex_);
  return stamp != 0 && (stamp == on_disk_ || stamp == being_saved_ || stamp == loaded_);
}

void FileHistory::NoteSaveBegun(uint64_t stamp) {
  const std::lock_guard lock(mutex_);
  being_saved_ = stamp;
  WriteStamps();
}

void FileHistory::NoteOnDisk(uint64_t stamp) {
  const std::lock_guard lock(mutex_);
  on_disk_ = stamp;
  being_saved_ = loaded_ = 0;
  WriteStamps();
}

void FileHistory::NoteLoadBegun() {
  const std::lock_guard lock(mutex_);
  Check(db_.Delete(kFilesRecord));
}

void FileHistory::NoteLoaded(uint64_t stamp) {
  const std::lock_guard lock(mutex_);
  if (stamp != 0) loaded_ = stamp;
  WriteStamps();
}

void FileHistory::BeforeChange() {
  if (!has_epoch_ended_) return;
  const uint64_t epoch = NewStamp();
  Check(db_.Put(kEpochRecord, RecordKey("", epoch)));
  epoch_ = epoch;
  has_epoch_ended_ = false;
}

void FileHistory::WriteStamps() {
  std::string record;
  for (const uint64_t stamp : {on_disk_, being_saved_, loaded_}) AppendNumber(record, stamp);
  Check(db_.Put(kFilesRecord, record));
}

}  // namespace winnow::valkey
