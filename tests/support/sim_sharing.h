// What the processes of a simulated machine share beside its files: locks, and mapped memory.
#pragma once

#include <cstdint>
#include <list>
#include <memory>

#include "util/shared_file.h"

namespace winnow::test {

// Not thread-safe.
class SimLocks {
 public:
  // Stands for a lock on all of a file, as flock takes.
  static constexpr uint64_t kWholeFile = UINT64_MAX;

  struct Lock {
    const void* file;
    uint64_t byte;
    LockMode mode;
    const void* holder;
    uint64_t process;
  };

  bool IsInTheWay(const Lock& wanted) const;
  // False if another holder's lock is in the way.
  bool Take(const Lock& lock);
  bool IsLockedByAnother(const void* file, const void* holder, uint64_t first,
                         uint64_t bytes) const;
  void Unlock(const void* holder, uint64_t first, uint64_t bytes);
  void UnlockAllOf(const void* holder);
  void EndProcess(uint64_t process);

 private:
  std::list<Lock> locks_;
};

// The pages of a file that is mapped. They are not those that reading the file gives.
class SimPages {
 public:
  explicit SimPages(uint64_t bytes);
  SimPages(const SimPages&) = delete;
  ~SimPages();

  class View {
   public:
    explicit View(const SimPages& pages);
    View(const View&) = delete;
    ~View();

    char* start() const { return start_; }
    // From now on it is a copy, so nothing that a dead process goes on to do reaches the others.
    void Detach() const;

   private:
    const uint64_t bytes_;
    char* const start_;
  };

 private:
  const uint64_t bytes_;
  const int descriptor_;
};

}  // namespace winnow::test
