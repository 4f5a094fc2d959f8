// The benchmarks that dbbench knows, as data.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace winnow::tools::bench {

// How a benchmark picks its next key.
enum class Distribution : uint8_t {
  kUniform,
  kZipfian,   // As in YCSB: exponent 0.99 over ten billion items, which are hashed to the keys.
  kLatest,    // Zipfian by age, the newest key first.
  kShuffled,  // Each key once in random order, shared out among the threads.
  kSorted,    // Each key once in order, shared out among the threads.
};

enum class Action : uint8_t {
  kGet,
  kGetAbsent,
  kSeek,       // Makes an iterator, and reads some entries.
  kSeekRange,  // Makes an iterator over a range that seldom holds a key, and reads all of it.
  kPut,
  kPutIfAbsent,
  kInsert,  // Puts a key that no fill has.
  kReadModifyWrite,
  kTransact,  // The same, as one transaction.
  kDelete,
  kDeleteRange,  // Of a range that holds no key.
};

struct Benchmark {
  enum class Kind : uint8_t {
    kFill,   // Starts from an empty store.
    kWrite,  // Changes the store as it stands.
    kRead,   // Lookups or seeks, perhaps mixed with writes.
    kScan,   // One iterator over the whole store.
    kQueue,
    kGrowth,
    kFlush,
    kCompact,
    kStats,
  };

  bool only_writes() const { return kind == Kind::kFill || kind == Kind::kWrite; }
  bool reads() const { return kind == Kind::kRead || kind == Kind::kScan; }
  bool looks_up() const {
    return kind == Kind::kRead && action != Action::kSeek && action != Action::kSeekRange;
  }
  bool has_plan() const { return only_writes() || reads(); }
  // A job makes its own keys as it goes, and has no plan.
  bool is_job() const { return kind == Kind::kQueue || kind == Kind::kGrowth; }
  bool writes() const {
    return only_writes() || is_job() || write_percent > 0 || background_writer;
  }
  // Then --distribution does not apply.
  bool has_fixed_keys() const {
    return kind == Kind::kFill || hot_keys > 0 || action == Action::kDeleteRange ||
           action == Action::kSeekRange;
  }
  // Whether the flags of these names apply.
  bool takes_rounds() const { return only_writes() && action == Action::kPut; }
  bool takes_writes() const { return takes_rounds() || sized_by_writes || is_seen_set(); }
  bool takes_seek_nexts() const {
    return action == Action::kSeek && fewest_entries == most_entries;
  }
  bool takes_read_percent() const { return sized_by_writes && write_action == Action::kPut; }
  bool is_seen_set() const { return repeats_keys; }
  bool RunsOn(std::string_view engine) const {
    if (repeats_keys || kind == Kind::kStats) return true;
    if (engine == "hashset") return false;
    if (write_action == Action::kTransact) return engine == "winnow" || engine == "rocksdb";
    return engine == "winnow" || (action != Action::kPutIfAbsent && action != Action::kDeleteRange);
  }

  std::string_view name = {};
  Kind kind = Kind::kRead;
  Action action = Action::kGet;
  Distribution distribution = Distribution::kUniform;
  int write_percent = 0;  // The share of operations that do `write_action` instead.
  Action write_action = Action::kPut;
  uint32_t batch_size = 0;      // The default; 0 if the benchmark has no batched form.
  uint16_t fewest_entries = 0;  // That a seek reads.
  uint16_t most_entries = 0;
  uint32_t hot_keys = 0;  // If not 0, it cycles over this many keys.
  bool reverse = false;
  bool sync = false;  // Syncs each write, and so writes only a thousandth of the keys.
  bool background_writer = false;
  bool sized_by_writes = false;  // A thread does the larger of --reads and --writes.
  bool beside_keys = false;      // Its ranges start right after a key, and not just anywhere.
  bool repeats_keys = false;     // Some of a thread's keys are ones that it has used before.
  // Whether the store is measured on the way, or only at the end, and how the keys go in then.
  enum class Growth : uint8_t { kInSteps, kAtOnce, kByLoad };
  Growth growth = Growth::kInSteps;
};

std::span<const Benchmark> AllBenchmarks();
// Null if there is none of that name.
const Benchmark* FindBenchmark(std::string_view name);

}  // namespace winnow::tools::bench
