#include "bindings/c/boundary.h"

#include <cstdlib>
#include <memory>
#include <span>
#include <string>

#include "winnow/version.h"

namespace winnow::c {
namespace {

// Arrays, so that an error can be reported with no memory left, and from an exit handler.
thread_local char last_message[4096];
thread_local char last_damaged_file[4096];
thread_local Cause last_cause;

void Keep(std::string_view text, std::span<char> array) {
  array[text.copy(array.data(), array.size() - 1)] = '\0';
}

}  // namespace

winnow_code Report(winnow_code code, std::string_view message, Cause cause) noexcept {
  Keep(message, last_message);
  Keep("", last_damaged_file);
  last_cause = cause;
  return code;
}

winnow_code Report(const absl::Status& error) noexcept {
  try {
    Report(error.raw_code(), {error.message().data(), error.message().size()}, CauseOf(error));
    Keep(DamagedFileOf(error), last_damaged_file);
    return error.raw_code();
  } catch (const std::bad_alloc&) {
    return ReportOutOfMemory();
  }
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

void CopyAllOut(std::span<const std::optional<std::string>> all, char** copies, size_t* sizes) {
  std::vector<std::unique_ptr<char, void (*)(void*)>> made;
  made.reserve(all.size());
  for (const auto& bytes : all) made.emplace_back(bytes ? CopyOut(*bytes) : nullptr, winnow_free);
  for (size_t i = 0; i < all.size(); ++i) {
    copies[i] = made[i].release();
    if (all[i]) sizes[i] = all[i]->size();
  }
}

absl::Duration DurationOf(int64_t micros) {
  return micros == WINNOW_FOREVER ? absl::InfiniteDuration() : absl::Microseconds(micros);
}

}  // namespace winnow::c

const char* winnow_error_message() { return winnow::c::last_message; }

int winnow_error_cause() { return static_cast<int>(winnow::c::last_cause); }

const char* winnow_error_damaged_file() { return winnow::c::last_damaged_file; }

const char* winnow_version() { return winnow::kVersion.data(); }

void winnow_free(void* bytes) { std::free(bytes); }
