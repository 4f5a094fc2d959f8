#include "tools/common/json.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "tools/common/text.h"

namespace winnow::tools {
namespace {

using nlohmann::ordered_json;

// JSON needs only the C0 controls escaped, but a terminal obeys others too.
std::string EscapeControls(std::string json) {
  std::string text;
  size_t copied = 0;
  for (size_t at = 0; at < json.size(); ++at) {
    if (json[at] >= ' ' && json[at] <= '~') continue;
    const std::string_view rest = std::string_view{json}.substr(at);
    const std::string_view character = rest.substr(0, Utf8CharacterBytes(rest));
    if (!IsControl(character)) continue;
    text.append(json, copied, at - copied);
    absl::StrAppendFormat(&text, "\\u%04x", uint32_t{CodePointOf(character)});
    copied = at + character.size();
  }
  if (copied == 0) return json;
  return text.append(json, copied);
}

}  // namespace

Json::Json() : object_(std::make_unique<ordered_json>(ordered_json::value_t::object)) {}
Json::Json(Json&& other) noexcept = default;
Json::~Json() = default;

template <typename Value>
Json& Json::Set(std::string_view name, Value value) {
  (*object_)[std::string(name)] = std::move(value);
  return *this;
}
template Json& Json::Set(std::string_view, bool);
template Json& Json::Set(std::string_view, int64_t);
template Json& Json::Set(std::string_view, uint64_t);

Json& Json::Field(std::string_view name, std::string_view text) { return Set(name, text); }

Json& Json::Field(std::string_view name, double value) {
  const bool whole = std::abs(value) < 0x1p53 && value == std::trunc(value);
  return whole ? Set(name, static_cast<int64_t>(value)) : Set(name, value);
}

Json& Json::Field(std::string_view name, const Json& object) { return Set(name, *object.object_); }

Json& Json::Field(std::string_view name, const std::vector<Json>& array) {
  ordered_json elements = ordered_json::array();
  for (const Json& element : array) elements.push_back(*element.object_);
  return Set(name, std::move(elements));
}

Json& Json::Null(std::string_view name) { return Set(name, nullptr); }

Json& Json::Bytes(std::string_view name, std::string_view bytes, bool hex) {
  return hex || !IsUtf8(bytes) ? Field(Cat(name, "_hex"), Hex(bytes)) : Field(name, bytes);
}

std::string Json::Text() const {
  return EscapeControls(object_->dump(/*indent=*/-1, ' ', /*ensure_ascii=*/false,
                                      ordered_json::error_handler_t::replace));
}

}  // namespace winnow::tools
