#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "db/base/membership.h"
#include "table/file_header.h"
#include "util/hash.h"

namespace winnow {

// Hands out file numbers, each with an identity of its own. Thread-safe after Resume.
class FileIdSource {
 public:
  // The peers of a shared store draw on one counter.
  explicit FileIdSource(uint64_t seed, Membership* peer = nullptr)
      : seed_(seed),
        peer_(peer),
        store_id_(Mix(~seed)),
        next_number_(peer != nullptr ? peer->header().next_file_number : own_next_number_) {}

  // Continues an existing store, in place of starting a new one.
  void Resume(uint64_t store_id, uint64_t next_number) {
    store_id_ = store_id;
    SkipTo(next_number);
  }

  // For a reader, whose writer has used the numbers below `number`.
  void SkipTo(uint64_t number) {
    uint64_t seen = next_number_;
    while (seen < number && !next_number_.compare_exchange_weak(seen, number)) {
    }
  }

  void SetReservedPrefix(uint16_t number) { reserved_prefix_ = number; }

  // Keeps peers from taking the files that are made in the store's folder from now on for dead.
  std::shared_ptr<void> ProtectNewFiles() const {
    return peer_ == nullptr ? nullptr : peer_->ProtectNewFiles();
  }

  FileId Next() {
    const uint64_t number = peer_ != nullptr ? peer_->TakeFileNumber() : next_number_++;
    return {store_id_, number, Mix(seed_ + Mix(number)), reserved_prefix_};
  }
  uint64_t store_id() const { return store_id_; }
  uint64_t next_number() const { return next_number_.load(); }

 private:
  const uint64_t seed_;
  Membership* const peer_;
  uint64_t store_id_;
  std::atomic<uint64_t> own_next_number_ = 1;
  std::atomic<uint64_t>& next_number_;
  std::atomic<uint16_t> reserved_prefix_ = 0;
};

}  // namespace winnow
