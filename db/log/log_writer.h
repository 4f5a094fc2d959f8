#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "db/format/batch.h"
#include "db/format/ring.h"
#include "util/folder.h"
#include "util/page_buffer.h"
#include "util/scratch.h"

namespace winnow {

// Appends records to one log, through its ring if it has one. One thread at a time appends or
// syncs, while another may drain.
class LogWriter {
 public:
  enum class Route { kRingIfPossible, kDirect };

  // Creates the file and syncs its header. `ring` may be null. After an error the caller must
  // remove the file.
  static absl::StatusOr<std::unique_ptr<LogWriter>> Create(const Folder& folder, const FileId& id,
                                                           std::unique_ptr<Ring> ring = nullptr);
  // One that another process has made. `ring_bytes` is 0 if it has no ring.
  static absl::StatusOr<std::unique_ptr<LogWriter>> Reopen(const Folder& folder, const FileId& id,
                                                           uint64_t ring_bytes);
  LogWriter(std::unique_ptr<NewFile> file, const FileId& id, std::unique_ptr<Ring> ring,
            std::string ring_path);

  // Writes one record. One that cannot go to the ring drains that, and goes straight to the file.
  absl::Status Append(Sequence first, std::span<const Changes> group,
                      Route route = Route::kRingIfPossible);
  // Whether the ring has taken 1/`parts` of its capacity since it was last drained, or this said
  // so.
  bool TakeDrainRequest(uint64_t parts) {
    if (ring_ == nullptr || (size() - drain_requested_at_) * parts < ring_->capacity())
      return false;
    drain_requested_at_ = size();
    return true;
  }
  // Moves what the ring holds into the file. An error breaks the log.
  absl::Status Drain();
  // What cannot be drained is synced where it is.
  absl::Status Sync();

  // For a log that other processes write too, in turns. Nothing may drain it in the background.
  struct Position {
    uint64_t size = 0;
    uint64_t drained_bytes = 0;
    uint64_t synced_bytes = 0;
  };
  Position position() const { return {size(), drained_bytes_.load(), synced_bytes_}; }
  void Resume(const Position& position) {
    size_.store(position.size, std::memory_order_relaxed);
    drained_bytes_.store(position.drained_bytes, std::memory_order_relaxed);
    synced_bytes_ = position.synced_bytes;
    file_->Seek(position.drained_bytes);
  }
  // Any thread may read what they have written. The ring is null if there is none.
  const NewFile& file() const { return *file_; }
  const Ring* ring() const { return ring_.get(); }

  const FileId& id() const { return id_; }
  uint64_t ring_bytes() const { return ring_ == nullptr ? 0 : ring_->capacity(); }
  // Up to the end of the last good record.
  uint64_t size() const { return size_.load(std::memory_order_acquire); }
  bool is_synced() const { return synced_bytes_ == size(); }
  bool is_drained() const { return drained_bytes_.load() == size(); }
  // After a failed append the file ends in unknown bytes, and takes no more.
  bool broken() const { return broken_.load(std::memory_order_relaxed); }
  // Whether records that the ring had taken could not be read back from it.
  bool has_lost_records() const { return has_lost_records_; }

 private:
  // The ring takes records of up to this share of itself, and is drained in such pieces.
  static constexpr uint64_t kPiecesInRing = 16;

  bool AppendToRing(std::string_view record);
  // These need the lock.
  absl::Status DrainLocked() noexcept;
  // The whole records that the next piece has, up to `end`.
  absl::StatusOr<std::string_view> ReadPiece(uint64_t end);
  absl::Status AppendToFile(std::string_view bytes);

  const FileId id_;
  const std::unique_ptr<Ring> ring_;
  const std::string ring_path_;
  std::atomic<bool> broken_ = false;
  std::atomic<bool> has_lost_records_ = false;
  uint64_t synced_bytes_ = kFileHeaderBytes;
  uint64_t drain_requested_at_ = 0;
  Scratch large_record_;

  alignas(kCacheLineBytes) std::atomic<uint64_t> size_ = kFileHeaderBytes;

  alignas(kCacheLineBytes) std::atomic<uint64_t> drained_bytes_ = kFileHeaderBytes;
  std::mutex mutex_;  // Held across appends to the file.
  const std::unique_ptr<NewFile> file_;
  std::string piece_;
  absl::Status failure_;  // What broke it.
};

}  // namespace winnow
