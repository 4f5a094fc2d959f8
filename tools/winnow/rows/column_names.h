// Finding the column, or JSON field, that the user named.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace winnow::tools {

// A column as the user gave it. Digits may be a heading or a number from 1, unless a = before them
// says that they are the first, or a # the second.
struct ColumnChoice {
  explicit ColumnChoice(std::string_view text);

  std::string_view name;  // Empty if it is surely a number.
  std::optional<size_t> number;
};

// The positions of the names that equal `wanted`. If none does, those that differ from it only in
// letter case, or in the spaces, underscores and hyphens around their words.
std::vector<size_t> FindName(std::span<const std::string_view> names, std::string_view wanted);

// The first few of `names`, for a message.
std::string ListNames(std::span<const std::string_view> names);

}  // namespace winnow::tools
