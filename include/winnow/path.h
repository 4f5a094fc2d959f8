#pragma once

#include <concepts>
#include <string_view>

namespace winnow {

// Each call that takes a path as text also takes a std::filesystem::path. It does so as a template,
// since a second plain overload would make a call with a string ambiguous.
template <typename Path>
concept FilesystemPath = requires(const Path& path) {
  { path.native() } -> std::convertible_to<std::string_view>;
};

}  // namespace winnow
