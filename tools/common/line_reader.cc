#include "tools/common/line_reader.h"

#include <algorithm>

#include "tools/common/text.h"
#include "tools/common/units.h"

namespace winnow::tools {
namespace {

constexpr size_t kReadBytes = size_t{64} << 10;

// The encoding whose byte order mark starts `bytes`, if it is UTF-16 or UTF-32. The other marks
// that ICU knows are either UTF-8's, or may well be text.
const char* WideEncodingOf(std::string_view bytes) {
  UErrorCode error = U_ZERO_ERROR;
  const char* const name = ucnv_detectUnicodeSignature(
      bytes.data(), static_cast<int32_t>(bytes.size()), nullptr, &error);
  const std::string_view found = name != nullptr ? name : "";
  return found.starts_with("UTF-16") || found.starts_with("UTF-32") ? name : nullptr;
}

}  // namespace

absl::StatusOr<LineReader> LineReader::Open(const std::string& path, const LineOptions& options) {
  WINNOW_ASSIGN_OR_RETURN(std::unique_ptr<Input> input, OpenInput(path));
  return LineReader(std::move(input), options);
}

LineReader::LineReader(std::unique_ptr<Input> input, const LineOptions& options)
    : input_(std::move(input)), options_(options) {}

size_t LineReader::Find(char byte, size_t* place) const {
  if (*place >= position_ && *place < text_.size() && text_[*place] == byte) return *place;
  return *place = std::min(text_.find(byte, std::max(*place, position_)), text_.size());
}

bool LineReader::Next(std::string_view* line) {
  size_t end = 0;
  const std::string_view rest = Peek([&](std::string_view text) {
    end = Find('\n', &next_lf_);
    if (options_.text) end = std::min(end, Find('\r', &next_cr_));
    end -= position_;
    // A last CR may be half of a CRLF.
    return end + 1 < text.size() || (end < text.size() && text[end] == '\n');
  });
  if (rest.empty()) return false;
  *line = rest.substr(0, end);
  position_ += end;
  if (end < rest.size()) {
    using std::string_view_literals::operator""sv;
    line_break_ = rest[end] == '\n' ? "\n"sv : rest.substr(end, 2) == "\r\n" ? "\r\n"sv : "\r"sv;
    position_ += line_break_.size();
  }
  ++line_number_;
  return CheckLength(*line);
}

bool LineReader::NextPiece(absl::FunctionRef<size_t(std::string_view)> find_end,
                           std::string_view* piece) {
  size_t end = 0;
  *piece = Peek([&](std::string_view text) { return (end = find_end(text)) != text.npos; });
  *piece = piece->substr(0, end);
  position_ += piece->size();
  if (piece->empty() || !CheckLength(*piece)) return false;
  line_number_ += static_cast<uint64_t>(std::ranges::count(*piece, '\n'));
  return true;
}

std::string_view LineReader::Peek(absl::FunctionRef<bool(std::string_view)> is_enough) {
  for (; status_.ok(); status_ = Refill()) {
    const std::string_view text = std::string_view{text_}.substr(position_);
    // One byte over the limit may still be the CR of a line break.
    if (is_enough(text) || ended_ || text.size() > options_.max_line_bytes + 1) return text;
  }
  return "";
}

bool LineReader::CheckLength(std::string_view line) {
  if (line.size() <= options_.max_line_bytes) return true;
  const std::string problem = Cat("the line is longer than ", FormatSize(options_.max_line_bytes));
  status_ = absl::OutOfRangeError(ErrorAt(std::max<uint64_t>(line_number_, 1), problem).message());
  return false;
}

absl::Status LineReader::ErrorAt(uint64_t line_number, std::string_view message) const {
  return BadInput(input_->name(), ":", line_number, ": ", message);
}

absl::Status LineReader::Rewind() {
  WINNOW_RETURN_IF_ERROR(input_->Rewind());
  *this = LineReader(std::move(input_), options_);
  return absl::OkStatus();
}

absl::Status LineReader::Refill() {
  if (options_.before_read) WINNOW_RETURN_IF_ERROR(options_.before_read());
  text_.erase(0, position_);
  for (size_t* place : {&next_lf_, &next_cr_}) *place -= std::min(*place, position_);
  position_ = 0;
  const bool at_start = options_.text && bytes_read_ == 0;
  if (!at_start && !decoder_) return ReadInto(&text_);
  if (decoder_ && !decoder_->status().ok()) {
    return ErrorAt(line_number_ + 1, MessageOf(decoder_->status()));
  }
  constexpr size_t kLongestMarkBytes = 4;
  std::string bytes;
  do {
    WINNOW_RETURN_IF_ERROR(ReadInto(&bytes));
  } while (at_start && !ended_ && bytes.size() < kLongestMarkBytes && !bytes.ends_with('\n'));
  if (const char* encoding = at_start ? WideEncodingOf(bytes) : nullptr) decoder_.emplace(encoding);
  if (decoder_) {
    decoder_->Decode(bytes, ended_, &text_);
    // The next call reports a malformed character, once the lines before it have been given.
    ended_ = ended_ && decoder_->status().ok();
  } else {
    text_ = std::move(bytes);
  }
  if (at_start && text_.starts_with(kByteOrderMark)) {
    text_.erase(0, kByteOrderMark.size());
    had_byte_order_mark_ = !decoder_;
  }
  return absl::OkStatus();
}

absl::Status LineReader::ReadInto(std::string* buffer) {
  char bytes[kReadBytes];
  WINNOW_ASSIGN_OR_RETURN(const size_t count, input_->Read(bytes, sizeof(bytes)));
  buffer->append(bytes, count);
  bytes_read_ += count;
  ended_ = count == 0;
  return absl::OkStatus();
}

}  // namespace winnow::tools
