// A repair's dealings with value files.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "db/format/log.h"
#include "db/recovery/verify.h"
#include "db/values/value_mover.h"
#include "table/cursor.h"
#include "table/sorted_run.h"
#include "table/table_builder.h"

namespace winnow {

// What is known of the entries that a table has lost.
struct LostEntries {
  std::vector<KeyRange> gaps = {};
  SequenceRange sequences = {};
  ValueFileUses uses = {};
};

class ValueRescuer {
 public:
  // Each key that loses its value is added to `lost`. The references must outlive the result.
  static absl::StatusOr<ValueRescuer> Create(const Folder& store, const Survey& survey,
                                             std::vector<LostRange>& lost);

  // Takes out each batch of log `number` that has a bad value and ends after `sound_bytes`, since a
  // power loss may have torn it.
  absl::Status DropTornBatches(std::vector<LogRecord>& records, uint64_t number,
                               uint64_t sound_bytes);
  // That log's value file. A merge that collects it deletes the keys whose values are lost.
  Collection FileOfLog(uint64_t number);

  // The same for the files that `table` needs and that are damaged or gone.
  Collection UnsoundFilesOf(const Table& table);

  // Gives `builder` the lost entries whose values are sure to be the ones that they pointed to.
  // `saved` are all the tables that the store still has.
  absl::Status SalvageEntries(std::span<const LostEntries> lost, std::span<const TableRef> saved,
                              TableBuilder& builder) const;

  // Notes files that the repair has written.
  void AddNew(std::span<const ListedValueFile> files);
  // The old and new files that `tables` need, which are all sound.
  std::vector<ListedValueFile> FilesOf(std::span<const TableRef> tables) const;

 private:
  struct File {
    ListedValueFile listed = {};
    std::shared_ptr<const ValueFile> opened = nullptr;  // Null if it is gone or new.
    bool is_sound = false;
  };

  explicit ValueRescuer(std::vector<LostRange>& lost) : lost_(&lost) {}

  Collection DeletingLostKeys();
  void NoteLoss(const Entry& change, const absl::Status& error);

  std::vector<LostRange>* lost_;
  std::map<uint64_t, File> files_;  // By number.
};

}  // namespace winnow
