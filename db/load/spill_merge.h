#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "db/load/spill.h"
#include "table/cursor.h"
#include "util/scratch.h"

namespace winnow {

// Merges hundreds of spilled runs, forward only. Of the entries with one key it gives the last
// run's.
//
// It is a tree of losers with offset-value codes (Conner, 1977). A key's code says where it first
// differs from the key that beat it, and what it has there. So most matches compare two integers,
// however much their keys share.
class SpillMerge final : public Cursor {
 public:
  // Every entry gets `sequence`. Values that lie apart are read from `values`, or if that is null
  // are left as addresses. There is at least one run, and all must outlive this.
  SpillMerge(std::span<const SpilledRun> runs, const SpillFile* values, Sequence sequence);

  void TakeSeekStep(SeekStep step, std::string_view key) override;
  void SeekBefore(std::optional<std::string_view> /*key*/) override { LoadPreviousBatch(); }

 private:
  struct Player {
    uint64_t code;
    size_t run;
  };

  void LoadNextBatch() override;
  void LoadPreviousBatch() override { Fail(absl::InternalError("a load cannot be read backward")); }

  // For a run's entry, which shares that many bytes with the key that it follows.
  Player PlayerOf(size_t run, size_t shared) const;
  // Leaves the winner in the first, and the loser with a code against it in the second.
  void Play(Player& winner, Player& loser) const;
  void PlayByKeys(Player& winner, Player& loser) const;
  // Returns the winner of the matches below `node`.
  Player PlayAll(size_t node);
  void ShowWinner();

  std::vector<SpilledRunReader> readers_;
  std::vector<Player> tree_;  // The winner, and then the loser of each match.
  const SpillFile* const values_;
  const Sequence sequence_;
  Scratch value_;
  Entry shown_;
};

}  // namespace winnow
