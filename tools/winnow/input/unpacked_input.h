#pragma once

#include <memory>
#include <string>

#include "tools/common/input.h"

namespace winnow::tools {

// Opens a file, or standard input for "-", that may be compressed or be an archive of one file. Its
// first bytes tell, and not its name. Read gives what it holds, or an error once it finds the file
// cut, damaged or in a format that holds no text. Nothing is read before Read.
absl::StatusOr<std::unique_ptr<Input>> OpenUnpacked(const std::string& path);

}  // namespace winnow::tools
