#include "util/descriptor_pool.h"

#include <atomic>
#include <list>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "util/fork.h"
#include "util/status.h"

namespace winnow {
namespace {

// A file's descriptor, while it has one.
struct PoolSlot {
  std::shared_mutex mutex;  // Held by reads. Taken before the pool's, which only tries it.
  std::unique_ptr<ReadableFile> file;
  bool wants_holding = false;
  std::unique_ptr<ReadableFile> held;
  std::atomic<bool> recently_read = true;
  std::optional<std::list<PoolSlot*>::iterator> place;  // Guarded by the pool's mutex.
};

// Keeps count of the slots that have descriptors, and takes them from idle ones.
class DescriptorPool {
 public:
  // Never destroyed, because a store in a static object may outlive any destructor here. A child
  // that cannot use its parent's pool starts another.
  static std::shared_ptr<DescriptorPool> OfProcess() {
    static std::atomic<DescriptorPool*> shared = nullptr;
    DescriptorPool* pool = shared;
    if (pool == nullptr || pool->fork_.has_forked()) {
      auto fresh = std::make_unique<DescriptorPool>();
      if (shared.compare_exchange_strong(pool, fresh.get())) pool = fresh.release();
    }
    return {std::shared_ptr<void>(), pool};
  }

  // Gives `file` to `slot`, which the caller has locked.
  void Admit(PoolSlot& slot, std::unique_ptr<ReadableFile> file, size_t limit) {
    const std::lock_guard lock(mutex_);
    while (open_.size() >= limit && CloseIdleFile()) {
    }
    slot.place = open_.insert(open_.end(), &slot);
    slot.file = std::move(file);
  }

  void Forget(PoolSlot& slot) {
    const std::lock_guard lock(mutex_);
    if (slot.place) open_.erase(*slot.place);
  }

  template <typename Open>
  auto MakingRoom(const Open& open) -> decltype(open()) {
    while (true) {
      auto result = open();
      if (!absl::IsUnavailable(result.status())) return result;
      std::unique_lock lock(mutex_);
      if (open_.empty()) return result;
      if (CloseIdleFile()) continue;
      lock.unlock();
      std::this_thread::yield();  // Every file is being read, which will not last.
    }
  }

 private:
  // Passes once over files that were read lately, and always over those being read now.
  bool CloseIdleFile() {
    for (size_t turns = 2 * open_.size(); turns > 0; --turns) {
      PoolSlot& slot = *open_.front();
      if (!slot.recently_read.exchange(false, std::memory_order_relaxed)) {
        if (const std::unique_lock lock(slot.mutex, std::try_to_lock); lock) {
          if (slot.wants_holding && slot.held == nullptr) slot.held = slot.file->Hold();
          slot.file.reset();
          slot.place.reset();
          open_.pop_front();
          return true;
        }
      }
      open_.splice(open_.end(), open_, open_.begin());
    }
    return false;
  }

  const ForkWatch fork_{ForkWatch::Forks::kAmongThreads};
  std::mutex mutex_;
  std::list<PoolSlot*> open_;
};

class PooledFileSystem final : public FileSystem,
                               public std::enable_shared_from_this<PooledFileSystem> {
 public:
  PooledFileSystem(std::shared_ptr<FileSystem> files, size_t limit, Removal removal)
      : files_(std::move(files)),
        pool_(limit == 0 ? DescriptorPool::OfProcess() : std::make_shared<DescriptorPool>()),
        limit_(limit),
        removal_(removal) {}

  absl::StatusOr<std::unique_ptr<ReadableFile>> OpenFile(const Path& path) override;
  absl::StatusOr<std::unique_ptr<NewFile>> CreateFile(const Path& path) override {
    return pool_->MakingRoom([&] { return files_->CreateFile(path); });
  }
  absl::StatusOr<std::unique_ptr<NewFile>> ReopenFile(const Path& path) override {
    return pool_->MakingRoom([&] { return files_->ReopenFile(path); });
  }
  absl::StatusOr<std::unique_ptr<SharedFile>> OpenShared(const Path& path,
                                                         uint64_t bytes) override {
    return pool_->MakingRoom([&] { return files_->OpenShared(path, bytes); });
  }
  absl::StatusOr<std::unique_ptr<Directory>> OpenDirectory(const Path& path) override {
    return pool_->MakingRoom([&] { return files_->OpenDirectory(path); });
  }
  absl::StatusOr<std::vector<std::string>> List(const Path& path) override {
    return pool_->MakingRoom([&] { return files_->List(path); });
  }
  absl::StatusOr<std::unique_ptr<FileLock>> Lock(const Path& path, LockMode mode) override {
    return pool_->MakingRoom([&] { return files_->Lock(path, mode); });
  }
  absl::Status CreateDirectory(const Path& path) override { return files_->CreateDirectory(path); }
  absl::Status Remove(const Path& path) override { return files_->Remove(path); }
  absl::Status Rename(const Path& from, const Path& to) override {
    return files_->Rename(from, to);
  }
  absl::Status Link(const Path& from, const Path& to) override { return files_->Link(from, to); }
  absl::Status Allocate(const Path& path, uint64_t bytes) override {
    return files_->Allocate(path, bytes);
  }
  absl::StatusOr<uint64_t> FreeBytes(Directory& directory) override {
    return files_->FreeBytes(directory);
  }
  absl::StatusOr<mode_t> Permissions(const Path& path) override {
    return files_->Permissions(path);
  }
  uint64_t BootId() override { return files_->BootId(); }
  uint64_t DescriptorLimit() override { return files_->DescriptorLimit(); }

  // Gives `slot`, which the caller has locked, a descriptor.
  absl::Status OpenInto(PoolSlot& slot, const Path& path) {
    WINNOW_ASSIGN_OR_RETURN(auto file, pool_->MakingRoom([&] { return files_->OpenFile(path); }));
    slot.wants_holding = removal_ == Removal::kIsExpected;
    pool_->Admit(slot, std::move(file), limit_ > 0 ? limit_ : DescriptorLimit() / 2);
    return absl::OkStatus();
  }

  DescriptorPool& pool() const { return *pool_; }

 private:
  const std::shared_ptr<FileSystem> files_;
  const std::shared_ptr<DescriptorPool> pool_;
  const size_t limit_;
  const Removal removal_;
};

class PooledFile final : public ReadableFile {
 public:
  PooledFile(std::shared_ptr<PooledFileSystem> files, Path path)
      : files_(std::move(files)), path_(std::move(path)) {}
  ~PooledFile() override { files_->pool().Forget(slot_); }

  absl::Status Open() {
    const std::lock_guard lock(slot_.mutex);
    WINNOW_RETURN_IF_ERROR(files_->OpenInto(slot_, path_));
    WINNOW_ASSIGN_OR_RETURN(size_, slot_.file->Size());
    return absl::OkStatus();
  }

  absl::Status ReadAt(uint64_t offset, std::span<char> buffer) const override {
    if (!slot_.recently_read.load(std::memory_order_relaxed)) {
      slot_.recently_read.store(true, std::memory_order_relaxed);
    }
    {
      const std::shared_lock lock(slot_.mutex);
      if (slot_.file != nullptr) return slot_.file->ReadAt(offset, buffer);
    }
    const std::lock_guard lock(slot_.mutex);
    if (slot_.file == nullptr) WINNOW_RETURN_IF_ERROR(Reopen());
    return slot_.file->ReadAt(offset, buffer);
  }

  absl::StatusOr<uint64_t> Size() const override { return size_; }

  // Neither is worth opening the file again for.
  void WillRead(uint64_t offset, uint64_t bytes) const override {
    const std::shared_lock lock(slot_.mutex);
    if (slot_.file != nullptr) slot_.file->WillRead(offset, bytes);
  }
  std::shared_ptr<const char> Map(uint64_t bytes, Inheritance inheritance) const override {
    const std::shared_lock lock(slot_.mutex);
    return slot_.file == nullptr ? nullptr : slot_.file->Map(bytes, inheritance);
  }

 private:
  absl::Status Reopen() const {
    absl::Status status = files_->OpenInto(slot_, path_);
    if (!absl::IsNotFound(status)) return status;
    slot_.file = std::move(slot_.held);  // It takes no descriptor, so it stays out of the pool.
    if (slot_.file != nullptr) return absl::OkStatus();
    return {slot_.wants_holding ? absl::StatusCode::kUnavailable : absl::StatusCode::kDataLoss,
            Cat(path_.text(), ": was removed while in use; reopen the store")};
  }

  const std::shared_ptr<PooledFileSystem> files_;
  const Path path_;
  uint64_t size_ = 0;
  mutable PoolSlot slot_;
};

absl::StatusOr<std::unique_ptr<ReadableFile>> PooledFileSystem::OpenFile(const Path& path) {
  auto file = std::make_unique<PooledFile>(shared_from_this(), path);
  WINNOW_RETURN_IF_ERROR(file->Open());
  return file;
}

}  // namespace

std::shared_ptr<FileSystem> LimitDescriptors(std::shared_ptr<FileSystem> files, size_t limit,
                                             Removal removal) {
  return std::make_shared<PooledFileSystem>(std::move(files), limit, removal);
}

}  // namespace winnow
