// All that a read needs, as it stood at one moment.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "db/memtable/memtable.h"
#include "db/merge/range_tombstones.h"
#include "db/tree/version.h"
#include "util/key_search.h"

namespace winnow {

// A version, indexed for reading. The bounds of all its tables form one flat array of fences, so a
// single search finds a key's candidate table in every run.
class Tree {
 public:
  // The filter's address is here so that a probe touches no table object.
  struct Candidate {
    const TableFilter* filter;  // Null answers "maybe".
    const TableRef* table;
    uint32_t run;
    uint32_t level;  // As reported.
  };

  explicit Tree(Version version);
  Tree(const Tree&) = delete;

  const Version& version() const { return version_; }
  const std::vector<SortedRun>& runs() const { return runs_; }
  // No change in that run is newer.
  Sequence largest_sequence(size_t run) const { return largest_sequences_[run]; }
  // Those of all the tables: one set, or none.
  const RangeTombstoneSets& range_tombstones() const { return range_tombstones_; }

  // The tables whose range holds `key`, in the order of their runs.
  std::span<const Candidate> CandidatesFor(std::string_view key) const {
    const size_t stretch = fences_.UpperBound(key);
    return {candidates_.data() + starts_[stretch], candidates_.data() + starts_[stretch + 1]};
  }

  // Whether the loaded filter of a table in `first_level` or below passes `key`. For estimates.
  bool SeemsToHold(std::string_view key, size_t first_level = 0) const;

 private:
  void PlaceFences();

  const Version version_;
  const std::vector<SortedRun> runs_;
  const RangeTombstoneSets range_tombstones_;
  std::vector<Sequence> largest_sequences_;
  SortedKeys fences_;
  std::vector<size_t> starts_;  // Where the candidates for the stretch before each fence start.
  std::vector<Candidate> candidates_;
};

struct ReadView : std::enable_shared_from_this<ReadView> {
  // The newest range tombstone over `key`, at or below `visible`; 0 if there is none.
  Sequence NewestRangeTombstone(std::string_view key, Sequence visible) const;
  // Of the newest change that it holds now.
  Sequence last_sequence() const;

  // Those that wait for a flush: all but the first.
  std::span<const std::shared_ptr<const Memtable>> sealed_memtables() const {
    WINNOW_ASSERT(!memtables.empty());
    return std::span(memtables).subspan(1);
  }

  std::vector<std::shared_ptr<const Memtable>> memtables;  // Newest first, and at least one.
  std::shared_ptr<const Tree> tree;
  Sequence flushed_sequence = 0;  // Every later change is in the memtables.
};

}  // namespace winnow
