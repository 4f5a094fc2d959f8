#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace winnow::valkey {

// The arguments of `loadmodule`.
struct Settings {
  std::string folder;
  size_t memory_bytes = 0;  // 0 is no cap.
  bool has_bloom_commands = false;
  // How long a command may spend on reads before the rest of them go to another thread. The default
  // depends on the server.
  std::optional<std::chrono::microseconds> slow_lookup;
  std::chrono::seconds lease{20};
  // The server can watch only descriptors below maxclients + 128, and counts on 32 for itself.
  int open_files = 64;
};

// Throws an error that names the argument that is wrong.
Settings ParseSettings(std::span<const std::string_view> arguments);

// Whether the text is this word, in any case.
bool IsWord(std::string_view text, std::string_view word);
// A whole number in decimal. `name` is for the error.
uint64_t ParseNumber(const char* name, std::string_view text, uint64_t least, uint64_t most);

}  // namespace winnow::valkey
