#include "table/entry_sample.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "table/value_address.h"
#include "util/coding.h"
#include "util/hash.h"

namespace winnow {
namespace {

// With this many, a share of the bytes is known to within a few percent.
constexpr size_t kMostSampled = 128;
constexpr double kDataBytesPerSampleByte = 512;
// A sample stays in memory, so even these few must give way if keys are long.
constexpr size_t kFewSampled = 8;
constexpr double kDataBytesPerByteOfFew = 64;
// What an entry takes in a block beside its key and value.
constexpr size_t kEntryHeaderBytes = 6;

}  // namespace

double EntrySampler::Draw(double bytes) {
  if (bytes >= interval_) return bytes;
  if ((gap_ -= bytes) > 0) return 0;
  // Uneven steps, since keys may die in a pattern.
  gap_ += interval_ * (0.5 + static_cast<double>(Mix(++draws_) >> 48) / 65536);
  return interval_;
}

void EntrySampler::Add(const Entry& entry, double own_bytes) {
  const double bytes = own_bytes + static_cast<double>(LargeBytes(entry));
  total_bytes_ += bytes;
  const double weight = Draw(bytes);
  if (weight == 0) return;
  Entry bare = PutExpiringAt({}, {}, entry.expiry);
  if (entry.kind == EntryKind::kDelete) bare.kind = entry.kind;
  bare.sequence = entry.sequence;
  bare.claim = entry.claim;
  sampled_.push_back({std::string(entry.key), bare, weight});
  if (sampled_.size() >= 2 * kMostSampled) ThinTo(kMostSampled);
}

bool EntrySampler::Skips(uint64_t bytes) {
  const auto skipped = static_cast<double>(bytes);
  if (skipped >= std::min(gap_, interval_)) return false;
  gap_ -= skipped;
  total_bytes_ += skipped;
  return true;
}

void EntrySampler::AddBlock(const Block& block, uint64_t stored_bytes) {
  EntryGroup group;
  const auto for_each_entry = [&](const auto& visit) {
    for (size_t i = 0; i < block.group_count() && block.Decode(i, group); ++i) {
      std::string_view previous;
      for (const Entry& entry : group.entries()) {
        const size_t suffix =
            entry.key.size() - SharedLength(std::exchange(previous, entry.key), entry.key);
        visit(entry, static_cast<double>(kEntryHeaderBytes + suffix + entry.value.size()));
      }
    }
  };
  double all_bytes = 0;
  for_each_entry([&](const Entry&, double bytes) { all_bytes += bytes; });
  for_each_entry([&](const Entry& entry, double bytes) {
    Add(entry, static_cast<double>(stored_bytes) * bytes / all_bytes);
  });
}

void EntrySampler::ThinTo(size_t count) {
  if (sampled_.size() <= count) return;
  interval_ = std::max(interval_, total_bytes_ / static_cast<double>(count));
  gap_ = interval_ / 2;
  for (Sampled& each : sampled_) each.bytes = Draw(each.bytes);
  std::erase_if(sampled_, [](const Sampled& each) { return each.bytes == 0; });
}

void EntrySampler::ForEach(VisitSampled visit) const {
  for (const Sampled& each : sampled_) {
    Entry entry = each.entry;
    entry.key = each.key;
    visit(entry, each.bytes);
  }
}

std::string EntrySampler::Encode() && {
  if (sampled_.empty()) return {};
  size_t bytes = 0;
  for (const Sampled& each : sampled_) bytes += each.key.size() + 2 * kEntryHeaderBytes;
  const auto count_within = [&](double data_bytes_per_byte) {
    return static_cast<size_t>(std::max(total_bytes_ / data_bytes_per_byte, 512.0)) *
           sampled_.size() / bytes;
  };
  const size_t least = std::clamp<size_t>(count_within(kDataBytesPerByteOfFew), 1, kFewSampled);
  ThinTo(std::clamp(count_within(kDataBytesPerSampleByte), least, kMostSampled));

  DataBlockBuilder block;
  std::string_view previous;
  ForEach([&](Entry entry, double weight) {
    std::string value;
    AppendVarint(value, static_cast<uint64_t>(weight) + 1);
    entry.value = value;
    block.Add(entry, SharedLength(std::exchange(previous, entry.key), entry.key));
  });
  return std::string(block.Finish());
}

void ForEachSampled(std::string_view encoded, VisitSampled visit) {
  const std::optional<DataBlock> block = DataBlock::Parse(encoded);
  EntryGroup group;
  for (size_t i = 0; block && i < block->group_count() && block->Decode(i, group); ++i) {
    for (const Entry& entry : group.entries()) {
      visit(entry, static_cast<double>(Decoder(entry.value).Varint()));
    }
  }
}

}  // namespace winnow
