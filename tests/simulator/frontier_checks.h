// A frontier in the form that the model keeps it in, among a Picture's sets.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tests/simulator/model.h"
#include "winnow/db.h"

namespace winnow::test {

inline constexpr std::string_view kFrontierName = "tasks";

// It is there if the frontier is, and its value is the count of tasks that are done.
inline constexpr std::string_view kDoneCountKey = "?done";
// A task's key follows, and the value is a ModelTask.
inline constexpr std::string_view kTaskPrefix = "?task/";
// These two expire as the task's lease or wait ends, and as the group's rest does.
inline constexpr std::string_view kTimerPrefix = "?timer/";
inline constexpr std::string_view kRestPrefix = "?rest/";

inline bool IsTimeOfFrontier(std::string_view key) {
  return key.starts_with(kTimerPrefix) || key.starts_with(kRestPrefix);
}

struct ModelTask {
  enum class State : char { kQueued = 'q', kLeased = 'l', kFailed = 'f' };

  static ModelTask Parse(std::string_view text);
  std::string Encode() const;

  State state = State::kQueued;
  bool is_last_attempt = false;  // Only while it is leased.
  int64_t priority = 0;
  uint64_t attempt = 0;
  std::string group = {};
  std::string payload = {};
};

// Throws Violation if the frontier's records do not agree with each other.
void AddFrontierTo(Contents& sets, const DB& db);

}  // namespace winnow::test
