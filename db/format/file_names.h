// The names of the files in a store's folder.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "table/file_header.h"

namespace winnow {

inline constexpr std::string_view kManifestName = "MANIFEST";
inline constexpr std::string_view kNewManifestName = "MANIFEST.new";
inline constexpr std::string_view kLockName = "LOCK";
inline constexpr std::string_view kReserveName = "RESERVE";
inline constexpr std::string_view kSharedName = "SHARED";

// The name of a table, or of a log with its value file and its ring: "000042.sst", "000043.log",
// "000043.val", "000043.ring".
struct NumberedFile {
  static std::optional<NumberedFile> Parse(std::string_view name);
  std::string name() const;
  std::string_view extension() const;

  FileType type = FileType::kTable;
  uint64_t number = 0;
};

inline std::string TableName(uint64_t number) {
  return NumberedFile{FileType::kTable, number}.name();
}
inline std::string LogName(uint64_t number) { return NumberedFile{FileType::kLog, number}.name(); }
inline std::string RingName(uint64_t number) {
  return NumberedFile{FileType::kRing, number}.name();
}
inline std::string ValueFileName(uint64_t number) {
  return NumberedFile{FileType::kValues, number}.name();
}

}  // namespace winnow
