#include "tools/common/line_reader.h"

#include <algorithm>

#include "tools/common/text.h"
#include "tools/common/units.h"

namespace winnow::tools {
namespace {

constexpr size_t kReadBytes = size_t{64} << 10;

// Whether `start` looks like UTF-16 that has lost its mark: ASCII text with a zero after (`odd`) or
// before each character.
bool HasAlternateZeros(std::string_view start, bool odd) {
  const size_t sampled = std::min<size_t>(start.size(), 8);
  for (size_t i = 0; i < sampled; ++i) {
    if ((start[i] == 0) != ((i % 2 == 1) == odd)) return false;
  }
  return sampled >= 4;
}

}  // namespace

absl::StatusOr<LineReader> LineReader::Open(const std::string& path, const LineOptions& options) {
  WINNOW_ASSIGN_OR_RETURN(std::unique_ptr<Input> input, OpenInput(path));
  return LineReader(std::move(input), options);
}

LineReader::LineReader(std::unique_ptr<Input> input, const LineOptions& options)
    : input_(std::move(input)),
      options_(options),
      encoding_(options.text ? Encoding::kUnknown : Encoding::kBytes) {}

bool LineReader::Next(std::string_view* line) {
  if (!status_.ok()) return false;
  size_t end = std::string_view{text_}.find(terminator_, position_);
  // One byte over the limit may still be the CR of a line break.
  while (end == std::string::npos && !ended_ &&
         text_.size() - position_ <= options_.max_line_bytes + 1) {
    size_t searched = text_.size() - position_;
    status_ = Refill();
    if (!status_.ok()) return false;
    if (options_.text && line_number_ == 0) {
      DetectLineBreak();
      if (terminator_ == '\r') searched = 0;
    }
    end = std::string_view{text_}.find(terminator_, searched);
  }
  if (position_ == text_.size()) return false;

  const bool terminated = end != std::string::npos;
  *line = {text_.data() + position_, (terminated ? end : text_.size()) - position_};
  position_ += line->size() + (terminated ? 1 : 0);
  if (options_.text && line->ends_with('\r')) line->remove_suffix(1);
  ++line_number_;
  if (line->size() <= options_.max_line_bytes) return true;
  const std::string problem = Cat("the line is longer than ", FormatSize(options_.max_line_bytes));
  status_ = absl::OutOfRangeError(ErrorAt(line_number_, problem).message());
  return false;
}

bool LineReader::HasBufferedLine() const {
  return std::string_view{text_}.find(terminator_, position_) != std::string::npos;
}

absl::Status LineReader::ErrorAt(uint64_t line_number, std::string_view message) const {
  return absl::InvalidArgumentError(Cat(input_->name(), ":", line_number, ": ", message));
}

absl::Status LineReader::Rewind() {
  WINNOW_RETURN_IF_ERROR(input_->Rewind());
  *this = LineReader(std::move(input_), options_);
  return absl::OkStatus();
}

absl::Status LineReader::Refill() {
  text_.erase(0, position_);
  position_ = 0;
  if (encoding_ == Encoding::kBytes) return ReadInto(&text_);
  if (encoding_ == Encoding::kUnknown) return DetectEncoding();
  // What the last call left, because it could not be decoded, fails now that its line is reached.
  if (undecoded_.size() < 4) WINNOW_RETURN_IF_ERROR(ReadInto(&undecoded_));
  return DecodeUtf16();
}

absl::Status LineReader::ReadInto(std::string* buffer) {
  char bytes[kReadBytes];
  WINNOW_ASSIGN_OR_RETURN(const size_t count, input_->Read(bytes, sizeof(bytes)));
  buffer->append(bytes, count);
  bytes_read_ += count;
  ended_ = count == 0;
  return absl::OkStatus();
}

absl::Status LineReader::DetectEncoding() {
  using std::string_view_literals::operator""sv;
  while (!ended_ && undecoded_.size() < 8 && undecoded_.find('\n') == std::string::npos) {
    WINNOW_RETURN_IF_ERROR(ReadInto(&undecoded_));
  }
  const std::string_view start = undecoded_;
  if (start.starts_with("\xff\xfe\0\0"sv) || start.starts_with("\0\0\xfe\xff"sv)) {
    return ErrorAt(1, "the text is UTF-32; save it as UTF-8 or UTF-16");
  }
  const bool little_mark = start.starts_with("\xff\xfe");
  const bool big_mark = start.starts_with("\xfe\xff");
  if (little_mark || HasAlternateZeros(start, /*odd=*/true)) {
    encoding_ = Encoding::kUtf16Little;
  } else if (big_mark || HasAlternateZeros(start, /*odd=*/false)) {
    encoding_ = Encoding::kUtf16Big;
  } else {
    encoding_ = Encoding::kBytes;
    text_ = start.substr(start.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
    undecoded_.clear();
    return absl::OkStatus();
  }
  if (little_mark || big_mark) undecoded_.erase(0, 2);
  return DecodeUtf16();
}

absl::Status LineReader::DecodeUtf16() {
  const size_t high_byte = encoding_ == Encoding::kUtf16Little ? 1 : 0;
  const auto unit_at = [&](size_t offset) {
    return static_cast<char32_t>(static_cast<uint8_t>(undecoded_[offset + high_byte]) << 8 |
                                 static_cast<uint8_t>(undecoded_[offset + 1 - high_byte]));
  };
  size_t done = 0;
  for (; done + 2 <= undecoded_.size(); done += 2) {
    char32_t code_point = unit_at(done);
    if (IsSurrogate(code_point)) {
      if (done + 4 > undecoded_.size()) break;
      const std::optional<char32_t> joined = JoinSurrogates(code_point, unit_at(done + 2));
      if (!joined) break;
      code_point = *joined;
      done += 2;
    }
    AppendUtf8(code_point, &text_);
  }
  undecoded_.erase(0, done);
  if ((ended_ && !undecoded_.empty()) || (done == 0 && undecoded_.size() >= 4)) {
    return ErrorAt(line_number_ + 1, "the UTF-16 text has half of a character");
  }
  return absl::OkStatus();
}

void LineReader::DetectLineBreak() {
  // Only what was just read needs searching. A final CR may be half of a CRLF.
  std::string_view fresh = text_;
  fresh.remove_prefix(fresh.size() - std::min(fresh.size(), 2 * kReadBytes));
  if (fresh.ends_with('\r')) fresh.remove_suffix(1);
  const size_t first = fresh.find_first_of("\r\n");
  if (first == std::string_view::npos || fresh[first] == '\n' || fresh.substr(first, 2) == "\r\n") {
    return;
  }
  // A Mac spreadsheet ends rows with CR and has LF inside quoted cells; others do the opposite.
  const auto line_feeds = std::ranges::count(fresh, '\n');
  const bool in_quotes = std::ranges::count(fresh.substr(0, first), '"') % 2 == 1;
  if (line_feeds == 0 || (!in_quotes && std::ranges::count(fresh, '\r') > line_feeds)) {
    terminator_ = '\r';
  }
}

}  // namespace winnow::tools
