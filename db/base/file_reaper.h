#pragma once

#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <utility>

#include "util/file_system.h"

namespace winnow {

// Removes a store's dead files for as long as the store can be sure that they are dead.
// Thread-safe. A file that stays behind is removed by the next Open.
class FileReaper {
 public:
  explicit FileReaper(std::shared_ptr<FileSystem> files) : files_(std::move(files)) {}

  void Remove(const std::string& path) {
    const std::shared_lock lock(mutex_);
    if (!stopped_) files_->Remove(path).IgnoreError();
  }

  // For when the store gives up its lock, or no longer knows which manifest is durable.
  void Stop() {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
  }

 private:
  const std::shared_ptr<FileSystem> files_;
  std::shared_mutex mutex_;
  bool stopped_ = false;
};

}  // namespace winnow
