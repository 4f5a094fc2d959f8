#include "table/table_builder.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "filter/table_filter.h"
#include "table/prefix_rule.h"
#include "util/assert.h"
#include "util/hash.h"
#include "util/status.h"

namespace winnow {
namespace {

// Enough to put an estimate within a few percent.
constexpr uint64_t kSampledKeys = 1024;
constexpr size_t kTableWriteBytes = size_t{120} << 10;
// A block of this size is written from where it lies, and its buffers are not kept.
constexpr size_t kLargeBlockBytes = size_t{4} << 20;
// A limit that adds more than kShortLimitBytes to the index must stand for this many times as much.
constexpr size_t kShortLimitBytes = 256;
constexpr size_t kBlockBytesPerLimitByte = 8;

}  // namespace

TableBuilder::TableBuilder(std::unique_ptr<WritableFile> file, const FileId& id,
                           const TableOptions& options)
    : file_(std::move(file)),
      id_(id),
      options_(options),
      wants_filter_(options.filter.kind != FilterKind::kNone && options.filter.bits_per_key > 0),
      unwritten_(EncodeFileHeader(FileType::kTable, id)) {
  properties_.smallest_sequence = kMaxSequence;
  properties_.compression = options.compression;
  if (wants_filter_) hashes_.reserve(options.expected_keys);
  if (options.filter.range_bits_per_key > 0) {
    range_filter_.emplace(options.filter.range_bits_per_key);
  }
}

absl::Status TableBuilder::Add(const Entry& entry) {
  const size_t shared = SharedLength(last_key_, entry.key);
  const int order =
      properties_.entries == 0 ? -1 : CompareAfterShared(last_key_, entry.key, shared);
  if (order > 0 || (order == 0 && entry.sequence >= last_sequence_)) {
    return absl::InternalError(Cat("table ", id_.number, ": entries arrived out of order"));
  }
  if (BlockEndsBefore(entry, shared)) WINNOW_RETURN_IF_ERROR(EndBlock(entry.key));
  block_.Add(entry, shared);
  if (order != 0) NoteKey(entry.key, shared);
  NoteSequence(entry.sequence);
  last_sequence_ = entry.sequence;
  ++properties_.entries;
  properties_.deletes += entry.kind == EntryKind::kDelete;
  if (entry.claim != 0) ++properties_.claims[entry.claim];
  properties_.key_bytes += entry.key.size();
  properties_.value_bytes += entry.value.size();
  properties_.expiring_entries += IsExpiring(entry.kind);
  if (IsLarge(entry.kind)) {
    AddUse(entry, value_file_uses_);
    block_large_bytes_ += LargeBytes(entry);
  }
  return absl::OkStatus();
}

// A block ends once it is full, and also before an entry that would fill one by itself, so that no
// small entry is read at the cost of a big one. But it does not end between two keys that only a
// long limit could tell apart, until it has grown enough to be worth one.
bool TableBuilder::BlockEndsBefore(const Entry& entry, size_t shared) const {
  const size_t bytes =
      std::max(block_.size_bytes(), entry.key.size() - shared + entry.value.size());
  if (bytes < options_.block_bytes || block_.empty()) return false;
  const size_t limit_bytes = index_.UnsharedBytes(entry.key.substr(0, shared));
  return limit_bytes <= kShortLimitBytes || bytes >= kBlockBytesPerLimitByte * limit_bytes;
}

void TableBuilder::NoteKey(std::string_view key, size_t shared) {
  if (properties_.keys++ == 0) properties_.range.begin = key;
  last_key_.resize(shared);
  last_key_.append(key.substr(shared));
  // By a mix of the count, since keys may be replaced in a pattern.
  if (options_.older_table_has &&
      Reduce(Mix(properties_.keys), options_.expected_keys) < kSampledKeys) {
    ++sampled_keys_;
    replaced_samples_ += options_.older_table_has(key);
  }
  if (range_filter_) range_filter_->Add(key, shared);
  if (!wants_filter_) return;
  hashes_.push_back(HashKey(key));
  if (options_.filter.prefix.kind == PrefixRule::Kind::kNone) return;
  // If the previous key starts with this prefix, it has the same one, and has added it.
  const auto prefix = PrefixOf(options_.filter.prefix, key);
  if (prefix && prefix->size() > shared) hashes_.push_back(HashPrefix(*prefix));
}

void TableBuilder::NoteSequence(Sequence sequence) {
  properties_.smallest_sequence = std::min(properties_.smallest_sequence, sequence);
  properties_.largest_sequence = std::max(properties_.largest_sequence, sequence);
}

void TableBuilder::AddRangeTombstone(RangeTombstone tombstone) {
  WINNOW_ASSERT(!tombstone.range.empty());
  NoteSequence(tombstone.sequence);
  tombstones_.push_back(std::move(tombstone));
}

absl::Status TableBuilder::EndBlock(std::optional<std::string_view> next_key) {
  const std::string_view raw = block_.Finish();
  properties_.uncompressed_data_bytes += raw.size();
  const uint64_t offset = file_bytes();
  const PackedBytes packed = Compress(options_.compression, raw, compressed_);
  const uint64_t stored_bytes = packed.bytes.size() + kBlockTrailerBytes;
  if (!sampler_.Skips(stored_bytes + std::exchange(block_large_bytes_, 0))) {
    sampler_.AddBlock(DataBlock::Parse(raw).value_or(DataBlock()), stored_bytes);
  }
  if (raw.size() < kLargeBlockBytes) {
    AppendBlock(unwritten_, packed, id_.identity, offset);
  } else {
    WINNOW_RETURN_IF_ERROR(WriteLargeBlock(packed));
  }
  index_.Add(file_bytes() - offset, last_key_, next_key);
  return unwritten_.size() >= kTableWriteBytes ? WriteOut() : absl::OkStatus();
}

absl::Status TableBuilder::WriteLargeBlock(const PackedBytes& block) {
  WINNOW_RETURN_IF_ERROR(WriteOut());
  WINNOW_RETURN_IF_ERROR(file_->Append(block.bytes));
  AppendBlockTrailer(unwritten_, block, id_.identity, written_bytes_);
  written_bytes_ += block.bytes.size();
  block_.Trim();
  compressed_.Trim(0);
  return absl::OkStatus();
}

absl::Status TableBuilder::WriteOut() {
  WINNOW_RETURN_IF_ERROR(file_->Append(unwritten_));
  written_bytes_ += unwritten_.size();
  unwritten_.clear();
  return absl::OkStatus();
}

absl::StatusOr<std::string> TableBuilder::BuildFilter() {
  if (!wants_filter_) return std::string();
  const FilterOptions& filter = options_.filter;
  const bool ribbon = filter.kind == FilterKind::kRibbon ||
                      (filter.kind == FilterKind::kAuto && hashes_.size() >= kLeastRibbonKeys);
  const int columns =
      static_cast<int>(std::ceil(filter.bits_per_key)) + options_.spare_ribbon_columns;
  return BuildTableFilter(hashes_,
                          {.kind = ribbon ? TableFilterKind::kRibbon : TableFilterKind::kBloom,
                           .bloom_bits_per_key = filter.bits_per_key,
                           .ribbon_columns = std::min(columns, kMaxRibbonColumns),
                           .seed = Mix(id_.identity),
                           .prefix = filter.prefix});
}

absl::Status TableBuilder::Finish() {
  WINNOW_ASSERT(properties_.entries > 0 || !tombstones_.empty());
  if (!block_.empty()) WINNOW_RETURN_IF_ERROR(EndBlock(std::nullopt));
  if (properties_.entries > 0) properties_.range.end = KeyAfter(last_key_);
  for (const RangeTombstone& tombstone : tombstones_) properties_.range.Cover(tombstone.range);
  properties_.sample = std::move(sampler_).Encode();
  properties_.value_file_uses.assign(value_file_uses_.begin(), value_file_uses_.end());
  if (sampled_keys_ > 0)
    properties_.replaced_keys = properties_.keys * replaced_samples_ / sampled_keys_;

  file_->StartWriteBack(0, written_bytes_);  // The disk works while the filter is built.
  WINNOW_ASSIGN_OR_RETURN(std::string filter, BuildFilter());
  hashes_ = PageVector<uint64_t>();
  const std::pair<Section, std::string> sections[] = {
      {Section::kRangeTombstones, EncodeRangeTombstones(tombstones_)},
      {Section::kFilter, std::move(filter)},
      {Section::kRangeFilter, range_filter_ ? range_filter_->Finish() : std::string()},
      {Section::kIndex, index_.Finish()},
      {Section::kProperties, EncodeProperties(properties_)}};
  std::vector<SectionDirectory::Item> directory;
  for (const auto& [section, bytes] : sections) {
    if (bytes.empty()) continue;
    const uint64_t offset = file_bytes();
    AppendSection(unwritten_, section, bytes, id_.identity, offset);
    directory.push_back({section, {offset, file_bytes()}});
    if (unwritten_.size() >= kTableWriteBytes) WINNOW_RETURN_IF_ERROR(WriteOut());
  }
  unwritten_.append(EncodeFooter(directory, id_.identity));
  WINNOW_RETURN_IF_ERROR(WriteOut());
  return file_->Sync();
}

}  // namespace winnow
