#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "db/backup/repository.h"
#include "winnow/backup.h"

namespace winnow {

// Makes `directory` a store that holds backup `id`. The store is built inside the folder and not
// renamed onto it, so the folder may be a mount point, and keeps its owner and permissions. The
// manifest comes last, so the folder does not open until it is whole.
absl::StatusOr<BackupInfo> RestoreBackup(const Repository& repository, uint64_t id,
                                         const std::shared_ptr<FileSystem>& files,
                                         const std::string& directory);

}  // namespace winnow
