#include "db/read/row_cache.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include <bit>
#include "util/coding.h"
#include "util/hash.h"

namespace winnow {
namespace {

constexpr size_t kRowWordBytes = sizeof(uint64_t);
constexpr size_t kBucketWords = kCacheLineBytes / kRowWordBytes;
// An entry of the index is a position above a tag, which is never 0.
constexpr int kTagBits = 12;
constexpr uint64_t kTagMask = (uint64_t{1} << kTagBits) - 1;
constexpr size_t kLeastRowsInRing = 16;
constexpr size_t kFirstBuckets = 1024;
// The index doubles once the rows have this many words for each of its own.
constexpr size_t kRowWordsPerIndexWord = 4;

// A row is the table's identity, the sizes of the key and the value in one word, and the key.
// Unless the value's size is kNoEntry, the entry's tag, expiry and value follow. Bytes are padded
// with zeros.
constexpr uint64_t kNoEntry = UINT32_MAX;

size_t WordsFor(size_t bytes) { return (bytes + kRowWordBytes - 1) / kRowWordBytes; }

size_t RowWords(size_t key_bytes, size_t value_bytes) {
  return 2 + WordsFor(key_bytes) + (value_bytes == kNoEntry ? 0 : 2 + WordsFor(value_bytes));
}

uint64_t LoadWord(uint64_t* word) { return std::atomic_ref(*word).load(std::memory_order_acquire); }

void StoreWord(uint64_t* word, uint64_t value) {
  std::atomic_ref(*word).store(value, std::memory_order_release);
}

uint64_t* StoreWords(uint64_t* next, std::string_view bytes) {
  for (size_t i = 0; i < WordsFor(bytes.size()); ++i)
    StoreWord(next++, WordAt(bytes, i * kRowWordBytes));
  return next;
}

struct IndexPlace {
  IndexPlace(const RowCache::Key& key, size_t buckets) {
    const uint64_t hash = Mix(key.hash + key.table_identity);
    bucket = (hash >> kTagBits & (buckets - 1)) * kBucketWords;
    tag = (hash & kTagMask) | 1;
  }

  size_t bucket;
  uint64_t tag;
};

}  // namespace

RowCache::RowCache(size_t capacity_bytes)
    : index_words_(std::bit_floor(capacity_bytes / 4 / kCacheLineBytes) * kBucketWords),
      ring_words_(index_words_ == 0 ? 0 : capacity_bytes / kRowWordBytes - index_words_) {}

size_t RowCache::memory_bytes() const {
  return buckets_ * kCacheLineBytes + std::min<size_t>(end_, ring_words_) * kRowWordBytes;
}

void RowCache::Prefetch(const Key& key) const {
  const size_t buckets = buckets_.load(std::memory_order_acquire);
  if (buckets > 0) FetchLine(index() + IndexPlace(key, buckets).bucket);
}

RowCache::Answer RowCache::Find(const Key& key, Entry& newest, Scratch& value) const {
  const size_t buckets = buckets_.load(std::memory_order_acquire);
  if (buckets == 0) return Answer::kUnknown;
  const IndexPlace place(key, buckets);
  for (size_t i = place.bucket; i < place.bucket + kBucketWords; ++i) {
    const uint64_t entry = LoadWord(index() + i);
    if (entry == 0) break;
    if ((entry & kTagMask) != place.tag) continue;
    const Answer answer = ReadRow(entry >> kTagBits, key, newest, value);
    if (answer != Answer::kUnknown) return answer;
  }
  return Answer::kUnknown;
}

// A later row may be overwriting this one, so no word is trusted until the end.
RowCache::Answer RowCache::ReadRow(uint64_t position, const Key& key, Entry& newest,
                                   Scratch& value) const {
  const size_t first = position % ring_words_;
  uint64_t* next = ring() + first;
  FetchLines(next + kBucketWords, 2 * kCacheLineBytes);
  if (LoadWord(next++) != key.table_identity) return Answer::kUnknown;
  const uint64_t sizes = LoadWord(next++);
  const size_t value_bytes = sizes >> 32;
  if (static_cast<uint32_t>(sizes) != key.bytes.size() ||
      (value_bytes > kMostValueBytes && value_bytes != kNoEntry) ||
      first + RowWords(key.bytes.size(), value_bytes) > ring_words_) {
    return Answer::kUnknown;
  }
  for (size_t i = 0; i < WordsFor(key.bytes.size()); ++i) {
    if (LoadWord(next++) != WordAt(key.bytes, i * kRowWordBytes)) return Answer::kUnknown;
  }
  Entry entry = {key.bytes};
  if (value_bytes != kNoEntry) {
    const uint64_t tag = LoadWord(next++);
    entry.sequence = TagSequence(tag);
    entry.kind = TagKind(tag);
    entry.expiry = static_cast<Micros>(LoadWord(next++));
    char* const copy = value.Take(value_bytes + kRowWordBytes).data();
    for (size_t at = 0; at < value_bytes; at += kRowWordBytes)
      StoreFixed(copy + at, LoadWord(next++));
    entry.value = {copy, value_bytes};
  }
  // If any of those words was of a later row, this sees the end that was raised for it.
  if (end_.load(std::memory_order_relaxed) - position > ring_words_) return Answer::kUnknown;
  if (value_bytes == kNoEntry) return Answer::kAbsent;
  newest = entry;
  return Answer::kPresent;
}

void RowCache::Add(const Key& key, const Entry* newest) {
  if (newest != nullptr && newest->value.size() > kMostValueBytes) return;
  const size_t value_bytes = newest == nullptr ? kNoEntry : newest->value.size();
  const size_t words = RowWords(key.bytes.size(), value_bytes);
  if (words > ring_words_ / kLeastRowsInRing) return;
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;
  if (buckets_ == 0) {
    absl::StatusOr<PageBuffer> memory =
        PageBuffer::Reserve((index_words_ + ring_words_) * kRowWordBytes);
    if (!memory.ok()) return;
    memory_ = *std::move(memory);
    buckets_ = std::min(kFirstBuckets, index_words_ / kBucketWords);
  }
  uint64_t position = end_.load(std::memory_order_relaxed);
  if (const size_t in_use = buckets_ * kBucketWords;
      in_use < index_words_ && position > in_use * kRowWordsPerIndexWord) {
    buckets_ = 2 * buckets_;
  }
  if (const size_t left = ring_words_ - position % ring_words_; words > left) position += left;
  end_.store(position + words, std::memory_order_relaxed);

  uint64_t* next = ring() + position % ring_words_;
  StoreWord(next++, key.table_identity);
  StoreWord(next++, value_bytes << 32 | key.bytes.size());
  next = StoreWords(next, key.bytes);
  if (newest != nullptr) {
    StoreWord(next++, TagOf(*newest));
    StoreWord(next++, static_cast<uint64_t>(newest->expiry));
    StoreWords(next, newest->value);
  }
  const IndexPlace place(key, buckets_);
  uint64_t* const bucket = index() + place.bucket;  // Only this thread writes it now.
  StoreWord(std::min_element(bucket, bucket + kBucketWords), position << kTagBits | place.tag);
}

}  // namespace winnow
