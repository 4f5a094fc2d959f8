#include "db/load/spill_merge.h"

#include <algorithm>
#include <utility>

#include "util/keys.h"

namespace winnow {
namespace {

// A code takes keys as digits of this many bytes. The later a key's first different digit, and then
// the less that is, the less is its code.
constexpr size_t kCodedDigitBytes = 4;
constexpr uint64_t kSameKeyCode = 0;
constexpr uint64_t kEndOfRunCode = UINT64_MAX;

uint64_t OffsetValueCode(std::string_view key, size_t shared) {
  const size_t digit = shared / kCodedDigitBytes;
  const size_t at = digit * kCodedDigitBytes;
  // The size tells a short digit from one that ends in zeros.
  return (kMaxStoredKeyBytes - digit) << 40 | KeyHead(key, at) >> 32 << 8 |
         std::min(key.size() - at, kCodedDigitBytes);
}

}  // namespace

SpillMerge::SpillMerge(std::span<const SpilledRun> runs, const SpillFile* values, Sequence sequence)
    : readers_(runs.begin(), runs.end()),
      tree_(runs.size()),
      values_(values),
      sequence_(sequence) {}

void SpillMerge::TakeSeekStep(SeekStep step, std::string_view key) {
  if (step != SeekStep::kPosition || !status().ok()) return;
  for (SpilledRunReader& reader : readers_) {
    if (absl::Status status = reader.Seek(key); !status.ok()) return Fail(std::move(status));
  }
  tree_.front() = PlayAll(1);
  ShowWinner();
}

void SpillMerge::LoadNextBatch() {
  do {
    const size_t run = tree_.front().run;
    if (absl::Status status = readers_[run].Next(); !status.ok()) return Fail(std::move(status));
    Player winner = PlayerOf(run, readers_[run].shared());
    for (size_t node = (tree_.size() + run) / 2; node > 0; node /= 2) Play(winner, tree_[node]);
    tree_.front() = winner;
  } while (tree_.front().code == kSameKeyCode);
  ShowWinner();
}

SpillMerge::Player SpillMerge::PlayerOf(size_t run, size_t shared) const {
  const SpilledRunReader& reader = readers_[run];
  return {reader.Valid() ? OffsetValueCode(reader.entry().key, shared) : kEndOfRunCode, run};
}

// With masks, since a branch would be mispredicted half the time.
[[gnu::always_inline]] inline void SpillMerge::Play(Player& winner, Player& loser) const {
  if (winner.code == loser.code) return PlayByKeys(winner, loser);
  const uint64_t swaps = -static_cast<uint64_t>(loser.code < winner.code);
  const Player change = {(winner.code ^ loser.code) & swaps, (winner.run ^ loser.run) & swaps};
  winner = {winner.code ^ change.code, winner.run ^ change.run};
  loser = {loser.code ^ change.code, loser.run ^ change.run};
}

[[gnu::always_inline]] inline void SpillMerge::PlayByKeys(Player& winner, Player& loser) const {
  if (winner.code == kEndOfRunCode) return;
  const std::string_view first = readers_[winner.run].entry().key;
  const std::string_view second = readers_[loser.run].entry().key;
  const size_t shared = SharedLength(first, second);
  const int order = CompareAfterShared(first, second, shared);
  if (order > 0 || (order == 0 && winner.run < loser.run)) std::swap(winner.run, loser.run);
  loser.code = order == 0 ? kSameKeyCode : PlayerOf(loser.run, shared).code;
}

SpillMerge::Player SpillMerge::PlayAll(size_t node) {
  if (node >= tree_.size()) return PlayerOf(node - tree_.size(), 0);
  Player winner = PlayAll(2 * node);
  tree_[node] = PlayAll(2 * node + 1);
  Play(winner, tree_[node]);
  return winner;
}

void SpillMerge::ShowWinner() {
  if (tree_.front().code == kEndOfRunCode) return SetInvalid();
  shown_ = readers_[tree_.front().run].entry();
  if (IsLarge(shown_.kind) && values_ != nullptr) [[unlikely]] {
    const absl::StatusOr<std::string_view> value = values_->Read(ValueAddress::Of(shown_), value_);
    if (!value.ok()) return Fail(value.status());
    shown_ = PutExpiringAt(shown_.key, *value, shown_.expiry);
  }
  shown_.sequence = sequence_;
  SetBatch({&shown_, 1}, 0);
}

}  // namespace winnow
