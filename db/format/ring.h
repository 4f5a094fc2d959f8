// A log's ring: a small mapped file that takes the log's latest bytes with no system call, and
// holds them until they have been drained into the log's own file.
//
//   file header | end (8) | as many bytes as its capacity, which is a power of two
//
// The byte at each offset of the log lies at that offset modulo the capacity. The end is the log's
// length in 40 bits, with a check above them, and is stored after the bytes that it covers.
#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "table/file_header.h"
#include "util/folder.h"
#include "util/hash.h"

namespace winnow {

inline constexpr uint64_t kRingHeaderBytes = kFileHeaderBytes + sizeof(uint64_t);
inline constexpr uint64_t kMostRingBytes = uint64_t{8} << 20;

constexpr bool IsRingCapacity(uint64_t bytes) {
  return std::has_single_bit(bytes) && bytes <= kMostRingBytes;
}
constexpr uint64_t RingIdentity(uint64_t log_identity) { return Mix(~log_identity); }

// A ring as its log's writer has it.
class Ring {
 public:
  // Nothing of it is synced. After an error the caller must remove the file.
  static absl::StatusOr<std::unique_ptr<Ring>> Create(const Folder& folder, const FileId& log,
                                                      uint64_t capacity);
  // One that another process has made. It takes no appends if it cannot be mapped.
  static absl::StatusOr<std::unique_ptr<Ring>> Reopen(const Folder& folder, const FileId& log,
                                                      uint64_t capacity);
  Ring(std::unique_ptr<NewFile> file, std::unique_ptr<WritableMapping> mapping, uint64_t identity,
       uint64_t capacity)
      : file_(std::move(file)),
        mapping_(std::move(mapping)),
        identity_(identity),
        capacity_(capacity) {}

  uint64_t capacity() const { return capacity_; }
  // Stores the log's bytes from `offset` on, and then the new end. After false they may be
  // missing, but what came before them is not. For one thread at a time.
  bool Append(uint64_t offset, std::string_view bytes);
  // By a system call, which gives an error where a mapping would give zeros.
  absl::Status Read(uint64_t offset, std::span<char> bytes) const;
  // The same with no system call, if it can. The caller must check the bytes.
  bool Load(uint64_t offset, std::span<char> bytes) const;
  absl::Status Sync() { return file_->Sync(); }

 private:
  const std::unique_ptr<NewFile> file_;
  const std::unique_ptr<WritableMapping> mapping_;
  const uint64_t identity_;
  const uint64_t capacity_;
};

// The last bytes of a log, as its ring had them.
struct RingTail {
  // Those from `first` up to the end, or as many as the ring holds. Beside a live writer, any that
  // were drained before this returned may be wrong. DataLoss if the file is cut short, or its end
  // is damaged.
  static absl::StatusOr<RingTail> Read(const ReadableFile& ring, std::string_view path,
                                       uint64_t log_identity, uint64_t capacity, uint64_t first);
  // A whole lap from `first` on, for when the end cannot be had. `ring` is all of the file.
  static RingTail LapOf(std::string_view ring, uint64_t first);

  uint64_t end() const { return offset + bytes.size(); }
  // Goes on with `log`, which is the bytes of the log's file from `log_offset` to its end. What
  // neither has comes as zeros.
  void Complete(std::string& log, uint64_t log_offset) const;

  uint64_t offset = 0;
  std::string bytes = {};
};

}  // namespace winnow
