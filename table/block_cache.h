#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

namespace winnow {

// A cached block, which stays readable for as long as this is held.
struct CachedBlock {
  explicit operator bool() const { return owner != nullptr; }

  std::shared_ptr<const void> owner = nullptr;
  std::string_view bytes = {};
};

// Keeps uncompressed data blocks, within a capacity that counts its own bookkeeping. Thread-safe;
// a hit takes no exclusive lock.
//
// Blocks are packed into segments on huge pages, so the cache neither fragments the heap nor costs
// a TLB miss for each hit. The oldest segment is evicted whole, and those of its blocks that were
// hit are copied forward for another round.
class BlockCache {
 public:
  struct Key {
    bool operator==(const Key&) const = default;

    uint64_t table_identity;
    uint64_t block;
  };

  // With `doorkeeper`, a full cache admits a block only on its second miss, so that blocks which
  // are read once do not push out hot ones.
  BlockCache(size_t capacity_bytes, bool doorkeeper);
  ~BlockCache();

  // A hint that Find comes soon.
  void Prefetch(const Key& key) const;
  CachedBlock Find(const Key& key) const;
  // After a miss. The cache copies the block if it admits it, and has the memory.
  void Offer(const Key& key, std::string_view bytes);

  // Evicts what no longer fits. The capacity may be 0, but not more than at first.
  void SetCapacity(size_t capacity_bytes);
  size_t memory_bytes() const;

 private:
  class Shard;

  Shard& ShardFor(const Key& key) const;

  size_t shard_count_;
  std::unique_ptr<Shard[]> shards_;
};

}  // namespace winnow
