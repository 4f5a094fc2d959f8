#pragma once

#include <mutex>
#include <utility>
#include <vector>

#include "db/base/event_reporter.h"

namespace winnow {

// Keeps events from on_event until later. A read of a shared store may need the locks under which
// filters are loaded, and so must never be waited for by one who holds them. Thread-safe.
class DeferredEvents {
 public:
  explicit DeferredEvents(EventReporter events) : events_(std::move(events)) {}

  EventReporter reporter() {
    return EventReporter([this](const Event& event) {
      const std::lock_guard lock(mutex_);
      waiting_.push_back(event);
    });
  }

  bool empty() const {
    const std::lock_guard lock(mutex_);
    return waiting_.empty();
  }

  void Deliver() {
    std::unique_lock lock(mutex_);
    const std::vector<Event> due = std::exchange(waiting_, {});
    lock.unlock();
    for (const Event& event : due) events_.Report(event.kind, event.message, event.status);
  }

 private:
  const EventReporter events_;
  mutable std::mutex mutex_;
  std::vector<Event> waiting_;
};

}  // namespace winnow
