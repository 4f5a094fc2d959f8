// What a load keeps on disk while it sorts. None of it outlives the load, even after a crash.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "db/base/file_id_source.h"
#include "table/entry.h"
#include "table/value_address.h"
#include "util/coding.h"
#include "util/folder.h"
#include "util/scratch.h"

namespace winnow {

// Checked records, in a file that has no name. Thread-safe.
class SpillFile {
 public:
  static absl::StatusOr<std::shared_ptr<SpillFile>> Create(const Folder& folder,
                                                           FileIdSource& file_ids);
  SpillFile(std::unique_ptr<NewFile> file, std::string path, uint64_t identity)
      : file_(std::move(file)), path_(std::move(path)), identity_(identity) {}

  absl::StatusOr<ValueAddress> Append(std::string_view bytes);
  // The result lies in `buffer`.
  absl::StatusOr<std::string_view> Read(const ValueAddress& address, Scratch& buffer) const;

 private:
  const std::unique_ptr<NewFile> file_;
  const std::string path_;
  const uint64_t identity_;
  std::mutex mutex_;
  uint64_t size_ = kFileHeaderBytes;
  absl::Status failure_;
};

// Puts of distinct keys, in order. Each is stored as how many bytes it shares with the key before,
// and then as a change to the rest of its key.
struct SpilledRun {
  struct Block {
    ValueAddress address;
    std::string first_key;
  };

  std::shared_ptr<SpillFile> file = nullptr;
  std::vector<Block> blocks = {};
  std::string last_key = {};
};

class SpilledRunWriter {
 public:
  SpilledRunWriter(SpilledRun& run, size_t block_bytes) : run_(run), block_bytes_(block_bytes) {}

  // Of two entries with one key it keeps the first.
  absl::Status Add(Entry entry);
  absl::Status EndBlock();

 private:
  SpilledRun& run_;
  const size_t block_bytes_;
  std::string block_;
};

class SpilledRunReader {
 public:
  explicit SpilledRunReader(const SpilledRun& run) : run_(&run) {}

  // Each moves to an entry, or past the end.
  absl::Status Seek(std::string_view key);
  absl::Status Next() { return in_.empty() ? NextBlock() : Decode(); }

  bool Valid() const { return is_valid_; }
  const Entry& entry() const { return entry_; }
  // With the key before it in the run.
  size_t shared() const { return shared_; }

 private:
  absl::Status NextBlock();
  absl::Status Decode();

  const SpilledRun* run_;
  size_t next_block_ = 0;
  Scratch block_;
  Decoder in_{std::string_view()};
  bool is_valid_ = false;
  size_t shared_ = 0;
  std::vector<char> key_;
  Entry entry_;
};

}  // namespace winnow
