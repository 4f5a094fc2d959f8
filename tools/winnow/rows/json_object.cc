#include "tools/winnow/rows/json_object.h"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "tools/common/text.h"
#include "tools/common/units.h"

namespace winnow::tools {

absl::Status JsonObject::Parse(std::string_view text) {
  rest_ = text;
  decoded_.clear();
  decoded_.reserve(text.size());  // An escape is longer than what it stands for.
  names_.clear();
  values_.clear();
  is_null_.clear();
  SkipWhiteSpace();
  if (rest_.starts_with('[')) {
    return absl::InvalidArgumentError(
        "this is a JSON array, not one object on each line; `jq -c '.[]'` converts it");
  }
  if (ScanObject(1)) {
    SkipWhiteSpace();
    if (rest_.empty()) return absl::OkStatus();
    Fail("expected the end of the line");
  }
  if (rest_.empty()) {
    return absl::InvalidArgumentError(
        "the line ends inside a JSON object; if objects span lines, `jq -c .` joins them");
  }
  return absl::InvalidArgumentError(Cat("bad JSON at byte ", text.size() - rest_.size() + 1, ", ",
                                        Quoted(rest_.substr(0, 12)), ": ", problem_));
}

bool JsonObject::ScanObject(int depth) {
  if (!Accept("{")) return Fail("expected an object");
  SkipWhiteSpace();
  if (Accept("}")) return true;
  do {
    if (!ScanMember(depth)) return false;
    SkipWhiteSpace();
  } while (Accept(","));
  return Accept("}") || Fail("expected , or }");
}

bool JsonObject::ScanMember(int depth) {
  constexpr size_t kMaxMembers = size_t{1} << 16;
  std::string_view name;
  SkipWhiteSpace();
  if (!ScanString(&name)) return false;
  SkipWhiteSpace();
  if (!Accept(":")) return Fail("expected :");
  if (depth > 1) return ScanValue(depth);

  if (names_.size() == kMaxMembers) return Fail(Cat("more than ", CountOf(kMaxMembers, "field")));
  SkipWhiteSpace();
  std::string_view value = rest_;
  is_null_.push_back(rest_.starts_with("null"));
  if (rest_.starts_with('"')) {
    if (!ScanString(&value)) return false;
  } else {
    if (!ScanValue(depth)) return false;
    value.remove_suffix(rest_.size());
  }
  names_.push_back(name);
  values_.push_back(value);
  return true;
}

bool JsonObject::ScanArray(int depth) {
  Accept("[");
  SkipWhiteSpace();
  if (Accept("]")) return true;
  do {
    if (!ScanValue(depth)) return false;
    SkipWhiteSpace();
  } while (Accept(","));
  return Accept("]") || Fail("expected , or ]");
}

bool JsonObject::ScanValue(int depth) {
  SkipWhiteSpace();
  if (rest_.starts_with('{') || rest_.starts_with('[')) {
    if (depth == kMaxDepth) return Fail(Cat("nested more than ", kMaxDepth, " deep"));
    return rest_.front() == '{' ? ScanObject(depth + 1) : ScanArray(depth + 1);
  }
  if (std::string_view ignored; rest_.starts_with('"')) return ScanString(&ignored);
  return Accept("true") || Accept("false") || Accept("null") || ScanNumber();
}

bool JsonObject::ScanNumber() {
  Accept("-");
  if (!Accept("0") && !ScanDigits()) return Fail("expected a value");
  if (Accept(".") && !ScanDigits()) return false;
  if (!Accept("e") && !Accept("E")) return true;
  if (!Accept("+")) Accept("-");
  return ScanDigits();
}

bool JsonObject::ScanDigits() {
  const size_t digits = std::min(rest_.find_first_not_of("0123456789"), rest_.size());
  rest_.remove_prefix(digits);
  return digits > 0 || Fail("expected a digit");
}

bool JsonObject::ScanString(std::string_view* contents) {
  if (!Accept("\"")) return Fail("expected a name in double quotes");
  const auto is_special = [](char byte) {
    return byte == '"' || byte == '\\' || static_cast<uint8_t>(byte) < ' ';
  };
  const size_t start = decoded_.size();
  while (true) {
    const std::string_view plain(rest_.begin(), std::ranges::find_if(rest_, is_special));
    rest_.remove_prefix(plain.size());
    if (Accept("\"")) {
      const bool had_escapes = decoded_.size() > start;
      *contents = had_escapes ? std::string_view{decoded_.append(plain)}.substr(start) : plain;
      return true;
    }
    if (!Accept("\\")) return Fail("a control character in a string must be escaped");
    decoded_.append(plain);
    if (!ScanEscape()) return false;
  }
}

bool JsonObject::ScanEscape() {
  constexpr std::string_view kLetters = "\"\\/bfnrt";
  if (!rest_.empty() && kLetters.find(rest_.front()) != kLetters.npos) {
    decoded_.push_back("\"\\/\b\f\n\r\t"[kLetters.find(rest_.front())]);
    rest_.remove_prefix(1);
    return true;
  }
  char32_t code_point = 0;
  if (!ScanCodeUnit(&code_point)) return Fail("not an escape");
  if (IsSurrogate(code_point)) {
    char32_t second = 0;
    const std::optional<char32_t> joined =
        Accept("\\") && ScanCodeUnit(&second) ? JoinSurrogates(code_point, second) : std::nullopt;
    if (!joined) return Fail("an escape spells half of a character");
    code_point = *joined;
  }
  AppendUtf8(code_point, &decoded_);
  return true;
}

bool JsonObject::ScanCodeUnit(char32_t* unit) {
  uint16_t number = 0;
  if (rest_.size() < 5 || rest_.front() != 'u' ||
      std::from_chars(rest_.data() + 1, rest_.data() + 5, number, 16).ptr != rest_.data() + 5) {
    return false;
  }
  *unit = number;
  rest_.remove_prefix(5);
  return true;
}

void JsonObject::SkipWhiteSpace() {
  while (Accept(" ") || Accept("\t") || Accept("\r")) continue;
}

bool JsonObject::Accept(std::string_view token) {
  if (!rest_.starts_with(token)) return false;
  rest_.remove_prefix(token.size());
  return true;
}

bool JsonObject::Fail(std::string problem) {
  problem_ = std::move(problem);
  return false;
}

}  // namespace winnow::tools
