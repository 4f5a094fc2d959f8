#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

namespace winnow {

// An uncompressed block that stays alive for as long as anyone holds it.
struct CachedBlock {
  explicit operator bool() const { return data != nullptr; }
  std::string_view bytes() const { return {data.get(), size}; }

  std::shared_ptr<char[]> data = nullptr;
  size_t size = 0;
};

// Keeps uncompressed data blocks, within a capacity that counts its own bookkeeping. Thread-safe;
// a hit takes no exclusive lock. Eviction is CLOCK: a block that was hit gets another round.
class BlockCache {
 public:
  struct Key {
    bool operator==(const Key&) const = default;

    uint64_t table_number;
    uint64_t block;
  };

  // With `doorkeeper`, a full cache admits a block only on its second miss, so that blocks which
  // are read once do not push out hot ones.
  BlockCache(size_t capacity_bytes, bool doorkeeper);
  ~BlockCache();

  CachedBlock Find(const Key& key) const;
  // Notes a miss, and says whether to Insert the block.
  bool Admits(const Key& key, size_t block_bytes);
  void Insert(const Key& key, CachedBlock block);

  size_t memory_bytes() const;

 private:
  class Shard;

  Shard& ShardFor(const Key& key) const;

  size_t shard_count_;
  std::unique_ptr<Shard[]> shards_;
};

}  // namespace winnow
