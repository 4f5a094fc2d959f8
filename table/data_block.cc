#include "table/data_block.h"

#include <algorithm>
#include <bit>

#include <array>
#include "table/value_address.h"
#include "util/coding.h"
#include "util/prefetch.h"

namespace winnow {
namespace {

[[gnu::noinline]] bool IsSoundLargePut(EntryKind kind, std::string_view value) {
  return IsLarge(kind) && ValueAddress::Parse(value);
}

// The bytes of a word up to the first that has a bit set, with that one.
size_t BytesUpTo(uint64_t bits) { return static_cast<size_t>(std::countr_zero(bits)) / 8 + 1; }

}  // namespace

void DataBlockBuilder::Add(const Entry& entry, size_t shared) {
  if (entry_count_ % kGroupEntries == 0) {
    shared = 0;
    if (entry_count_ > 0) {
      AppendFixed(group_starts_, static_cast<uint32_t>(keys_.size()));
      AppendFixed(group_starts_, static_cast<uint32_t>(values_.size()));
    }
  }
  ++entry_count_;
  char header[6 * kMaxVarintBytes];
  char* end = StoreVarint(header, shared);
  end = StoreVarint(end, entry.key.size() - shared);
  end = StoreVarint(end, entry.value.size());
  end = StoreVarint(end, TagOf(entry));
  if (IsExpiring(entry.kind)) {
    StoreFixed(end, entry.expiry);
    end += sizeof entry.expiry;
  }
  if (entry.claim != 0) end = StoreVarint(end, entry.claim);
  keys_.append(header, static_cast<size_t>(end - header));
  keys_.append(entry.key.substr(shared));
  // Exactly the room that Finish needs, since a huge value must not make the buffer double.
  const size_t block_bytes =
      size_bytes() + entry.value.size() + group_starts_.size() + 2 * kMaxVarintBytes;
  if (block_bytes > values_.capacity()) values_.reserve(block_bytes);
  values_.append(entry.value);
}

std::string_view DataBlockBuilder::Finish() {
  block_.clear();
  AppendSized(block_, group_starts_);
  AppendSized(block_, keys_);
  values_.insert(0, block_);  // In place, so that a huge value is not held twice.
  block_.swap(values_);
  group_starts_.clear();
  keys_.clear();
  values_.clear();
  entry_count_ = 0;
  return block_;
}

// Steps through one group's entries as they are stored.
class DataBlock::GroupReader {
 public:
  GroupReader(const DataBlock& block, size_t group) {
    const auto start = [&](size_t index, size_t field) {
      return size_t{LoadFixed<uint32_t>(block.group_starts_.data() + 8 * (index - 1) + 4 * field)};
    };
    const size_t keys_begin = group == 0 ? 0 : start(group, 0);
    const size_t values_begin = group == 0 ? 0 : start(group, 1);
    const size_t keys_end =
        group + 1 == block.group_count() ? block.keys_.size() : start(group + 1, 0);
    if (keys_begin < keys_end && keys_end <= block.keys_.size() &&
        values_begin <= block.values_.size()) {
      keys_ = Decoder(block.keys_.substr(keys_begin, keys_end - keys_begin));
      values_ = Decoder(block.values_.substr(values_begin));
    } else {
      keys_.Fail();
    }
  }

  // Reads an entry whose `key` is only what follows the `shared` bytes. False at the group's end,
  // or if it is malformed.
  [[gnu::always_inline]] bool Next(Entry& entry, size_t& shared) {
    if (keys_.empty()) return false;
    shared = keys_.Varint();
    const uint64_t suffix_size = keys_.Varint();
    entry.value = values_.Bytes(keys_.Varint());
    const uint64_t tag = keys_.Varint();
    entry.sequence = TagSequence(tag);
    entry.kind = TagKind(tag);
    entry.expiry = IsExpiring(entry.kind) ? keys_.Fixed<Micros>() : kNever;
    entry.claim = (tag & kClaimedBit) != 0 ? DecodeClaim(keys_, entry.kind) : 0;
    entry.key = keys_.Bytes(suffix_size);
    if (entry.kind > EntryKind::kExpiringPut) [[unlikely]] {
      if (!IsSoundLargePut(entry.kind, entry.value)) keys_.Fail();
    }
    if (shared > key_size_) keys_.Fail();
    key_size_ = shared + suffix_size;
    return ok();
  }

  // Passes entries that share more than `bytes` with the one before, for as long as they are of the
  // usual form: no expiry, three sizes of a byte each, and a tag that ends in the same
  // word.
  [[gnu::always_inline]] void SkipThoseSharingOver(size_t bytes) {
    constexpr uint64_t kUnusualBits = 0x06'80'80'80;
    constexpr uint64_t kHasClaimBit = uint64_t{kClaimedBit} << 24;
    constexpr uint64_t kVarintEndBits = 0x80'80'80'80'80'80'80'80;
    constexpr uint64_t kTagEndBits = kVarintEndBits << 24;
    const std::string_view keys = keys_.rest();
    size_t key_bytes = 0;
    size_t value_bytes = 0;
    while (keys.size() - key_bytes >= 2 * sizeof(uint64_t)) {
      const auto header = LoadFixed<uint64_t>(keys.data() + key_bytes);
      const size_t shared = header & 0xff;
      const size_t suffix_size = header >> 8 & 0xff;
      const uint64_t tag_ends = ~header & kTagEndBits;
      if (shared <= bytes || (header & kUnusualBits) != 0 || tag_ends == 0 || shared > key_size_) {
        break;
      }
      size_t end = key_bytes + BytesUpTo(tag_ends);
      if ((header & kHasClaimBit) != 0) {
        const uint64_t claim_ends = ~LoadFixed<uint64_t>(keys.data() + end) & kVarintEndBits;
        if (claim_ends == 0) break;
        end += BytesUpTo(claim_ends);
      }
      if ((end += suffix_size) > keys.size()) break;
      key_size_ = shared + suffix_size;
      key_bytes = end;
      value_bytes += header >> 16 & 0xff;
    }
    keys_.Bytes(key_bytes);
    values_.Bytes(value_bytes);
  }

  void Prefetch() const {
    FetchLines(keys_.rest().data(), std::min<size_t>(keys_.remaining(), 512));
  }
  bool ok() const { return keys_.ok() && values_.ok(); }

 private:
  Decoder keys_;
  Decoder values_;
  size_t key_size_ = 0;
};

std::optional<DataBlock> DataBlock::Parse(std::string_view bytes) {
  Decoder in(bytes);
  DataBlock block;
  block.group_starts_ = in.Sized();
  block.keys_ = in.Sized();
  block.values_ = in.rest();
  if (!in.ok() || block.group_starts_.size() % 8 != 0) return std::nullopt;
  return block;
}

size_t DataBlock::GroupBefore(std::string_view key) const {
  for (size_t at = 0; at < std::min<size_t>(group_starts_.size(), 8 * 8); at += 8) {
    const size_t start = LoadFixed<uint32_t>(group_starts_.data() + at);
    FetchLines(keys_.data() + std::min(start, keys_.size()), 2 * kCacheLineBytes);
  }
  size_t low = 0;
  for (size_t high = group_count(); high - low > 1;) {
    const size_t middle = (low + high) / 2;
    Entry first;
    size_t shared = 0;
    // A malformed group counts as later, so that a scan from the result still comes to it.
    const bool before =
        GroupReader(*this, middle).Next(first, shared) && CompareKeys(first.key, key) < 0;
    (before ? low : high) = middle;
  }
  return low;
}

bool DataBlock::Decode(size_t group, EntryGroup& out) const {
  GroupReader reader(*this, group);
  std::array<size_t, kGroupEntries> shared;
  size_t count = 0;
  size_t key_bytes = 0;
  for (; count < kGroupEntries && reader.Next(out.entries_[count], shared[count]); ++count) {
    key_bytes += shared[count] + out.entries_[count].key.size();
  }
  out.size_ = 0;
  Entry extra;
  if (size_t unused = 0; reader.Next(extra, unused) || !reader.ok()) return false;

  char* next = out.key_bytes_.Take(key_bytes + 1).data();
  const char* previous = next;
  for (size_t i = 0; i < count; ++i) {
    std::string_view& key = out.entries_[i].key;
    CopyKey(key, CopyKey({previous, shared[i]}, next));
    key = {next, shared[i] + key.size()};
    previous = next;
    next += key.size();
  }
  out.size_ = count;
  return true;
}

std::optional<Match> DataBlock::Find(std::string_view key, Sequence sequence, Entry& found) const {
  Match match = Match::kNone;
  for (size_t group = GroupBefore(key); group < group_count(); ++group) {
    GroupReader reader(*this, group);
    reader.Prefetch();
    // How much of `key` the previous entry matched. An entry that shares more than that with its
    // predecessor is still too small, and one that shares less is too great.
    size_t matched = 0;
    Entry entry;
    for (size_t shared = 0; reader.Next(entry, shared); reader.SkipThoseSharingOver(matched)) {
      if (shared > matched) continue;
      if (shared < matched) return match;
      const std::string_view wanted = key.substr(matched);
      const size_t same = SharedLength(entry.key, wanted);
      matched += same;
      const int order = CompareAfterShared(entry.key, wanted, same);
      if (order > 0) return match;
      if (order < 0) continue;
      if (entry.sequence <= sequence) {
        found = entry;
        found.key = key;
        return Match::kFound;
      }
      match = Match::kTooNew;
    }
    if (!reader.ok()) return std::nullopt;
  }
  return match;
}

}  // namespace winnow
