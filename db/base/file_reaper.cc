#include "db/base/file_reaper.h"

#include "util/assert.h"
#include "util/out_of_memory.h"

namespace winnow {

void FileReaper::Remove(const NumberedFile& file) {
  const std::shared_lock lock(removal_mutex_);
  if (!stopped_) CatchOutOfMemory([&] { return folder_.Remove(file.name()); }).IgnoreError();
}

void FileReaper::SetListed(const void* file, bool is_listed) {
  const std::lock_guard lock(files_mutex_);
  WINNOW_ASSERT(is_listed_.contains(file));
  is_listed_.find(file)->second = is_listed;
}

void FileReaper::Release(const void* file, std::list<NumberedFile>& name) {
  const std::lock_guard lock(files_mutex_);
  const auto entry = is_listed_.extract(file);
  if (!entry || entry.mapped()) return;
  dead_.splice(dead_.end(), name);
  bell_->Ring();
}

void FileReaper::RemoveDeadFiles() noexcept {
  std::unique_lock lock(files_mutex_);
  const std::list<NumberedFile> dead = std::exchange(dead_, {});
  lock.unlock();
  for (const NumberedFile& file : dead) Remove(file);
}

void FileReaper::Stop() {
  const std::lock_guard lock(removal_mutex_);
  stopped_ = true;
}

}  // namespace winnow
