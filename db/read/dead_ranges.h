// What keeps an iterator from crossing the same deleted keys again and again, as the reader of a
// work queue would.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <utility>

#include "db/base/snapshot_list.h"
#include "db/read/scan_sources.h"
#include "util/keys.h"

namespace winnow {

// A note that no key in [begin, end) was live at some moment.
//
// A dead entry never comes back to life, so for every later reader the note is as good as a range
// tombstone: it hides the entries up to its sequence, and says nothing of newer ones. No write,
// flush or compaction can make it wrong, and none of them needs to know of it.
struct DeadRange {
  bool Holds(std::string_view key) const {
    return CompareKeys(begin, key) <= 0 && (!end || CompareKeys(key, *end) < 0);
  }

  std::string begin = {};
  std::optional<std::string> end = {};
  Moment moment = {};
  uint64_t history = 0;  // Of the view in which the moment was read.
  // Where seeks to the range found that tables have nothing, so that the next need not read them.
  // May be null.
  std::shared_ptr<const TableGaps> gaps = nullptr;
};

// A store's notes, in memory and within a limit. Thread-safe.
class DeadRanges {
 public:
  explicit DeadRanges(size_t most_bytes) : most_bytes_(most_bytes) {}

  // A note that holds `key`, and that a reader at `moment` of `history` may use; or null.
  std::shared_ptr<const DeadRange> Find(std::string_view key, Moment moment,
                                        uint64_t history) const;
  // The same for the keys just before `key`; with none, for the last of all.
  std::shared_ptr<const DeadRange> FindBefore(std::optional<std::string_view> key, Moment moment,
                                              uint64_t history) const;

  // Replaces what older notes say of the range. `skips` is how many steps it took to cross. With no
  // memory for it, it does nothing.
  void Add(DeadRange range, uint64_t skips) noexcept;

  size_t memory_bytes() const { return bytes_.load(std::memory_order_relaxed); }

 private:
  struct Note {
    std::shared_ptr<const DeadRange> range;
    uint64_t worth;  // Roughly the steps that it saves, fading as other notes crowd in.
  };
  // Notes that do not overlap, by where they begin.
  using Layer = std::map<std::string_view, Note>;

  // These need the lock.
  Layer& LayerFor(const DeadRange& range);
  // Returns the greatest worth of the notes that it cut.
  uint64_t CutOut(const DeadRange& range, Layer& layer);
  void Insert(DeadRange range, uint64_t worth, Layer& layer);
  Layer::iterator Erase(Layer::iterator note, Layer& layer);
  void DropLeastWorthy();

  const size_t most_bytes_;
  std::atomic<size_t> bytes_ = 0;
  mutable std::shared_mutex mutex_;
  // A reader cannot use a note that is newer than itself, and must not replace it. So a snapshot,
  // or an iterator that another has overtaken, keeps its notes in a later layer.
  std::array<Layer, 3> layers_;
};

// One iterator's use of the notes. The iterator tells it of each step that it spends between one
// live key and the next. It finds the notes that apply, and leaves one where the steps were many.
class DeadRangeTracker {
 public:
  DeadRangeTracker(DeadRanges& notes, Moment moment, uint64_t history, size_t skips_before_note)
      : notes_(notes), moment_(moment), history_(history), skips_before_note_(skips_before_note) {}

  // For a move that seeks every source: onward from `key`, or backward from before it. Each
  // returns the note that starts there, or null.
  const DeadRange* StartAt(std::string_view key);
  const DeadRange* StartBefore(std::optional<std::string_view> key);

  // The note in use, if it holds `key`. A note stays in use until the merge has left it, since a
  // source may have jumped over a delete whose older entries another source is yet to show.
  const DeadRange* NoteFor(std::string_view key) {
    if (note_ != nullptr && !note_->Holds(key)) [[unlikely]] {
      note_ = nullptr;
    }
    return note_.get();
  }

  // For the note that this move may leave. Gaps that the note in use lacks are reason enough.
  void SetGaps(std::shared_ptr<const TableGaps> gaps) {
    has_new_gaps_ = note_ != nullptr && gaps != note_->gaps;
    gaps_ = std::move(gaps);
  }

  // Counts steps spent at `key`. No entry of the key that has been passed may be live.
  void CountSkips(std::string_view key, size_t count, bool forward);

  // A commit would bring that entry to life, so this move leaves no note.
  void NoteClaimedEntry() { has_passed_claim_ = true; }

  // These end a move. The first gives the live key or the upper bound, and the second the live key
  // or, if there is none, the lower bound.
  template <typename Key>  // So that no optional is made for each step of a scan.
  void FinishForward(const Key& end) {
    if (has_start_) Finish(start_, /*excludes_begin=*/false, end);
  }
  void FinishBackward(std::string_view key, bool is_live) {
    if (has_start_) Finish(key, /*excludes_begin=*/is_live, EndOfBackwardMove());
  }

  // In all the moves that have finished.
  uint64_t total_skips() const { return total_skips_; }

 private:
  std::optional<std::string_view> EndOfBackwardMove() const {
    return starts_past_all_keys_ ? std::nullopt : std::optional<std::string_view>(start_);
  }
  void Finish(std::string_view begin, bool excludes_begin, std::optional<std::string_view> end);

  DeadRanges& notes_;
  const Moment moment_;
  const uint64_t history_;
  const size_t skips_before_note_;
  std::shared_ptr<const DeadRange> note_;
  uint64_t total_skips_ = 0;

  // The move that is under way.
  bool has_start_ = false;
  bool has_used_note_ = false;
  bool has_new_gaps_ = false;
  bool has_passed_claim_ = false;
  bool starts_past_all_keys_ = false;
  std::string start_;  // Going backward, the end of the dead keys.
  std::shared_ptr<const TableGaps> gaps_;
  uint64_t skips_ = 0;
  uint64_t skips_without_note_ = 0;
};

}  // namespace winnow
