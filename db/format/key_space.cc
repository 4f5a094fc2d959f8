#include "db/format/key_space.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "util/assert.h"
#include "util/hash.h"

namespace winnow {
namespace {

constexpr std::string_view kUsualPrefix = "\xff\xffWN";
// It follows the reserved prefix in an own key, and is greater than the start of any space's tag.
constexpr char kOwnKeyMark = '\xff';
constexpr int kFirstLengthByte = 0x10;

size_t ChangedBytes(const KeyMap& map, std::span<const std::string_view> keys) {
  size_t bytes = 0;
  for (const std::string_view key : keys) bytes += map.Changes(key) ? map.StoredSize(key) : 0;
  return bytes;
}

}  // namespace

ReservedPrefix::ReservedPrefix(uint16_t number) : number_(number) {
  if (number == 0) return;
  size_ = static_cast<uint8_t>(kUsualPrefix.copy(bytes_.data(), bytes_.size()));
  if (number == kUsual) return;
  StoreFixed(&bytes_[2], Mix(number));
  size_ = 2 + sizeof(uint64_t);
}

KeyRange ReservedPrefix::range() const {
  if (number_ == 0) return {};
  return {std::string(bytes()), std::string(bytes()) + kOwnKeyMark};
}

KeySpace KeySpace::Numbered(uint64_t number) { return KeySpace(OrderedNumber(number)); }
KeySpace KeySpace::Tasks(uint64_t number) { return KeySpace("\x02" + OrderedNumber(number)); }

std::string OrderedNumber(uint64_t number) {
  const int bytes = (static_cast<int>(std::bit_width(number)) + 7) / 8;
  std::string text(1, static_cast<char>(kFirstLengthByte + bytes));
  for (int i = bytes - 1; i >= 0; --i) text.push_back(static_cast<char>(number >> (8 * i)));
  return text;
}

uint64_t ParseOrderedNumber(std::string_view bytes) {
  uint64_t number = 0;
  for (size_t i = 1; i < bytes.size(); ++i) number = number << 8 | static_cast<uint8_t>(bytes[i]);
  return number;
}

KeyMap::KeyMap(const ReservedPrefix& reserved, const KeySpace& space)
    : reserved_(reserved), is_own_(space.is_own()) {
  const std::string_view tag = is_own_ ? std::string_view(&kOwnKeyMark, 1) : space.tag();
  prefix_size_ = reserved.bytes().size() + tag.size();
  WINNOW_ASSERT(prefix_size_ <= prefix_.size());
  std::ranges::copy(tag, std::ranges::copy(reserved.bytes(), prefix_.data()).out);
}

std::string KeyMap::Stored(std::string_view key) const {
  std::string stored(StoredSize(key), '\0');
  Store(key, stored.data());
  return stored;
}

std::string_view KeyMap::KeyOf(std::string_view stored, std::string& buffer) const {
  if (!Changes(stored)) return stored;
  const std::string_view rest = Skips(stored) ? "" : stored.substr(prefix_size_);
  return is_own_ ? buffer.assign(reserved_.bytes()).append(rest) : rest;
}

absl::InlinedVector<KeyRange, 2> KeyMap::StoredRanges(const KeyRange& range) const {
  KeyRange stored = {Stored(range.begin), Stored(range.end)};
  if (stored.empty()) return {};
  const KeyRange gap = skipped();
  if (!is_own_ || !stored.Overlaps(gap)) return {std::move(stored)};
  absl::InlinedVector<KeyRange, 2> ranges = {{stored.begin, gap.begin}};
  if (gap.end < stored.end) ranges.push_back({gap.end, stored.end});
  return ranges;
}

absl::InlinedVector<KeyRange, 2> KeyMap::AllStoredRanges() const {
  if (is_own_) return StoredRanges(AllKeys());
  return {{std::string(prefix()), KeyAfterPrefix(prefix()).value()}};
}

IteratorOptions KeyMap::StoredLimits(IteratorOptions limits) const {
  if (!is_own_ && !limits.prefix) limits.prefix.emplace();
  for (std::optional<std::string>* key :
       {&limits.lower_bound, &limits.upper_bound, &limits.prefix}) {
    if (*key && Changes(**key)) *key = Stored(**key);
  }
  return limits;
}

KeyRange AllKeys() { return {"", std::string(kMaxKeyBytes + 1, '\xff')}; }

StoredKeys::StoredKeys(const KeyMap& map, std::span<const std::string_view> keys)
    : keys_(keys), bytes_(ChangedBytes(map, keys)) {
  if (bytes_.empty()) return;
  changed_.assign(keys.begin(), keys.end());
  char* next = bytes_.data();
  for (std::string_view& key : changed_) {
    if (!map.Changes(key)) continue;
    char* const start = std::exchange(next, map.Store(key, next));
    key = {start, next};
  }
  keys_ = changed_;
}

}  // namespace winnow
