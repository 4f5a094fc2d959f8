#include "table/block_cache.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "table/doorkeeper.h"
#include "util/hash.h"
#include "util/page_buffer.h"

namespace winnow {
namespace {

// The map's slot at its usual load, the queue's, the reference count and the heap's header.
constexpr size_t kBookkeepingBytes = 144;
constexpr size_t kTypicalBlockBytes = 2048;
constexpr size_t kLeastShardBytes = size_t{512} << 10;
constexpr size_t kMostShards = 256;

}  // namespace

struct CacheKeyHash {
  size_t operator()(const BlockCache::Key& key) const {
    return Mix((key.table_number << 32) + key.block);
  }
};

class alignas(kCacheLineBytes) BlockCache::Shard {
 public:
  void Configure(size_t capacity_bytes, bool doorkeeper) {
    capacity_bytes_ = capacity_bytes;
    if (doorkeeper) doorkeeper_.emplace(capacity_bytes / kTypicalBlockBytes);
  }

  CachedBlock Find(const Key& key) {
    const std::shared_lock lock(mutex_);
    const auto found = residents_.find(key);
    if (found == residents_.end()) return {};
    // Most hits only read the slot, and so leave its cache line shared between cores.
    if (const std::atomic_ref hit(found->second.hit); !hit.load(std::memory_order_relaxed)) {
      hit.store(true, std::memory_order_relaxed);
    }
    return found->second.block;
  }

  bool Admits(const Key& key, size_t block_bytes) {
    const size_t charge = block_bytes + kBookkeepingBytes;
    if (charge > capacity_bytes_) return false;
    return used_bytes() + charge <= capacity_bytes_ || !doorkeeper_ ||
           doorkeeper_->Knock(Mix(CacheKeyHash()(key)));
  }

  void Insert(const Key& key, CachedBlock block) {
    const size_t charge = block.size + kBookkeepingBytes;
    const std::lock_guard lock(mutex_);
    if (charge > capacity_bytes_ || residents_.contains(key)) return;
    while (used_bytes() + charge > capacity_bytes_) AdvanceClock();
    residents_.emplace(key, Resident{std::move(block)});
    clock_.push_back(key);
    used_bytes_.store(used_bytes() + charge, std::memory_order_relaxed);
  }

  size_t used_bytes() const { return used_bytes_.load(std::memory_order_relaxed); }

 private:
  struct Resident {
    CachedBlock block;
    bool hit = false;
  };

  void AdvanceClock() {
    const auto oldest = residents_.find(clock_.front());
    clock_.pop_front();
    if (std::exchange(oldest->second.hit, false)) {
      clock_.push_back(oldest->first);
      return;
    }
    used_bytes_.store(used_bytes() - oldest->second.block.size - kBookkeepingBytes,
                      std::memory_order_relaxed);
    residents_.erase(oldest);
  }

  std::shared_mutex mutex_;
  absl::flat_hash_map<Key, Resident, CacheKeyHash> residents_;
  std::atomic<size_t> used_bytes_ = 0;
  size_t capacity_bytes_ = 0;
  std::optional<Doorkeeper> doorkeeper_;
  std::deque<Key> clock_;
};

BlockCache::BlockCache(size_t capacity_bytes, bool doorkeeper)
    : shard_count_(std::clamp(capacity_bytes / kLeastShardBytes, size_t{1}, kMostShards)),
      shards_(std::make_unique<Shard[]>(shard_count_)) {
  for (size_t i = 0; i < shard_count_; ++i) {
    shards_[i].Configure(capacity_bytes / shard_count_, doorkeeper);
  }
}

BlockCache::~BlockCache() = default;

BlockCache::Shard& BlockCache::ShardFor(const Key& key) const {
  return shards_[Reduce(CacheKeyHash()(key), shard_count_)];
}

CachedBlock BlockCache::Find(const Key& key) const { return ShardFor(key).Find(key); }

bool BlockCache::Admits(const Key& key, size_t block_bytes) {
  return ShardFor(key).Admits(key, block_bytes);
}

void BlockCache::Insert(const Key& key, CachedBlock block) {
  ShardFor(key).Insert(key, std::move(block));
}

size_t BlockCache::memory_bytes() const {
  size_t total = 0;
  for (size_t i = 0; i < shard_count_; ++i) total += shards_[i].used_bytes();
  return total;
}

}  // namespace winnow
