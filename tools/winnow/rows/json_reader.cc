#include <algorithm>
#include <deque>

#include "absl/strings/ascii.h"
#include "tools/common/text.h"
#include "tools/winnow/rows/column_names.h"
#include "tools/winnow/rows/json_object.h"
#include "tools/winnow/rows/json_splitter.h"
#include "tools/winnow/rows/readers.h"

namespace winnow::tools {
namespace {

class JsonReader final : public LineRowReader {
 public:
  JsonReader(TextSource* source, JsonLayout layout, const RowReadOptions& options)
      : LineRowReader(source, options),
        layout_(layout),
        splitter_(source),
        value_field_{options.value_column.value_or("")} {
    const auto& usual = options.remembered.columns;
    if (usual && std::ranges::is_permutation(*usual, options.key_columns))
      options_.key_columns = *usual;
    for (const std::string& name : options_.key_columns) key_fields_.push_back({name});
    if (key_fields_.empty() && !options.echo) key_fields_.push_back({"key"});
  }

  Heading heading() const override {
    Heading heading = {.format = Format::kJsonLines, .is_array = layout_ == JsonLayout::kArray};
    if (options_.echo || !options_.key_columns.empty()) heading.rule.columns = options_.key_columns;
    return heading;
  }

  absl::StatusOr<bool> Next(Row* row) override {
    if (layout_ == JsonLayout::kLines) return LineRowReader::Next(row);
    *row = {};
    absl::StatusOr<bool> more = splitter_.Next(&row->source);
    if (more.value_or(false)) more = Parse(row->source.text, row);
    if (more.ok() || !source_->status().ok()) return more;
    return source_->ErrorAt(splitter_.line_number(), MessageOf(more.status()));
  }

 private:
  using Value = JsonObject::Value;

  struct Field {
    std::string name;                          // As the user gave it.
    std::optional<std::string> spelling = {};  // As the first object has it.
  };

  absl::StatusOr<bool> Parse(std::string_view line, Row* row) override {
    // Before the escapes, which stand for UTF-8 whatever the encoding.
    const bool converts = source_->encoding() == TextEncoding::kWindows1252;
    if (converts || key_fields_.empty()) WINNOW_RETURN_IF_ERROR(source_->Decode(&line, &line_));
    WINNOW_RETURN_IF_ERROR(object_.Parse(line));
    if (key_fields_.empty()) {
      const absl::string_view trimmed = absl::StripAsciiWhitespace(ToAbsl(line));
      row->key = layout_ == JsonLayout::kLines ? std::string_view(trimmed.data(), trimmed.size())
                                               : key_ = Minified(line);
      return true;
    }
    WINNOW_RETURN_IF_ERROR(options_.has_columns() ? ExtractNamed(row) : ExtractDumped(row));
    return true;
  }

  absl::Status ExtractNamed(Row* row) {
    nested_in_use_ = 0;
    for (size_t i = 0; i < key_fields_.size(); ++i) {
      WINNOW_ASSIGN_OR_RETURN(const Value key, Find(key_fields_[i]));
      row->key = "";
      if (key.kind != JsonObject::Kind::kNull)
        WINNOW_RETURN_IF_ERROR(Take(key, options_.hex, &row->key, &key_));
      row->is_blank = (i == 0 || row->is_blank) && IsBlankKeyPart(row->key);
      if (key_fields_.size() > 1) AppendKeyPart(i, row->key, &joined_key_);
    }
    if (key_fields_.size() > 1) row->key = joined_key_;
    if (!options_.value_column) return absl::OkStatus();
    WINNOW_ASSIGN_OR_RETURN(const Value value, Find(value_field_));
    return Take(value, options_.hex, &row->value, &value_);
  }

  // Any other field would be lost without a word, so it is refused.
  absl::Status ExtractDumped(Row* row) {
    const std::span<const std::string_view> names = object_.names();
    size_t used = 0;
    const auto find = [&](std::string_view name) -> const Value* {
      const std::vector<size_t> found = FindName(names, name);
      used += found.empty() ? 0 : 1;
      return found.empty() ? nullptr : &object_.value(found.front());
    };
    const Value* const plain_key = find("key");
    const Value* const key = plain_key != nullptr ? plain_key : find("key_hex");
    const Value* const plain_value = find("value");
    const Value* const value = plain_value != nullptr ? plain_value : find("value_hex");
    const Value* const expiry = used < names.size() ? find("expiry") : nullptr;
    if (key == nullptr || value == nullptr || used != names.size()) {
      return BadInput("the fields are ", ListNames(names),
                      ", not a key, a value and perhaps an expiry; choose with --key and --value");
    }
    if (key->kind == JsonObject::Kind::kNull) return BadInput("the key is null");
    WINNOW_RETURN_IF_ERROR(Take(*key, options_.hex || key != plain_key, &row->key, &key_));
    WINNOW_RETURN_IF_ERROR(
        Take(*value, options_.hex || value != plain_value, &row->value, &value_));
    if (expiry == nullptr || expiry->kind == JsonObject::Kind::kNull) return absl::OkStatus();
    return ParseExpiry(expiry->text, &row->expiry);
  }

  absl::StatusOr<Value> Find(Field& field) {
    // Rows that are printed again may come from many files and runs, in which a name that is only
    // like the user's could mean one field here and another there.
    if (options_.echo) return FindPath(object_, field.name, field.name);
    const std::span<const std::string_view> names = object_.names();
    const std::vector<size_t> found = FindName(names, field.name);
    if (found.empty()) return FindPath(object_, field.name, field.name);
    if (found.size() > 1) return NameError("more than one", field.name, names);
    // The first object settles how the file spells a name. Otherwise, one that lacks its "id" would
    // be keyed by its "_id".
    const std::string_view here = names[found.front()];
    if (!field.spelling) field.spelling = here;
    if (here == *field.spelling) return object_.value(found.front());
    return BadInput("this object has ", Quoted(here), " where the first has ",
                    Quoted(*field.spelling), "; every object must spell the field the same way");
  }

  // `rest` is the end of `path`. It is a field's exact name, or else an object's name, a dot, and a
  // path within that object.
  absl::StatusOr<Value> FindPath(const JsonObject& object, std::string_view rest,
                                 std::string_view path) {
    const std::span<const std::string_view> names = object.names();
    for (size_t end = rest.size(); end != std::string_view::npos;
         end = rest.substr(0, end).rfind('.')) {
      const std::string_view name = rest.substr(0, end);
      const auto found = std::ranges::find(names, name);
      if (found == names.end()) continue;
      if (std::find(found + 1, names.end(), name) != names.end()) {
        return NameError("more than one", name, names);
      }
      const Value& value = object.value(static_cast<size_t>(found - names.begin()));
      if (end == rest.size()) return value;
      if (value.kind != JsonObject::Kind::kObject) continue;
      if (nested_in_use_ == nested_.size()) nested_.emplace_back();
      JsonObject& nested = nested_[nested_in_use_++];
      WINNOW_RETURN_IF_ERROR(nested.Parse(value.text));
      return FindPath(nested, rest.substr(end + 1), path);
    }
    if (rest == path) return NameError("no", path, names);
    return WithContext(Cat("in ", Quoted(path.substr(0, path.size() - rest.size() - 1))),
                       NameError("no", rest, names));
  }

  static absl::Status NameError(const char* how_many, std::string_view name,
                                std::span<const std::string_view> names) {
    return BadInput(how_many, " field is named ", Quoted(name), "; the fields are ",
                    ListNames(names));
  }

  absl::Status Take(const Value& value, bool hex, std::string_view* bytes,
                    std::string* storage) const {
    if (value.kind == JsonObject::Kind::kBadString) {
      return BadInput("bad JSON: ", Quoted(value.text),
                      " has half of a character, or a bad escape");
    }
    // A NUL can only have come from an escape.
    if (std::string_view text = value.text;
        source_->encoding() == TextEncoding::kUnicode && !IsUtf8(text)) {
      return source_->Decode(&text, storage);
    }
    if (hex) WINNOW_RETURN_IF_ERROR(DecodeHex(value.text, storage));
    *bytes = hex ? *storage : value.text;
    return absl::OkStatus();
  }

  const JsonLayout layout_;
  JsonSplitter splitter_;
  std::vector<Field> key_fields_;  // None if all of the line is the key.
  Field value_field_;
  JsonObject object_;
  std::deque<JsonObject> nested_;  // One for each object that this row's paths have entered.
  size_t nested_in_use_ = 0;
  std::string joined_key_;
};

}  // namespace

JsonLayout PeekJsonLayout(TextSource* source) {
  constexpr size_t kMostPeekedBytes = 1 << 20;
  const auto from_first_token = [](std::string_view text) {
    return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  };
  const std::string_view start = from_first_token(source->lines().Peek([&](std::string_view text) {
    if (text.size() > kMostPeekedBytes) return true;
    text = from_first_token(text);
    return !from_first_token(text.substr(text.starts_with('[') || text.starts_with('{') ? 1 : 0))
                .empty();
  }));
  if (!start.starts_with('[') && !start.starts_with('{')) return JsonLayout::kLines;
  const std::string_view second = from_first_token(start.substr(1));
  const std::string_view line = start.substr(0, start.find_first_of("\r\n"));
  // A dump in TSV has a tab on every line, whatever its keys look like.
  if (line.find('\t') != std::string_view::npos) return JsonLayout::kLines;
  if (start.starts_with('[')) {
    return second.starts_with('{') || second.starts_with(']') ? JsonLayout::kArray
                                                              : JsonLayout::kLines;
  }
  const char last = line[line.find_last_not_of(' ')];
  const bool goes_on = line.size() < start.size() && (last == '{' || last == '[' || last == ',');
  return goes_on && second.starts_with('"') ? JsonLayout::kSpanningLines : JsonLayout::kLines;
}

std::unique_ptr<RowReader> NewJsonReader(TextSource* source, JsonLayout layout,
                                         const RowReadOptions& options) {
  return std::make_unique<JsonReader>(source, layout, options);
}

}  // namespace winnow::tools
