#include "db/format/file_names.h"

#include <charconv>

#include "util/status.h"

namespace winnow {

std::optional<NumberedFile> NumberedFile::Parse(std::string_view name) {
  NumberedFile file;
  if (name.ends_with(".log")) file.type = FileType::kLog;
  if (name.ends_with(".val")) file.type = FileType::kValues;
  if (name.ends_with(".ring")) file.type = FileType::kRing;
  std::from_chars(name.data(), name.data() + name.size(), file.number);
  // No store counts this high, and a stray name must not make the next number wrap.
  if (file.name() != name || file.number >= uint64_t{1} << 62) return std::nullopt;
  return file;
}

std::string NumberedFile::name() const {
  return Cat(absl::Dec(number, absl::kZeroPad6), extension());
}

std::string_view NumberedFile::extension() const {
  if (type == FileType::kRing) return ".ring";
  return type == FileType::kLog ? ".log" : (type == FileType::kValues ? ".val" : ".sst");
}

}  // namespace winnow
