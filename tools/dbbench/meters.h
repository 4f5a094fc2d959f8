// Measures this process through /proc, and so in the same way for every engine.
#pragma once

#include <algorithm>
#include <cstdint>
#include <latch>
#include <optional>
#include <thread>

#include <functional>
#include "tools/dbbench/engine.h"

namespace winnow::tools::bench {

// Bytes passed to write calls so far. None if the kernel does not count them.
std::optional<uint64_t> BytesWritten();

// Resident memory that no file backs. Mapped files are left out: they are the page cache, which an
// engine that reads with pread uses just as much.
uint64_t AnonymousMemory();

uint64_t PhysicalMemory();

struct MemoryPeaks {
  void Raise(const MemoryPeaks& other) {
    measured = std::max(measured, other.measured);
    reported = std::max(reported, other.reported);
  }

  uint64_t measured = 0;
  std::optional<uint64_t> reported = {};  // By the engine.
};

// Samples memory 40 times a second, from its construction to Stop.
class MemoryWatch {
 public:
  // `own_bytes` is what dbbench itself holds, which is not counted. `also` runs with each sample.
  MemoryWatch(Engine& engine, uint64_t own_bytes, std::function<void()> also = {});

  MemoryPeaks Stop();

 private:
  void Sample();

  Engine& engine_;
  const uint64_t own_bytes_;
  const std::function<void()> also_;
  MemoryPeaks peaks_;
  std::latch started_{1};
  std::jthread thread_;
};

}  // namespace winnow::tools::bench
