#include "table/cell.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "table/value_address.h"
#include "util/coding.h"
#include "util/hash.h"
#include "util/keys.h"

#ifdef WINNOW_HAVE_AVX2
#include <immintrin.h>
#endif

namespace winnow {
namespace {

#ifdef WINNOW_HAVE_AVX2
// Bit i says whether the pair (firsts[i], seconds[i]) has a lesser first than `first`, or an equal
// one and a second that is at least `second`. It reads 32 bytes of each.
WINNOW_TARGET_AVX2 inline uint32_t StopsAvx2(const char* firsts, const char* seconds,
                                             uint64_t first, uint8_t second) {
  const __m256i a = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(firsts));
  const __m256i b = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(seconds));
  const __m256i limit = _mm256_set1_epi8(static_cast<char>(first));
  const __m256i is_at_most = _mm256_cmpeq_epi8(_mm256_min_epu8(a, limit), a);
  const __m256i is_equal = _mm256_cmpeq_epi8(a, limit);
  const __m256i is_late =
      _mm256_cmpeq_epi8(_mm256_max_epu8(b, _mm256_set1_epi8(static_cast<char>(second))), b);
  return static_cast<uint32_t>(_mm256_movemask_epi8(is_at_most & (~is_equal | is_late)));
}
#endif

}  // namespace

uint32_t CellCheck(std::string_view bytes, uint64_t salt) {
  return static_cast<uint32_t>(Checksum(bytes, salt));
}

std::optional<std::string_view> CheckedCellPart(std::string_view stored, uint64_t salt) {
  if (stored.size() <= kCellCheckBytes) return std::nullopt;
  const std::string_view bytes = stored.substr(kCellCheckBytes);
  if (LoadFixed<uint32_t>(stored.data()) != CellCheck(bytes, salt)) return std::nullopt;
  return bytes;
}

uint64_t Cell::StoredHeadBytes(std::string_view stored) {
  Decoder in(stored);
  in.Bytes(kCellCheckBytes);
  const uint64_t bytes = in.Varint();
  return bytes == 0 || bytes > UINT32_MAX ? 0 : stored.size() - in.remaining() + bytes;
}

[[gnu::flatten]] bool Cell::Parse(std::string_view head, const Symbols* symbols) {
  Decoder in(head);
  head_bytes_ = in.Varint();
  flags_ = in.Fixed<uint8_t>();
  count_ = in.Fixed<uint8_t>();
  symbols_ = (flags_ & kCellIsCoded) != 0 ? symbols : nullptr;
  if (count_ == 0 || count_ > kGroupEntries || ((flags_ & kCellIsCoded) != 0 && !is_coded())) {
    return false;
  }
  first_key_ = in.Sized();
  rests_ = {};
  if (count_ > 1) {
    shared_ = Column(in, count_ - 1);
    differing_ = in.Bytes(count_ - 1);
    rest_ends_ = Column(in, count_ - 1);
    if (!in.ok()) return false;
    rests_ = in.Bytes(rest_ends_[count_ - 2]);
  }
  const auto optional_column = [&](CellFlags flag, uint64_t otherwise) {
    return (flags_ & flag) != 0 ? Column(in, count_) : Column(otherwise);
  };
  sequences_ = Column(in, count_);
  kinds_ = optional_column(kCellHasKinds, static_cast<uint64_t>(EntryKind::kPut));
  expiries_ = optional_column(kCellHasExpiries, 0);
  claims_ = optional_column(kCellHasClaims, 0);
  value_ends_ = optional_column(kCellHasValues, 0);
  stored_value_bytes_ = (flags_ & kCellHasValues) != 0 ? in.Varint() : 0;
  return in.finished();
}

std::string_view Cell::rest(size_t index) const {
  const uint64_t end = std::min<uint64_t>(rest_ends_[index - 1], rests_.size());
  const uint64_t begin = index == 1 ? 0 : std::min(rest_ends_[index - 2], end);
  return {rests_.data() + begin, end - begin};
}

int Cell::Compare(std::string_view text, std::string_view key, size_t& matched) const {
  if (is_coded()) return symbols_->Compare(text, key, matched);
  key.remove_prefix(matched);
  const size_t same = SharedLength(text, key);
  matched += same;
  return CompareAfterShared(text, key, same);
}

// Entry `index` is less than a key, with which it shares `matched` bytes, and whose next byte is
// `wanted`. A later entry that shares more than that with its predecessor is still less. So is one
// that shares as much, and goes on with a lesser byte.
template <InstructionSet kSet>
size_t Cell::NextNotKnownToBeLess(size_t index, size_t matched, uint8_t wanted) const {
#ifdef WINNOW_HAVE_AVX2
  const uint64_t distance = matched - shared_.least();
  if (kSet == InstructionSet::kAvx2 && shared_.bits() == 8 && distance <= UINT8_MAX) {
    const uint64_t stops = StopsAvx2(shared_.data(), differing_.data(), distance, wanted);
    const uint64_t ahead = (stops | uint64_t{1} << (count_ - 1)) >> index;
    return index + 1 + static_cast<size_t>(std::countr_zero(ahead));
  }
#endif
  if (matched < shared_.least()) return count_;
  while (++index < count_) {
    if (shared(index) < matched || (shared(index) == matched && differing(index) >= wanted)) break;
  }
  return index;
}

// This goes down the trie that the keys spell, and decodes only what lies on the way.
template <InstructionSet kSet>
Cell::Position Cell::Locate(std::string_view key) const {
  size_t index = 0;
  size_t matched = 0;
  for (std::string_view text = first_key_;; text = rest(index), ++matched) {
    if (const int order = Compare(text, key, matched); order >= 0) return {index, order == 0};
    if (count_ == 1) return {1, false};
    const auto wanted = static_cast<uint8_t>(key[matched]);
    index = NextNotKnownToBeLess<kSet>(index, matched, wanted);
    if (index == count_ || shared(index) != matched || differing(index) != wanted) {
      return {index, false};
    }
  }
}

[[gnu::flatten]] WINNOW_TARGET_AVX2 Cell::Position Cell::LocateAvx2(std::string_view key) const {
  return Locate<InstructionSet::kAvx2>(key);
}

BlockSearch Cell::Search(std::string_view key, Sequence sequence, InstructionSet set) const {
  using Next = BlockSearch::Next;
  auto [index, is_equal] =
      set == InstructionSet::kAvx2 ? LocateAvx2(key) : Locate<InstructionSet::kPortable>(key);
  if (!is_equal)
    return {index == 0 ? Next::kEarlier : index == count_ ? Next::kLater : Next::kDone};
  while (sequences_[index] > sequence) {
    if (++index == count_) return {Next::kLater, Match::kTooNew};
    if (shared(index) != key.size() + 1) return {Next::kDone, Match::kTooNew};
  }
  const bool may_have_newer = index == 0 && (flags_ & kCellContinues) != 0;
  return {may_have_newer ? Next::kEarlier : Next::kDone, Match::kFound, index};
}

// It writes each field where it belongs: to copy a whole entry so soon would stall the processor.
Cell::ValuePlace Cell::FieldsOf(size_t index, Entry& entry) const {
  entry.sequence = sequences_[index];
  entry.kind = EntryKind::kPut;
  entry.expiry = kNever;
  entry.claim = 0;
  if ((flags_ & (kCellHasKinds | kCellHasClaims)) != 0) {
    entry.kind = static_cast<EntryKind>(std::min<uint64_t>(kinds_[index], UINT8_MAX));
    if (IsExpiring(entry.kind)) entry.expiry = static_cast<Micros>(expiries_[index]);
    entry.claim = claims_[index];
  }
  if ((flags_ & kCellHasValues) == 0) return {};
  return {index == 0 ? 0 : value_ends_[index - 1], value_ends_[index]};
}

bool Cell::ValuePlace::Fill(Entry& entry, std::string_view values) const {
  if (begin > end || end > values.size() || entry.sequence > kMaxSequence) return false;
  entry.value = {values.data() + begin, end - begin};
  if (entry.kind == EntryKind::kPut || entry.kind == EntryKind::kExpiringPut) [[likely]] {
    return true;
  }
  return entry.kind == EntryKind::kDelete ? entry.claim == 0
                                          : IsLarge(entry.kind) && ValueAddress::Parse(entry.value);
}

char* Cell::Expand(std::string_view text, char* out) const {
  return is_coded() ? symbols_->Decode(text, out) : CopyKey(text, out);
}

[[gnu::flatten]] bool Cell::Decode(std::string_view values, EntryGroup& out) const {
  // The compiler must take any byte that is stored to change the original.
  const Cell cell = *this;
  out.size_ = 0;
  for (size_t i = 0; i < cell.count_; ++i) {
    if (!cell.FieldsOf(i, out.entries_[i]).Fill(out.entries_[i], values)) return false;
  }
  if (!cell.DecodeKeys(out)) return false;
  out.size_ = cell.count_;
  return true;
}

bool Cell::DecodeThoseWithNoValue(EntryGroup& out) const {
  out.size_ = 0;
  if (!DecodeKeys(out)) return false;
  for (size_t i = 0; i < count_; ++i) {
    Entry& entry = out.entries_[i];
    if (!FieldsOf(i, entry).empty()) continue;
    if (IsLarge(entry.kind) || !ValuePlace().Fill(entry, {})) return false;
    out.entries_[out.size_++] = entry;
  }
  return true;
}

bool Cell::DecodeKeys(EntryGroup& out) const {
  constexpr size_t kCopiedBytes = 16;
  const uint64_t most_shared = std::min<uint64_t>(shared_.most(), kMaxStoredKeyBytes + 1);
  const size_t text_bytes =
      (first_key_.size() + rests_.size()) * (is_coded() ? Symbols::kMostBytes : 1);
  char* next =
      out.key_bytes_.Take(text_bytes + (count_ - 1) * (most_shared + 1) + kCopiedBytes).data();
  std::string_view key = out.entries_[0].key = {next, Expand(first_key_, next)};
  uint64_t rest_begin = 0;
  for (size_t i = 1; i < count_; ++i) {
    const uint64_t same = shared(i);
    const uint64_t rest_end = rest_ends_[i - 1];
    if (same > std::min<uint64_t>(key.size() + 1, most_shared) || rest_end < rest_begin ||
        rest_end > rests_.size())
      return false;
    if (same <= key.size()) [[likely]] {
      next += key.size();
      for (size_t at = 0; at < same; at += kCopiedBytes)
        std::memmove(next + at, key.data() + at, kCopiedBytes);
      next[same] = static_cast<char>(differing(i));
      key = {next, Expand({rests_.data() + rest_begin, rest_end - rest_begin}, next + same + 1)};
    }
    out.entries_[i].key = key;
    rest_begin = rest_end;
  }
  return true;
}

}  // namespace winnow
