#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "util/status.h"

namespace winnow::tools {

// The fields of one JSON object, read with simdjson and checked against RFC 8259. Each value keeps
// its own text, so that 1.50, a 30-digit id and a nested object are stored as they were typed.
class JsonObject {
 public:
  JsonObject();
  ~JsonObject();

  // `text` must be the object and nothing more. Its strings need not be UTF-8. What is returned
  // below lasts until the next call.
  absl::Status Parse(std::string_view text);

  const std::vector<std::string_view>& names() const { return names_; }
  // A string's contents, and the source text of any other value.
  std::string_view value(size_t index) const { return values_[index].text; }
  bool is_null(size_t index) const { return values_[index].is_null; }

 private:
  class Parser;  // Keeps simdjson's header, which is slow to compile, in one file.
  struct Value {
    std::string_view text;
    bool is_null;
  };

  std::unique_ptr<Parser> parser_;
  std::vector<std::string_view> names_;
  std::vector<Value> values_;
};

}  // namespace winnow::tools
