// What recovery makes of the large puts in a log.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "db/format/log.h"
#include "db/values/value_file.h"

namespace winnow {

// The bytes of its value file that the durable records of the log at `log_path` need. DataLoss if
// they are not there. `file` is null if the log has none.
absl::StatusOr<uint64_t> CheckDurableValues(const LogContents& contents, const ValueFile* file,
                                            const std::string& log_path);

// After a power loss, the values of the later records may be torn. This drops the records from the
// first with a bad value on, as a torn tail that reaches to `log_bytes`.
absl::Status DropFromFirstTornValue(LogContents& contents, const ValueFile& file,
                                    uint64_t log_bytes);

}  // namespace winnow
