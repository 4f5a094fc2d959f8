#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/status.h"
#include "db/base/file_id_source.h"
#include "db/load/spill.h"
#include "db/memtable/memtable_arena.h"
#include "db/merge/compaction_stream.h"
#include "util/executor.h"
#include "util/folder.h"
#include "util/page_buffer.h"
#include "util/shared_work.h"

namespace winnow {

// Sorts any number of puts in a fixed amount of memory. It gathers them in buffers, which idle
// threads help to sort and spill as runs, and at last merges those.
class Sorter {
 public:
  // The last merge will have up to `threads` inputs at once.
  Sorter(Folder folder, FileIdSource& file_ids, Executor& executor, size_t memory_bytes,
         size_t threads);

  // After an error it must take no more.
  absl::Status Add(Entry put);
  absl::Status Finish();

  // These count a key each time that it was put.
  uint64_t puts() const { return puts_; }
  uint64_t put_bytes() const { return put_bytes_; }
  // These three are for after Finish, and need a put. Any thread may call them.
  KeyRange range() const;
  // Of the runs and their values, which is about what tables of them take.
  uint64_t spilled_bytes() const;
  // The last put of each key, under `sequence`. This must outlive it.
  MergeInput Input(Sequence sequence) const;

 private:
  struct Buffer {
    PageBuffer memory = {};
    ArenaPosition end = MemtableArena::kFirst;
  };
  using Buffers = std::list<Buffer>;

  // Hands the current buffer on, if there is one.
  absl::Status SpillCurrent();
  absl::Status TakeBuffer(size_t least_bytes);
  absl::Status Spill(Buffers::iterator buffer, SpilledRun& run);
  // Merges neighbouring runs, as many at a time as fit in memory.
  absl::Status MergeOnce();
  absl::Status Create(std::shared_ptr<SpillFile>& file) const;

  const Folder folder_;
  FileIdSource& file_ids_;
  const size_t buffer_bytes_;
  const size_t block_bytes_;
  const size_t most_runs_;

  uint64_t puts_ = 0;
  uint64_t put_bytes_ = 0;
  uint64_t large_bytes_ = 0;
  std::shared_ptr<SpillFile> run_file_;
  std::shared_ptr<SpillFile> value_file_;  // For values that would crowd a block.
  std::deque<SpilledRun> filled_;          // Oldest first. They never move while they are written.
  std::vector<SpilledRun> runs_;           // The same, after Finish.

  Buffers current_;  // At most one.
  std::mutex buffers_mutex_;
  Buffers full_;
  Buffers free_;
  SharedWork work_;  // Last, since it uses all of those.
};

}  // namespace winnow
