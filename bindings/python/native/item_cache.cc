#include "bindings/python/native/item_cache.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <functional>

namespace winnow::python {
namespace {

constexpr int kPositionBits = 44;
constexpr uint64_t kPositionMask = (uint64_t{1} << kPositionBits) - 1;
constexpr size_t kLeastBytes = size_t{16} << 10;
constexpr size_t kMostBytes = size_t{64} << 30;

// A record is an item's size and then its bytes.
using RecordSize = uint16_t;
constexpr size_t kMostItemBytes = 2048;

uint64_t HashOf(std::string_view item) { return std::hash<std::string_view>()(item); }

std::string_view ItemOf(const char* record) {
  RecordSize size = 0;
  std::memcpy(&size, record, sizeof(size));
  return {record + sizeof(size), size};
}

}  // namespace

ItemCache::ItemCache(size_t bytes) {
  if (bytes < kLeastBytes) return;
  bytes = std::min(bytes, kMostBytes);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return;
  memory_ = {static_cast<char*>(memory), bytes};
  if (madvise(memory, bytes, MADV_WIPEONFORK) != 0) {
    Release();
    return;
  }
  madvise(memory, bytes, MADV_HUGEPAGE);  // Only for speed.

  // A sixth for the index is a slot for every 40 bytes of the ring.
  const size_t buckets = bytes / 6 / (kSlotsInBucket * sizeof(Slot));
  index_ = {static_cast<Slot*>(memory), buckets * kSlotsInBucket};
  ring_ = memory_.subspan(index_.size_bytes());
  end_ = ring_.size() + 1;  // So that a slot of zero points to a record that is gone.
}

bool ItemCache::Contains(std::string_view item) const {
  return !index_.empty() && Find(item, HashOf(item)) != nullptr;
}

std::vector<uint8_t> ItemCache::ContainsEach(std::span<const std::string_view> items) const {
  constexpr size_t kGroupItems = 32;
  std::vector<uint8_t> is_held(items.size());
  for (size_t first = 0; first < items.size() && !index_.empty(); first += kGroupItems) {
    const size_t count = std::min(kGroupItems, items.size() - first);
    uint64_t hashes[kGroupItems];
    for (size_t i = 0; i < count; ++i) {
      hashes[i] = HashOf(items[first + i]);
      __builtin_prefetch(BucketOf(hashes[i]).data());
    }
    for (size_t i = 0; i < count; ++i) {
      for (const Slot slot : BucketOf(hashes[i])) {
        if (const char* record = RecordOf(slot, hashes[i])) {
          __builtin_prefetch(record);
          __builtin_prefetch(record + 63);
        }
      }
    }
    for (size_t i = 0; i < count; ++i) {
      is_held[first + i] = Find(items[first + i], hashes[i]) != nullptr;
    }
  }
  return is_held;
}

void ItemCache::Insert(std::string_view item) {
  if (index_.empty() || item.size() > kMostItemBytes) return;
  const uint64_t hash = HashOf(item);
  if (Find(item, hash) != nullptr) return;
  if (end_ + ring_.size() > kPositionMask) Clear();

  const auto size = static_cast<RecordSize>(item.size());
  const size_t room = ring_.size() - end_ % ring_.size();
  if (room < sizeof(size) + size) end_ += room;  // A record never wraps around.
  char* record = &ring_[end_ % ring_.size()];
  std::memcpy(record, &size, sizeof(size));
  item.copy(record + sizeof(size), size);

  const auto position = [](Slot slot) { return slot & kPositionMask; };
  *std::ranges::min_element(BucketOf(hash), {}, position) = (hash << kPositionBits) | end_;
  end_ += sizeof(size) + size;
}

void ItemCache::Erase(std::string_view item) {
  if (index_.empty()) return;
  if (Slot* slot = Find(item, HashOf(item))) *slot = 0;
}

void ItemCache::Clear() {
  std::fill(index_.begin(), index_.end(), 0);
  end_ = ring_.size() + 1;
}

void ItemCache::Release() {
  if (!memory_.empty()) munmap(memory_.data(), memory_.size());
  memory_ = ring_ = {};
  index_ = {};
}

std::span<ItemCache::Slot, ItemCache::kSlotsInBucket> ItemCache::BucketOf(uint64_t hash) const {
  const size_t bucket = ((hash >> 32) * (index_.size() / kSlotsInBucket)) >> 32;
  return index_.subspan(bucket * kSlotsInBucket).first<kSlotsInBucket>();
}

const char* ItemCache::RecordOf(Slot slot, uint64_t hash) const {
  const uint64_t position = slot & kPositionMask;
  if (slot - position != hash << kPositionBits || end_ - position > ring_.size()) return nullptr;
  return &ring_[position % ring_.size()];
}

ItemCache::Slot* ItemCache::Find(std::string_view item, uint64_t hash) const {
  for (Slot& slot : BucketOf(hash)) {
    const char* record = RecordOf(slot, hash);
    if (record != nullptr && ItemOf(record) == item) return &slot;
  }
  return nullptr;
}

}  // namespace winnow::python
