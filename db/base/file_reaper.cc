#include "db/base/file_reaper.h"

#include "util/assert.h"
#include "util/out_of_memory.h"

namespace winnow {

struct FileReaper::TrackedTable {
  TrackedTable(Table table, std::shared_ptr<FileReaper> reaper)
      : table(std::move(table)), reaper(std::move(reaper)) {}
  ~TrackedTable() { reaper->Release(*this); }

  const Table table;
  std::list<uint64_t> number = {table.id().number};  // A node, so that dying takes no memory.
  const std::shared_ptr<FileReaper> reaper;
};

void FileReaper::Remove(const NumberedFile& file) {
  const std::shared_lock lock(removal_mutex_);
  if (!stopped_) CatchOutOfMemory([&] { return folder_.Remove(file.name()); }).IgnoreError();
}

std::shared_ptr<const Table> FileReaper::Track(Table table, bool is_listed) {
  const auto tracked = std::make_shared<TrackedTable>(std::move(table), shared_from_this());
  const std::lock_guard lock(tables_mutex_);
  is_listed_.emplace(&tracked->table, is_listed);
  return {tracked, &tracked->table};
}

void FileReaper::SetListed(const Table& table, bool is_listed) {
  const std::lock_guard lock(tables_mutex_);
  WINNOW_ASSERT(is_listed_.contains(&table));
  is_listed_.find(&table)->second = is_listed;
}

void FileReaper::Release(TrackedTable& tracked) {
  const std::lock_guard lock(tables_mutex_);
  const auto entry = is_listed_.extract(&tracked.table);
  if (entry && !entry.mapped()) dead_numbers_.splice(dead_numbers_.end(), tracked.number);
}

void FileReaper::RemoveDeadTables() noexcept {
  std::unique_lock lock(tables_mutex_);
  const std::list<uint64_t> numbers = std::exchange(dead_numbers_, {});
  lock.unlock();
  for (const uint64_t number : numbers) Remove({FileType::kTable, number});
}

void FileReaper::Stop() {
  const std::lock_guard lock(removal_mutex_);
  stopped_ = true;
}

}  // namespace winnow
