// ListBackups, PruneBackups and Restore, in a given environment.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "db/base/environment.h"
#include "winnow/backup.h"

namespace winnow {

absl::StatusOr<std::vector<BackupInfo>> ListBackupsIn(const Environment& environment,
                                                      std::string_view repository);
absl::StatusOr<std::vector<uint64_t>> PruneBackupsIn(const Environment& environment,
                                                     std::string_view repository, size_t keep);
absl::StatusOr<BackupInfo> RestoreIn(const Environment& environment, std::string_view repository,
                                     std::string_view directory, std::optional<uint64_t> id = {});

}  // namespace winnow
