#include "tools/winnow/rows/table/table_layout.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "tools/common/text.h"
#include "tools/common/units.h"
#include "tools/winnow/rows/column_names.h"

namespace winnow::tools {
namespace {

struct SampleRow {
  std::vector<std::string_view> views() const { return {cells.begin(), cells.end()}; }
  size_t filled_cells() const {
    return cells.size() - static_cast<size_t>(std::ranges::count_if(cells, IsBlank));
  }

  uint64_t first_line = 0;
  uint64_t last_line = 0;
  std::vector<std::string> cells;
  std::string text;
  std::string_view line_break;
};

// The first rows, as they read with one delimiter.
struct Sample {
  Dialect dialect;
  std::vector<SampleRow> rows = {};
  absl::Status first_error = {};
  // How well the delimiter fits: how many rows agree on a width of two or more.
  size_t agreeing_rows = 0;
  // The first row that holds every column that the user named.
  std::optional<size_t> named_header = {};
};

std::vector<std::string> GivenColumns(const RowReadOptions& options) {
  std::vector<std::string> columns = options.key_columns;
  if (options.value_column) columns.push_back(*options.value_column);
  return columns;
}

// Those that are surely headings.
std::vector<std::string> NamedColumns(const RowReadOptions& options) {
  std::vector<std::string> names;
  for (const std::string& column : GivenColumns(options)) {
    if (const ColumnChoice choice(column); !choice.number) names.emplace_back(choice.name);
  }
  return names;
}

size_t CountNamesIn(const SampleRow& row, const std::vector<std::string>& names) {
  const std::vector<std::string_view> cells = row.views();
  return static_cast<size_t>(std::ranges::count_if(
      names, [&](const std::string& name) { return !FindName(cells, name).empty(); }));
}

Sample TakeSample(TextSource* source, size_t lines, char delimiter, const RowReadOptions& options) {
  const std::vector<std::string> names = NamedColumns(options);
  const Quotes usual = delimiter == '\t' ? Quotes::kJudge : Quotes::kStrip;
  Sample sample = {.dialect = {delimiter, options.quotes.value_or(usual)}};
  source->StartSample(lines);
  if (std::string_view first; (options.header || !names.empty()) && source->NextFilled(&first)) {
    sample.dialect.padded = first.find(std::string{delimiter, ' ', '"'}) != std::string_view::npos;
  }
  std::map<size_t, size_t> rows_by_width;
  bool misfit = false;
  source->StartSample(lines);
  RecordParser parser(source, sample.dialect, options.max_row_bytes);
  while (true) {
    const absl::StatusOr<bool> more = parser.Next();
    sample.first_error.Update(more.status());
    // A title may hold anything, so the search for a named header goes on past a bad row.
    if (!more.ok() && !names.empty() && source->status().ok()) continue;
    if (!more.value_or(false)) break;
    const Record& record = parser.record();
    SampleRow& row = sample.rows.emplace_back(SampleRow{record.first_line,
                                                        source->line_number(),
                                                        {},
                                                        std::string(record.source.text),
                                                        record.source.line_break});
    for (std::string_view cell : record.fields) {
      std::string decoded;
      source->Decode(&cell, &decoded).IgnoreError();  // Only a key or a value must be text.
      row.cells.emplace_back(cell);
    }
    if (!names.empty() && !sample.named_header && CountNamesIn(row, names) == names.size()) {
      sample.named_header = sample.rows.size() - 1;
    }
    misfit = misfit || record.has_foreign_quote;
    if (!misfit && row.cells.size() > 1) {
      sample.agreeing_rows = std::max(sample.agreeing_rows, ++rows_by_width[row.cells.size()]);
    }
  }
  return sample;
}

// Excel's way to name the delimiter: a first line of "sep=;".
std::optional<char> ConsumeDelimiterLine(TextSource* source) {
  source->StartSample();
  std::string_view line;
  if (!source->Next(&line) || line.size() != 5 || !line.starts_with("sep=")) return std::nullopt;
  const char delimiter = line.back();
  source->Consume(source->line_number());
  return delimiter;
}

absl::StatusOr<Sample> ChooseDelimiter(TextSource* source, size_t lines,
                                       std::string_view candidates, const RowReadOptions& options) {
  const auto fit = [](const Sample& sample) {
    return sample.named_header ? std::pair(true, sample.rows[*sample.named_header].cells.size() - 1)
                               : std::pair(false, sample.agreeing_rows);
  };
  Sample best = TakeSample(source, lines, candidates.front(), options);
  std::optional<char> rival;
  for (const char delimiter : candidates.substr(1)) {
    Sample sample = TakeSample(source, lines, delimiter, options);
    if (fit(sample) > fit(best)) {
      best = std::move(sample);
      rival.reset();
    } else if (fit(sample) == fit(best) && fit(best).second > 0 && delimiter != '|') {
      rival = delimiter;  // Bars are common in text and rare as delimiters, so they lose a tie.
    }
  }
  if (!rival) return best;
  return source->ErrorAt(
      best.rows.front().first_line,
      Cat("both ", Quoted({&best.dialect.delimiter, 1}), " and ", Quoted({&*rival, 1}),
          " split the rows evenly; say which is meant with --delimiter"));
}

// A header on the first line settles the layout, so a slow stream need not fill a sample before its
// rows are answered.
absl::StatusOr<Sample> ChooseSample(TextSource* source, std::string_view candidates,
                                    const RowReadOptions& options) {
  if (options.echo) {
    absl::StatusOr<Sample> first = ChooseDelimiter(source, /*lines=*/1, candidates, options);
    if (first.ok() && first->named_header && first->agreeing_rows > 0) return first;
  }
  return ChooseDelimiter(source, TextSource::kSampleLines, candidates, options);
}

absl::Status NoHeaderError(const TextSource& source, const Sample& sample,
                           const std::vector<std::string>& names) {
  WINNOW_RETURN_IF_ERROR(source.status());
  const SampleRow& likeliest =
      *std::ranges::max_element(sample.rows, {}, [&](const SampleRow& row) {
        return std::pair(CountNamesIn(row, names), row.filled_cells());
      });
  const std::vector<std::string_view> cells = likeliest.views();
  const std::string& missing = *std::ranges::find_if(
      names, [&](const std::string& name) { return FindName(cells, name).empty(); });
  return source.ErrorAt(likeliest.first_line,
                        Cat("no column is named ", Quoted(missing), "; this row has ",
                            ListNames(cells), ". Give a column's name, or its number from 1"));
}

// With no name to look for, the header is the first row that is not a title: one cell of text
// above wider rows.
absl::StatusOr<size_t> FindUnnamedHeader(const TextSource& source, const Sample& sample) {
  const auto header = std::ranges::find_if(sample.rows, [&](const SampleRow& row) {
    const bool title = row.filled_cells() == 1 && !IsBlank(row.cells.front());
    return row.filled_cells() > 0 && !(title && sample.agreeing_rows > 0);
  });
  if (header == sample.rows.end()) return 0;
  const size_t last = header->cells.size() - 1;
  const auto fills_last_column = [&](const SampleRow& row) {
    return last < row.cells.size() && !IsBlank(row.cells[last]);
  };
  if (!fills_last_column(*header) && std::any_of(header, sample.rows.end(), fills_last_column)) {
    return source.ErrorAt(header->first_line,
                          "this row may be the header or a title above it; name a column with "
                          "--key, or pass over the title with --skip-lines");
  }
  return static_cast<size_t>(header - sample.rows.begin());
}

absl::StatusOr<size_t> FindColumn(const std::string& column,
                                  std::span<const std::string_view> header) {
  const auto [name, number] = ColumnChoice(column);
  const std::vector<size_t> found =
      number && name.empty() ? std::vector<size_t>() : FindName(header, name);
  if (number && found.empty()) {
    if (*number == 0) return BadInput("columns are numbered from 1");
    if (header.empty() || *number <= header.size()) return *number - 1;
    return BadInput("there is no column ", *number, "; the columns are ", ListNames(header));
  }
  if (found.empty()) return BadInput("no column is named ", Quoted(name));
  if (found.size() > 1) {
    return BadInput("columns ", found[0] + 1, " and ", found[1] + 1, " are both named ",
                    Quoted(name), "; give --key or --value its number, with --header");
  }
  if (!number || *number == 0 || *number > header.size() || *number == found[0] + 1)
    return found[0];
  return BadInput(Quoted(name), " is both a column's number and another's heading; give '#", name,
                  "' for the first, or '=", name, "' for the second");
}

// What FindColumn takes for that column: if possible, its heading.
std::string NameOfColumn(size_t column, std::span<const std::string_view> header) {
  if (header.empty()) return Cat(column + 1);
  const std::string_view heading = header[column];
  if (IsBlank(heading) || std::ranges::count(header, heading) > 1) return Cat("#", column + 1);
  return Cat(ColumnChoice(heading).number ? "=" : "", heading);
}

// If the key has the set's columns, it takes their order and their spelling.
void NameKey(const KeyRule& remembered, std::span<const std::string_view> header,
             TableLayout* layout) {
  std::vector<size_t>& keys = layout->key_columns;
  std::vector<std::string> names = remembered.columns.value_or(std::vector<std::string>());
  std::vector<size_t> usual;
  usual.reserve(names.size());
  for (const std::string& name : names)
    usual.push_back(FindColumn(name, header).value_or(SIZE_MAX));
  if (std::ranges::is_permutation(usual, keys)) {
    keys = usual;
  } else {
    names.clear();
    for (const size_t column : keys) names.push_back(NameOfColumn(column, header));
  }
  layout->rule = {names, layout->is_whole_row && !header.empty()};
}

// For --header alone.
absl::Status ChooseEvidentColumns(std::span<const std::string_view> header, TableLayout* layout) {
  const auto find = [&](std::string_view name) {
    const std::vector<size_t> found = FindName(header, name);
    return found.size() == 1 ? std::optional(found.front()) : std::nullopt;
  };
  while (!header.empty() && IsBlank(header.back())) header = header.first(header.size() - 1);
  if (const std::optional<size_t> key = find("key"); key && find("value")) {
    layout->key_columns = {*key};
    layout->value_column = find("value");
    layout->expiry_column = find("expiry");
  } else if (header.size() == 2) {
    layout->value_column = 1;
  } else if (header.size() > 2) {
    return BadInput("the columns are ", ListNames(header), "; choose two with --key and --value");
  }
  return absl::OkStatus();
}

absl::Status ChooseColumns(const RowReadOptions& options, TableLayout* layout) {
  const std::vector<std::string_view> header(layout->header.begin(), layout->header.end());
  const bool has_key = options.echo || !options.key_columns.empty();
  if (!has_key && !options.value_column) return ChooseEvidentColumns(header, layout);
  if (has_key) layout->key_columns.clear();
  for (const std::string& column : options.key_columns) {
    WINNOW_ASSIGN_OR_RETURN(layout->key_columns.emplace_back(), FindColumn(column, header));
  }
  layout->is_whole_row = layout->key_columns.empty();
  if (layout->is_whole_row) {
    const auto last = std::find_if_not(header.rbegin(), header.rend(), IsBlank);
    layout->key_columns.resize(static_cast<size_t>(header.rend() - last));
    std::iota(layout->key_columns.begin(), layout->key_columns.end(), 0);
  }
  if (has_key) NameKey(options.remembered, header, layout);
  if (options.value_column) {
    WINNOW_ASSIGN_OR_RETURN(layout->value_column, FindColumn(*options.value_column, header));
  }
  return absl::OkStatus();
}

absl::StatusOr<TableLayout> LayoutWithHeader(TextSource* source, const Sample& sample,
                                             const RowReadOptions& options) {
  const std::vector<std::string> names = NamedColumns(options);
  size_t index = 0;
  if (names.empty()) {
    WINNOW_ASSIGN_OR_RETURN(index, FindUnnamedHeader(*source, sample));
  } else if (sample.named_header) {
    index = *sample.named_header;
  } else {
    return NoHeaderError(*source, sample, names);
  }
  const SampleRow& header = sample.rows[index];
  TableLayout layout = {.dialect = sample.dialect,
                        .header = header.cells,
                        .header_text = header.text,
                        .header_line_break = header.line_break};
  layout.dialect.width = header.cells.size();
  layout.dialect.padded |=
      header.cells.size() > 1 &&
      std::all_of(header.cells.begin() + 1, header.cells.end(),
                  [](const std::string& cell) { return cell.starts_with(' '); });
  if (const absl::Status chosen = ChooseColumns(options, &layout); !chosen.ok()) {
    return source->ErrorAt(header.first_line, MessageOf(chosen));
  }
  if (index > 0) {
    source->Note(header.first_line, Cat("took this line as the header, and passed over ",
                                        CountOf(index, "row"), " above it"));
  }
  source->Consume(header.last_line);
  return layout;
}

}  // namespace

absl::StatusOr<TableLayout> DetectLayout(TextSource* source, Format format,
                                         const RowReadOptions& options) {
  std::optional<char> delimiter = ConsumeDelimiterLine(source);
  if (options.delimiter) delimiter = options.delimiter;
  // A header that is found by its names is proof enough to overrule the format.
  const bool has_names = !NamedColumns(options).empty();
  const std::string candidates = delimiter                ? std::string(1, *delimiter)
                                 : format != Format::kTsv ? ",;\t|"
                                 : has_names              ? "\t,;|"
                                                          : "\t";
  WINNOW_ASSIGN_OR_RETURN(const Sample sample, ChooseSample(source, candidates, options));

  const auto is_heading = [&](const std::string& column) {  // Such as a year.
    const std::vector<std::string_view> first = sample.rows.front().views();
    return ColumnChoice(column).number > first.size() && !FindName(first, column).empty();
  };
  const bool has_header =
      options.header || has_names ||
      (!sample.rows.empty() && std::ranges::any_of(GivenColumns(options), is_heading));
  if (has_header && options.no_header)
    return BadInput("--no-header does not go with --header, or with a column's name");
  if (has_header && !sample.rows.empty()) return LayoutWithHeader(source, sample, options);
  source->Consume();
  TableLayout layout = {.dialect = sample.dialect};
  if (has_header) {
    WINNOW_RETURN_IF_ERROR(sample.first_error);
    RecordParser parser(source, layout.dialect, options.max_row_bytes);
    WINNOW_ASSIGN_OR_RETURN(const bool has_rows, parser.Next());
    if (has_rows) return source->Error("the first row is a long way down; give --skip-lines");
  } else if (options.has_columns()) {
    WINNOW_RETURN_IF_ERROR(ChooseColumns(options, &layout));
  } else {
    layout.value_column = 1;
    layout.expiry_column = 2;
  }
  return layout;
}

}  // namespace winnow::tools
