#include "tools/dbbench/meters.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <fstream>
#include <mutex>
#include <string>
#include <utility>

namespace winnow::tools::bench {

std::optional<uint64_t> BytesWritten() {
  std::ifstream counters("/proc/self/io");
  std::string name;
  for (uint64_t value = 0; counters >> name >> value;) {
    if (name == "wchar:") return value;
  }
  return std::nullopt;
}

uint64_t AnonymousMemory() {
  uint64_t mapped = 0;
  uint64_t resident = 0;
  uint64_t file_backed = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> file_backed;
  return (resident - file_backed) * getpagesize();
}

uint64_t PhysicalMemory() { return static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize(); }

// The first sample comes before any worker starts. Otherwise a worker would inherit this thread's
// malloc arena and not the last worker's, and a block cache would end up spread over both.
MemoryWatch::MemoryWatch(Engine& engine, uint64_t own_bytes, std::function<void()> also)
    : engine_(engine),
      own_bytes_(own_bytes),
      also_(std::move(also)),
      thread_([this](const std::stop_token& stop) {
        Sample();
        started_.count_down();
        std::mutex mutex;
        std::condition_variable_any alarm;
        std::unique_lock lock(mutex);
        while (!alarm.wait_for(lock, stop, std::chrono::milliseconds(25),
                               [&stop] { return stop.stop_requested(); })) {
          Sample();
        }
      }) {
  started_.wait();
}

MemoryPeaks MemoryWatch::Stop() {
  thread_.request_stop();
  thread_.join();
  Sample();
  return peaks_;
}

void MemoryWatch::Sample() {
  const uint64_t measured = std::max(AnonymousMemory(), own_bytes_) - own_bytes_;
  peaks_.Raise({measured, engine_.ReportedMemory()});
  if (also_) also_();
}

}  // namespace winnow::tools::bench
