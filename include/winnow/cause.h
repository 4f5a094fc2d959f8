// What lies behind an error, for the programs that act on it. One code may stand for several
// causes, and a message is only for people.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"

namespace winnow {

enum class Cause : uint8_t {
  kOther = 0,         // The code says all that there is to say.
  kLocked = 1,        // FailedPrecondition: another writer has the folder.
  kClosed = 2,        // FailedPrecondition: the store has been closed.
  kOutOfMemory = 3,   // ResourceExhausted: an allocation failed.
  kDiskFull = 4,      // ResourceExhausted: the disk or a quota is full, or a file is at its limit.
  kDamage = 5,        // DataLoss, or Internal from a disk that cannot read what it holds.
  kOtherKeyRule = 6,  // FailedPrecondition: a set's keys were made in another way.
};

Cause CauseOf(const absl::Status& status);

// The path of the file in which damage was found. Empty for any other cause, and for damaged bytes
// that came from no file.
std::string DamagedFileOf(const absl::Status& status);

}  // namespace winnow
