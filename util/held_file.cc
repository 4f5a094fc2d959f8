#include "util/held_file.h"

#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <mutex>
#include <span>
#include <utility>

#include "util/status.h"

namespace winnow {
namespace {

constexpr int kMostHeldFiles = 32768;
std::atomic<int> held_files = 0;

// Most held files are never read, so only one page is mapped until the first read.
class HeldFile final : public ReadableFile {
 public:
  HeldFile(std::string path, uint64_t bytes) : path_(std::move(path)), bytes_(bytes) {
    ++held_files;
  }
  ~HeldFile() override {
    if (mapping_ != MAP_FAILED) munmap(mapping_, mapped_bytes_);
    --held_files;
  }

  bool MapFirstPage(int descriptor) {
    mapping_ = mmap(nullptr, mapped_bytes_, PROT_READ, MAP_SHARED, descriptor, 0);
    return mapping_ != MAP_FAILED;
  }

  // The kernel does the copy, so that an I/O error is a result and not a signal. The file may have
  // grown since it was held, so only the copy can tell where it ends.
  absl::Status ReadAt(uint64_t offset, std::span<char> buffer) const override {
    const uint64_t end = offset + buffer.size();
    const std::lock_guard lock(mutex_);
    WINNOW_ASSIGN_OR_RETURN(char* const whole, MapUpTo(std::max(end, bytes_)));
    while (!buffer.empty()) {
      const iovec to = {buffer.data(), buffer.size()};
      const iovec from = {whole + offset, buffer.size()};
      const ssize_t count = process_vm_readv(gettid(), &to, 1, &from, 1, 0);
      if (count < 0 && end > bytes_) return CutShortError(path_, std::max(offset, bytes_));
      if (count < 0) return FileError(path_, "read", errno == EFAULT ? EIO : errno);
      offset += static_cast<size_t>(count);
      buffer = buffer.subspan(static_cast<size_t>(count));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<uint64_t> Size() const override { return bytes_; }

 private:
  absl::StatusOr<char*> MapUpTo(uint64_t end) const {
    if (mapped_bytes_ < end) {
      void* const grown = mremap(mapping_, mapped_bytes_, end, MREMAP_MAYMOVE);
      if (grown == MAP_FAILED) return FileError(path_, "map", errno);
      mapping_ = grown;
      mapped_bytes_ = end;
    }
    return static_cast<char*>(mapping_);
  }

  const std::string path_;
  const uint64_t bytes_;
  mutable std::mutex mutex_;
  mutable void* mapping_ = MAP_FAILED;
  mutable size_t mapped_bytes_ = 1;
};

}  // namespace

std::unique_ptr<ReadableFile> HoldByMapping(int descriptor, const std::string& path,
                                            uint64_t bytes) {
  auto file = std::make_unique<HeldFile>(path, bytes);
  return held_files <= kMostHeldFiles && file->MapFirstPage(descriptor) ? std::move(file) : nullptr;
}

}  // namespace winnow
