#include "tools/winnow/rows/table/record_parser.h"

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "tools/common/units.h"

namespace winnow::tools {
namespace {

constexpr size_t kMaxFields = size_t{1} << 16;
constexpr std::string_view kKeepQuotesHint = "; if quotes are part of the text, give --quotes keep";

void SkipSpaces(std::string_view* text) {
  text->remove_prefix(std::min(text->find_first_not_of(' '), text->size()));
}

bool IsWhollyQuoted(std::string_view field) {
  return field.size() >= 2 && field.ends_with('"') &&
         absl::StrReplaceAll(ToAbsl(field.substr(1, field.size() - 2)), {{"\"\"", ""}}).find('"') ==
             std::string::npos;
}

bool IsEmptyRow(const Record& record) {
  if (record.quoted_fields > 0) return false;
  if (record.fields.size() == 1) return IsBlank(record.fields.front());
  return std::ranges::all_of(record.fields, &std::string_view::empty);
}

}  // namespace

absl::StatusOr<bool> RecordParser::Next() {
  for (std::string_view line; source_->Next(&line);) {
    record_.first_line = source_->line_number();
    record_.source = {line, source_->line_break()};
    record_.fields.clear();
    record_.quoted_fields = 0;
    record_.has_foreign_quote = false;
    const bool plain = !dialect_.padded && line.find('"') == std::string_view::npos;
    WINNOW_RETURN_IF_ERROR(plain ? SplitPlain(line)
                           : dialect_.quotes == Quotes::kJudge
                               ? SplitJudgingQuotes(line)
                               : SplitWithQuotes(line, /*may_span=*/true));
    widest_ = std::max(widest_, record_.fields.size());
    if (!IsEmptyRow(record_)) return true;
  }
  WINNOW_RETURN_IF_ERROR(source_->status());
  return false;
}

size_t RecordParser::PlainWidth(std::string_view line) const {
  return 1 + static_cast<size_t>(std::ranges::count(line, dialect_.delimiter));
}

absl::Status RecordParser::SplitJudgingQuotes(std::string_view line) {
  const SourceText first = {first_line_ = line, record_.source.line_break};
  const size_t width = PlainWidth(line);
  full_width_ = dialect_.width > 0 ? dialect_.width : widest_;
  source_->StartLookingAhead();
  bool fits = SplitWithQuotes(first.text, /*may_span=*/true).ok();
  const std::string_view lines = record_.source.text;
  const size_t last_break = lines.find_last_of("\r\n");
  if (fits && width == full_width_ && writers_line_ == 0) {
    // The line is a row as it stands. So may be the one on which the quote has closed.
    fits = record_.fields.size() == width &&
           (last_break == lines.npos || PlainWidth(lines.substr(last_break)) != width);
  }
  source_->StopLookingAhead(/*goes_back=*/!fits);
  if (!fits) literal_line_ = record_.first_line;
  if (fits && (last_break != lines.npos || record_.fields.size() != width))
    writers_line_ = record_.first_line;
  if (literal_line_ != 0 && writers_line_ != 0 && !source_->is_sampling()) {
    return source_->Abandon(source_->ErrorAt(
        writers_line_,
        Cat("quotes seem to enclose a cell here, but to be plain text on line ", literal_line_,
            "; say which is meant with --quotes strip or --quotes keep")));
  }
  if (fits) return absl::OkStatus();
  record_ = {.first_line = record_.first_line, .source = first};
  return SplitWithQuotes(first.text, /*may_span=*/false);
}

absl::Status RecordParser::SplitPlain(std::string_view line) {
  while (record_.fields.size() < kMaxFields) {
    const size_t end = line.find(dialect_.delimiter);
    record_.fields.push_back(line.substr(0, end));
    if (end == std::string_view::npos) return absl::OkStatus();
    line.remove_prefix(end + 1);
  }
  return TooManyFields();
}

absl::Status RecordParser::SplitWithQuotes(std::string_view line, bool may_span) {
  text_.clear();
  field_ends_.clear();
  while (true) {
    if (field_ends_.size() == kMaxFields) return TooManyFields();
    if (dialect_.padded && !field_ends_.empty()) SkipSpaces(&line);
    if (line.starts_with('"') && dialect_.quotes != Quotes::kKeep &&
        (may_span || IsWhollyQuoted(line.substr(0, line.find(dialect_.delimiter))))) {
      WINNOW_RETURN_IF_ERROR(ReadQuotedField(&line));
    } else {
      ReadBareField(&line);
    }
    field_ends_.push_back(text_.size());
    if (line.empty()) break;
    line.remove_prefix(1);
  }
  size_t start = 0;
  for (const size_t end : field_ends_) {
    record_.fields.emplace_back(text_.data() + start, end - start);
    start = end;
  }
  return absl::OkStatus();
}

void RecordParser::ReadBareField(std::string_view* line) {
  const std::string_view field = line->substr(0, line->find(dialect_.delimiter));
  const size_t quote = field.find('"');
  if (quote != std::string_view::npos && quote > 0 &&
      std::string_view(",;\t").find(field[quote - 1]) != std::string_view::npos) {
    record_.has_foreign_quote = true;
  }
  text_.append(field);
  line->remove_prefix(field.size());
}

absl::Status RecordParser::ReadQuotedField(std::string_view* line) {
  const uint64_t opening_line = source_->line_number();
  const auto quote_error = [&](std::string_view problem) {
    return source_->ErrorAt(opening_line, Cat(problem, kKeepQuotesHint));
  };
  line->remove_prefix(1);
  while (true) {
    const size_t quote = line->find('"');
    text_.append(line->substr(0, quote));
    if (text_.size() > max_record_bytes_) {
      return quote_error(Cat("a quote is still open after the ", FormatSize(max_record_bytes_),
                             " that --max-row allows"));
    }
    if (quote == std::string_view::npos) {
      text_.push_back('\n');
      if (ContinueOnNextLine(line)) continue;
      return source_->status().ok() ? quote_error("a quote is never closed") : source_->status();
    }
    line->remove_prefix(quote + 1);
    if (!line->starts_with('"')) break;
    text_.push_back('"');
    line->remove_prefix(1);
  }
  if (dialect_.delimiter != ' ') SkipSpaces(line);
  if (!line->empty() && line->front() != dialect_.delimiter) {
    return quote_error("text follows a closing quote");
  }
  ++record_.quoted_fields;
  return absl::OkStatus();
}

bool RecordParser::ContinueOnNextLine(std::string_view* line) {
  if (source_->line_number() == record_.first_line) source_lines_ = record_.source.text;
  if (!source_->Next(line)) return false;
  source_lines_.append(record_.source.line_break).append(*line);
  record_.source = {source_lines_, source_->line_break()};
  // A row of full width is no part of a field.
  return dialect_.quotes != Quotes::kJudge || PlainWidth(*line) != full_width_ ||
         line->find('"') != std::string_view::npos;
}

absl::Status RecordParser::TooManyFields() const {
  return source_->Error(Cat("the row has more than ", CountOf(kMaxFields, "field")));
}

}  // namespace winnow::tools
