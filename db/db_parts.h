#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "db/read/reader.h"
#include "db/tree/installer.h"
#include "db/write/writer.h"
#include "util/file_system.h"
#include "winnow/db.h"

namespace winnow {

// What an open store is made of. Each member uses only those above it.
struct DB::Parts {
  std::unique_ptr<Directory> lock;  // Null if read-only.
  std::shared_ptr<Reader> reader;
  std::optional<Installer> installer;
  std::optional<Writer> writer;  // None if read-only.
  std::once_flag close_once;
};

}  // namespace winnow
