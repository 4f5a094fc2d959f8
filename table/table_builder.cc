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
// A block of this size is written from where it lies, and its buffers are not kept.
constexpr size_t kLargeBlockBytes = size_t{4} << 20;
// A limit that adds more than kShortLimitBytes to the index must stand for this many times as much.
constexpr size_t kShortLimitBytes = 256;
constexpr size_t kBlockBytesPerLimitByte = 8;
// A cell's fixed costs are spread over this many entries if they are small, and a codec gets this
// many values to work on.
constexpr size_t kLeastCellKeys = 12;
constexpr size_t kLeastCellValues = 8;

}  // namespace

TableBuilder::TableBuilder(std::unique_ptr<WritableFile> file, const FileId& id,
                           const TableOptions& options)
    : file_(std::move(file)),
      id_(id),
      options_(options),
      wants_filter_(options.filter.kind != FilterKind::kNone && options.filter.bits_per_key > 0),
      coder_(CodesKeys(options.compression) ? options_.coder.get() : nullptr),
      unwritten_(EncodeFileHeader(FileType::kTable, id)) {
  if (options.compression != Compression::kZstd) cell_.emplace(coder_);
  if (coder_ != nullptr) {
    AppendSection(unwritten_, Section::kSymbols, coder_->symbols().Encode(), id.identity,
                  kFileHeaderBytes);
  }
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
  cell_ ? cell_->Add(entry, shared, order != 0) : block_.Add(entry, shared);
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
  if (properties_.entries == 0) return false;
  if (cell_ && cell_->size() == kGroupEntries) return true;
  const size_t bytes =
      std::max(cell_ ? cell_->head_bytes() + cell_->values().size() : block_.size_bytes(),
               entry.key.size() - shared + entry.value.size());
  if (cell_ ? !CellIsFullFor(entry.key.size() - shared + entry.value.size())
            : bytes < options_.block_bytes)
    return false;
  const size_t limit_bytes = index_.UnsharedBytes(entry.key.substr(0, shared));
  return limit_bytes <= kShortLimitBytes || bytes >= kBlockBytesPerLimitByte * limit_bytes;
}

// The usual head takes four cache lines. One whose first key is long goes on until that is a small
// part of it.
bool TableBuilder::CellIsFullFor(size_t entry_bytes) const {
  const size_t block_bytes = options_.block_bytes;
  const size_t value_bytes = cell_->values().size();
  if (std::max(value_bytes, entry_bytes) >= block_bytes) return true;
  if (cell_->size() >= kLeastCellValues && 8 * value_bytes >= 3 * block_bytes) return true;
  if (10 * cell_->head_bytes() < block_bytes) return false;
  const size_t first_key = cell_->first_key_bytes();
  return cell_->head_bytes() >=
         (cell_->size() >= kLeastCellKeys
              ? std::min(6 * first_key, first_key + block_bytes)
              : first_key + std::clamp(6 * first_key, block_bytes / 4, block_bytes));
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
  const uint64_t offset = file_bytes();
  WINNOW_RETURN_IF_ERROR(cell_ ? AppendCell() : AppendWholeBlock());
  index_.Add(file_bytes() - offset, last_key_, next_key);
  block_large_bytes_ = 0;
  compressed_.Trim(kLargeBlockBytes);
  return WritePieces();
}

absl::Status TableBuilder::AppendCell() {
  const uint64_t offset = file_bytes();
  const std::string_view values = cell_->values();
  const PackedBytes packed =
      values.empty() ? PackedBytes() : Compress(options_.compression, values, compressed_);
  const std::string_view head = cell_->EncodeHead(packed);
  for (const std::string_view part : {head, packed.bytes}) {
    if (part.empty()) continue;
    AppendFixed(unwritten_, CellCheck(part, id_.identity + file_bytes()));
    WINNOW_RETURN_IF_ERROR(Append(part));
  }
  const uint64_t stored_bytes = file_bytes() - offset;
  properties_.uncompressed_data_bytes +=
      stored_bytes + cell_->saved_bytes() + values.size() - packed.bytes.size();
  if (!sampler_.Skips(stored_bytes + block_large_bytes_)) {
    Cell cell;
    if (cell.Parse(head, coder_ != nullptr ? &coder_->symbols() : nullptr)) {
      sampler_.AddBlock(Block(cell, values), stored_bytes);
    }
  }
  cell_hashes_.push_back(static_cast<uint8_t>(hashes_.size() - earlier_hashes_));
  earlier_hashes_ = hashes_.size();
  cell_->Clear();
  return absl::OkStatus();
}

absl::Status TableBuilder::AppendWholeBlock() {
  const uint64_t offset = file_bytes();
  const std::string_view raw = block_.Finish();
  const PackedBytes packed = Compress(options_.compression, raw, compressed_);
  WINNOW_RETURN_IF_ERROR(Append(packed.bytes));
  AppendBlockTrailer(unwritten_, packed, id_.identity, offset);
  const uint64_t stored_bytes = file_bytes() - offset;
  properties_.uncompressed_data_bytes += raw.size();
  if (!sampler_.Skips(stored_bytes + block_large_bytes_)) {
    sampler_.AddBlock(Block(DataBlock::Parse(raw).value_or(DataBlock())), stored_bytes);
  }
  if (raw.size() >= kLargeBlockBytes) block_.Trim();
  return absl::OkStatus();
}

absl::Status TableBuilder::Append(std::string_view bytes) {
  if (bytes.size() < kLargeBlockBytes) {
    unwritten_.append(bytes);
    return absl::OkStatus();
  }
  WINNOW_RETURN_IF_ERROR(WriteOut());
  WINNOW_RETURN_IF_ERROR(file_->Append(bytes));
  written_bytes_ += bytes.size();
  return absl::OkStatus();
}

absl::Status TableBuilder::WritePieces() {
  if (unwritten_.size() < options_.write_bytes) return absl::OkStatus();
  return Write(unwritten_.size() - file_bytes() % options_.write_bytes);
}

absl::Status TableBuilder::Write(size_t bytes) {
  WINNOW_RETURN_IF_ERROR(file_->Append({unwritten_.data(), bytes}));
  written_bytes_ += bytes;
  unwritten_.erase(0, bytes);
  return absl::OkStatus();
}

// A segment takes about a page of the disk, so a search of one that no hint guides reads little.
int TableBuilder::ChooseSegmentBits() const {
  const uint64_t cell_bytes = file_bytes() / std::max<size_t>(index_.block_count(), 1);
  int bits = 0;
  while (bits < kMaxHintColumns && cell_bytes << (bits + 1) <= 3 * options_.block_bytes) ++bits;
  return bits;
}

absl::StatusOr<std::string> TableBuilder::BuildFilter(int segment_bits) {
  if (!wants_filter_) return std::string();
  const FilterOptions& filter = options_.filter;
  const bool ribbon = filter.kind == FilterKind::kRibbon ||
                      (filter.kind == FilterKind::kAuto && hashes_.size() >= kLeastRibbonKeys);
  const int asked_columns = static_cast<int>(std::ceil(filter.bits_per_key));
  const RibbonColumns hints = {
      .hint = ribbon && asked_columns + segment_bits <= kMaxRibbonColumns ? segment_bits : 0};
  // A key's hint is the place in its segment of the cell that has its newest entry.
  uint64_t* hash = hashes_.data();
  for (size_t cell = 0; cell < cell_hashes_.size(); ++cell) {
    for (const uint64_t* const end = hash + cell_hashes_[cell]; hash != end; ++hash) {
      *hash ^= (*hash ^ cell) & hints.hint_mask();
    }
  }
  return BuildTableFilter(hashes_,
                          {.kind = ribbon ? TableFilterKind::kRibbon : TableFilterKind::kBloom,
                           .bloom_bits_per_key = filter.bits_per_key,
                           .ribbon_columns = std::min(asked_columns + options_.spare_ribbon_columns,
                                                      kMaxRibbonColumns - hints.hint),
                           .seed = Mix(id_.identity),
                           .prefix = filter.prefix,
                           .hint_columns = hints.hint});
}

absl::Status TableBuilder::Finish() {
  WINNOW_ASSERT(properties_.entries > 0 || !tombstones_.empty());
  if (properties_.entries > 0) WINNOW_RETURN_IF_ERROR(EndBlock(std::nullopt));
  if (properties_.entries > 0) properties_.range.end = KeyAfter(last_key_);
  for (const RangeTombstone& tombstone : tombstones_) properties_.range.Cover(tombstone.range);
  properties_.sample = std::move(sampler_).Encode();
  properties_.value_file_uses.assign(value_file_uses_.begin(), value_file_uses_.end());
  if (sampled_keys_ > 0)
    properties_.replaced_keys = properties_.keys * replaced_samples_ / sampled_keys_;

  file_->StartWriteBack(0, written_bytes_);  // The disk works while the filter is built.
  const std::optional<int> segment_bits = cell_ ? std::optional(ChooseSegmentBits()) : std::nullopt;
  WINNOW_ASSIGN_OR_RETURN(std::string filter, BuildFilter(segment_bits.value_or(0)));
  hashes_ = PageVector<uint64_t>();
  const std::pair<Section, std::string> sections[] = {
      {Section::kRangeTombstones, EncodeRangeTombstones(tombstones_)},
      {Section::kFilter, std::move(filter)},
      {Section::kRangeFilter, range_filter_ ? range_filter_->Finish() : std::string()},
      {Section::kSymbols, coder_ != nullptr ? coder_->symbols().Encode() : std::string()},
      {Section::kIndex, index_.Finish(segment_bits)},
      {Section::kProperties, EncodeProperties(properties_)}};
  std::vector<SectionDirectory::Item> directory;
  for (const auto& [section, bytes] : sections) {
    if (bytes.empty()) continue;
    const uint64_t offset = file_bytes();
    AppendSection(unwritten_, section, bytes, id_.identity, offset);
    directory.push_back({section, {offset, file_bytes()}});
    WINNOW_RETURN_IF_ERROR(WritePieces());
  }
  unwritten_.append(EncodeFooter(directory, id_.identity));
  WINNOW_RETURN_IF_ERROR(WriteOut());
  return file_->Sync();
}

}  // namespace winnow
