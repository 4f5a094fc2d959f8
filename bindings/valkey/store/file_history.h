#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "winnow/db.h"

namespace winnow::valkey {

// What an RDB file says of where it came from.
struct FileLabel {
  uint64_t stamp = 0;  // Random, so it names the file. Never 0.
  uint64_t epoch = 0;  // That of the store at the moment of the save.
};

// Lets a store tell whether the RDB file that the server starts from is one that it has outgrown,
// or some other, such as a backup. A stamp is written after all that its file holds, so a store
// that has lost writes to a power cut has lost the stamp too.
class FileHistory {
 public:
  explicit FileHistory(DB& db);

  static uint64_t NewStamp();

  // Whether this file should be on disk, and the store has all that it has.
  bool IsLatest(uint64_t stamp) const;
  // Any thread may call these four. If the store cannot be written they throw, and a restart then
  // takes the file for some other.
  void NoteSaveBegun(uint64_t stamp);
  void NoteOnDisk(uint64_t stamp);
  // Between these two no file is the latest. A file that was loaded may or may not be on disk.
  void NoteLoadBegun();
  void NoteLoaded(uint64_t stamp);

  // Stays the same from a save until the store's next change.
  uint64_t epoch() const { return epoch_; }
  void EndEpoch() { has_epoch_ended_ = true; }
  void BeforeChange();

 private:
  void WriteStamps();

  DB& db_;
  mutable std::mutex mutex_;
  uint64_t on_disk_ = 0;
  uint64_t being_saved_ = 0;
  uint64_t loaded_ = 0;
  uint64_t epoch_ = 0;
  std::atomic<bool> has_epoch_ended_ = true;
};

}  // namespace winnow::valkey
