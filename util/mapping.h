// Mappings of files that cannot kill the process.
//
// Where a mapped page cannot be read, because of an I/O error or because the file was cut short,
// Linux raises SIGBUS. A handler then puts zeros in place of that whole mapping, and the read goes
// on. It passes every other SIGBUS to the handler that was there before.
//
// So any mapped byte may turn to zero at any moment. A reader copies bytes out, checks the copy,
// and if the check fails reads them again by a system call, which gives the real error.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace winnow {

// Whether a forked child gets a mapping too, and so keeps its file from being freed.
enum class Inheritance : uint8_t { kNone, kByChildren };

// Maps the start of an open file for reads at random. Null if the file is not on a local file
// system, if the process's address space is limited, or if it cannot have another mapping.
std::shared_ptr<const char> MapGuarded(int descriptor, uint64_t bytes, Inheritance inheritance);

// Changes a file in place with no system call. What it has stored is in the kernel's hands, and so
// outlives the process. One thread at a time stores, while any may load.
class WritableMapping {
 public:
  virtual ~WritableMapping() = default;

  // After false, any part of the bytes may be in the file. No earlier store is lost.
  virtual bool Store(uint64_t offset, std::string_view bytes) = 0;
  // The same for a word at a multiple of 8, which is stored whole, and after all earlier stores.
  virtual bool StoreWord(uint64_t offset, uint64_t word) = 0;
  // Copies bytes out, which the caller must check. False if it may not touch the mapping now.
  virtual bool Load(uint64_t offset, std::span<char> bytes) const = 0;
};

// Maps the start of a file that has been written. Null where MapGuarded would be, and on a file
// system that takes new space to overwrite a page. A forked child does not get it.
std::unique_ptr<WritableMapping> MapForWriting(int descriptor, uint64_t bytes);

// Whether the file is on a file system that is known to be a disk, or memory, of this host alone.
bool IsOnLocalDisk(int descriptor);

struct SharedMemory {
  std::shared_ptr<char> start = nullptr;
  const std::atomic<bool>* has_faulted = nullptr;  // If so, it has been replaced with zeros.
};

// Maps the start of a file that other processes change too. Nothing can stand in for such a
// mapping, so it is made wherever the kernel allows.
SharedMemory MapForSharing(int descriptor, uint64_t bytes);

// Whether this thread may touch those mappings now. It may not while it blocks SIGBUS, or after the
// host has replaced the handler. The kernel is asked if the thread's last answer is 10 ms old.
bool MayUseMappings();

}  // namespace winnow
