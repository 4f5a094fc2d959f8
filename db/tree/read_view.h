// All that a read needs, as it stood at one moment.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "db/format/key_space.h"
#include "db/memtable/memtable.h"
#include "db/merge/range_tombstones.h"
#include "db/tree/version.h"
#include "db/values/value_files.h"
#include "util/key_layers.h"

namespace winnow {

// Readers count their probes of the oldest runs in a lane for each. All other runs, and the
// quarantine, share the last lane.
inline constexpr uint32_t kProbeLanes = 16;

// A version, indexed for reading. The bounds of all its tables form one flat array of fences, so a
// single search finds a key's candidate table in every run.
class Tree {
 public:
  // The filter's address is here so that a probe touches no table object.
  struct Candidate {
    const TableFilter* filter;  // Null answers "maybe".
    const TableRef* table;
    uint32_t run;
    uint32_t probe_lane;
  };

  // It shares what it can with `previous`, which may be null.
  Tree(Version version, const Tree* previous);
  Tree(const Tree&) = delete;

  const Version& version() const { return version_; }
  const std::vector<SortedRun>& runs() const { return runs_; }
  // Those of all the tables: a set for each run that has any.
  const RangeTombstoneSets& range_tombstones() const { return range_tombstones_; }

  // The tables whose range holds `key`, in the order of their runs.
  std::span<const Candidate> CandidatesFor(std::string_view key) const {
    return CandidatesIn(fences_.Find(key).upper);
  }
  // The same for all the keys in [begin, end). None if those differ in their tables.
  std::optional<std::span<const Candidate>> CandidatesFor(std::string_view begin,
                                                          std::string_view end) const {
    const size_t stretch = fences_.Find(begin).upper;
    if (fences_.Find(end).lower > stretch) return std::nullopt;
    return CandidatesIn(stretch);
  }

  // For a place in runs().
  uint32_t ProbeLaneOf(size_t run) const {
    const size_t count = version_.runs.size();
    return run < count ? std::min(static_cast<uint32_t>(count - 1 - run), kProbeLanes - 1)
                       : kProbeLanes - 1;
  }

  // The place in runs() of the first run that is older than run `id`. None if another process has
  // changed that run.
  std::optional<size_t> RunAfter(RunId id) const;
  // These ask the runs from `first_run` on. The first two are never wrong when they say no. The
  // last is for estimates, and trusts only a loaded filter that passes the key.
  bool Overlaps(const KeyRange& range, size_t first_run) const;
  bool MayHold(std::string_view key, size_t first_run) const;
  bool SeemsToHold(std::string_view key, size_t first_run = 0) const;

 private:
  std::span<const Candidate> CandidatesIn(size_t stretch) const {
    return {candidates_.data() + starts_[stretch], candidates_.data() + starts_[stretch + 1]};
  }
  void AddRangeTombstones(SortedRun run, const Tree* previous);
  void PlaceFences();

  const Version version_;
  const std::vector<SortedRun> runs_;
  RangeTombstoneSets range_tombstones_;
  std::vector<std::vector<const Table*>> tombstone_sources_;  // Of each of those sets.
  KeyLayers fences_;
  std::vector<size_t> starts_;  // Where the candidates for the stretch before each fence start.
  std::vector<Candidate> candidates_;
};

struct ReadView : std::enable_shared_from_this<ReadView> {
  // The newest range tombstone over `key`, at or below `visible`; 0 if there is none.
  Sequence NewestRangeTombstone(std::string_view key, Sequence visible) const;
  // From memory alone, and never wrong when it says no.
  bool MayHold(std::string_view key) const;
  // Of the newest change that it holds now.
  Sequence last_sequence() const;

  // Those that wait for a flush: all but the first.
  std::span<const std::shared_ptr<const Memtable>> sealed_memtables() const {
    WINNOW_ASSERT(!memtables.empty());
    return std::span(memtables).subspan(1);
  }

  std::vector<std::shared_ptr<const Memtable>> memtables;  // Newest first, and at least one.
  std::shared_ptr<const Tree> tree;
  std::shared_ptr<const ValueFiles> values;  // All that the memtables and the tree point into.
  Sequence flushed_sequence = 0;             // Every later change is in the memtables.
  // No read may be at an earlier sequence, since another process wrote the tables with no regard
  // for this one's readers.
  Sequence least_sequence = 0;
  // Views with the same number agree on what each sequence changed. It rises when a read-only store
  // reads a new manifest, which may take back a failed write.
  uint64_t history = 0;
  ReservedPrefix reserved;
};

}  // namespace winnow
