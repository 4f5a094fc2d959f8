#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "db/base/environment.h"
#include "db/base/file_id_source.h"
#include "db/base/file_reaper.h"
#include "db/base/store_clock.h"
#include "util/prefetch.h"

namespace winnow {

// Counted since Open, for Stats.
struct StoreCounters {
  std::atomic<uint64_t> user_bytes = 0;
  std::atomic<uint64_t> log_bytes = 0;
  std::atomic<uint64_t> flush_bytes = 0;
  std::atomic<uint64_t> compaction_bytes = 0;
  std::atomic<uint64_t> flushes = 0;
  std::atomic<uint64_t> compactions = 0;
  std::atomic<uint64_t> stall_micros = 0;
  std::atomic<uint64_t> damaged_filters = 0;
  std::atomic<uint64_t> prefix_filter_skips = 0;
};

// The settings and services that all of one store's components share. It holds none of the
// store's data, and no lock.
struct StoreContext {
  // `options` has passed CheckOptions. The defaults in the tuning are filled in.
  StoreContext(const Environment& environment, std::string_view path, const Options& options);

  void Report(Event::Kind kind, std::string message, const absl::Status& status = {}) const;
  void ReportError(Event::Kind kind, const absl::Status& error) const;
  absl::Status ClosedError() const;

  const std::string directory;
  const Options options;
  const Tuning tuning;
  const std::shared_ptr<FileSystem> files;  // Within the descriptor limit.
  const std::shared_ptr<FileReaper> reaper;
  FileIdSource file_ids;
  alignas(kCacheLineBytes) StoreClock clock;
  alignas(kCacheLineBytes) StoreCounters counters;
};

}  // namespace winnow
