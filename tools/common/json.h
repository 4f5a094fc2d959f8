// Writing JSON: a thin face over nlohmann-json, which is too slow to compile more than once.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace winnow::tools {

// A JSON object, whose fields keep the order in which they were added.
//
//   Stdout().Line(Json().Field("found", true).Bytes("key", key).Text());
class Json {
 public:
  Json();
  Json(Json&& other) noexcept;
  ~Json();

  // Invalid UTF-8 becomes U+FFFD: use Bytes for data.
  Json& Field(std::string_view name, std::string_view text);
  Json& Field(std::string_view name, std::integral auto value) {
    if constexpr (std::same_as<decltype(value), bool>) return Set(name, value);
    return value > 0 ? Set(name, static_cast<uint64_t>(value))
                     : Set(name, static_cast<int64_t>(value));
  }
  // Null unless it is finite. A whole number has no fraction.
  Json& Field(std::string_view name, double value);
  Json& Field(std::string_view name, const Json& object);
  Json& Field(std::string_view name, const std::vector<Json>& array);
  Json& Null(std::string_view name);
  // A field that loses nothing: "name":"text" for UTF-8, and "name_hex":"ff00" for other bytes or
  // when `hex` is set.
  Json& Bytes(std::string_view name, std::string_view bytes, bool hex = false);

  // One line, which is safe to show on a terminal.
  std::string Text() const;

 private:
  template <typename Value>
  Json& Set(std::string_view name, Value value);

  std::unique_ptr<nlohmann::ordered_json> object_;
};

}  // namespace winnow::tools
