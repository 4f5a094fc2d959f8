#include "collections/key_rules.h"

#include <string_view>

#include "absl/strings/str_join.h"
#include "util/quote.h"
#include "util/status.h"
#include "winnow/near_set.h"

namespace winnow {
namespace {

std::string DescribeRows(const KeyRule& rule) {
  if (rule.exact_lines == true) return "lines, byte for byte";
  if (!rule.columns) return rule.exact_lines ? "lines of text" : "items";
  if (rule.columns->empty()) return "whole rows";
  const auto quote = [](std::string* out, const std::string& column) {
    *out += QuoteStart(column);
  };
  return Cat(rule.has_all_columns ? "whole rows with " : "",
             rule.columns->size() == 1 ? "the column " : "the columns ",
             absl::StrJoin(*rule.columns, ", ", quote));
}

}  // namespace

absl::Status CheckKeyRule(const KeyRule& rule) {
  if (!rule.is_near()) return absl::OkStatus();
  if (!(*rule.near >= kLeastNearThreshold && *rule.near <= 1)) {
    return absl::InvalidArgumentError(
        Cat("the threshold is ", *rule.near, ", but must be from ", kLeastNearThreshold, " to 1"));
  }
  if (!rule.changes_items()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "near-duplicates cannot be hashed or normalised; their case and spaces never count, and no "
      "text is stored");
}

KeyRule Combined(const KeyRule& first, const KeyRule& second) {
  KeyRule both = first.columns ? first : second;
  both.exact_lines = first.exact_lines ? first.exact_lines : second.exact_lines;
  both.normalize = first.normalize ? first.normalize : second.normalize;
  both.hash = first.hash ? first.hash : second.hash;
  both.near = first.near ? first.near : second.near;
  if (both.normalize == Normalization()) both.normalize.reset();
  if (both.hash == false) both.hash.reset();
  if (!both.is_near()) both.near.reset();
  return both;
}

bool TreatItemsAlike(const KeyRule& a, const KeyRule& b) {
  return a.normalize == b.normalize && a.hash == b.hash && a.near == b.near;
}

std::string DescribeKeys(const KeyRule& rule) {
  std::string text = DescribeRows(rule);
  if (rule.normalize) {
    const auto append = [](std::string* out, std::string_view name) { *out += name; };
    text += Cat(" (normalised: ", absl::StrJoin(rule.normalize->Names(), ", ", append), ")");
  }
  if (rule.hash) text += " (hashed)";
  if (rule.near) text += Cat(" (near-duplicates, at a threshold of ", *rule.near, ")");
  return text;
}

}  // namespace winnow
