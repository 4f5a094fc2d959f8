#include "tools/winnow/rows/json_object.h"

#include <simdjson.h>

#include <algorithm>
#include <stdexcept>
#include <string>

#include "tools/common/text.h"
#include "tools/common/units.h"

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

}  // namespace

// A fault in the text is an exception here, as it is in simdjson, and Parse makes it a status.
class JsonObject::Parser {
 public:
  absl::Status Parse(std::string_view text, JsonObject* object) {
    if (const simdjson::error_code error = Index(text); error != simdjson::SUCCESS) {
      return absl::InvalidArgumentError(Cat("bad JSON: ", simdjson::error_message(error)));
    }
    try {
      ReadFields(object);
      return absl::OkStatus();
    } catch (const simdjson::simdjson_error& error) {
      return ErrorHere(error.what());
    } catch (const std::invalid_argument& error) {
      return ErrorHere(error.what());
    }
  }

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

  void ReadFields(JsonObject* object) {
    for (ondemand::field field : document_.get_object()) {
      if (object->names_.size() == kMaxMembers) {
        throw std::invalid_argument(Cat("more than ", CountOf(kMaxMembers, "field")));
      }
      object->names_.push_back(field.unescaped_key());
      const bool is_null = field.value().raw_json_token().starts_with('n');
      object->values_.push_back({ReadValue(field.value(), /*depth=*/1), is_null});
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
    return absl::InvalidArgumentError(Cat("bad JSON near byte ", text_.size() - Rest().size() + 1,
                                          ", ", Quoted(Rest().substr(0, 12)), ": ", problem));
  }

  std::string padded_;
  std::string_view text_;  // In `padded_`.
  ondemand::parser parser_;
  ondemand::document document_;
};

JsonObject::JsonObject() : parser_(std::make_unique<Parser>()) {}
JsonObject::~JsonObject() = default;

absl::Status JsonObject::Parse(std::string_view text) {
  names_.clear();
  values_.clear();
  const std::string_view start = text.substr(0, text.find_first_not_of(kJsonSpace) + 1);
  if (start.ends_with('[')) {
    return absl::InvalidArgumentError(
        "this is a JSON array, not one object on each line; `jq -c '.[]'` converts it");
  }
  if (!start.ends_with('{')) {
    return absl::InvalidArgumentError(Cat("bad JSON: ", Quoted(text), " is not an object"));
  }
  if (!TrimEnd(text).ends_with('}')) {
    return absl::InvalidArgumentError(
        "bad JSON: the line does not end with }; if objects span lines, `jq -c .` joins them");
  }
  return parser_->Parse(text, this);
}

}  // namespace winnow::tools
