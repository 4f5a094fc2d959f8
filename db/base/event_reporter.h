#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "util/status.h"
#include "winnow/options.h"

namespace winnow {

// Passes events to Options::on_event. Thread-safe. Copies share the one function.
class EventReporter {
 public:
  using Listener = std::function<void(const Event&)>;

  explicit EventReporter(Listener listener = nullptr)
      : listener_(std::make_shared<const Listener>(std::move(listener))) {}

  void Report(Event::Kind kind, std::string message, const absl::Status& status = {}) const {
    if (*listener_) (*listener_)({kind, std::move(message), status});
  }
  void ReportError(Event::Kind kind, const absl::Status& error) const {
    Report(kind, std::string(MessageOf(error)), error);
  }

 private:
  std::shared_ptr<const Listener> listener_;
};

}  // namespace winnow
