// A few entries that stand for all the bytes of a table or a memtable. An entry's chance of being
// among them follows its size, with that of its large value, and one that holds a real share of the
// bytes is always there. So whatever the mix of sizes, the dead ones among them tell what is dead.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "table/block.h"
#include "table/entry.h"

namespace winnow {

// Hears of an entry, which has no value, and of how many bytes it stands for.
using VisitSampled = absl::FunctionRef<void(const Entry&, double bytes)>;

class EntrySampler {
 public:
  // The sample takes an entry for about every `interval` bytes, and for more as it grows.
  explicit EntrySampler(uint64_t interval = 1)
      : interval_(static_cast<double>(interval)), gap_(interval_ / 2) {}

  // `own_bytes` are what the entry takes apart from its large value.
  void Add(const Entry& entry, double own_bytes);
  // Passes over entries of that many bytes in all, unless the sample needs to see them.
  bool Skips(uint64_t bytes);
  // The entries share `stored_bytes` as they share the block's own.
  void AddBlock(const Block& block, uint64_t stored_bytes);

  void ForEach(VisitSampled visit) const;
  // As a data block, cut down to about 1/512 of the bytes that it stands for.
  std::string Encode() &&;

 private:
  struct Sampled {
    std::string key;
    Entry entry;
    double bytes;
  };

  // What an entry of that size stands for; 0 if it is left out.
  double Draw(double bytes);
  void ThinTo(size_t count);

  double interval_;
  double gap_;  // Until the next one is taken.
  double total_bytes_ = 0;
  uint64_t draws_ = 0;
  std::vector<Sampled> sampled_;
};

// Safe on any bytes.
void ForEachSampled(std::string_view encoded, VisitSampled visit);

}  // namespace winnow
