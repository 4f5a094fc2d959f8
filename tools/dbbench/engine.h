// What dbbench needs of a store. Every engine, Winnow too, is called through these interfaces, so
// each pays the same one virtual call for an operation.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "tools/dbbench/settings.h"

namespace winnow::tools::bench {

// What reads have cost since the engine was opened.
struct ReadCounts {
  bool operator==(const ReadCounts&) const = default;

  uint64_t filter_negatives = 0;
  uint64_t false_reads = 0;  // Tables that a lookup searched for a key which they lacked.
  uint64_t block_reads = 0;  // Data blocks that were not in the block cache.
  uint64_t cache_hits = 0;
};

// What an engine can say of its filters.
struct FilterFigures {
  std::optional<double> bits_per_key = {};
  std::optional<double> predicted_false_reads = {};  // For 1,000 absent keys, as is the next.
  std::optional<double> false_reads_bound = {};
  std::optional<double> range_bits_per_key = {};
};

// What an engine can say of its tables.
struct TableFigures {
  uint64_t count = 0;
  uint64_t filter_bytes = 0;  // In memory, as is the next.
  uint64_t index_bytes = 0;
};

// A value that a read found. It lasts until the session's next call.
using Found = std::optional<std::string_view>;

struct Change {
  std::string_view key;
  std::optional<std::string_view> value;  // None deletes the key.
};

struct SessionOptions {
  bool sync = false;
  bool count = false;  // Count reads even if that slows them.
  Via via = Via::kKeys;
};

// One thread's way into an engine. That thread makes it, uses it and destroys it.
class Session {
 public:
  // Returns whether to go on.
  using Visitor = absl::FunctionRef<bool(std::string_view key, std::string_view value)>;

  virtual ~Session() = default;

  virtual absl::Status Put(std::string_view key, std::string_view value) = 0;
  virtual absl::Status Write(std::span<const Change> changes) = 0;
  virtual absl::Status Get(std::string_view key, Found& found) = 0;
  // One result for each key.
  virtual absl::Status MultiGet(std::span<const std::string_view> keys, std::span<Found> found) = 0;
  // Makes a new iterator. With no `start` it scans from one end, and need not fill the cache.
  virtual absl::Status Walk(std::optional<std::string_view> start, bool reverse, Visitor visit) = 0;

  // Makes a new iterator over [begin, end). An engine whose iterators take bounds is told them.
  virtual absl::Status WalkRange(std::string_view begin, std::string_view end, Visitor visit) {
    return Walk(begin, false, [&](std::string_view key, std::string_view value) {
      return key < end && visit(key, value);
    });
  }

  // These two say whether they wrote, and the second puts empty values. An engine with no such call
  // reads and then writes, which is not atomic.
  virtual absl::StatusOr<bool> PutIfAbsent(std::string_view key, std::string_view value);
  virtual absl::StatusOr<std::vector<uint8_t>> MultiPutIfAbsent(
      std::span<const std::string_view> keys);
  // Reads `key` and gives it `value`, in one optimistic transaction.
  virtual absl::Status Exchange(std::string_view /*key*/, std::string_view /*value*/,
                                Found& /*old*/) {
    return absl::UnimplementedError("only Winnow and RocksDB have transactions");
  }
  virtual absl::Status DeleteRange(std::string_view /*begin*/, std::string_view /*end*/) {
    return absl::UnimplementedError("dbbench deletes ranges only in Winnow");
  }
  // Puts what `next` gives, until that is nothing.
  virtual absl::Status Load(absl::FunctionRef<std::span<const Change>()> /*next*/) {
    return absl::UnimplementedError("dbbench loads only into Winnow");
  }
  // Follows the last operation, and is timed with it.
  virtual absl::Status Finish() { return absl::OkStatus(); }
};

// An open store, closed by its destructor.
class Engine {
 public:
  virtual ~Engine() = default;

  virtual std::unique_ptr<Session> NewSession(const SessionOptions& options) = 0;
  // Waits until no flush or compaction is running or due.
  virtual absl::Status Settle() = 0;
  virtual absl::Status Flush() = 0;
  virtual absl::Status Compact() = 0;

  // Only while there is no session. None if the engine has no tables, or cannot count.
  virtual std::optional<ReadCounts> Counts() { return std::nullopt; }
  virtual FilterFigures Filters() { return {}; }
  virtual std::optional<TableFigures> Tables() { return std::nullopt; }
  // The bytes that the engine says it holds in buffers, cache, filters and indexes.
  virtual std::optional<uint64_t> ReportedMemory() { return std::nullopt; }
  // The shape of the store in the engine's own words, as whole lines.
  virtual std::string Describe() = 0;
};

enum class OpenMode : uint8_t { kCreate, kReadWrite, kReadOnly };

struct EngineType {
  using Opener = absl::StatusOr<std::unique_ptr<Engine>>(const std::string& folder,
                                                         const StoreSettings& settings,
                                                         OpenMode mode);

  std::string_view name = {};
  std::string_view telltale_file = {};  // Its stores have this file. Empty if it has no files.
  bool counts_slow_reads = false;       // If so, they are taken in a pass that is not timed.
  bool writes_by_mapping = false;       // If so, its bytes written cannot be measured.
  // These two are null if the library was not found at build time.
  Opener* open = nullptr;
  std::string (*version)() = nullptr;
};

// A store with the telltale files of several types belongs to the first.
std::span<const EngineType> AllEngines();

}  // namespace winnow::tools::bench
