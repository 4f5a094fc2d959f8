#include "filter/table_filter.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "filter/bloom_line.h"
#include "util/assert.h"
#include "util/coding.h"
#include "util/status.h"

namespace winnow {
namespace {

constexpr uint8_t kTableFilterXxh3 = 1;
constexpr size_t kTableFilterHeaderBytes = 24;
// The stored kind of a ribbon with hints, whose header is followed by their number of columns.
constexpr auto kHintedRibbon = static_cast<TableFilterKind>(3);

std::string EncodeTableFilterHeader(const TableFilterSpec& spec, uint64_t hash_count) {
  std::string block;
  AppendFixed(block, spec.hint_columns > 0 ? kHintedRibbon : spec.kind);
  AppendFixed(block, kTableFilterXxh3);
  AppendFixed(block, spec.prefix.kind);
  AppendFixed(block, spec.prefix.delimiter);
  AppendFixed(block, spec.prefix.count);
  AppendFixed(block, spec.seed);
  AppendFixed(block, hash_count);
  if (spec.hint_columns > 0) AppendFixed(block, static_cast<uint8_t>(spec.hint_columns));
  return block;
}

absl::Status AppendTableBloom(std::span<const uint64_t> hashes, const TableFilterSpec& spec,
                              std::string& block) {
  if (!(spec.bloom_bits_per_key > 0 && spec.bloom_bits_per_key <= 64)) {
    return absl::InvalidArgumentError(
        Cat("a Bloom filter's bits per key must be above 0 and at most 64, not ",
            spec.bloom_bits_per_key));
  }
  const double bits = static_cast<double>(hashes.size()) * spec.bloom_bits_per_key;
  const auto lines = static_cast<uint64_t>(std::max(1.0, std::ceil(bits / kBloomLineBits)));
  const int probes = BestBloomLineProbes(hashes.size(), lines);
  WINNOW_ASSIGN_OR_RETURN(const PageBuffer buffer, PageBuffer::Allocate(lines * sizeof(BloomLine)));
  const uint64_t salt = SaltOf(spec.seed);
  for (const uint64_t hash : hashes) {
    const uint64_t remixed = Remix(hash, salt);
    AddToLine(buffer.as<BloomLine>()[Reduce(remixed, lines)], remixed, probes);
  }
  AppendFixed(block, static_cast<uint8_t>(probes));
  AppendVarint(block, lines);
  block.append(buffer.data(), buffer.size());
  return absl::OkStatus();
}

absl::Status AppendTableRibbon(std::span<uint64_t> hashes, const TableFilterSpec& spec,
                               std::string& block) {
  WINNOW_ASSIGN_OR_RETURN(
      const Ribbon::Built built,
      Ribbon::Build(hashes, {spec.ribbon_columns, spec.hint_columns}, spec.seed));
  built.ribbon.AppendTo(block);
  return absl::OkStatus();
}

absl::Status ParseTableBloom(Decoder decoder, TableFilterInfo& info) {
  info.bloom_probes = decoder.Fixed<uint8_t>();
  info.bloom_lines = decoder.Varint();
  if (info.bloom_probes < 1 || info.bloom_probes > kMaxBloomLineProbes) {
    return absl::DataLossError(Cat("a Bloom filter cannot have ", info.bloom_probes, " probes"));
  }
  if (info.bloom_lines == 0 || decoder.remaining() % sizeof(BloomLine) != 0 ||
      decoder.remaining() / sizeof(BloomLine) != info.bloom_lines) {
    return absl::DataLossError("the Bloom filter's size does not fit its count of lines");
  }
  info.stored_columns = 1;
  info.bloom_rate = BloomLinesRate(info.hash_count, info.bloom_lines, info.bloom_probes);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> BuildTableFilter(std::span<uint64_t> hashes,
                                             const TableFilterSpec& spec) {
  const bool is_ribbon = spec.kind == TableFilterKind::kRibbon;
  WINNOW_ASSERT(spec.hint_columns <= (is_ribbon ? kMaxHintColumns : 0));
  std::string block = EncodeTableFilterHeader(spec, hashes.size());
  WINNOW_RETURN_IF_ERROR(is_ribbon ? AppendTableRibbon(hashes, spec, block)
                                   : AppendTableBloom(hashes, spec, block));

  // The check reads the finished bytes, as a reader will.
  WINNOW_ASSIGN_OR_RETURN(const TableFilter filter,
                          TableFilter::Load(block, is_ribbon ? spec.ribbon_columns : 1));
  for (const uint64_t hash : hashes) {
    if (!filter.MayContain(hash)) return absl::InternalError("a new filter lacks one of its keys");
  }
  return block;
}

absl::StatusOr<TableFilterInfo> TableFilterInfo::Parse(std::string_view block) {
  Decoder decoder(block);
  TableFilterInfo info;
  info.kind = decoder.Fixed<TableFilterKind>();
  const auto hash = decoder.Fixed<uint8_t>();
  info.prefix.kind = decoder.Fixed<PrefixRule::Kind>();
  info.prefix.delimiter = decoder.Fixed<char>();
  info.prefix.count = decoder.Fixed<uint32_t>();
  info.seed = decoder.Fixed<uint64_t>();
  info.hash_count = decoder.Fixed<uint64_t>();
  if (info.kind == kHintedRibbon) {
    info.kind = TableFilterKind::kRibbon;
    info.hint_columns = decoder.Fixed<uint8_t>();
    if (decoder.ok() && (info.hint_columns < 1 || info.hint_columns > kMaxHintColumns)) {
      return absl::DataLossError(Cat("a hint cannot have ", info.hint_columns, " columns"));
    }
  }
  if (!decoder.ok()) return absl::DataLossError("the filter block is cut short");
  if (hash != kTableFilterXxh3) return absl::UnimplementedError(Cat("unknown filter hash ", hash));
  if (info.prefix.kind > PrefixRule::Kind::kDelimited) {
    return absl::UnimplementedError(
        Cat("unknown prefix rule ", static_cast<int>(info.prefix.kind)));
  }
  if (info.kind == TableFilterKind::kRibbon) {
    WINNOW_ASSIGN_OR_RETURN(info.ribbon, RibbonShape::Parse(decoder.rest()));
    info.stored_columns = info.ribbon.columns - info.hint_columns;
    if (info.stored_columns < 1) return absl::DataLossError("the ribbon has nothing but hints");
  } else if (info.kind == TableFilterKind::kBloom) {
    WINNOW_RETURN_IF_ERROR(ParseTableBloom(decoder, info));
  } else {
    return absl::UnimplementedError(Cat("unknown filter kind ", static_cast<int>(info.kind)));
  }
  return info;
}

size_t TableFilterInfo::MemoryBytes(int columns) const {
  if (columns == 0) return 0;
  return sizeof(TableFilter) + (kind == TableFilterKind::kRibbon ? ribbon.BufferBytes(columns)
                                                                 : bloom_lines * sizeof(BloomLine));
}

double TableFilterInfo::FalsePositiveRate(int columns) const {
  if (columns == 0) return 1;
  return kind == TableFilterKind::kRibbon ? std::ldexp(1.0, -columns) : bloom_rate;
}

std::string TableFilterInfo::Describe(int columns) const {
  if (kind == TableFilterKind::kRibbon) {
    if (columns == 0) return "ribbon, not loaded";
    return Cat("ribbon, ", columns, columns == 1 ? " column" : " columns");
  }
  if (columns == 0) return "bloom, not loaded";
  // Not absl::StrFormat, which ends the process if memory runs out.
  const auto tenths =
      static_cast<uint64_t>(std::nearbyint(10 * static_cast<double>(bloom_lines * kBloomLineBits) /
                                           static_cast<double>(std::max<uint64_t>(hash_count, 1))));
  return Cat("bloom, ", tenths / 10, ".", tenths % 10, " bits per key");
}

absl::StatusOr<TableFilter> TableFilter::Load(std::string_view block, int columns,
                                              InstructionSet set) {
  return Load(block, columns, /*with_hints=*/false, set);
}

absl::StatusOr<TableFilter> TableFilter::LoadWithHints(std::string_view block, int columns,
                                                       InstructionSet set) {
  return Load(block, columns, /*with_hints=*/true, set);
}

absl::StatusOr<TableFilter> TableFilter::Load(std::string_view block, int columns, bool with_hints,
                                              InstructionSet set) {
  WINNOW_ASSIGN_OR_RETURN(const TableFilterInfo info, TableFilterInfo::Parse(block));
  TableFilter filter;
  filter.kind_ = info.kind;
  if (info.kind == TableFilterKind::kRibbon) {
    block.remove_prefix(kTableFilterHeaderBytes + (info.hint_columns > 0 ? 1 : 0));
    WINNOW_ASSIGN_OR_RETURN(filter.ribbon_,
                            Ribbon::Load(block, {columns, with_hints ? info.hint_columns : 0},
                                         info.hint_columns, info.seed, set));
    return filter;
  }
  if (columns != 1) {
    return absl::InvalidArgumentError(Cat("cannot load ", columns, " columns of a Bloom filter"));
  }
  const size_t bytes = info.bloom_lines * sizeof(BloomLine);
  WINNOW_ASSIGN_OR_RETURN(filter.bloom_lines_, PageBuffer::Allocate(bytes));
  std::memcpy(filter.bloom_lines_.data(), block.data() + block.size() - bytes, bytes);
  filter.bloom_set_ = set;
  filter.bloom_probes_ = info.bloom_probes;
  filter.bloom_salt_ = SaltOf(info.seed);
  return filter;
}

bool TableFilter::FinishBloom(Probe probe) const {
  return LineContains(bloom_lines_.as<BloomLine>()[probe.slot], probe.hash, bloom_probes_,
                      bloom_set_);
}

}  // namespace winnow
