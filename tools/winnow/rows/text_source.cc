#include "tools/winnow/rows/text_source.h"

#include <algorithm>
#include <tuple>

#include "tools/common/text.h"
#include "tools/common/text_decoder.h"

namespace winnow::tools {
namespace {

// No early exit, so that the loop is vectorised.
bool IsAsciiWithoutNul(std::string_view text) {
  uint8_t bits = 0;
  for (const char byte : text) bits |= static_cast<uint8_t>(byte | (byte - 1));
  return bits < 0x80;
}

}  // namespace

bool TextSource::Next(std::string_view* line) {
  constexpr size_t kSampleBytes = size_t{1} << 20;
  const bool keeps = sample_lines_ > 0 || way_back_;
  for (; !keeps && next_kept_ > 0; --next_kept_, kept_.pop_front())
    kept_bytes_ -= kept_.front().text.size();
  if (next_kept_ < kept_.size()) {
    const KeptLine& kept = kept_[next_kept_++];
    *line = kept.text;
    line_number_ = kept.number;
    line_break_ = kept.line_break;
    return true;
  }
  if (sample_lines_ > 0 && (kept_.size() >= sample_lines_ || kept_bytes_ >= kSampleBytes))
    return false;
  if (!status_.ok() || !lines_->Next(line)) return false;
  line_number_ = lines_->line_number();
  line_break_ = lines_->line_break();
  if (encoding_ == TextEncoding::kUnicode && line->starts_with(kByteOrderMark)) {
    line->remove_prefix(kByteOrderMark.size());  // Files that were joined each bring their own.
  }
  if (keeps) {
    kept_.push_back({line_number_, std::string(*line), line_break_});
    kept_bytes_ += line->size();
    ++next_kept_;
  }
  return true;
}

bool TextSource::NextFilled(std::string_view* line) {
  while (Next(line)) {
    if (!IsBlank(*line)) return true;
  }
  return false;
}

absl::Status TextSource::status() const {
  if (!absl::IsOutOfRange(lines_->status())) return status_.ok() ? lines_->status() : status_;
  return BadInput(MessageOf(lines_->status()), "; --max-row raises the limit");
}

absl::Status TextSource::Decode(std::string_view* text, std::string* storage) const {
  if (encoding_ == TextEncoding::kBytes || IsAsciiWithoutNul(*text)) return absl::OkStatus();
  if (encoding_ == TextEncoding::kWindows1252) {
    storage->clear();
    TextDecoder decoder("windows-1252");
    decoder.Decode(*text, /*last=*/true, storage);
    *text = *storage;
    return decoder.status();
  }
  if (text->find('\0') != std::string_view::npos) {
    return BadInput(Quoted(*text),
                    " has a NUL byte; if the file is UTF-16 with no byte order mark, "
                    "convert it with iconv, and else give --encoding bytes");
  }
  if (IsUtf8(*text)) return absl::OkStatus();
  return BadInput(Quoted(*text),
                  " is not UTF-8 text; give --encoding windows-1252 to convert it, "
                  "or --encoding bytes to take it as it is");
}

void TextSource::StartSample(size_t most_lines) {
  sample_lines_ = most_lines;
  next_kept_ = 0;
}

void TextSource::Consume(uint64_t last_consumed) {
  sample_lines_ = 0;
  next_kept_ = 0;
  for (; !kept_.empty() && kept_.front().number <= last_consumed; kept_.pop_front()) {
    kept_bytes_ -= kept_.front().text.size();
  }
  std::string_view skipped;
  while (lines_->line_number() < last_consumed && lines_->Next(&skipped)) continue;
}

void TextSource::StartLookingAhead() { way_back_ = {next_kept_, line_number_}; }

void TextSource::StopLookingAhead(bool goes_back) {
  if (goes_back && way_back_) std::tie(next_kept_, line_number_) = *way_back_;
  way_back_.reset();
}

bool IsBlank(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) {
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\x1a';
  });
}

}  // namespace winnow::tools
