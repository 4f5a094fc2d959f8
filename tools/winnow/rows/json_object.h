#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "util/status.h"

namespace winnow::tools {

// The members of one JSON object, checked against RFC 8259. Unlike a JSON library it keeps each
// value's own text, so that 1.50, a 30-digit id and a nested object are stored as they were typed.
class JsonObject {
 public:
  static constexpr int kMaxDepth = 100;

  // `text` must be the object and nothing more. What is returned below lasts as long as `text`,
  // and until the next call.
  absl::Status Parse(std::string_view text);

  const std::vector<std::string_view>& names() const { return names_; }
  // A string's contents, and the source text of any other value.
  std::string_view value(size_t index) const { return values_[index]; }
  bool is_null(size_t index) const { return is_null_[index]; }

 private:
  // Each of these moves past what it names, or records a problem and returns false.
  bool ScanObject(int depth);
  bool ScanMember(int depth);
  bool ScanArray(int depth);
  bool ScanValue(int depth);
  bool ScanNumber();
  bool ScanDigits();
  bool ScanString(std::string_view* contents);
  bool ScanEscape();
  bool ScanCodeUnit(char32_t* unit);

  void SkipWhiteSpace();
  bool Accept(std::string_view token);
  bool Fail(std::string problem);

  std::string_view rest_;
  std::string problem_;
  std::string decoded_;  // Never grows past its reserve, so views of it stay valid.
  std::vector<std::string_view> names_;
  std::vector<std::string_view> values_;
  std::vector<bool> is_null_;
};

}  // namespace winnow::tools
