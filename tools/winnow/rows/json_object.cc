#include "tools/winnow/rows/json_object.h"

#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>
#include <string>
#include <vector>

#include "tools/common/text.h"
#include "tools/common/units.h"

namespace winnow::tools {
namespace {

namespace ondemand = simdjson::ondemand;

constexpr int kMaxDepth = 100;
constexpr size_t kMaxMembers = size_t{1} << 16;

// This runs for every token, and string_view's searches for a set call memchr for each byte.
bool IsJsonSpace(char byte) { return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n'; }

std::string_view TrimEnd(std::string_view text) {
  while (!text.empty() && IsJsonSpace(text.back())) text.remove_suffix(1);
  return text;
}

// simdjson checks a number only as it converts it, and so refuses one such as 1e999.
bool IsNumber(std::string_view text) {
  uint64_t whole = 0;  // It is the usual kind, and quicker to read.
  double unused = 0;
  return std::from_chars(text.begin(), text.end(), whole).ptr == text.end() ||
         std::from_chars(text.begin(), text.end(), unused).ptr == text.end();
}

}  // namespace

class JsonObject::Parser {
 public:
  absl::Status Parse(std::string_view text) {
    names.clear();
    values.clear();
    const auto* const start = std::ranges::find_if_not(text, IsJsonSpace);
    const char first = start == text.end() ? ' ' : *start;
    if (first != '{') {
      return BadInput("bad JSON: ", Quoted(text), " is not an object");
    }
    if (!TrimEnd(text).ends_with('}')) {
      return BadInput("bad JSON: the line does not end with }");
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
      // Only a key or a value must be text. Only indexing objects to them, so they are hidden from
      // it.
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
      names.push_back(NameOf(field));
      values.push_back(ReadField(field.value()));
    }
    if (!Rest().empty()) throw std::invalid_argument("expected the end of the line");
  }

  static std::string_view NameOf(ondemand::field& field) {
    const char* const start = field.key().raw();
    const char* end = start;
    while (*end != '"' && *end != '\\') ++end;
    return *end == '"' ? std::string_view(start, end) : field.unescaped_key().value();
  }

  Value ReadField(ondemand::value value) {
    const std::string_view token = TrimEnd(value.raw_json_token());
    if (token.front() != '"') {
      const Kind kind = token == "null"        ? Kind::kNull
                        : token.front() == '{' ? Kind::kObject
                                               : Kind::kOther;
      return {ReadValue(value, /*depth=*/1), kind};
    }
    std::string_view text = token.substr(1, token.size() - 2);
    const bool is_bad = text.find('\\') != std::string_view::npos &&
                        value.get_string().get(text) != simdjson::SUCCESS;
    return {is_bad ? token : text, is_bad ? Kind::kBadString : Kind::kOther};
  }

  // Visits all that is inside `value`, since simdjson does not check what it skips.
  std::string_view ReadValue(ondemand::value value, int depth) {
    const std::string_view token = TrimEnd(value.raw_json_token());
    const char first = token.front();
    if (first != '{' && first != '[') {
      if (first == '"' || token == "true" || token == "false" || token == "null" || IsNumber(token))
        return token;
      throw std::invalid_argument("expected a value");
    }
    if (depth == kMaxDepth) {
      throw std::invalid_argument(Cat("nested more than ", kMaxDepth, " deep"));
    }
    if (first == '[') {
      for (ondemand::value element : value.get_array()) ReadValue(element, depth + 1);
    } else {
      for (ondemand::field field : value.get_object()) ReadValue(field.value(), depth + 1);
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

JsonObject::JsonObject() : parser_(std::make_unique<Parser>()) {}
JsonObject::~JsonObject() = default;

absl::Status JsonObject::Parse(std::string_view text) { return parser_->Parse(text); }
std::span<const std::string_view> JsonObject::names() const { return parser_->names; }
const JsonObject::Value& JsonObject::value(size_t index) const { return parser_->values[index]; }

std::string Minified(std::string_view json) {
  std::string text(json.size() + simdjson::SIMDJSON_PADDING, ' ');
  size_t size = 0;
  return simdjson::minify(json.data(), json.size(), text.data(), size) == simdjson::SUCCESS
             ? text.substr(0, size)
             : std::string(json);
}

}  // namespace winnow::tools
