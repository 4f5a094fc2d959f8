#include "util/status.h"

#include <new>

#include "absl/strings/cord.h"

namespace winnow {
namespace {

// The names of a status's payloads, which absl prints after the message.
constexpr char kCausePayload[] = "winnow/cause";
constexpr char kFilePayload[] = "winnow/file";
constexpr std::string_view kCauseNames[] = {"other",     "locked", "closed",        "out of memory",
                                            "disk full", "damage", "other key rule"};

void Attach(absl::Status& error, const char* name, std::string_view text) {
  error.SetPayload(name, absl::Cord(ToAbsl(text)));
}

absl::Status WithPayloadsOf(const absl::Status& source, absl::Status error) {
  for (const char* name : {kCausePayload, kFilePayload}) {
    if (const auto text = source.GetPayload(name))
      Attach(error, name, static_cast<std::string>(*text));
  }
  return error;
}

}  // namespace

Cause CauseOf(const absl::Status& status) {
  if (absl::IsDataLoss(status)) return Cause::kDamage;
  // Memory was too short even to describe it.
  if (absl::IsResourceExhausted(status) && status.message().empty()) return Cause::kOutOfMemory;
  const auto name = status.GetPayload(kCausePayload);
  for (size_t i = 0; name && i < std::size(kCauseNames); ++i) {
    if (*name == ToAbsl(kCauseNames[i])) return static_cast<Cause>(i);
  }
  return Cause::kOther;
}

std::string DamagedFileOf(const absl::Status& status) {
  return std::string(status.GetPayload(kFilePayload).value_or(absl::Cord()));
}

absl::Status WithCause(Cause cause, absl::Status error) {
  if (cause != Cause::kOther) Attach(error, kCausePayload, kCauseNames[static_cast<size_t>(cause)]);
  return error;
}

absl::Status Reworded(const absl::Status& error, std::string_view message) {
  return WithPayloadsOf(error, {error.code(), ToAbsl(message)});
}

absl::Status WithCode(absl::StatusCode code, const absl::Status& error) {
  return WithPayloadsOf(error, {code, error.message()});
}

absl::Status WithFile(std::string_view path, absl::Status status) {
  if (IsDamage(status)) Attach(status, kFilePayload, path);
  return status;
}

absl::Status OutOfMemoryError(std::string_view message) noexcept {
  try {
    return WithCause(Cause::kOutOfMemory, absl::ResourceExhaustedError(ToAbsl(message)));
  } catch (const std::bad_alloc&) {
    return {absl::StatusCode::kResourceExhausted, {}};
  }
}

}  // namespace winnow
