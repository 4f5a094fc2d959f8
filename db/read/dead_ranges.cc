#include "db/read/dead_ranges.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <mutex>
#include <tuple>
#include <utility>
#include <vector>

#include "util/out_of_memory.h"

namespace winnow {
namespace {

// What a note takes beside its keys, in its own allocations and its layer's.
constexpr size_t kNoteOverheadBytes = 256;

size_t BytesOf(const DeadRange& range) {
  size_t bytes = kNoteOverheadBytes + range.begin.size() + (range.end ? range.end->size() : 0);
  if (range.gaps == nullptr) return bytes;
  for (const TableGap& gap : *range.gaps) {
    bytes += sizeof gap + gap.range.begin.size() + gap.range.end.size();
  }
  return bytes;
}

bool EndsAfter(const DeadRange& range, std::string_view key) {
  return !range.end || key < *range.end;
}

bool IsUsable(const DeadRange& range, Moment moment, uint64_t history) {
  return range.history == history && range.moment.sequence <= moment.sequence &&
         range.moment.time <= moment.time;
}

bool IsNewer(const DeadRange& a, const DeadRange& b) {
  return std::tie(a.history, a.moment.sequence, a.moment.time) >
         std::tie(b.history, b.moment.sequence, b.moment.time);
}

// The notes of a layer that overlap `range`, as two iterators.
template <typename Layer>
auto NotesOverlapping(Layer& layer, const DeadRange& range) {
  auto first = layer.upper_bound(range.begin);
  if (first != layer.begin() && EndsAfter(*std::prev(first)->second.range, range.begin)) --first;
  return std::pair(first, range.end ? layer.lower_bound(*range.end) : layer.end());
}

}  // namespace

std::shared_ptr<const DeadRange> DeadRanges::Find(std::string_view key, Moment moment,
                                                  uint64_t history) const {
  if (memory_bytes() == 0) return nullptr;
  const std::shared_lock lock(mutex_);
  for (const Layer& layer : layers_) {
    const auto after = layer.upper_bound(key);
    if (after == layer.begin()) continue;
    const std::shared_ptr<const DeadRange>& range = std::prev(after)->second.range;
    if (EndsAfter(*range, key) && IsUsable(*range, moment, history)) return range;
  }
  return nullptr;
}

std::shared_ptr<const DeadRange> DeadRanges::FindBefore(std::optional<std::string_view> key,
                                                        Moment moment, uint64_t history) const {
  if (memory_bytes() == 0) return nullptr;
  const std::shared_lock lock(mutex_);
  for (const Layer& layer : layers_) {
    const auto after = key ? layer.lower_bound(*key) : layer.end();
    if (after == layer.begin()) continue;
    const std::shared_ptr<const DeadRange>& range = std::prev(after)->second.range;
    const bool reaches_key = !range->end || (key && *key <= *range->end);
    if (reaches_key && IsUsable(*range, moment, history)) return range;
  }
  return nullptr;
}

// Every note is true by itself, so it does no harm if this stops halfway.
void DeadRanges::Add(DeadRange range, uint64_t skips) noexcept {
  if (!EndsAfter(range, range.begin)) return;
  CatchOutOfMemory([&] {
    const std::lock_guard lock(mutex_);
    Layer& layer = LayerFor(range);
    const uint64_t worth = skips + CutOut(range, layer);
    Insert(std::move(range), worth, layer);
    if (memory_bytes() > most_bytes_) DropLeastWorthy();
  });
}

DeadRanges::Layer& DeadRanges::LayerFor(const DeadRange& range) {
  const auto is_newer = [&](const auto& note) { return IsNewer(*note.second.range, range); };
  return *std::find_if(layers_.begin(), layers_.end() - 1, [&](Layer& layer) {
    const auto [first, last] = NotesOverlapping(layer, range);
    return std::none_of(first, last, is_newer);
  });
}

uint64_t DeadRanges::CutOut(const DeadRange& range, Layer& layer) {
  const auto [first, last] = NotesOverlapping(layer, range);
  if (first == last) return 0;
  const Note left = first->second;
  const Note right = std::prev(last)->second;
  uint64_t worth = 0;
  for (auto note = first; note != last; note = Erase(note, layer)) {
    worth = std::max(worth, note->second.worth);
  }
  if (const DeadRange& cut = *left.range; cut.begin < range.begin) {
    Insert({cut.begin, range.begin, cut.moment, cut.history}, left.worth, layer);
  }
  if (const DeadRange& cut = *right.range; range.end && EndsAfter(cut, *range.end)) {
    Insert({*range.end, cut.end, cut.moment, cut.history}, right.worth, layer);
  }
  return worth;
}

void DeadRanges::Insert(DeadRange range, uint64_t worth, Layer& layer) {
  const auto shared = std::make_shared<const DeadRange>(std::move(range));
  layer.emplace(shared->begin, Note{shared, worth});
  bytes_ += BytesOf(*shared);
}

DeadRanges::Layer::iterator DeadRanges::Erase(Layer::iterator note, Layer& layer) {
  bytes_ -= BytesOf(*note->second.range);
  return layer.erase(note);
}

// It frees a quarter of the memory at once, so that the sort is rare.
void DeadRanges::DropLeastWorthy() {
  std::vector<std::pair<Layer::iterator, Layer*>> notes;
  for (Layer& layer : layers_) {
    for (auto note = layer.begin(); note != layer.end(); ++note) notes.emplace_back(note, &layer);
  }
  std::ranges::sort(notes, {}, [](const auto& note) { return note.first->second.worth; });
  for (const auto& [note, layer] : notes) {
    if (memory_bytes() > most_bytes_ - most_bytes_ / 4) {
      Erase(note, *layer);
    } else {
      note->second.worth -= note->second.worth / 4;
    }
  }
}

const DeadRange* DeadRangeTracker::StartAt(std::string_view key) {
  start_ = key;
  has_start_ = true;
  note_ = notes_.Find(key, moment_, history_);
  has_used_note_ = note_ != nullptr;
  return note_.get();
}

const DeadRange* DeadRangeTracker::StartBefore(std::optional<std::string_view> key) {
  start_ = key.value_or("");
  has_start_ = true;
  starts_past_all_keys_ = !key;
  note_ = notes_.FindBefore(key, moment_, history_);
  has_used_note_ = note_ != nullptr;
  return note_.get();
}

void DeadRangeTracker::CountSkips(std::string_view key, size_t count, bool forward) {
  if (!has_start_) {
    start_ = key;
    if (!forward) start_.push_back('\0');
    has_start_ = true;
  }
  skips_ += count;
  if (NoteFor(key) != nullptr) return;
  // It looks again each time that the steps have doubled, so neither the steps nor the looks that
  // were in vain cost much.
  const uint64_t before = std::exchange(skips_without_note_, skips_without_note_ + count);
  if (std::bit_width(4 * before / skips_before_note_) ==
      std::bit_width(4 * skips_without_note_ / skips_before_note_)) {
    return;
  }
  note_ = notes_.Find(key, moment_, history_);
  if (note_ == nullptr) return;
  has_used_note_ = true;
  skips_without_note_ = 0;
}

void DeadRangeTracker::Finish(std::string_view begin, bool excludes_begin,
                              std::optional<std::string_view> end) {
  // A range that has been noted once is likely to be crossed again, so its note is renewed sooner.
  const bool is_worth_a_note =
      has_new_gaps_ || (skips_ > 0 && skips_ >= skips_before_note_ / (has_used_note_ ? 4 : 1));
  if (is_worth_a_note && !has_passed_claim_) {
    notes_.Add({excludes_begin ? KeyAfter(begin) : std::string(begin),
                std::optional<std::string>(end), moment_, history_, gaps_},
               skips_);
  }
  gaps_ = nullptr;
  total_skips_ += skips_;
  skips_ = skips_without_note_ = 0;
  has_start_ = has_used_note_ = has_new_gaps_ = has_passed_claim_ = starts_past_all_keys_ = false;
}

}  // namespace winnow
