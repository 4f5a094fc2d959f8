#include "tools/dbbench/key_set.h"

#include <algorithm>
#include <deque>
#include <iterator>

#include "absl/container/flat_hash_set.h"
#include "tools/common/errors.h"
#include "tools/common/line_reader.h"
#include "tools/common/units.h"
#include "tools/dbbench/growth.h"
#include "tools/dbbench/random.h"
#include "util/hash.h"
#include "util/status.h"

namespace winnow::tools::bench {
namespace {

// With one of these endings, a URL has 55 bytes on average.
constexpr std::string_view kUrlEndings[] = {"/", ".html", "?ref=feed", "/comments"};

// No key in a keys file holds a NUL, so these make new keys that sort right after their own.
constexpr std::string_view kInsertedEnding = {"\0", 1};
constexpr std::string_view kAbsentEnding = {"\0?", 2};
// Leaves room for those endings, and for the end of a deleted range.
constexpr size_t kLongestFileKey = kMaxKeyBytes - 3;

constexpr size_t kMostSparseDigits = 19;  // That 64 bits can hold.

// Stored ids are even, and absent ones odd.
uint64_t IdOf(uint64_t index, KeyRole role) { return 2 * index + (role == KeyRole::kAbsent); }

}  // namespace

absl::StatusOr<KeySet> KeySet::Create(const DataSettings& data, bool count_given) {
  KeySet keys;
  if (!data.keys_file.empty()) {
    WINNOW_RETURN_IF_ERROR(keys.ReadFile(data.keys_file, count_given ? data.key_count : kMaxCount));
    if (count_given && keys.count_ < data.key_count) {
      return BadInput(data.keys_file, " has only ", CountOf(keys.count_, "distinct key"),
                      "; lower --num, or leave it out to use them all");
    }
    return keys;
  }
  keys.count_ = data.key_count;
  if (data.for_growth) {
    keys.description_ = Cat(CountOf(keys.count_, "URL"), " of ", kGrowthKeyBytes, " bytes");
    return keys;
  }
  keys.shape_ = data.key_shape;
  keys.digits_ = data.key_size;
  if (data.key_shape == KeyShape::kUrl) {
    keys.description_ = Cat(CountOf(keys.count_, "URL"), " of about 55 bytes");
    return keys;
  }
  if (IsDrawn(data.key_shape)) {
    WINNOW_RETURN_IF_ERROR(keys.DrawNumbers());
    return keys;
  }
  const size_t digits_needed = Cat(IdOf(keys.count_ - 1, KeyRole::kAbsent)).size();
  if (data.key_size < digits_needed) {
    return BadInput("--num=", keys.count_, " needs a --key_size of at least ", digits_needed,
                    ", not ", data.key_size);
  }
  keys.description_ = Cat(CountOf(keys.count_, "key"), " of ", data.key_size, " digits");
  return keys;
}

absl::Status KeySet::ReadFile(const std::string& path, uint64_t most_keys) {
  WINNOW_ASSIGN_OR_RETURN(LineReader lines, LineReader::Open(path));
  std::deque<std::string> keys;  // In the order of the file, which is often nearly sorted.
  absl::flat_hash_set<std::string_view> distinct;
  for (std::string_view line; distinct.size() < most_keys && lines.Next(&line);) {
    if (line.find('\0') != std::string_view::npos) {
      return lines.Error("a NUL byte; a keys file is text, one key a line");
    }
    if (line.size() > kLongestFileKey) {
      return lines.Error(Cat("a key of ", line.size(), " bytes; the limit is ", kLongestFileKey));
    }
    line = line.substr(0, line.find_last_not_of(" \t") + 1);
    if (!line.empty() && !distinct.contains(line)) distinct.insert(keys.emplace_back(line));
  }
  WINNOW_RETURN_IF_ERROR(lines.status());
  if (distinct.empty()) return BadInput(path, " holds no keys");

  file_keys_.assign(std::make_move_iterator(keys.begin()), std::make_move_iterator(keys.end()));
  std::stable_sort(file_keys_.begin(), file_keys_.end());
  count_ = file_keys_.size();
  uint64_t checksum = 0;
  for (const std::string& key : file_keys_) checksum = Checksum(key, checksum);
  description_ = Cat(CountOf(count_, "key"), " from a file (sum ",
                     absl::Hex(checksum >> 40, absl::kZeroPad6), ")");
  return absl::OkStatus();
}

// The gaps are those of independent draws. Evenly spread keys would flatter a range filter.
absl::Status KeySet::DrawNumbers() {
  if (shape_ == KeyShape::kSparse) {
    const size_t least = Cat(count_ * kRangesPerGap - 1).size();
    if (digits_ < least || digits_ > kMostSparseDigits) {
      return BadInput("--key_shape=sparse with --num=", count_, " needs a --key_size from ", least,
                      " to ", kMostSparseDigits, ", not ", digits_);
    }
    number_limit_ = 1;
    for (size_t digit = 0; digit < digits_; ++digit) number_limit_ *= 10;
  }
  Random random(1);
  numbers_.resize(count_);
  for (uint64_t& number : numbers_) number = random.Below(number_limit_ - 2 * count_);
  std::ranges::sort(numbers_);
  // This leaves room for an absent key after each.
  for (uint64_t index = 0; index < count_; ++index) numbers_[index] += 2 * index;
  const size_t bytes = shape_ == KeyShape::kDigest ? kDigestBytes : sizeof(uint64_t);
  description_ = Cat(
      CountOf(count_, "key"), " of ",
      shape_ == KeyShape::kSparse ? Cat(digits_, " random digits") : Cat(bytes, " random bytes"));
  return absl::OkStatus();
}

uint64_t KeySet::NumberOf(uint64_t index, KeyRole role) const {
  if (!IsDrawn(shape_)) return IdOf(index, role);
  const uint64_t stored = numbers_[index];
  if (role != KeyRole::kAbsent) return stored;
  const uint64_t next = index + 1 < count_ ? numbers_[index + 1] : number_limit_;
  return stored + 1 + Reduce(Mix(stored), next - stored - 1);
}

void KeySet::AppendNumber(uint64_t number, std::string* key) const {
  if (shape_ == KeyShape::kRandom || shape_ == KeyShape::kDigest) {
    size_t words = shape_ == KeyShape::kDigest ? kDigestBytes / sizeof number : 1;
    for (; words > 0; --words, number = Mix(number)) {
      for (int shift = 56; shift >= 0; shift -= 8)
        key->push_back(static_cast<char>(number >> shift));
    }
    return;
  }
  const absl::AlphaNum digits(number);
  key->append(digits_ - digits.size(), '0').append(digits.data(), digits.size());
}

void KeySet::Write(uint64_t index, KeyRole role, std::string* key) const {
  const uint64_t id = NumberOf(index, role);
  key->clear();
  if (!file_keys_.empty()) {
    key->append(file_keys_[index]).append(role == KeyRole::kAbsent ? kAbsentEnding : "");
  } else if (shape_ != KeyShape::kUrl) {
    AppendNumber(id, key);
  } else {
    absl::StrAppend(key, "https://www.example.com/articles/", absl::Dec(id / 1000, absl::kZeroPad7),
                    "/page-", absl::Dec(id % 1000, absl::kZeroPad3));
    key->append(kUrlEndings[Mix(id) % std::size(kUrlEndings)]);
  }
  if (role == KeyRole::kInserted) key->append(kInsertedEnding);
}

std::string KeySet::Key(uint64_t index, KeyRole role) const {
  std::string key;
  Write(index, role, &key);
  return key;
}

}  // namespace winnow::tools::bench
