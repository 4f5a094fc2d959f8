// The filter that an SSTable embeds. It is built from key hashes into a block that describes
// itself, and loaded at a width of the reader's choosing. The table checksums the block.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "filter/instruction_set.h"
#include "filter/ribbon.h"
#include "util/page_buffer.h"
#include "util/prefetch.h"
#include "winnow/options.h"

namespace winnow {

enum class TableFilterKind : uint8_t { kBloom = 1, kRibbon = 2 };

struct TableFilterSpec {
  TableFilterKind kind = TableFilterKind::kRibbon;
  double bloom_bits_per_key = 10;  // Above 0, and at most 64.
  int ribbon_columns = 16;         // From 1 to kMaxRibbonColumns.
  uint64_t seed = 0;
  PrefixRule prefix = {};  // Only recorded: the caller adds the prefixes' hashes.
  // For a ribbon: how many of each hash's lowest bits are its hint, up to kMaxHintColumns.
  int hint_columns = 0;
};

// Builds a filter block, and probes it for every hash before returning it. There may be no hashes,
// or duplicates. It may reorder `hashes`.
absl::StatusOr<std::string> BuildTableFilter(std::span<uint64_t> hashes,
                                             const TableFilterSpec& spec);

// What a filter block says of itself. Its width is counted in columns, each of which halves a
// ribbon's false-positive rate. A Bloom filter cannot be narrowed, so it counts as one column.
struct TableFilterInfo {
  // DataLoss if the block is malformed; Unimplemented if its kind or hash is unknown.
  static absl::StatusOr<TableFilterInfo> Parse(std::string_view block);

  // For a filter loaded with `columns`, from 0 (no memory, always "maybe") to `stored_columns`.
  // The memory is all that TableFilter holds, the object included. Both are cheap.
  size_t MemoryBytes(int columns) const;
  double FalsePositiveRate(int columns) const;
  // What loading the hints adds to that.
  size_t HintBytes() const { return sizeof(uint64_t) * ribbon.blocks() * hint_columns; }
  // Such as "ribbon, 13 columns" or "bloom, 10.0 bits per key".
  std::string Describe(int columns) const;

  TableFilterKind kind = TableFilterKind::kBloom;
  uint64_t hash_count = 0;
  uint64_t seed = 0;
  int stored_columns = 0;  // Without those of hints.
  int hint_columns = 0;
  PrefixRule prefix = {};

  // The rest is for one kind each.
  RibbonShape ribbon = {};
  uint64_t bloom_lines = 0;
  int bloom_probes = 0;
  double bloom_rate = 1;
};

// A loaded filter. Immutable, and probed without a lock or an allocation.
class TableFilter {
 public:
  // A probe whose cache lines are on their way. Trivial to construct and to copy.
  using Probe = Ribbon::Probe;

  // `columns` is from 1 to the block's stored_columns. Nothing points into `block` afterwards.
  static absl::StatusOr<TableFilter> Load(std::string_view block, int columns,
                                          InstructionSet set = BestInstructionSet());

  // The same, and the hints if it has any.
  static absl::StatusOr<TableFilter> LoadWithHints(std::string_view block, int columns,
                                                   InstructionSet set = BestInstructionSet());

  // A lookup starts its probes of all filters before it finishes any, so their misses overlap.
  Probe Start(uint64_t hash) const {
    if (kind_ == TableFilterKind::kRibbon) [[likely]] {
      return ribbon_.Start(hash);
    }
    hash = Remix(hash, bloom_salt_);
    const uint64_t line = Reduce(hash, bloom_lines_.size() / kCacheLineBytes);
    FetchLine(bloom_lines_.data() + line * kCacheLineBytes);
    return {hash, line};
  }
  // For a key that is likely to be present, which takes more lines to confirm.
  void FetchTail(const Probe& probe) const {
    if (kind_ == TableFilterKind::kRibbon) ribbon_.FetchTail(probe);
  }
  bool Finish(const Probe& probe) const { return PassesHead(probe) && PassesTail(probe); }
  // The two halves of that. The first needs only what Start has fetched, and stops nearly every
  // absent key.
  bool PassesHead(const Probe& probe) const {
    if (kind_ == TableFilterKind::kRibbon) [[likely]] {
      return ribbon_.PassesHead(probe);
    }
    return FinishBloom(probe);
  }
  bool PassesTail(const Probe& probe) const {
    return kind_ != TableFilterKind::kRibbon || ribbon_.PassesTail(probe);
  }
  bool MayContain(uint64_t hash) const { return Finish(Start(hash)); }
  bool has_hints() const { return ribbon_.columns().hint > 0; }
  // Needs has_hints(). It is arbitrary for a key that is absent, or shares its hash with another.
  uint32_t Hint(const Probe& probe) const { return ribbon_.Hint(probe); }

  int columns() const {
    return kind_ == TableFilterKind::kRibbon ? ribbon_.columns().fingerprint : 1;
  }

 private:
  TableFilter() = default;
  static absl::StatusOr<TableFilter> Load(std::string_view block, int columns, bool with_hints,
                                          InstructionSet set);
  bool FinishBloom(Probe probe) const;

  TableFilterKind kind_ = TableFilterKind::kBloom;
  InstructionSet bloom_set_ = InstructionSet::kPortable;
  int bloom_probes_ = 0;
  Ribbon ribbon_;
  uint64_t bloom_salt_ = 0;
  PageBuffer bloom_lines_;
};

}  // namespace winnow
