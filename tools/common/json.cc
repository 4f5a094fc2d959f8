#include "tools/common/json.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "tools/common/output.h"
#include "tools/common/text.h"

namespace winnow::tools {
namespace {

std::string JsonString(std::string_view text) {
  // Most text needs no escape, and a dump is far faster for not handing that to the library.
  if (PlainBytes(text) == text.size() && text.find('"') == text.npos) return Cat("\"", text, "\"");
  const std::string dumped = nlohmann::json(text).dump(/*indent=*/-1, ' ', /*ensure_ascii=*/false,
                                                       nlohmann::json::error_handler_t::replace);
  // JSON needs only the C0 controls escaped, but a terminal obeys others too.
  std::string json;
  for (std::string_view rest = dumped; !rest.empty();) {
    const std::string_view character = rest.substr(0, Utf8CharacterBytes(rest));
    if (IsControl(character)) {
      absl::StrAppendFormat(&json, "\\u%04x", uint32_t{CodePointOf(character)});
    } else {
      json += character;
    }
    rest.remove_prefix(character.size());
  }
  return json;
}

}  // namespace

Json& Json::Add(std::string_view name, std::string_view value_as_json) {
  absl::StrAppend(&fields_, fields_.empty() ? "\"" : ",\"", ToAbsl(name),
                  "\":", ToAbsl(value_as_json));
  return *this;
}

Json& Json::Field(std::string_view name, std::string_view text) {
  return Add(name, JsonString(text));
}

Json& Json::Field(std::string_view name, double value) {
  const bool whole = std::abs(value) < 0x1p53 && value == std::trunc(value);
  return whole ? Field(name, static_cast<int64_t>(value)) : Add(name, nlohmann::json(value).dump());
}

Json& Json::Field(std::string_view name, const std::vector<Json>& array) {
  std::string elements;
  for (const Json& element : array) elements += Cat(elements.empty() ? "" : ",", element.Text());
  return Add(name, Cat("[", elements, "]"));
}

Json& Json::Bytes(std::string_view name, std::string_view bytes, bool hex) {
  return hex || !IsUtf8(bytes) ? Field(Cat(name, "_hex"), Hex(bytes)) : Field(name, bytes);
}

std::string Json::Text() const { return Cat("{", fields_, "}"); }

void Json::Print() const { Stdout().Line(Text()); }

void EchoLine(std::string_view line, bool json, std::string_view line_break, Output& output) {
  if (json) return output.Line(Json().Bytes("line", line).Text());
  if (output.is_terminal()) return output.Line(Escape(line));
  output.Write(line);
  output.Write(line_break);
}

}  // namespace winnow::tools
