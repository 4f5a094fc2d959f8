#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace winnow {

class Path;

enum class LockMode { kExclusive, kShared };

// A small file that the processes of one host use as shared memory, and on whose bytes they hold
// locks. Each opening counts as a process of its own. Thread-safe.
class SharedFile {
 public:
  virtual ~SharedFile() = default;

  // It lasts as long as this object. A forked child has it too, and must not change it.
  virtual char* memory() const = 0;
  // False once a page could not be had. The memory is then this process's own, and was zeroed.
  virtual bool is_whole() const = 0;
  // Stores to a word of the memory, after all earlier stores. A test may end the process here.
  virtual void Store(std::atomic<uint64_t>& word, uint64_t value) = 0;

  // Sleeps until another process calls Wake, or for `timeout`, unless `word` differs from `seen`.
  virtual void Wait(std::atomic<uint32_t>& word, uint32_t seen, absl::Duration timeout) = 0;
  virtual void Wake(std::atomic<uint32_t>& word) = 0;

  // A lock ends with its process, and is not shared by a forked child. The byte may lie past the
  // end of the file. False if another process's lock is in the way.
  virtual absl::StatusOr<bool> TryLock(uint64_t byte, LockMode mode) = 0;
  virtual void Unlock(uint64_t first_byte, uint64_t bytes) = 0;
  // True if in doubt.
  virtual bool IsLockedByAnother(uint64_t first_byte, uint64_t bytes) const = 0;
  // Gives up every lock, and the descriptor.
  virtual void Close() = 0;
};

// As FileSystem::OpenShared. `base` is the descriptor that `path` starts from.
absl::StatusOr<std::unique_ptr<SharedFile>> OpenPosixSharedFile(int base, const Path& path,
                                                                uint64_t bytes);

}  // namespace winnow
