#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <utility>

#include "util/status.h"

namespace winnow::tools {

// Writes JSON on one line, in the order given. Unlike a JSON library's tree, it takes any bytes.
//
//   JsonWriter json;
//   json.BeginObject().Field("found", true).Bytes("key", key).Key("levels").BeginArray();
//   Stdout().Line(json.Value(6).EndArray().EndObject().Take());
class JsonWriter {
 public:
  JsonWriter& BeginObject() { return Open('{'); }
  JsonWriter& EndObject() { return Close('}'); }
  JsonWriter& BeginArray() { return Open('['); }
  JsonWriter& EndArray() { return Close(']'); }
  JsonWriter& Key(std::string_view name);

  // Invalid UTF-8 becomes U+FFFD: use Bytes for data.
  JsonWriter& Value(std::string_view text);
  JsonWriter& Value(const char* text) { return Value(std::string_view(text)); }
  JsonWriter& Value(bool value) { return Literal(value ? "true" : "false"); }
  // Null unless it is finite.
  JsonWriter& Value(double value);
  template <std::integral Integer>
  JsonWriter& Value(Integer value) {
    return Literal(std::to_string(value));
  }
  JsonWriter& Null() { return Literal("null"); }

  template <typename Type>
  JsonWriter& Field(std::string_view name, const Type& value) {
    return Key(name).Value(value);
  }
  // A field that loses nothing: "name":"text" for UTF-8, and "name_hex":"ff00" for other bytes or
  // when `hex` is set.
  JsonWriter& Bytes(std::string_view name, std::string_view bytes, bool hex = false);

  // Returns the text, and starts afresh.
  std::string Take() {
    needs_comma_ = false;
    return std::exchange(text_, {});
  }

 private:
  JsonWriter& Open(char bracket);
  JsonWriter& Close(char bracket);
  JsonWriter& Literal(std::string_view text);

  std::string text_;
  bool needs_comma_ = false;
};

}  // namespace winnow::tools
