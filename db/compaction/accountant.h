#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "db/compaction/space_account.h"
#include "db/merge/compaction_stream.h"
#include "db/tree/neighbours.h"
#include "db/tree/read_view.h"
#include "table/entry_sample.h"

namespace winnow {

// The sizes of all that `view` holds, and the dead bytes of its value files, which are known
// exactly.
SpaceAccount AccountOfSizes(const ReadView& view);

// Works out what is dead in tables and in the memtable, by looking up what has become of each entry
// of their samples. It remembers the answers, so that it asks only about what is new since. For one
// thread at a time.
class Accountant {
 public:
  enum class Depth {
    kTables,
    kMemtableToo,
    kAll,  // The others read a sample out of only one table of an earlier format, and leave the
           // rest.
  };

  explicit Accountant(std::function<ClaimFate(ClaimId)> fate_of) : fate_of_(std::move(fate_of)) {}

  // `horizon` must have been taken after `view`.
  SpaceAccount Review(const ReadView& view, const Horizon& horizon, Depth depth);
  // Whether the last review left tables out.
  bool is_behind() const { return is_behind_; }

 private:
  class Tally;

  struct Ledger {
    std::optional<std::string> sample = {};  // Only for a table that has none of its own.
    // For each sampled entry, the sequence up to which no change to its key is known, or kHidden.
    std::vector<Sequence> unchanged_up_to = {};
  };

  struct MemtableLedger {
    std::weak_ptr<const Memtable> memtable = {};
    ArenaPosition next = MemtableArena::kFirst;
    EntrySampler sampler = EntrySampler();
  };

  void JudgeEntries(const ReadView& view, const Horizon& horizon, std::string_view sample,
                    Ledger& ledger, bool with_memtables, Neighbours& neighbours, Tally& tally);
  void JudgeMemtable(const ReadView& view, const Horizon& horizon, SpaceAccount& account);
  // When the entry stops being live for everybody who can see it, whatever is written later.
  Micros EndOf(const Entry& entry, const Horizon& horizon);

  const std::function<ClaimFate(ClaimId)> fate_of_;
  std::map<ClaimId, ClaimFate> fates_;  // During one review.
  std::map<uint64_t, Ledger> ledgers_;  // By the table's identity.
  MemtableLedger memtable_;
  bool is_behind_ = false;
};

}  // namespace winnow
