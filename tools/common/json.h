// Writing JSON. nlohmann-json is slow to compile, so only json.cc sees it.
#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/common/output.h"

namespace winnow::tools {

// A JSON object, whose fields keep the order in which they were added. Names need no escaping.
//
//   Json().Field("found", true).Bytes("key", key).Print();
class Json {
 public:
  // Invalid UTF-8 becomes U+FFFD: use Bytes for data.
  Json& Field(std::string_view name, std::string_view text);
  Json& Field(std::string_view name, std::integral auto value) {
    if constexpr (std::same_as<decltype(value), bool>) return Add(name, value ? "true" : "false");
    return Add(name, std::to_string(value));
  }
  // Null unless it is finite. A whole number has no fraction.
  Json& Field(std::string_view name, double value);
  Json& Field(std::string_view name, const Json& object) { return Add(name, object.Text()); }
  Json& Field(std::string_view name, const std::vector<Json>& array);
  // Left out if there is no value.
  template <typename Value>
  Json& Field(std::string_view name, const std::optional<Value>& value) {
    return value ? Field(name, *value) : *this;
  }
  Json& Null(std::string_view name) { return Add(name, "null"); }
  // A field that loses nothing: "name":"text" for UTF-8, and "name_hex":"ff00" for other bytes or
  // when `hex` is set.
  Json& Bytes(std::string_view name, std::string_view bytes, bool hex = false);

  // One line, which is safe to show on a terminal.
  std::string Text() const;
  void Print() const;

 private:
  Json& Add(std::string_view name, std::string_view value_as_json);

  std::string fields_;
};

// Prints a line of the input again: as it came, or as the field "line" of an object.
void EchoLine(std::string_view line, bool json, std::string_view line_break = "\n",
              Output& output = Stdout());

}  // namespace winnow::tools
