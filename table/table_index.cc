#include "table/table_index.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "filter/ribbon.h"
#include "util/assert.h"
#include "util/coding.h"
#include "util/keys.h"

namespace winnow {
namespace {

// A group has at least this many keys. It also goes on until its later keys have taken a quarter of
// what the next one would take whole, so long keys that differ little are seldom held whole.
constexpr size_t kLeastGroupKeys = 16;
constexpr size_t kWholeKeyShare = 4;
// A store has many indexes, so even a short array of heads is seldom in cache.
constexpr size_t kLeastSummarisedHeads = 32;

void AppendCodedKey(std::string& out, size_t shared, std::string_view rest) {
  AppendVarint(out, shared);
  AppendSized(out, rest);
}

// What all the keys start with.
std::string_view SharedPrefix(std::string_view coded) {
  Decoder in(coded);
  in.Varint();
  std::string_view prefix = in.Sized();
  for (; !in.empty() && !prefix.empty(); in.Sized()) prefix = prefix.substr(0, in.Varint());
  return prefix;
}

// Whether `previous` shares exactly `shared` bytes with the key that goes on with `rest`, and is
// not greater.
bool MayFollow(std::string_view previous, size_t shared, std::string_view rest) {
  if (shared >= previous.size()) return shared == previous.size();
  return !rest.empty() && static_cast<uint8_t>(rest[0]) > static_cast<uint8_t>(previous[shared]);
}

// A short key that is at least `last` and less than `next`, or else `last` itself.
std::string ShortLimit(std::string_view last, std::string_view next) {
  const size_t distinct = SharedLength(last, next) + 1;
  if (distinct >= last.size()) return std::string(last);
  if (distinct < next.size()) return std::string(next.substr(0, distinct));
  const size_t raised = last.find_first_not_of('\xff', distinct);
  if (raised >= last.size() - 1) return std::string(last);
  return *KeyAfterPrefix(last.substr(0, raised + 1));
}

// Of keys that PrefixCodedKeys has accepted. It is empty if they are so long that making it would
// take memory out of all proportion to `coded`.
KeyLayers LayersOf(std::string_view coded) {
  constexpr size_t kMostBytesPerCodedByte = 64;
  size_t whole_bytes = 0;
  for (Decoder in(coded); !in.empty(); whole_bytes += in.Sized().size()) whole_bytes += in.Varint();
  if (whole_bytes > std::min<size_t>(kMostBytesPerCodedByte * coded.size(), INT32_MAX)) return {};
  std::string bytes(whole_bytes, '\0');
  std::vector<std::string_view> keys;
  char* next = bytes.data();
  for (Decoder in(coded); !in.empty(); next += keys.back().size()) {
    const size_t shared = in.Varint();
    char* const rest = keys.empty() ? next : CopyKey(keys.back().substr(0, shared), next);
    keys.emplace_back(next, CopyKey(in.Sized(), rest));
  }
  return KeyLayers(keys);
}

// Version 1 stored the prefix of all limits once, and then each block's size and the rest of its
// limit.
std::optional<std::string> UpgradeIndex(std::string_view bytes) {
  Decoder in(bytes);
  const std::string_view prefix = in.Sized();
  std::string limits;
  std::string sizes;
  for (std::string_view previous; !in.empty();) {
    AppendVarint(sizes, in.Varint());
    const std::string_view suffix = in.Sized();
    if (limits.empty()) {
      AppendCodedKey(limits, 0, std::string(prefix).append(suffix));
    } else {
      const size_t shared = SharedLength(previous, suffix);
      AppendCodedKey(limits, prefix.size() + shared, suffix.substr(shared));
    }
    previous = suffix;
  }
  if (!in.ok()) return std::nullopt;
  std::string upgraded;
  AppendSized(upgraded, limits);
  return upgraded.append(sizes);
}

}  // namespace

std::optional<PrefixCodedKeys> PrefixCodedKeys::Parse(std::string_view coded) {
  const std::string_view prefix = SharedPrefix(coded);
  std::string bytes;
  bytes.reserve(2 * coded.size());
  std::vector<uint64_t> heads;
  std::vector<Group> groups;
  std::string key;
  size_t count = 0;
  size_t whole_key_end = 0;
  for (Decoder in(coded); !in.empty(); ++count) {
    const size_t shared = in.Varint();
    const std::string_view rest = in.Sized();
    if (!in.ok() || !MayFollow(key, shared, rest)) return std::nullopt;
    key.erase(shared);
    key.append(rest);
    const std::string_view suffix = std::string_view{key}.substr(prefix.size());
    if (count > 0 && (count - groups.back().first_key() < kLeastGroupKeys ||
                      (bytes.size() - whole_key_end) * kWholeKeyShare < suffix.size())) {
      AppendCodedKey(bytes, shared - prefix.size(), rest);
      continue;
    }
    heads.push_back(KeyHead(suffix, 0));
    groups.push_back({count << kByteBits | bytes.size()});
    AppendCodedKey(bytes, 0, suffix);
    whole_key_end = bytes.size();
  }
  groups.push_back({count << kByteBits | bytes.size()});
  if (count >> kCountBits != 0 || bytes.size() >> kByteBits != 0) return std::nullopt;

  // These copies have no spare capacity.
  PrefixCodedKeys keys;
  keys.heads_ = KeyHeads(std::string(prefix), {heads.begin(), heads.end()}, kLeastSummarisedHeads);
  keys.groups_.assign(groups.begin(), groups.end());
  keys.bytes_.assign(bytes.begin(), bytes.end());
  return keys;
}

std::string_view PrefixCodedKeys::GroupBytes(size_t group) const {
  return {bytes_.data() + groups_[group].first_byte(),
          bytes_.data() + groups_[group + 1].first_byte()};
}

std::string PrefixCodedKeys::key(size_t i) const {
  WINNOW_ASSERT(i < size());
  const auto after = std::ranges::upper_bound(groups_, i, {}, &Group::first_key);
  const auto group = static_cast<size_t>(after - groups_.begin()) - 1;
  std::string key = heads_.prefix();
  Decoder in(GroupBytes(group));
  for (size_t at = groups_[group].first_key(); at <= i; ++at) {
    key.erase(heads_.prefix().size() + in.Varint());
    key.append(in.Sized());
  }
  return key;
}

size_t PrefixCodedKeys::memory_bytes() const {
  return heads_.prefix().size() + heads_.memory_bytes() + sizeof(Group) * groups_.capacity() +
         bytes_.capacity();
}

template <bool kOrEqual>
size_t PrefixCodedKeys::CountLess(std::string_view key) const {
  Prefetch(key);
  const size_t groups_begun = heads_.CountLess<kOrEqual>(key, [this](size_t group) {
    return Decoder(GroupBytes(group).substr(1)).Sized();  // Past the 0 that it shares.
  });
  if (groups_begun == 0) return 0;
  if (groups_begun + 1 == groups_.size() && !key.starts_with(heads_.prefix())) return size();
  key.remove_prefix(heads_.prefix().size());

  const std::string_view group = GroupBytes(groups_begun - 1);
  FetchLine(group.data() + kCacheLineBytes);
  size_t count = groups_[groups_begun - 1].first_key();
  // How much of `key` the previous one matched. A key that shares more than that with its
  // predecessor is still less, and one that shares less is greater.
  size_t matched = 0;
  for (Decoder in(group); !in.empty(); ++count) {
    const size_t shared = in.Varint();
    const std::string_view rest = in.Sized();
    if (shared > matched) continue;
    if (shared < matched) break;
    const std::string_view wanted = key.substr(matched);
    const size_t same = SharedLength(rest, wanted);
    if (CompareAfterShared(rest, wanted, same) >= int{kOrEqual}) break;
    matched += same;
  }
  return count;
}

size_t PrefixCodedKeys::LowerBound(std::string_view key) const { return CountLess<false>(key); }
size_t PrefixCodedKeys::UpperBound(std::string_view key) const { return CountLess<true>(key); }

PackedOffsets::PackedOffsets(std::span<const uint64_t> offsets) {
  groups_.reserve((offsets.size() + kGroupOffsets - 1) / kGroupOffsets);
  std::vector<uint64_t> wide;
  while (!offsets.empty()) {
    const std::span<const uint64_t> part = offsets.first(std::min(kGroupOffsets, offsets.size()));
    offsets = offsets.subspan(part.size());
    Group& group = groups_.emplace_back(Group{part.front(), {}});
    if (part.back() - part.front() > std::numeric_limits<uint16_t>::max()) {
      group.base = kWide + wide.size();
      wide.insert(wide.end(), part.begin(), part.end());
      continue;
    }
    for (size_t i = 0; i < part.size(); ++i) {
      group.distances[i] = static_cast<uint16_t>(part[i] - group.base);
    }
  }
  wide_.assign(wide.begin(), wide.end());
}

void TableIndexBuilder::Add(uint64_t stored_bytes, std::string_view last_key,
                            std::optional<std::string_view> next_key) {
  std::string limit = next_key ? ShortLimit(last_key, *next_key) : std::string(last_key);
  const size_t shared = SharedLength(last_limit_, limit);
  AppendCodedKey(limits_, shared, std::string_view{limit}.substr(shared));
  AppendVarint(sizes_, stored_bytes);
  last_limit_ = std::move(limit);
  ++block_count_;
}

std::string TableIndexBuilder::Finish(std::optional<int> segment_bits) const {
  const size_t segment_blocks = size_t{1} << segment_bits.value_or(0);
  std::string kept;
  std::string limit;
  size_t shared_with_kept = 0;
  Decoder in(limits_);
  for (size_t blocks = 1; blocks <= block_count_; ++blocks) {
    limit.erase(in.Varint());
    shared_with_kept = std::min(shared_with_kept, limit.size());
    limit.append(in.Sized());
    if (blocks % segment_blocks != 0 && blocks != block_count_) continue;
    AppendCodedKey(kept, shared_with_kept, std::string_view{limit}.substr(shared_with_kept));
    shared_with_kept = limit.size();
  }
  std::string out;
  AppendFixed(out, static_cast<uint8_t>(segment_bits ? 1 + *segment_bits : 0));
  AppendSized(out, kept);
  return out.append(sizes_);
}

std::optional<TableIndex> ParseIndex(std::string_view bytes, uint32_t version, BlockExtent data) {
  std::optional<std::string> upgraded;
  if (version == 1) {
    upgraded = UpgradeIndex(bytes);
    if (!upgraded) return std::nullopt;
    bytes = *upgraded;
  }
  Decoder in(bytes);
  const int layout = version < 3 ? 0 : in.Fixed<uint8_t>();
  const std::string_view coded_limits = in.Sized();
  std::optional<PrefixCodedKeys> limits = PrefixCodedKeys::Parse(coded_limits);
  if (!limits || layout > 1 + kMaxHintColumns) return std::nullopt;
  PageVector<uint64_t> offsets = {data.begin};
  offsets.reserve(in.remaining() + 1);
  while (!in.empty()) {
    const uint64_t stored_bytes = in.Varint();
    if (stored_bytes < kBlockTrailerBytes || stored_bytes > data.end - offsets.back()) {
      return std::nullopt;
    }
    offsets.push_back(offsets.back() + stored_bytes);
  }
  TableIndex index = {layout > 0,
                      std::max(layout - 1, 0),
                      offsets.size() - 1,
                      PackedOffsets(offsets),
                      layout > 1 ? LayersOf(coded_limits) : KeyLayers(),
                      *std::move(limits)};
  const size_t segments = index.block_count == 0 ? 0 : index.SegmentOf(index.block_count - 1) + 1;
  if (!in.ok() || offsets.back() != data.end || segments != index.segment_count()) {
    return std::nullopt;
  }
  return index;
}

}  // namespace winnow
