#include "db/read/store_iterator.h"

#include <algorithm>
#include <new>
#include <optional>
#include <string>
#include <utility>

#include "db/base/snapshot_list.h"
#include "db/merge/merged_cursor.h"
#include "db/read/dead_ranges.h"
#include "db/read/reader.h"
#include "db/read/scan_sources.h"
#include "db/read/waiting_sources.h"
#include "util/out_of_memory.h"

namespace winnow {
namespace {

// A read-only store's snapshot sees all of its view, but a note must say how much that was.
Moment MomentOf(const ReadScope& scope) {
  return {scope.sequence == kMaxSequence ? scope.view.last_sequence() : scope.sequence,
          scope.time.value()};
}

// Going forward, the merge stands on the entry that is shown. Going backward it meets a key's
// versions oldest first, so it stands past them, and the value shown is a copy.
class StoreIterator final : public Iterator {
 public:
  StoreIterator(std::shared_ptr<Reader> reader, const ReadScope& scope, const KeyMap& map,
                IteratorOptions limits, ChosenSources chosen)
      : reader_(std::move(reader)),
        view_(scope.view.shared_from_this()),
        moment_(MomentOf(scope)),
        map_(map),
        limits_(std::move(limits)),
        sources_(scope, std::move(chosen)),
        merged_(sources_.TakeCursors()),
        versions_before_seek_(reader_->tuning().versions_before_seek),
        dead_(reader_->dead_ranges(), moment_, scope.view.history,
              reader_->tuning().skips_before_note) {}

  // All else that it owns is memory of its own.
  ~StoreIterator() override {
    if (const uint64_t skips = dead_.total_skips() + version_skips_) reader_->CountSkips(skips);
    if (reader_->is_inherited()) Abandon(std::pair(std::move(reader_), std::move(view_)));
  }

  // A target may be this iterator's own key or value, so each seek copies it first.
  void Seek(std::string_view target) override {
    Move([&] {
      target_ = std::max<std::string_view>(StoredTarget(target), *limits_.lower_bound);
      SeekSources(target_);
      FindNextLive();
    });
  }

  void SeekForPrev(std::string_view target) override {
    Move([&] {
      const std::optional<std::string>& upper = limits_.upper_bound;
      target_ = KeyAfter(StoredTarget(target));
      SeekSourcesBefore(upper && *upper < target_ ? *upper : target_);
      FindPreviousLive();
    });
  }

  void SeekToFirst() override { Seek({}); }

  void SeekToLast() override {
    Move([&] {
      SeekSourcesBefore(limits_.upper_bound);
      FindPreviousLive();
    });
  }

  void Next() override {
    if (!valid_) return;
    Move([&] {
      if (forward_) {
        version_skips_ += SkipOlderVersions() - 1;
      } else {
        merged_.Seek(KeyAfter(key_));
      }
      FindNextLive();
    });
  }

  void Prev() override {
    if (!valid_) return;
    Move([&] {
      if (forward_) merged_.SeekBefore(key_);
      FindPreviousLive();
    });
  }

  bool Valid() const override { return valid_; }
  std::string_view key() const override { return valid_ ? shown_key_ : std::string_view(); }
  std::string_view value() const override {
    return valid_ && !limits_.keys_only ? shown_.value : std::string_view();
  }
  std::optional<absl::Time> expiry() const override {
    if (!valid_ || shown_.expiry == kNever) return std::nullopt;
    return absl::FromUnixMicros(shown_.expiry);
  }
  absl::Status status() const override { return status_; }

 private:
  template <typename Steps>
  void Move(const Steps& steps) {
    valid_ = false;
    try {
      if (!reader_->is_open()) [[unlikely]] {
        status_.Update(reader_->NotOpenError());
      }
      if (status_.ok()) steps();
    } catch (const std::bad_alloc&) {
      valid_ = false;
      status_.Update(OutOfMemoryError());
    }
  }

  std::string_view StoredTarget(std::string_view target) {
    return map_.Changes(target) ? std::string_view(mapped_key_ = map_.Stored(target)) : target;
  }

  bool IsLive(const Entry& entry) {
    return (entry.claim == 0 || IsCommitted(entry.claim)) && entry.IsLiveAt(moment_.time);
  }

  // If that cannot be told, the move ends as if it had found a key, and then fails.
  [[gnu::noinline]] bool IsCommitted(ClaimId claim) {
    const absl::StatusOr<bool> is_committed = commits_.IsCommitted(*view_, moment_.sequence, claim);
    if (!is_committed.value_or(false)) dead_.NoteClaimedEntry();
    commit_error_.Update(is_committed.status());
    return is_committed.value_or(true);
  }

  [[gnu::always_inline]] void EndMove() {
    if (valid_ && is_key_mapped_) shown_key_ = map_.KeyOf(key_, mapped_key_);
    if (!merged_.status().ok() || !commit_error_.ok()) [[unlikely]] {
      valid_ = false;
      status_ = reader_->ReadError(commit_error_.ok() ? merged_.status() : commit_error_);
    } else if (!forward_) {
      dead_.FinishBackward(valid_ ? key_ : *limits_.lower_bound, valid_);
    } else if (valid_) {
      dead_.FinishForward(key_);
    } else {
      dead_.FinishForward(limits_.upper_bound);
    }
    if (IsLarge(shown_.kind) && valid_ && !limits_.keys_only) [[unlikely]] {
      LoadValue();
    }
  }

  // Now and not in value(), since a failure must end the scan.
  [[gnu::noinline]] void LoadValue() {
    reader_->CountScannedValue();
    shown_.key = key_;
    const absl::StatusOr<std::string_view> value = view_->values->Read(shown_, values_);
    valid_ = value.ok();
    shown_.value = value.value_or(std::string_view());
    if (!valid_) status_ = reader_->ReadError(value.status());
  }

  [[gnu::always_inline]] void HoldKey(std::string_view key) {
    is_key_mapped_ = map_.Changes(key);  // To read the copy so soon would stall the processor.
    char* copy = key_bytes_.Take(key.size() + 1).data();
    CopyKey(key, copy);
    key_ = {copy, key.size()};
    shown_key_ = {copy, key.size()};
  }

  // The sequences that may be live where those below `oldest` are dead.
  SequenceRange VisibleFrom(Sequence oldest) const { return {oldest, moment_.sequence}; }
  SequenceRange VisibleIn(const DeadRange& note) const {
    return VisibleFrom(note.moment.sequence + 1);
  }

  // Where a note applies, these two read no block of a table that it hides.
  void SeekSources(std::string_view key) {
    const DeadRange* note = dead_.StartAt(key);
    waiting_.Reset(note == nullptr ? nullptr : note->gaps);
    if (note == nullptr) {
      const bool is_narrower = limits_.upper_bound && !SameKey(key, *limits_.lower_bound);
      if (is_narrower) return SeekUnlessRuledOut(key, *limits_.upper_bound, /*forward=*/true);
      sources_.CountSeek(0);
      return merged_.Seek(key);
    }
    const SequenceRange wanted = VisibleIn(*note);
    merged_.SeekEach(/*forward=*/true, [&](Cursor& source) {
      const auto past = sources_.KeyPastUnwanted(&source, key, wanted, note->end);
      const std::string_view from = past.value_or(key);
      if (const Table* table = sources_.TableAt(&source, from)) {
        waiting_.SeekOrWait(source, *table, from);
      } else if (past) {
        source.Seek(*past);
      } else {
        source.SeekWithin(key, wanted, note->end);
      }
    });
    dead_.SetGaps(waiting_.Gaps());
  }

  void SeekSourcesBefore(std::optional<std::string_view> key) {
    const DeadRange* note = dead_.StartBefore(key);
    if (note == nullptr) {
      const bool is_narrower = key && key != limits_.upper_bound && !limits_.lower_bound->empty();
      if (is_narrower) return SeekUnlessRuledOut(*limits_.lower_bound, *key, /*forward=*/false);
      sources_.CountSeek(0);
      return merged_.SeekBefore(key);
    }
    const SequenceRange wanted = VisibleIn(*note);
    merged_.SeekEach(/*forward=*/false, [&](Cursor& source) {
      const auto before = sources_.KeyBeforeUnwanted(&source, key, wanted, note->begin);
      before ? source.SeekBefore(before) : source.SeekBeforeWithin(key, wanted, note->begin);
    });
  }

  // For a scan of [begin, end) from one of its ends. A turn seeks every source again.
  void SeekUnlessRuledOut(std::string_view begin, std::string_view end, bool forward) {
    const ScanSources::Sources ruled_out = sources_.RuledOut(begin, end);
    sources_.CountSeek(ruled_out.size());
    if (ruled_out.empty()) return forward ? merged_.Seek(begin) : merged_.SeekBefore(end);
    merged_.SeekEach(forward, [&](Cursor& source) {
      if (std::ranges::find(ruled_out, &source) != ruled_out.end()) return source.SetInvalid();
      forward ? source.Seek(begin) : source.SeekBefore(end);
    });
  }

  // Whether the merge's entry is too new, or under a note or a range tombstone. If so, moves past
  // it, and past as much of its source as is hidden for the same reason.
  [[gnu::always_inline]] bool SkipIfHidden() {
    const Entry& entry = merged_.entry();
    const DeadRange* note = dead_.NoteFor(entry.key);
    if (note != nullptr && !VisibleIn(*note).Contains(entry.sequence)) {
      SkipUnwanted(VisibleIn(*note), note->begin, note->end);
    } else if (entry.sequence > moment_.sequence) {
      SkipUnwanted(VisibleFrom(0), *limits_.lower_bound, limits_.upper_bound);
    } else if (IsRangeDeleted(entry)) {
      SkipUnwanted(VisibleFrom(fragment_->sequence), fragment_->begin, fragment_->end);
    } else {
      return false;
    }
    return true;
  }

  bool IsRangeDeleted(const Entry& entry) {
    if (sources_.range_tombstones().empty()) return false;
    if (!fragment_ || !fragment_->Holds(entry.key)) {
      fragment_ = FindFragment(sources_.range_tombstones(), entry.key, moment_.sequence);
    }
    return entry.sequence < fragment_->sequence;
  }

  // Moves the merge's source on, past entries in [begin, end) that are not `wanted`.
  void SkipUnwanted(SequenceRange wanted, std::string_view begin,
                    std::optional<std::string_view> end) {
    const std::string_view key = merged_.entry().key;
    if (valid_) {
      ++version_skips_;
    } else {
      dead_.CountSkips(key, 1, forward_);
    }
    const std::optional<std::string_view> target =
        forward_ ? sources_.KeyPastUnwanted(merged_.source(), key, wanted, end)
                 : sources_.KeyBeforeUnwanted(merged_.source(), TargetAfter(key), wanted, begin);
    if (target) return merged_.SkipSourceTo(*target);
    merged_.StepWithin(wanted, forward_ ? end : begin);
  }

  std::string_view TargetAfter(std::string_view key) { return target_.assign(key).append(1, '\0'); }

  // Moves on from an entry of `key_` to the first of the next key, and returns the steps it took.
  [[gnu::always_inline]] size_t SkipOlderVersions() {
    size_t steps = 0;
    do {
      if (++steps <= versions_before_seek_) {
        merged_.Step();
      } else {
        merged_.SkipSourceTo(TargetAfter(key_));
      }
    } while (merged_.Valid() && SameKey(merged_.entry().key, key_));
    return steps;
  }

  // They are not dead, so it ends one move before them and starts another after them.
  void PassReservedKeys() {
    KeyRange reserved = map_.skipped();
    forward_ ? dead_.FinishForward(reserved.begin) : dead_.FinishBackward(reserved.end, false);
    target_ = std::move(forward_ ? reserved.end : reserved.begin);
    forward_ ? SeekSources(target_) : SeekSourcesBefore(target_);
  }

  [[gnu::always_inline]] void FindNextLive() {
    forward_ = true;
    while (true) {
      waiting_.SeekThoseDue();
      if (!merged_.Valid()) break;
      const Entry& entry = merged_.entry();
      if (limits_.upper_bound && CompareKeys(entry.key, *limits_.upper_bound) >= 0) break;
      if (map_.is_own() && map_.Skips(entry.key)) [[unlikely]] {
        PassReservedKeys();
        continue;
      }
      if (SkipIfHidden()) continue;
      HoldKey(entry.key);
      valid_ = IsLive(entry);
      shown_ = entry;
      if (valid_) break;
      const size_t steps = SkipOlderVersions();
      dead_.CountSkips(key_, steps, forward_);
    }
    EndMove();
  }

  void FindPreviousLive() {
    forward_ = false;
    waiting_.Reset();
    size_t versions = 0;  // Of `key_`, so far.
    while (merged_.Valid()) {
      const Entry& entry = merged_.entry();
      if (versions == 0 || !SameKey(entry.key, key_)) {
        if (valid_ || CompareKeys(entry.key, *limits_.lower_bound) < 0) break;
        versions = 0;
        if (map_.is_own() && map_.Skips(entry.key)) [[unlikely]] {
          PassReservedKeys();
          continue;
        }
      }
      if (SkipIfHidden()) continue;
      version_skips_ += valid_;
      if (versions == 0) HoldKey(entry.key);
      if (++versions <= versions_before_seek_) {
        TakeVersion(entry);
        merged_.Step();
      } else {
        TakeNewestVersion();
      }
      if (!valid_) dead_.CountSkips(key_, 1, forward_);
    }
    EndMove();
  }

  void TakeVersion(const Entry& entry) {
    valid_ = IsLive(entry);
    shown_ = entry;
    if (valid_) shown_.value = value_copy_.assign(entry.value);
  }

  // Going backward, turns round for the newest visible version of `key_`, and then goes on before
  // that key. An older version is not hidden, so neither is this one.
  void TakeNewestVersion() {
    const std::string after = KeyAfter(key_);
    for (merged_.Seek(key_); merged_.Valid() && merged_.entry().sequence > moment_.sequence;) {
      merged_.StepWithin(VisibleFrom(0), after);
      ++version_skips_;
    }
    if (merged_.Valid()) TakeVersion(merged_.entry());
    merged_.SeekBefore(key_);
  }

  std::shared_ptr<Reader> reader_;
  std::shared_ptr<const ReadView> view_;
  const Moment moment_;
  const KeyMap map_;
  const IteratorOptions limits_;  // These, and all keys here but `shown_key_`, are as stored.
  ScanSources sources_;
  MergedCursor merged_;
  std::optional<TombstoneFragment> fragment_;
  const size_t versions_before_seek_;
  DeadRangeTracker dead_;
  WaitingSources waiting_{merged_, limits_.upper_bound};
  uint64_t version_skips_ = 0;  // Steps among the other versions of keys that it showed.

  bool valid_ = false;
  bool forward_ = true;
  bool is_key_mapped_ = false;
  std::string_view key_;
  std::string_view shown_key_;
  std::string mapped_key_;
  CommitCache commits_{64};
  absl::Status commit_error_;
  Entry shown_;  // Its own key does not last.
  ValueReader values_;
  Scratch key_bytes_;
  std::string value_copy_;
  std::string target_;
  absl::Status status_;
};

// One that has failed, or that has no source within its bounds.
class EmptyIterator final : public Iterator {
 public:
  explicit EmptyIterator(absl::Status error) : status_(std::move(error)) {}
  explicit EmptyIterator(std::shared_ptr<Reader> reader) : reader_(std::move(reader)) {}
  ~EmptyIterator() override {
    if (reader_ != nullptr && reader_->is_inherited()) Abandon(std::move(reader_));
  }

  void Seek(std::string_view) override { CheckOpen(); }
  void SeekForPrev(std::string_view) override { CheckOpen(); }
  void SeekToFirst() override { CheckOpen(); }
  void SeekToLast() override { CheckOpen(); }
  void Next() override {}
  void Prev() override {}
  bool Valid() const override { return false; }
  std::string_view key() const override { return {}; }
  std::string_view value() const override { return {}; }
  std::optional<absl::Time> expiry() const override { return std::nullopt; }
  absl::Status status() const override { return status_; }

 private:
  void CheckOpen() {
    if (reader_ == nullptr || reader_->is_open()) return;
    status_.Update(CatchOutOfMemory([&] { return reader_->NotOpenError(); }));
  }

  std::shared_ptr<Reader> reader_;
  absl::Status status_;
};

}  // namespace

std::unique_ptr<Iterator> NewStoreIterator(std::shared_ptr<Reader> reader, const ReadScope& scope,
                                           const KeyMap& map, const IteratorOptions& options) {
  // Bounds that are tight and as stored already are copied only if there is something to scan.
  std::optional<IteratorOptions> tightened;
  if (options.prefix || !options.lower_bound || map.Changes(*options.lower_bound) ||
      (options.upper_bound && map.Changes(*options.upper_bound))) {
    tightened = WithTightBounds(map.StoredLimits(options));
  }
  ChosenSources chosen;
  if (!map.is_void()) chosen = ChooseSources(scope, tightened ? *tightened : options);
  if (chosen.empty()) return std::make_unique<EmptyIterator>(std::move(reader));
  if (!tightened) tightened = options;
  return std::make_unique<StoreIterator>(std::move(reader), scope, map, *std::move(tightened),
                                         std::move(chosen));
}

std::unique_ptr<Iterator> NewFailedIterator(absl::Status error) {
  return std::make_unique<EmptyIterator>(std::move(error));
}

}  // namespace winnow
