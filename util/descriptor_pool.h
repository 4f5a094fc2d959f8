#pragma once

#include <cstddef>
#include <memory>

#include "util/file_system.h"

namespace winnow {

// Who may remove a file while it is open.
enum class Removal {
  // Nobody, so reading one that is gone is DataLoss.
  kIsAMistake,
  // Another process. A file is held as it gives up its descriptor, and so stays readable. If it
  // could not be held, reading it is Unavailable.
  kIsExpected,
};

// Wraps a file system so that any number of files can be open for reading on about `limit`
// descriptors: idle files are closed, and reopened when next read. All wrappers with a limit of 0
// share half of the process's descriptors. Any call that finds the process out of descriptors
// closes an idle file and tries again.
//
// A file's Size() is fixed when it is opened.
std::shared_ptr<FileSystem> LimitDescriptors(std::shared_ptr<FileSystem> files, size_t limit,
                                             Removal removal);

}  // namespace winnow
