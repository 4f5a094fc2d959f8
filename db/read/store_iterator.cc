#include "db/read/store_iterator.h"

#include <algorithm>
#include <new>
#include <optional>
#include <string>
#include <utility>

#include "db/base/snapshot_list.h"
#include "db/merge/merged_cursor.h"
#include "db/read/reader.h"
#include "db/read/scan_sources.h"
#include "util/out_of_memory.h"

namespace winnow {
namespace {

// Going forward, the merge stands on the entry that is shown. Going backward it meets a key's
// versions oldest first, so it stands past them, and the value shown is a copy.
class StoreIterator final : public Iterator {
 public:
  StoreIterator(std::shared_ptr<Reader> reader, const ReadScope& scope,
                const IteratorOptions& options)
      : reader_(std::move(reader)),
        view_(scope.view.shared_from_this()),
        moment_{scope.sequence, scope.time.value()},
        limits_(WithTightBounds(options)),
        sources_(scope, limits_),
        merged_(sources_.TakeCursors()) {}

  // All else that it owns is memory of its own.
  ~StoreIterator() override {
    if (reader_->is_inherited()) Abandon(std::pair(std::move(reader_), std::move(view_)));
  }

  // A target may be this iterator's own key or value, so each seek copies it first.
  void Seek(std::string_view target) override {
    Move([&] {
      target_ = std::max<std::string_view>(target, *limits_.lower_bound);
      merged_.Seek(target_);
      FindNextLive();
    });
  }

  void SeekForPrev(std::string_view target) override {
    Move([&] {
      const std::optional<std::string>& upper = limits_.upper_bound;
      target_ = KeyAfter(target);
      merged_.SeekBefore(upper && *upper < target_ ? *upper : target_);
      FindPreviousLive();
    });
  }

  void SeekToFirst() override { Seek({}); }

  void SeekToLast() override {
    Move([&] {
      merged_.SeekBefore(limits_.upper_bound);
      FindPreviousLive();
    });
  }

  void Next() override {
    if (!valid_) return;
    Move([&] {
      forward_ ? SkipOlderVersions() : merged_.Seek(KeyAfter(key_));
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
  std::string_view key() const override { return valid_ ? key_ : std::string_view(); }
  std::string_view value() const override { return valid_ ? value_ : std::string_view(); }
  std::optional<absl::Time> expiry() const override {
    if (!valid_ || expiry_ == kNever) return std::nullopt;
    return absl::FromUnixMicros(expiry_);
  }
  absl::Status status() const override { return status_; }

 private:
  // After this many versions of one key, a seek is likely to be quicker than more steps.
  static constexpr int kStepsBeforeSeek = 32;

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

  void EndMove() {
    if (merged_.status().ok()) return;
    valid_ = false;
    status_ = reader_->ReadError(merged_.status());
  }

  void HoldKey(std::string_view key) {
    char* copy = key_bytes_.Take(key.size() + 1).data();
    key_ = {copy, CopyKey(key, copy)};
  }

  // Whether the merge's entry is under a range tombstone. If so, moves past it, and past all of
  // its source that the tombstone is sure to cover.
  bool SkipIfRangeDeleted() {
    if (sources_.range_tombstones().empty()) return false;
    const Entry& entry = merged_.entry();
    if (!fragment_ || !fragment_->Holds(entry.key)) {
      fragment_ = FindFragment(sources_.range_tombstones(), entry.key, moment_.sequence);
    }
    if (entry.sequence >= fragment_->sequence) return false;
    if (sources_.LargestSequence(merged_.source()) < fragment_->sequence) {
      merged_.SkipSourceTo(forward_ ? *fragment_->end : fragment_->begin);
    } else {
      merged_.Step();
    }
    return true;
  }

  // Moves on from an entry of `key_` to the first of the next key.
  void SkipOlderVersions() {
    int steps = 0;
    do {
      if (++steps < kStepsBeforeSeek) {
        merged_.Step();
      } else {
        merged_.SkipSourceTo(KeyAfter(key_));
      }
    } while (merged_.Valid() && SameKey(merged_.entry().key, key_));
  }

  void FindNextLive() {
    forward_ = true;
    while (merged_.Valid()) {
      const Entry& entry = merged_.entry();
      if (limits_.upper_bound && CompareKeys(entry.key, *limits_.upper_bound) >= 0) break;
      if (entry.sequence > moment_.sequence) {
        merged_.Step();
      } else if (!SkipIfRangeDeleted()) {
        HoldKey(entry.key);
        valid_ = entry.IsLiveAt(moment_.time);
        value_ = entry.value;
        expiry_ = entry.expiry;
        if (valid_) return;
        SkipOlderVersions();
      }
    }
    EndMove();
  }

  void FindPreviousLive() {
    forward_ = false;
    while (merged_.Valid()) {
      const Entry& entry = merged_.entry();
      if (valid_ ? !SameKey(entry.key, key_) : CompareKeys(entry.key, *limits_.lower_bound) < 0) {
        break;
      }
      if (SkipIfRangeDeleted()) continue;
      if (entry.sequence <= moment_.sequence) {
        valid_ = entry.IsLiveAt(moment_.time);
        HoldKey(entry.key);
        value_ = value_copy_.assign(entry.value);
        expiry_ = entry.expiry;
      }
      merged_.Step();
    }
    EndMove();
  }

  std::shared_ptr<Reader> reader_;
  std::shared_ptr<const ReadView> view_;
  const Moment moment_;
  const IteratorOptions limits_;
  ScanSources sources_;
  MergedCursor merged_;
  std::optional<TombstoneFragment> fragment_;

  bool valid_ = false;
  bool forward_ = true;
  std::string_view key_;
  std::string_view value_;
  Micros expiry_ = kNever;
  Scratch key_bytes_;
  std::string value_copy_;
  std::string target_;
  absl::Status status_;
};

class FailedIterator final : public Iterator {
 public:
  explicit FailedIterator(absl::Status error) : error_(std::move(error)) {}

  void Seek(std::string_view) override {}
  void SeekForPrev(std::string_view) override {}
  void SeekToFirst() override {}
  void SeekToLast() override {}
  void Next() override {}
  void Prev() override {}
  bool Valid() const override { return false; }
  std::string_view key() const override { return {}; }
  std::string_view value() const override { return {}; }
  std::optional<absl::Time> expiry() const override { return std::nullopt; }
  absl::Status status() const override { return error_; }

 private:
  const absl::Status error_;
};

}  // namespace

std::unique_ptr<Iterator> NewStoreIterator(std::shared_ptr<Reader> reader, const ReadScope& scope,
                                           const IteratorOptions& options) {
  return std::make_unique<StoreIterator>(std::move(reader), scope, options);
}

std::unique_ptr<Iterator> NewFailedIterator(absl::Status error) {
  return std::make_unique<FailedIterator>(std::move(error));
}

}  // namespace winnow
