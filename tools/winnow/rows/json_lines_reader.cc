#include <simdjson.h>

#include <algorithm>
#include <stdexcept>

#include "tools/common/text.h"
#include "tools/common/units.h"
#include "tools/winnow/rows/column_names.h"
#include "tools/winnow/rows/readers.h"

namespace winnow::tools {
namespace {

namespace ondemand = simdjson::ondemand;

constexpr int kMaxDepth = 100;
constexpr size_t kMaxMembers = size_t{1} << 16;
constexpr std::string_view kJsonSpace = " \t\r\n";

std::string_view TrimEnd(std::string_view text) {
  return text.substr(0, text.find_last_not_of(kJsonSpace) + 1);
}

// simdjson checks a number only as it converts it, and so refuses one such as 1e999.
bool IsJsonNumber(std::string_view text) {
  const auto skip = [&text](std::string_view characters, size_t most) {
    const size_t count = std::min({text.find_first_not_of(characters), text.size(), most});
    text.remove_prefix(count);
    return count > 0;
  };
  const auto skip_digits = [&] { return skip("0123456789", text.size()); };
  skip("-", 1);
  if (!skip("0", 1) && !skip_digits()) return false;
  if (skip(".", 1) && !skip_digits()) return false;
  if (!skip("eE", 1)) return text.empty();
  skip("+-", 1);
  return skip_digits() && text.empty();
}

// The fields of one JSON object, read with simdjson and checked against RFC 8259. Each value keeps
// its own text, so that 1.50, a 30-digit id and a nested object are stored as they were typed.
class JsonObject {
 public:
  struct Value {
    std::string_view text;  // A string's contents, and the source text of any other value.
    bool is_null;
  };

  // `text` must be the object and nothing more. Its strings need not be UTF-8. The names and
  // values last until the next call.
  absl::Status Parse(std::string_view text) {
    names.clear();
    values.clear();
    const std::string_view start = text.substr(0, text.find_first_not_of(kJsonSpace) + 1);
    if (start.ends_with('[')) {
      return BadInput(
          "this is a JSON array, not one object on each line; `jq -c '.[]'` converts it");
    }
    if (!start.ends_with('{')) {
      return BadInput("bad JSON: ", Quoted(text), " is not an object");
    }
    if (!TrimEnd(text).ends_with('}')) {
      return BadInput(
          "bad JSON: the line does not end with }; if objects span lines, `jq -c .` joins them");
    }
    if (const simdjson::error_code error = Index(text); error != simdjson::SUCCESS) {
      return BadInput("bad JSON: ", simdjson::error_message(error));
    }
    // A fault in the text is an exception from here on, as it is in simdjson.
    try {
      ReadFields();
      return absl::OkStatus();
    } catch (const simdjson::simdjson_error& error) {
      return ErrorHere(error.what());
    } catch (const std::invalid_argument& error) {
      return ErrorHere(error.what());
    }
  }

  std::vector<std::string_view> names;
  std::vector<Value> values;

 private:
  simdjson::error_code Index(std::string_view text) {
    padded_.assign(text).append(simdjson::SIMDJSON_PADDING, ' ');
    text_ = {padded_.data(), text.size()};
    const auto index = [this] { return parser_.iterate(text_, padded_.size()).get(document_); };
    simdjson::error_code error = index();
    if (error == simdjson::UTF8_ERROR) {
      // --encoding bytes allows these. Only indexing objects to them, so they are hidden from it.
      std::ranges::replace_if(
          padded_, [](char byte) { return (byte & 0x80) != 0; }, '?');
      error = index();
      std::ranges::copy(text, padded_.begin());
    }
    if (error == simdjson::MEMALLOC) throw std::bad_alloc();
    return error;
  }

  void ReadFields() {
    for (ondemand::field field : document_.get_object()) {
      if (names.size() == kMaxMembers) {
        throw std::invalid_argument(Cat("more than ", CountOf(kMaxMembers, "field")));
      }
      names.push_back(field.unescaped_key());
      const bool is_null = field.value().raw_json_token().starts_with('n');
      values.push_back({ReadValue(field.value(), /*depth=*/1), is_null});
    }
    if (!Rest().empty()) throw std::invalid_argument("expected the end of the line");
  }

  // Visits all that is inside `value`, since simdjson does not check what it skips.
  std::string_view ReadValue(ondemand::value value, int depth) {
    const std::string_view token = TrimEnd(value.raw_json_token());
    if (token.starts_with('"')) return value.get_string();
    if (token != "{" && token != "[") {
      if (token == "true" || token == "false" || token == "null" || IsJsonNumber(token)) {
        return token;
      }
      throw std::invalid_argument("expected a value");
    }
    if (depth == kMaxDepth) {
      throw std::invalid_argument(Cat("nested more than ", kMaxDepth, " deep"));
    }
    if (token == "[") {
      for (ondemand::value element : value.get_array()) ReadValue(element, depth + 1);
    } else {
      for (ondemand::field field : value.get_object()) {
        field.unescaped_key().value();
        ReadValue(field.value(), depth + 1);
      }
    }
    return TrimEnd({token.data(), Rest().data()});
  }

  // The text from the next token on.
  std::string_view Rest() {
    const char* next = nullptr;
    if (document_.current_location().get(next) != simdjson::SUCCESS) next = text_.end();
    return {next, text_.end()};
  }

  absl::Status ErrorHere(std::string_view problem) {
    return BadInput("bad JSON near byte ", text_.size() - Rest().size() + 1, ", ",
                    Quoted(Rest().substr(0, 12)), ": ", problem);
  }

  std::string padded_;
  std::string_view text_;  // In `padded_`.
  ondemand::parser parser_;
  ondemand::document document_;
};

class JsonLinesReader final : public LineRowReader {
  using LineRowReader::LineRowReader;

  absl::StatusOr<bool> Parse(std::string_view line, Row* row) override {
    WINNOW_RETURN_IF_ERROR(object_.Parse(line));
    WINNOW_RETURN_IF_ERROR(options_.has_columns() ? ExtractNamed(row) : ExtractDumped(row));
    return true;
  }

  absl::Status ExtractNamed(Row* row) {
    WINNOW_ASSIGN_OR_RETURN(const size_t key,
                            Find(options_.key_column.value_or("key"), &key_spelling_));
    WINNOW_RETURN_IF_ERROR(TakeKey(key, options_.hex, row));
    if (!options_.value_column) return absl::OkStatus();
    WINNOW_ASSIGN_OR_RETURN(const size_t value, Find(*options_.value_column, &value_spelling_));
    return Take(value, options_.hex, &row->value, &value_);
  }

  // Any other field would be lost without a word, so it is refused.
  absl::Status ExtractDumped(Row* row) {
    const size_t absent = object_.names.size();
    size_t used = 0;
    const auto find = [&](std::string_view name) {
      const std::vector<size_t> found = FindName(object_.names, name);
      used += found.empty() ? 0 : 1;
      return found.empty() ? absent : found.front();
    };
    const size_t plain_key = find("key");
    const size_t key = plain_key != absent ? plain_key : find("key_hex");
    const size_t plain_value = find("value");
    const size_t value = plain_value != absent ? plain_value : find("value_hex");
    const size_t expiry = used < object_.names.size() ? find("expiry") : absent;
    if (key == absent || value == absent || used != object_.names.size()) {
      return BadInput("the fields are ", ListNames(object_.names),
                      ", not a key, a value and perhaps an expiry; choose with --key and --value");
    }
    WINNOW_RETURN_IF_ERROR(TakeKey(key, options_.hex || key != plain_key, row));
    WINNOW_RETURN_IF_ERROR(Take(value, options_.hex || value != plain_value, &row->value, &value_));
    if (expiry == absent || object_.values[expiry].is_null) return absl::OkStatus();
    return ParseExpiry(object_.values[expiry].text, &row->expiry);
  }

  // The first object settles how the file spells a name. Otherwise, one that lacks its "id" would
  // be keyed by its "_id".
  absl::StatusOr<size_t> Find(const std::string& name, std::optional<std::string>* spelling) const {
    const std::vector<std::string_view>& names = object_.names;
    const std::vector<size_t> found = FindName(names, name);
    if (found.size() != 1) {
      return BadInput(found.empty() ? "no" : "more than one", " field is named ", Quoted(name),
                      "; the fields are ", ListNames(names));
    }
    const std::string_view here = names[found.front()];
    if (!spelling->has_value()) spelling->emplace(here);
    if (here == **spelling) return found.front();
    return BadInput("this object has ", Quoted(here), " where the first has ", Quoted(**spelling),
                    "; every object must spell the field the same way");
  }

  absl::Status TakeKey(size_t index, bool hex, Row* row) {
    if (object_.values[index].is_null) return BadInput("the key is null");
    return Take(index, hex, &row->key, &key_);
  }

  absl::Status Take(size_t index, bool hex, std::string_view* bytes, std::string* storage) const {
    if (hex) WINNOW_RETURN_IF_ERROR(DecodeHex(object_.values[index].text, storage));
    *bytes = hex ? *storage : object_.values[index].text;
    return absl::OkStatus();
  }

  JsonObject object_;
  std::optional<std::string> key_spelling_;
  std::optional<std::string> value_spelling_;
};

}  // namespace

std::unique_ptr<RowReader> NewJsonLinesReader(TextSource* source, const RowReadOptions& options) {
  return std::make_unique<JsonLinesReader>(source, options);
}

}  // namespace winnow::tools
