#pragma once

#include <cstddef>
#include <memory>

#include "absl/status/status.h"
#include "util/file_system.h"

namespace winnow {

// Wraps a file system so that any number of files can be open for reading on about `limit`
// descriptors: idle files are closed, and reopened when next read. Any call that finds the process
// out of descriptors closes one of them and tries again.
//
// A file's Size() is fixed when it is opened. Reading one that was removed while it was closed
// fails with `removed_code`.
std::shared_ptr<FileSystem> LimitDescriptors(std::shared_ptr<FileSystem> files, size_t limit,
                                             absl::StatusCode removed_code);

}  // namespace winnow
