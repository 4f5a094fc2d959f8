#include "table/block_cache.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "table/doorkeeper.h"
#include "util/hash.h"
#include "util/hash_table.h"
#include "util/out_of_memory.h"
#include "util/page_buffer.h"
#include "util/prefetch.h"

namespace winnow {
namespace {

// A block's slot in the map at its usual load, and its key in its segment's list.
constexpr size_t kBookkeepingBytes = 72;
constexpr size_t kTypicalBlockBytes = 2048;
constexpr size_t kSegmentBytes = size_t{64} << 10;
constexpr size_t kLeastSegmentsPerShard = 16;
constexpr size_t kMostShards = 128;

}  // namespace

struct CacheKeyHash {
  size_t operator()(const BlockCache::Key& key) const {
    return Mix(key.table_identity + key.block);
  }
};

class alignas(kCacheLineBytes) BlockCache::Shard {
 public:
  void Configure(size_t capacity_bytes, bool doorkeeper) {
    capacity_bytes_ = capacity_bytes;
    if (doorkeeper) doorkeeper_.emplace(capacity_bytes / kTypicalBlockBytes);
  }

  // Unless they are inlined, GCC drops the map's prefetches.
  [[gnu::flatten]] void Prefetch(const Key& key) {
    const std::shared_lock lock(mutex_);
    residents_.prefetch(key);
  }

  [[gnu::flatten]] CachedBlock Find(const Key& key) {
    const std::shared_lock lock(mutex_);
    residents_.prefetch(key);  // The slot, beside the control bytes that a search reads first.
    const auto found = residents_.find(key);
    if (found == residents_.end()) return {};
    Resident& resident = found->second;
    FetchLines(resident.data, 6 * kCacheLineBytes);  // Where the keys are.
    // Most hits only read the slot, and so leave its cache line shared between cores.
    if (const std::atomic_ref hit(resident.hit); !hit.load(std::memory_order_relaxed)) {
      hit.store(true, std::memory_order_relaxed);
    }
    return {SegmentOf(resident).memory, {resident.data, resident.size}};
  }

  void Offer(const Key& key, std::string_view bytes) {
    if (bytes.empty() || bytes.size() > capacity_bytes() / 2) return;
    const bool is_full =
        memory_bytes() + std::max(bytes.size(), segment_bytes()) > capacity_bytes();
    if (is_full && doorkeeper_ && !doorkeeper_->MissedBefore(Mix(CacheKeyHash()(key)))) return;
    const std::lock_guard lock(mutex_);
    if (residents_.contains(key)) return;
    Append(key, bytes);
    EvictToFit();
  }

  void SetCapacity(size_t capacity_bytes) {
    const std::lock_guard lock(mutex_);
    capacity_bytes_.store(capacity_bytes, std::memory_order_relaxed);
    EvictToFit();
    if (residents_.empty()) residents_ = {};
  }

  size_t memory_bytes() const { return settled_bytes_.load(std::memory_order_relaxed); }

 private:
  struct Resident {
    const char* data;
    uint32_t size;
    uint32_t segment : 24;  // Its serial number, which wraps.
    bool hit;
  };
  static constexpr uint32_t kSerialMask = (1 << 24) - 1;

  struct Segment {
    std::shared_ptr<const PageBuffer> memory;
    size_t used_bytes = 0;
    std::vector<Key> keys = {};
  };

  size_t capacity_bytes() const { return capacity_bytes_.load(std::memory_order_relaxed); }
  size_t segment_bytes() const {
    return std::min(kSegmentBytes, capacity_bytes() / kLeastSegmentsPerShard);
  }

  const Segment& SegmentOf(const Resident& resident) const {
    return segments_[(resident.segment - oldest_serial_) & kSerialMask];
  }

  // With no memory to be had, the block is just not cached.
  void Append(const Key& key, std::string_view bytes) {
    CatchOutOfMemory([&] { AppendOrThrow(key, bytes); });
  }

  void AppendOrThrow(const Key& key, std::string_view bytes) {
    MakeRoomForOneMore(residents_);
    if (segments_.empty() ||
        segments_.back().used_bytes + bytes.size() > segments_.back().memory->size()) {
      // A large block gets a segment to itself, so that it leaves no large gap.
      auto memory =
          PageBuffer::Allocate(bytes.size() * 8 < segment_bytes() ? segment_bytes() : bytes.size());
      if (!memory.ok()) return;
      segments_.push_back({std::make_shared<const PageBuffer>(*std::move(memory))});
      used_bytes_ += segments_.back().memory->size();
    }
    Segment& segment = segments_.back();
    char* copy = segment.memory->data() + segment.used_bytes;
    std::copy(bytes.begin(), bytes.end(), copy);
    segment.used_bytes += bytes.size();
    segment.keys.push_back(key);
    used_bytes_ += kBookkeepingBytes;
    const auto serial = static_cast<uint32_t>(oldest_serial_ + segments_.size() - 1);
    residents_[key] = {copy, static_cast<uint32_t>(bytes.size()), serial & kSerialMask, false};
  }

  void EvictToFit() {
    while (used_bytes_ > capacity_bytes()) EvictOldestSegment();
    settled_bytes_.store(used_bytes_, std::memory_order_relaxed);
  }

  void EvictOldestSegment() {
    const Segment oldest = std::move(segments_.front());
    segments_.pop_front();
    ++oldest_serial_;
    used_bytes_ -= oldest.memory->size() + oldest.keys.size() * kBookkeepingBytes;
    for (const Key& key : oldest.keys) {
      const Resident resident = residents_.extract(key).mapped();
      if (resident.hit) Append(key, {resident.data, resident.size});
    }
  }

  std::shared_mutex mutex_;
  absl::flat_hash_map<Key, Resident, CacheKeyHash, std::equal_to<>,
                      PageAllocator<std::pair<const Key, Resident>>>
      residents_;
  std::deque<Segment> segments_;
  uint32_t oldest_serial_ = 0;
  size_t used_bytes_ = 0;
  std::atomic<size_t> settled_bytes_ = 0;  // The same, between calls.
  std::atomic<size_t> capacity_bytes_ = 0;
  std::optional<Doorkeeper> doorkeeper_;
};

BlockCache::BlockCache(size_t capacity_bytes, bool doorkeeper)
    : shard_count_(std::clamp(capacity_bytes / (kLeastSegmentsPerShard * kSegmentBytes), size_t{1},
                              kMostShards)),
      shards_(std::make_unique<Shard[]>(shard_count_)) {
  for (size_t i = 0; i < shard_count_; ++i) {
    shards_[i].Configure(capacity_bytes / shard_count_, doorkeeper);
  }
}

BlockCache::~BlockCache() = default;

BlockCache::Shard& BlockCache::ShardFor(const Key& key) const {
  return shards_[Reduce(CacheKeyHash()(key), shard_count_)];
}

void BlockCache::Prefetch(const Key& key) const { ShardFor(key).Prefetch(key); }

CachedBlock BlockCache::Find(const Key& key) const { return ShardFor(key).Find(key); }

void BlockCache::Offer(const Key& key, std::string_view bytes) { ShardFor(key).Offer(key, bytes); }

void BlockCache::SetCapacity(size_t capacity_bytes) {
  for (size_t i = 0; i < shard_count_; ++i) shards_[i].SetCapacity(capacity_bytes / shard_count_);
}

size_t BlockCache::memory_bytes() const {
  size_t total = 0;
  for (size_t i = 0; i < shard_count_; ++i) total += shards_[i].memory_bytes();
  return total;
}

}  // namespace winnow
