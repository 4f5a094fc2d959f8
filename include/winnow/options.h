// Options for opening a store, and for each read and write. All are aggregates, so
// `{.sync = true}` works, and every default is one to ship with.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace winnow {

class Snapshot;

// Past these limits a write fails with InvalidArgument.
inline constexpr size_t kMaxKeyBytes = size_t{64} << 10;
inline constexpr size_t kMaxValueBytes = size_t{256} << 20;
inline constexpr size_t kMaxBatchBytes = size_t{1} << 30;

// How many claims, and frontiers that have lent a task, a shared store can have open in all.
inline constexpr size_t kMaxSharedClaims = 4096;

// Each block records its own compression, so a store may mix them.
enum class Compression : uint8_t { kNone = 0, kSnappy = 1, kLz4 = 2, kZstd = 3 };

enum class FilterKind : uint8_t {
  kAuto,    // A ribbon for each table that is big enough for one, otherwise Bloom.
  kBloom,   // Blocked Bloom: the fastest to build, but its width is fixed once written.
  kRibbon,  // Bumped ribbon: the fewest false positives per bit.
  kNone,
};

// Says which leading part of a key the filters hold beside the whole key, so that a scan with
// IteratorOptions::prefix can skip tables. A key that is too short for the rule has no prefix.
struct PrefixRule {
  enum class Kind : uint8_t { kNone = 0, kFixedLength = 1, kDelimited = 2 };

  // The first `bytes` bytes.
  static constexpr PrefixRule FixedLength(uint32_t bytes) { return {Kind::kFixedLength, bytes, 0}; }
  // Up to and including the nth `delimiter`: Delimited('/', 3) is a URL's "https://host/".
  static constexpr PrefixRule Delimited(char delimiter, uint32_t occurrence = 1) {
    return {Kind::kDelimited, occurrence, delimiter};
  }

  bool operator==(const PrefixRule&) const = default;

  Kind kind = Kind::kNone;
  uint32_t count = 0;
  char delimiter = 0;
};

struct FilterOptions {
  FilterKind kind = FilterKind::kAuto;
  // Bits in memory for each key in a table, averaged over the store. From 0 (no filters) to 64.
  double bits_per_key = 10;
  // A cap in bytes on the current tables' filters; 0 is none.
  size_t memory_limit = 0;
  PrefixRule prefix = {};
  // Bits in memory for each key, for filters that let a bounded scan skip the tables that have no
  // key in its range. From 0 (none) to 64.
  double range_bits_per_key = 0;
};

// Something that the store did or found, apart from any call's result.
struct Event {
  enum class Kind : uint8_t {
    kFlush,         // A memtable became a table.
    kCompaction,    // Tables were merged or moved down.
    kStall,         // Writers are waiting for background work.
    kJobFailed,     // A flush or compaction failed, and will be tried again.
    kDamage,        // A file is damaged.
    kRecoveryLoss,  // Open dropped unsynced bytes at the end of the log.
  };

  Kind kind = Kind::kFlush;
  std::string message = {};
  absl::Status status = {};  // Not OK for the last three kinds.
};

struct Options {
  // Creates the store if its folder is missing or empty.
  bool create_if_missing = true;
  // Opens a picture of the store that only Refresh changes. It writes nothing, and works beside a
  // live writer.
  bool read_only = false;
  // The size of a memtable, from 16 KiB to 4 GiB. Two may be in memory. The least sizes of tables
  // follow from it.
  size_t write_buffer_size = size_t{64} << 20;
  // Bytes of entries that lookups have lately found to keep; 0 is no cache.
  size_t block_cache_size = size_t{64} << 20;
  Compression compression = Compression::kLz4;
  FilterOptions filter = {};
  // How many tables stay open at once. All stores that leave it at 0 share half of the process's
  // descriptor limit.
  int max_open_files = 0;
  // How many compactions may run at once, from 1 to 64. Flushes have one more thread to themselves.
  int background_threads = 2;
  // Called from any thread, perhaps from several at once. It may read from the store, but must not
  // throw, write to the store, or wait for it.
  std::function<void(const Event&)> on_event = {};

  // If a wrong clock has left the store's time ahead, Open compacts away every key that has expired
  // by that time, and then sets it back to the wall clock.
  bool rewind_time = false;
  // How long Open waits for another writer to let go of the store.
  absl::Duration lock_timeout = {};
  // One cap in bytes on buffers, caches, filters and indexes: 0 for none, or at least 1 MiB. It
  // lowers the sizes above to fit. As the store grows lookups do without hints, and then the
  // filters narrow. Mapped pages do not count. Once the indexes alone do not fit, Open and writes
  // fail with ResourceExhausted.
  size_t memory_budget = 0;
  // Values of this size or more are written once, to value files, and compaction moves only their
  // addresses. 0 is never.
  size_t large_value_bytes = 4096;
  // Reads tables and writes the log through mappings wherever an I/O error can be kept from killing
  // the process, which takes a handler for SIGBUS. If false, every read and write is a system call.
  bool map_files = true;
  // Lets any number of processes on this host write the store at once, if all of them set it. They
  // then work together as threads do, and any of them may be killed. See docs/processes.md.
  bool shared = false;
};

struct WriteOptions {
  // Makes this write, and all before it, survive power loss and not only the death of the process.
  bool sync = false;
  // Makes the keys that this call puts expire after this long. Must be positive.
  std::optional<absl::Duration> ttl = {};
  // A key that is overwritten keeps its expiry, or its lack of one, and `ttl` is only for new keys.
  // A put in a batch that has a TTL of its own still takes that.
  bool keep_ttl = false;
};

struct ReadOptions {
  const Snapshot* snapshot = nullptr;  // Null reads the latest state.
};

// An iterator sees the keys that satisfy all the limits given.
struct IteratorOptions {
  const Snapshot* snapshot = nullptr;
  std::optional<std::string> lower_bound = {};  // Inclusive.
  std::optional<std::string> upper_bound = {};  // Exclusive.
  std::optional<std::string> prefix = {};
  // Every value shows as empty, and no value file is read.
  bool keys_only = false;
};

}  // namespace winnow
