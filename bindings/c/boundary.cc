#include "bindings/c/boundary.h"

#include <cstdlib>
#include <string>

#include "winnow/version.h"

namespace winnow::c {
namespace {

// An array, so that an error can be reported with no memory left, and from an exit handler.
thread_local char last_message[4096];

}  // namespace

winnow_code Report(winnow_code code, std::string_view message) noexcept {
  last_message[message.copy(last_message, sizeof(last_message) - 1)] = '\0';
  return code;
}

void FailOnNull(const char* name) {
  throw Failure{absl::InvalidArgumentError("`" + std::string(name) + "` is a null pointer")};
}

void CheckArray(const void* elements, size_t count, size_t element_bytes, const char* name) {
  if (elements == nullptr && count > 0) FailOnNull(name);
  constexpr size_t kAddressSpaceBytes = size_t{1} << 56;
  if (count > kAddressSpaceBytes / element_bytes) {
    throw Failure{absl::InvalidArgumentError("`" + std::string(name) + "` cannot have a size of " +
                                             std::to_string(count))};
  }
}

std::optional<std::string_view> BytesOrAbsent(const winnow_bytes* bytes) {
  if (bytes == nullptr) return std::nullopt;
  return Bytes(bytes->data, bytes->size, "winnow_bytes.data");
}

std::vector<std::string_view> ViewsOf(const winnow_bytes* array, size_t count) {
  std::vector<std::string_view> views(count);
  for (size_t i = 0; i < count; ++i) views[i] = *BytesOrAbsent(&array[i]);
  return views;
}

char* CopyOut(std::string_view bytes) {
  auto* copy = static_cast<char*>(std::malloc(bytes.size() + 1));
  if (copy == nullptr) throw std::bad_alloc();
  copy[bytes.copy(copy, bytes.size())] = '\0';
  return copy;
}

absl::Duration DurationOf(int64_t micros) {
  return micros == WINNOW_FOREVER ? absl::InfiniteDuration() : absl::Microseconds(micros);
}

}  // namespace winnow::c

const char* winnow_error_message() { return winnow::c::last_message; }

const char* winnow_version() { return winnow::kVersion.data(); }

void winnow_free(void* bytes) { std::free(bytes); }
