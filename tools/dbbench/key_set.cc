#include "tools/dbbench/key_set.h"

#include <algorithm>
#include <cstring>

#include "absl/container/flat_hash_set.h"
#include "tools/common/line_reader.h"
#include "tools/common/units.h"
#include "util/hash.h"
#include "util/status.h"

namespace winnow::bench {
namespace {

// A URL is kUrlStart, seven digits, kUrlMiddle, three digits and an ending: 55 bytes on average.
constexpr std::string_view kUrlStart = "https://www.example.com/articles/";
constexpr std::string_view kUrlMiddle = "/page-";
constexpr size_t kUrlHighDigits = 7;
constexpr size_t kUrlLowDigits = 3;
constexpr std::string_view kUrlEndings[] = {"/", ".html", "?ref=feed", "/comments"};

// No key in a keys file holds a NUL, so these make new keys that sort right after their own.
constexpr std::string_view kInsertedEnding = {"\0", 1};
constexpr std::string_view kAbsentEnding = {"\0?", 2};
// Leaves room for those endings, and for the end of a deleted range.
constexpr size_t kLongestFileKey = kMaxKeyBytes - 3;

// Stored ids are even, and absent ones odd.
uint64_t IdOf(uint64_t index, KeyRole role) { return 2 * index + (role == KeyRole::kAbsent); }

std::string_view UrlEnding(uint64_t id) { return kUrlEndings[Mix(id) % std::size(kUrlEndings)]; }

std::string_view EndingOf(KeyRole role, bool from_file) {
  if (role == KeyRole::kInserted) return kInsertedEnding;
  return role == KeyRole::kAbsent && from_file ? kAbsentEnding : "";
}

char* WriteText(std::string_view text, char* out) {
  return std::copy(text.begin(), text.end(), out);
}

char* WriteDigits(uint64_t number, size_t width, char* out) {
  std::memset(out, '0', width);
  for (char* digit = out + width; number > 0; number /= 10) {
    *--digit = static_cast<char>('0' + number % 10);
  }
  return out + width;
}

}  // namespace

absl::StatusOr<KeySet> KeySet::Create(const DataSettings& data, bool count_given) {
  KeySet keys;
  if (!data.keys_file.empty()) {
    WINNOW_RETURN_IF_ERROR(keys.ReadFile(data.keys_file, count_given ? data.key_count : kMaxCount));
    if (count_given && keys.count_ < data.key_count) {
      return absl::InvalidArgumentError(Cat(data.keys_file, " has only ",
                                            tools::CountOf(keys.count_, "distinct key"),
                                            "; lower --num, or leave it out to use them all"));
    }
    return keys;
  }
  keys.count_ = data.key_count;
  keys.shape_ = data.key_shape;
  keys.digits_ = data.key_size;
  if (data.key_shape == KeyShape::kUrl) {
    keys.description_ = Cat(tools::CountOf(keys.count_, "URL"), " of about 55 bytes");
    return keys;
  }
  const size_t digits_needed = Cat(IdOf(keys.count_ - 1, KeyRole::kAbsent)).size();
  if (data.key_size < digits_needed) {
    return absl::InvalidArgumentError(Cat("--num=", keys.count_, " needs a --key_size of at least ",
                                          digits_needed, ", not ", data.key_size));
  }
  keys.description_ = Cat(tools::CountOf(keys.count_, "key"), " of ", data.key_size, " digits");
  return keys;
}

absl::Status KeySet::ReadFile(const std::string& path, uint64_t most_keys) {
  WINNOW_ASSIGN_OR_RETURN(tools::LineReader lines, tools::LineReader::Open(path));
  absl::flat_hash_set<std::string> distinct;
  for (std::string_view line; distinct.size() < most_keys && lines.Next(&line);) {
    if (line.find('\0') != std::string_view::npos) {
      return lines.ErrorAt(lines.line_number(), "a NUL byte; a keys file is text, one key a line");
    }
    if (line.size() > kLongestFileKey) {
      return lines.ErrorAt(lines.line_number(),
                           Cat("a key of ", line.size(), " bytes; the limit is ", kLongestFileKey));
    }
    line = line.substr(0, line.find_last_not_of(" \t") + 1);
    if (!line.empty()) distinct.emplace(line);
  }
  WINNOW_RETURN_IF_ERROR(lines.status());
  if (distinct.empty()) return absl::InvalidArgumentError(Cat(path, " holds no keys"));

  file_keys_.assign(distinct.begin(), distinct.end());
  std::sort(file_keys_.begin(), file_keys_.end());
  count_ = file_keys_.size();
  uint64_t checksum = 0;
  for (const std::string& key : file_keys_) checksum = Checksum(key, checksum);
  description_ = Cat(tools::CountOf(count_, "key"), " from a file (sum ",
                     absl::Hex(checksum >> 40, absl::kZeroPad6), ")");
  return absl::OkStatus();
}

size_t KeySet::Size(uint64_t index, KeyRole role) const {
  const size_t ending = EndingOf(role, !file_keys_.empty()).size();
  if (!file_keys_.empty()) return file_keys_[index].size() + ending;
  if (shape_ == KeyShape::kDigits) return digits_ + ending;
  return kUrlStart.size() + kUrlHighDigits + kUrlMiddle.size() + kUrlLowDigits +
         UrlEnding(IdOf(index, role)).size() + ending;
}

void KeySet::Write(uint64_t index, KeyRole role, char* out) const {
  const uint64_t id = IdOf(index, role);
  if (!file_keys_.empty()) {
    out = WriteText(file_keys_[index], out);
  } else if (shape_ == KeyShape::kDigits) {
    out = WriteDigits(id, digits_, out);
  } else {
    out = WriteDigits(id / 1000, kUrlHighDigits, WriteText(kUrlStart, out));
    out = WriteDigits(id % 1000, kUrlLowDigits, WriteText(kUrlMiddle, out));
    out = WriteText(UrlEnding(id), out);
  }
  WriteText(EndingOf(role, !file_keys_.empty()), out);
}

std::string KeySet::Key(uint64_t index, KeyRole role) const {
  std::string key(Size(index, role), '\0');
  Write(index, role, key.data());
  return key;
}

}  // namespace winnow::bench
