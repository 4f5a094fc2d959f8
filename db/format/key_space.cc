#include "db/format/key_space.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "util/hash.h"

namespace winnow {
namespace {

constexpr std::string_view kUsualPrefix = "\xff\xffWN";
// It follows the reserved prefix in an own key, and is greater than the start of any space's tag.
constexpr char kOwnKeyMark = '\xff';
constexpr int kFirstLengthByte = 0x10;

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
    : reserved_(reserved), is_own_(space.is_own()), prefix_(reserved.bytes()) {
  is_own_ ? prefix_ += kOwnKeyMark : prefix_ += space.tag();
}

void KeyMap::AppendStored(std::string_view key, std::string& out) const {
  if (Changes(key)) {
    out += prefix_;
    if (is_own_) key.remove_prefix(reserved_.bytes().size());
  }
  out += key;
}

std::string KeyMap::Stored(std::string_view key) const {
  std::string stored;
  AppendStored(key, stored);
  return stored;
}

std::string_view KeyMap::KeyOf(std::string_view stored, std::string& buffer) const {
  if (!Changes(stored)) return stored;
  const std::string_view rest = Skips(stored) ? "" : stored.substr(prefix_.size());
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
  return {{prefix_, KeyAfterPrefix(prefix_).value()}};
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

StoredKeys::StoredKeys(const KeyMap& map, std::span<const std::string_view> keys) : keys_(keys) {
  if (std::ranges::none_of(keys, [&](std::string_view key) { return map.Changes(key); })) return;
  size_t most_bytes = 0;
  for (const std::string_view key : keys) {
    if (map.Changes(key)) most_bytes += key.size() + kMaxStoredKeyBytes - kMaxKeyBytes;
  }
  bytes_.reserve(most_bytes);  // So that the views stay true.
  changed_.assign(keys.begin(), keys.end());
  for (std::string_view& key : changed_) {
    if (!map.Changes(key)) continue;
    const size_t start = bytes_.size();
    map.AppendStored(key, bytes_);
    key = std::string_view{bytes_}.substr(start);
  }
  keys_ = changed_;
}

}  // namespace winnow
