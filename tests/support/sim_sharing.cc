#include "tests/support/sim_sharing.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>
#include <string>

namespace winnow::test {
namespace {

char* MapPages(void* at, uint64_t bytes, int flags, int descriptor) {
  void* const start = mmap(at, bytes, PROT_READ | PROT_WRITE, flags, descriptor, 0);
  if (start == MAP_FAILED) throw std::runtime_error("cannot map simulated pages");
  return static_cast<char*>(start);
}

}  // namespace

bool SimLocks::IsInTheWay(const Lock& wanted) const {
  return std::ranges::any_of(locks_, [&](const Lock& lock) {
    return lock.file == wanted.file && lock.byte == wanted.byte && lock.holder != wanted.holder &&
           (lock.mode == LockMode::kExclusive || wanted.mode == LockMode::kExclusive);
  });
}

bool SimLocks::Take(const Lock& lock) {
  if (IsInTheWay(lock)) return false;
  locks_.push_back(lock);
  return true;
}

bool SimLocks::IsLockedByAnother(const void* file, const void* holder, uint64_t first,
                                 uint64_t bytes) const {
  return std::ranges::any_of(locks_, [&](const Lock& lock) {
    return lock.file == file && lock.holder != holder && lock.byte - first < bytes;
  });
}

void SimLocks::Unlock(const void* holder, uint64_t first, uint64_t bytes) {
  locks_.remove_if(
      [&](const Lock& lock) { return lock.holder == holder && lock.byte - first < bytes; });
}

void SimLocks::UnlockAllOf(const void* holder) {
  locks_.remove_if([&](const Lock& lock) { return lock.holder == holder; });
}

void SimLocks::EndProcess(uint64_t process) {
  locks_.remove_if([&](const Lock& lock) { return lock.process == process; });
}

SimPages::SimPages(uint64_t bytes)
    : bytes_(bytes), descriptor_(memfd_create("pages", MFD_CLOEXEC)) {
  if (ftruncate(descriptor_, static_cast<off_t>(bytes)) != 0)
    throw std::runtime_error("cannot make simulated pages");
}

SimPages::~SimPages() { close(descriptor_); }

SimPages::View::View(const SimPages& pages)
    : bytes_(pages.bytes_), start_(MapPages(nullptr, bytes_, MAP_SHARED, pages.descriptor_)) {}

SimPages::View::~View() { munmap(start_, bytes_); }

void SimPages::View::Detach() const {
  const std::string copy(start_, bytes_);
  copy.copy(MapPages(start_, bytes_, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1), bytes_);
}

}  // namespace winnow::test
