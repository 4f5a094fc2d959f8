#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "db/format/log.h"
#include "db/format/shared_header.h"
#include "db/log/open_log.h"
#include "util/scratch.h"

namespace winnow {

// The log that the peers of a shared store append to, and how far this process has followed it.
class LiveLog : public OpenLog {
 public:
  // Some of the records that come next, up to `end` at most. They last until the next call. There
  // are none if `header` has moved on to a later log.
  absl::StatusOr<std::span<const LogRecord>> ReadRecords(const Folder& folder,
                                                         const SharedHeader& header, uint64_t end);

  uint64_t followed_bytes = kFileHeaderBytes;

 private:
  void Parse(std::span<const char> bytes);

  Scratch piece_;
  std::vector<LogRecord> records_;
};

}  // namespace winnow
