#pragma once

#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace winnow {

// Walks the keys of one moment in order, as unsigned bytes. It starts on no key. Use it from one
// thread at a time. It keeps that moment's files and memtables alive until it is destroyed, which
// is safe after its DB is gone.
class Iterator {
 public:
  virtual ~Iterator() = default;

  // Moves to the first key at or after `target`.
  virtual void Seek(std::string_view target) = 0;
  // Moves to the last key at or before `target`.
  virtual void SeekForPrev(std::string_view target) = 0;
  virtual void SeekToFirst() = 0;
  virtual void SeekToLast() = 0;
  // These two do nothing unless Valid().
  virtual void Next() = 0;
  virtual void Prev() = 0;

  // False past either end, and after an error: check status() when a scan ends.
  virtual bool Valid() const = 0;
  // These last until the next move, and are empty unless Valid().
  virtual std::string_view key() const = 0;
  virtual std::string_view value() const = 0;
  virtual std::optional<absl::Time> expiry() const = 0;
  // The first error met. An iterator that has failed stays failed.
  virtual absl::Status status() const = 0;
};

}  // namespace winnow
