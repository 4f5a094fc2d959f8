#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "util/file_system.h"

namespace winnow {

// Keeps the open file readable with no descriptor, by mapping it. Null if it cannot be mapped, or
// if the process already holds 32,768 files, which is half of the mappings that Linux allows it.
std::unique_ptr<ReadableFile> HoldByMapping(int descriptor, const std::string& path,
                                            uint64_t bytes);

}  // namespace winnow
