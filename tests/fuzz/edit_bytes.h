// Lets a fuzzer start from valid files, so that it needs no corpus.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "util/coding.h"

namespace winnow::test {

// The input's first byte chooses one of `originals`, and the rest is a list of edits to it. One
// choice past the last takes the rest as it is.
inline std::string EditedBytes(const std::vector<std::string>& originals, Decoder input) {
  const size_t choice = input.Fixed<uint8_t>() % (originals.size() + 1);
  if (choice == originals.size()) return std::string(input.rest());
  std::string bytes = originals[choice];
  while (!input.empty() && !bytes.empty()) {
    const auto action = input.Fixed<uint8_t>();
    // Half of all edits fall near the start, where the lengths are.
    const size_t offset = input.Fixed<uint16_t>() % (action < 128 ? 64 : 65536) % bytes.size();
    const auto value = input.Fixed<uint8_t>();
    if (action % 8 == 0) {
      bytes.erase(offset, value);
    } else if (action % 8 == 1) {
      bytes.insert(offset, action / 8, static_cast<char>(value));
    } else {
      bytes[offset] = static_cast<char>(value);
    }
  }
  return bytes;
}

}  // namespace winnow::test
