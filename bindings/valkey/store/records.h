// What the module notes beside its sets, in the store's own keys.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "bindings/valkey/store/error.h"

namespace winnow::valkey {

// A record's key starts with one of these.
inline constexpr std::string_view kCursorRecord = "c";
inline constexpr std::string_view kEpochRecord = "e";
inline constexpr std::string_view kFilesRecord = "f";
inline constexpr std::string_view kKeyRecord = "k";

// Eight bytes from the highest, so that numbers sort as they should.
inline void AppendNumber(std::string& out, uint64_t number) {
  for (int shift = 56; shift >= 0; shift -= 8) out.push_back(static_cast<char>(number >> shift));
}

inline uint64_t TakeNumber(std::string_view& in) {
  if (in.size() < sizeof(uint64_t)) throw Error("a record is damaged");
  uint64_t number = 0;
  for (size_t i = 0; i < sizeof(number); ++i) number = number << 8 | static_cast<uint8_t>(in[i]);
  in.remove_prefix(sizeof(number));
  return number;
}

inline std::string RecordKey(std::string_view kind, uint64_t number) {
  std::string key(kind);
  AppendNumber(key, number);
  return key;
}

}  // namespace winnow::valkey
