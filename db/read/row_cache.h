#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string_view>

#include "table/entry.h"
#include "util/page_buffer.h"
#include "util/prefetch.h"
#include "util/scratch.h"

namespace winnow {

// Remembers what searches of tables came to: a key's newest entry in a table, or that the table
// lacks a key which its filter passed. Tables never change, so nothing here ever becomes wrong.
// Keys are kept whole, since a hash could give one key another's answer. The oldest rows are
// forgotten first.
//
// Thread-safe. Find takes no lock and writes nothing that is shared.
class RowCache {
 public:
  static constexpr size_t kMostValueBytes = 4096;

  struct Key {
    uint64_t table_identity;
    std::string_view bytes;
    uint64_t hash;  // Of the bytes.
  };

  enum class Answer : uint8_t { kUnknown, kAbsent, kPresent };

  // It takes memory only as it fills, up to `capacity_bytes`.
  explicit RowCache(size_t capacity_bytes);

  size_t memory_bytes() const;

  void Prefetch(const Key& key) const;
  // For kPresent it sets `newest`, whose value then lies in `value`.
  Answer Find(const Key& key, Entry& newest, Scratch& value) const;
  // `newest` is null if the table lacks the key. Does nothing if the row is large, if there is no
  // memory, or if another thread is adding one.
  void Add(const Key& key, const Entry* newest);

 private:
  // Rows lie in a ring of words, and are found through an index with a cache line for each bucket.
  // A position counts all the words ever written, so it tells whether its row is intact. No row
  // wraps round the ring's end. The index grows with the rows, and forgets some as it does.
  uint64_t* index() const { return memory_.as<uint64_t>(); }
  uint64_t* ring() const { return index() + index_words_; }
  Answer ReadRow(uint64_t position, const Key& key, Entry& newest, Scratch& value) const;

  const size_t index_words_;
  const size_t ring_words_;
  PageBuffer memory_;                // Set once, before there is a bucket.
  std::atomic<size_t> buckets_ = 0;  // Those in use: a power of two.

  alignas(kCacheLineBytes) std::mutex mutex_;  // For Add.
  std::atomic<uint64_t> end_ = 0;              // Raised before the words below it are written.
};

}  // namespace winnow
