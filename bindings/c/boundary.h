// What every function of the C API does at its edge: it checks its arguments, and turns whatever
// goes wrong into a code and a message. Inside Guard, a failure is thrown.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "winnow/c.h"
#include "winnow/cause.h"

// Each of these checks an argument, and names it if it is a null pointer.
#define REQUIRED(pointer) ::winnow::c::Required(pointer, #pointer)
#define BYTES(data, size) ::winnow::c::Bytes(data, size, #data)
#define ARRAY(elements, count) ::winnow::c::Array(elements, count, #elements)
// For a result, which it sets to zero.
#define RESULT(pointer) (REQUIRED(pointer) = {})

namespace winnow::c {

struct Failure {
  absl::Status status;
};

// These keep an error for winnow_error_message and its like, and return its code.
winnow_code Report(winnow_code code, std::string_view message,
                   Cause cause = Cause::kOther) noexcept;
winnow_code Report(const absl::Status& error) noexcept;
inline winnow_code ReportOutOfMemory() noexcept {
  return Report(WINNOW_RESOURCE_EXHAUSTED, "out of memory", Cause::kOutOfMemory);
}

template <typename Work>
winnow_code Guard(const Work& work) noexcept {
  try {
    work();
    return WINNOW_OK;
  } catch (const Failure& failure) {
    return Report(failure.status);
  } catch (const std::bad_alloc&) {
    return ReportOutOfMemory();
  } catch (const std::exception& error) {
    return Report(WINNOW_INTERNAL, error.what());
  } catch (...) {
    return Report(WINNOW_INTERNAL, "a callback threw an exception");
  }
}

inline void Check(absl::Status status) {
  if (!status.ok()) throw Failure{std::move(status)};
}

template <typename Value>
Value Check(absl::StatusOr<Value> result) {
  if (!result.ok()) throw Failure{result.status()};
  return *std::move(result);
}

[[noreturn]] void FailOnNull(const char* name);

template <typename Value>
Value& Required(Value* pointer, const char* name) {
  if (pointer == nullptr) FailOnNull(name);
  return *pointer;
}

// Refuses a count that no array can have, as when it was negative before it became a size_t.
void CheckArray(const void* elements, size_t count, size_t element_bytes, const char* name);

template <typename Element>
Element* Array(Element* elements, size_t count, const char* name) {
  CheckArray(elements, count, sizeof(Element), name);
  return elements;
}

inline std::string_view Bytes(const void* data, size_t size, const char* name) {
  return size == 0 ? "" : std::string_view(Array(static_cast<const char*>(data), size, name), size);
}

std::optional<std::string_view> BytesOrAbsent(const winnow_bytes* bytes);
std::vector<std::string_view> ViewsOf(const winnow_bytes* array, size_t count);

// A copy with a NUL after it, for winnow_free.
char* CopyOut(std::string_view bytes);

// The same for many, of which the absent ones are left alone. The caller gets none after a failure.
void CopyAllOut(std::span<const std::optional<std::string>> all, char** copies, size_t* sizes);

absl::Duration DurationOf(int64_t micros);

}  // namespace winnow::c
