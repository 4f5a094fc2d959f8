#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace winnow::tools {

// The fields of one JSON object, read with simdjson. Each value keeps its own text, so that 1.50, a
// 30-digit id and a nested object stay as they were typed. A number may be NaN or Infinity, as
// Python writes them.
class JsonObject {
 public:
  enum class Kind { kNull, kObject, kBadString, kOther };
  struct Value {
    std::string_view text;  // A string's contents, and the source text of any other value.
    Kind kind;
  };

  JsonObject();
  ~JsonObject();

  // `text` must be the object and nothing more. Its strings need not be UTF-8. The names and
  // values last until the next call.
  absl::Status Parse(std::string_view text);

  std::span<const std::string_view> names() const;
  const Value& value(size_t index) const;

 private:
  class Parser;  // simdjson is slow to compile, so only json_object.cc sees it.

  std::unique_ptr<Parser> parser_;
};

// With no white space between its tokens.
std::string Minified(std::string_view json);

}  // namespace winnow::tools
