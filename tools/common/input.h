#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "util/status.h"

namespace winnow::tools {

// A stream of bytes.
class Input {
 public:
  virtual ~Input() = default;

  // Waits for at least one byte, and returns how many it stored: 0 at the end. Cancelled after an
  // interrupt.
  virtual absl::StatusOr<size_t> Read(char* buffer, size_t capacity) = 0;
  // False if nothing comes for a few milliseconds, so that Read may have to wait for long.
  virtual bool IsReadySoon() const { return true; }
  // What messages call it.
  virtual std::string_view name() const = 0;
  // Known for a regular file, which can also be rewound, but not for a pipe.
  virtual std::optional<uint64_t> size_bytes() const = 0;
  virtual absl::Status Rewind() = 0;
  // How much of the file has been read, if Read gives other bytes than those that the file holds.
  virtual std::optional<uint64_t> compressed_bytes_read() const { return std::nullopt; }
};

// Takes over `descriptor`.
std::unique_ptr<Input> InputFrom(int descriptor, std::string name);
// "-" is standard input.
absl::StatusOr<std::unique_ptr<Input>> OpenInput(const std::string& path);

// Whether `path` is a pipe, a terminal or the like, whose bytes can be read only once.
bool IsStream(const std::string& path);

// Whether another process holds a lock on `path`, by flock or by fcntl. Neither sees the other.
bool IsLocked(const std::string& path);

}  // namespace winnow::tools
