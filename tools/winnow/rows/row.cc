#include "tools/winnow/rows/row.h"

#include "tools/common/text.h"
#include "tools/common/units.h"
#include "winnow/options.h"

namespace winnow::tools {

void AppendKeyPart(size_t index, std::string_view part, std::string* key) {
  index == 0 ? key->clear() : key->push_back('\t');
  for (const char byte : part) {
    if (byte == '\t' || byte == '\\') key->push_back('\\');
    key->push_back(byte);
  }
}

absl::Status ParseExpiry(std::string_view text, std::optional<absl::Time>* expiry) {
  expiry->reset();
  if (text.empty() ||
      absl::ParseTime(absl::RFC3339_full, ToAbsl(text), &expiry->emplace(), nullptr)) {
    return absl::OkStatus();
  }
  return BadInput(Quoted(text), " is not an expiry time, such as 2030-01-31T12:00:00Z");
}

absl::Status CheckRowSize(const Row& row, size_t most_key_bytes) {
  const auto too_large = [](const char* part, size_t bytes, size_t limit) {
    return BadInput("the ", part, " has ", CountOf(bytes, "byte"), "; the limit is ",
                    FormatSize(limit));
  };
  if (row.key.size() > most_key_bytes) return too_large("key", row.key.size(), most_key_bytes);
  if (row.value.size() > kMaxValueBytes) {
    return too_large("value", row.value.size(), kMaxValueBytes);
  }
  return absl::OkStatus();
}

}  // namespace winnow::tools
