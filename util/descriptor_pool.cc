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

#include "util/status.h"

namespace winnow {
namespace {

// A file's descriptor, while it has one.
struct PoolSeat {
  std::shared_mutex mutex;  // Held by reads. Taken before the pool's, which only tries it.
  std::unique_ptr<ReadableFile> file;
  std::atomic<bool> recently_read = true;
  std::optional<std::list<PoolSeat*>::iterator> place;  // Guarded by the pool's mutex.
};

class DescriptorPool final : public FileSystem,
                             public std::enable_shared_from_this<DescriptorPool> {
 public:
  DescriptorPool(std::shared_ptr<FileSystem> files, size_t limit, absl::StatusCode removed_code)
      : files_(std::move(files)), limit_(limit), removed_code_(removed_code) {}

  absl::StatusOr<std::unique_ptr<ReadableFile>> OpenFile(const Path& path) override;
  absl::StatusOr<std::unique_ptr<WritableFile>> CreateFile(const Path& path) override {
    return MakingRoom([&] { return files_->CreateFile(path); });
  }
  absl::StatusOr<std::unique_ptr<Directory>> OpenDirectory(const Path& path) override {
    return MakingRoom([&] { return files_->OpenDirectory(path); });
  }
  absl::StatusOr<std::vector<std::string>> List(const Path& path) override {
    return MakingRoom([&] { return files_->List(path); });
  }
  absl::Status CreateDirectory(const Path& path) override { return files_->CreateDirectory(path); }
  absl::Status Remove(const Path& path) override { return files_->Remove(path); }
  absl::Status Rename(const Path& from, const Path& to) override {
    return files_->Rename(from, to);
  }
  absl::Status Link(const Path& from, const Path& to) override { return files_->Link(from, to); }
  uint64_t DescriptorLimit() override { return files_->DescriptorLimit(); }

  // Gives `seat`, which the caller has locked, a descriptor.
  absl::Status Seat(PoolSeat& seat, const Path& path) {
    WINNOW_ASSIGN_OR_RETURN(seat.file, MakingRoom([&] { return files_->OpenFile(path); }));
    const std::lock_guard lock(mutex_);
    while (seated_.size() >= limit_ && CloseIdleFile()) {
    }
    seat.place = seated_.insert(seated_.end(), &seat);
    return absl::OkStatus();
  }

  void Leave(PoolSeat& seat) {
    const std::lock_guard lock(mutex_);
    if (seat.place) seated_.erase(*seat.place);
  }

  absl::StatusCode removed_code() const { return removed_code_; }

 private:
  template <typename Open>
  auto MakingRoom(const Open& open) -> decltype(open()) {
    while (true) {
      auto result = open();
      if (!absl::IsUnavailable(result.status())) return result;
      std::unique_lock lock(mutex_);
      if (seated_.empty()) return result;
      if (CloseIdleFile()) continue;
      lock.unlock();
      std::this_thread::yield();  // Every file is being read, which will not last.
    }
  }

  // Passes once over files that were read lately, and always over those being read now.
  bool CloseIdleFile() {
    for (size_t turns = 2 * seated_.size(); turns > 0; --turns) {
      PoolSeat& seat = *seated_.front();
      if (!seat.recently_read.exchange(false, std::memory_order_relaxed)) {
        if (const std::unique_lock lock(seat.mutex, std::try_to_lock); lock) {
          seat.file.reset();
          seat.place.reset();
          seated_.pop_front();
          return true;
        }
      }
      seated_.splice(seated_.end(), seated_, seated_.begin());
    }
    return false;
  }

  const std::shared_ptr<FileSystem> files_;
  const size_t limit_;
  const absl::StatusCode removed_code_;
  std::mutex mutex_;
  std::list<PoolSeat*> seated_;
};

class PooledFile final : public ReadableFile {
 public:
  PooledFile(std::shared_ptr<DescriptorPool> pool, Path path)
      : pool_(std::move(pool)), path_(std::move(path)) {}
  ~PooledFile() override { pool_->Leave(seat_); }

  absl::Status Open() {
    const std::lock_guard lock(seat_.mutex);
    WINNOW_RETURN_IF_ERROR(pool_->Seat(seat_, path_));
    WINNOW_ASSIGN_OR_RETURN(size_, seat_.file->Size());
    return absl::OkStatus();
  }

  absl::Status ReadAt(uint64_t offset, std::span<char> buffer) const override {
    seat_.recently_read.store(true, std::memory_order_relaxed);
    {
      const std::shared_lock lock(seat_.mutex);
      if (seat_.file != nullptr) return seat_.file->ReadAt(offset, buffer);
    }
    const std::lock_guard lock(seat_.mutex);
    if (seat_.file == nullptr) {
      const absl::Status status = pool_->Seat(seat_, path_);
      if (absl::IsNotFound(status)) {
        return {pool_->removed_code(),
                Cat(path_.text(), ": was removed while in use; reopen the store")};
      }
      WINNOW_RETURN_IF_ERROR(status);
    }
    return seat_.file->ReadAt(offset, buffer);
  }

  absl::StatusOr<uint64_t> Size() const override { return size_; }

 private:
  const std::shared_ptr<DescriptorPool> pool_;
  const Path path_;
  uint64_t size_ = 0;
  mutable PoolSeat seat_;
};

absl::StatusOr<std::unique_ptr<ReadableFile>> DescriptorPool::OpenFile(const Path& path) {
  auto file = std::make_unique<PooledFile>(shared_from_this(), path);
  WINNOW_RETURN_IF_ERROR(file->Open());
  return file;
}

}  // namespace

std::shared_ptr<FileSystem> LimitDescriptors(std::shared_ptr<FileSystem> files, size_t limit,
                                             absl::StatusCode removed_code) {
  return std::make_shared<DescriptorPool>(std::move(files), limit, removed_code);
}

}  // namespace winnow
