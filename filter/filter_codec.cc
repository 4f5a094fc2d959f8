// The body of each kind's file, and the public calls that read and write files.
#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

#include "filter/bloom_math.h"
#include "filter/cuckoo_table.h"
#include "filter/filter_file.h"
#include "filter/ribbon.h"
#include "util/status.h"
#include "winnow/filter.h"

namespace winnow {
namespace {

// A file's kind is its place in AnyFilter, from 1.
constexpr std::array<std::string_view, std::variant_size_v<AnyFilter>> kFilterKindNames = {
    "bloom", "blocked", "counting", "scalable", "cuckoo", "ribbon"};

template <typename Filter, size_t kIndex = 0>
constexpr uint8_t FileKindOf() {
  if constexpr (std::is_same_v<Filter, std::variant_alternative_t<kIndex, AnyFilter>>) {
    return kIndex + 1;
  } else {
    return FileKindOf<Filter, kIndex + 1>();
  }
}

absl::Status Malformed(std::string_view what) {
  return absl::DataLossError(Cat("the filter is malformed: ", what));
}

// Shared by the Bloom filters, and by each stage of a scalable one.
struct BloomBody {
  static void Write(FilterFileWriter& out, uint64_t capacity, BloomSize size,
                    const filter_internal::Array& array) {
    out.Fixed(capacity);
    out.Fixed(size.bits);
    out.Fixed(static_cast<uint8_t>(size.probes));
    out.Borrow(array.view());
  }

  static absl::StatusOr<BloomBody> Read(FilterFileReader& in, BloomLayout layout,
                                        uint64_t bits_per_position) {
    BloomBody body;
    body.capacity = in.Fixed<uint64_t>();
    body.size.bits = in.Fixed<uint64_t>();
    body.size.probes = in.Fixed<uint8_t>();
    if (const absl::Status valid = CheckBloomSize(body.size, layout); !valid.ok()) {
      return Malformed(MessageOf(valid));
    }
    WINNOW_ASSIGN_OR_RETURN(body.array, in.ReadArray((body.size.bits * bits_per_position + 7) / 8));
    return body;
  }

  uint64_t capacity = 0;
  BloomSize size;
  filter_internal::Array array;
};

}  // namespace

// Each body starts with the seed, which the callers of these functions write and read.
class filter_internal::Codec {
 public:
  template <BloomLayout kLayout>
  static void Write(FilterFileWriter& out, const BasicBloomFilter<kLayout>& filter) {
    BloomBody::Write(out, filter.capacity_, filter.size_, filter.bits_);
  }
  template <BloomLayout kLayout>
  static absl::StatusOr<AnyFilter> ReadBloom(FilterFileReader& in, uint64_t seed) {
    WINNOW_ASSIGN_OR_RETURN(BloomBody body, BloomBody::Read(in, kLayout, 1));
    return BasicBloomFilter<kLayout>(body.size, body.capacity, seed, std::move(body.array));
  }

  static void Write(FilterFileWriter& out, const CountingBloomFilter& filter) {
    BloomBody::Write(out, filter.capacity_, filter.size_, filter.counters_);
  }
  static absl::StatusOr<AnyFilter> ReadCounting(FilterFileReader& in, uint64_t seed) {
    WINNOW_ASSIGN_OR_RETURN(BloomBody body, BloomBody::Read(in, BloomLayout::kClassic, 4));
    return CountingBloomFilter(body.size, body.capacity, seed, std::move(body.array));
  }

  static void Write(FilterFileWriter& out, const ScalableBloomFilter& filter) {
    out.Fixed(filter.rate_);
    out.Fixed(static_cast<uint8_t>(filter.stages_.size()));
    for (const auto& stage : filter.stages_) {
      BloomBody::Write(out, stage.capacity, stage.size, stage.bits);
    }
  }
  static absl::StatusOr<AnyFilter> ReadScalable(FilterFileReader& in, uint64_t seed) {
    ScalableBloomFilter filter(in.Fixed<double>(), seed);
    const auto stages = in.Fixed<uint8_t>();
    if (!CheckFalsePositiveRate(filter.rate_).ok()) return Malformed("its rate is out of range");
    if (stages < 1 || stages > 64) return Malformed(Cat("it has ", stages, " stages"));
    for (int i = 0; i < stages; ++i) {
      WINNOW_ASSIGN_OR_RETURN(BloomBody body, BloomBody::Read(in, BloomLayout::kClassic, 1));
      // The next stage is sized from this number.
      if (body.capacity < 1 || body.capacity > body.size.bits) {
        return Malformed("a stage's capacity does not fit its size");
      }
      const uint64_t set_bits = CountSetBits(body.array);
      filter.AppendStage(body.size, body.capacity, std::move(body.array), set_bits);
    }
    return filter;
  }

  static void Write(FilterFileWriter& out, const CuckooFilter& filter) {
    out.Fixed(filter.capacity_);
    out.Fixed(filter.buckets_);
    out.Fixed(static_cast<uint8_t>(filter.fingerprint_bits_));
    out.Borrow(filter.slots_.view());
  }
  static absl::StatusOr<AnyFilter> ReadCuckoo(FilterFileReader& in, uint64_t seed) {
    const auto capacity = in.Fixed<uint64_t>();
    const auto buckets = in.Fixed<uint64_t>();
    const int bits = in.Fixed<uint8_t>();
    if (buckets < 1 || buckets > in.remaining() || bits < kMinCuckooBits || bits > kMaxCuckooBits) {
      return Malformed(Cat("it has ", buckets, " buckets of ", bits, "-bit fingerprints"));
    }
    WINNOW_ASSIGN_OR_RETURN(Array slots, in.ReadArray(CuckooTable::Bytes(buckets, bits)));
    CuckooFilter filter(buckets, bits, capacity, seed, std::move(slots));
    filter.CountItems();
    return filter;
  }

  static void Write(FilterFileWriter& out, const RibbonFilter& filter) {
    out.Fixed(filter.items_);
    std::string encoded;
    filter.ribbon_->AppendTo(encoded);
    out.Own(std::move(encoded));
  }
  static absl::StatusOr<AnyFilter> ReadRibbon(FilterFileReader& in, uint64_t seed) {
    const auto items = in.Fixed<uint64_t>();
    WINNOW_ASSIGN_OR_RETURN(const Array encoded, in.ReadArray(in.remaining()));
    WINNOW_ASSIGN_OR_RETURN(const RibbonShape shape, RibbonShape::Parse(encoded.view()));
    WINNOW_ASSIGN_OR_RETURN(
        Ribbon ribbon, Ribbon::Load(encoded.view(), {shape.columns}, /*stored_hints=*/0, seed));
    return RibbonFilter(std::make_shared<const Ribbon>(std::move(ribbon)), items, seed);
  }
};

namespace {

using filter_internal::Codec;

template <typename Filter>
std::span<const std::string_view> WriteFilterBody(FilterFileWriter& out, const Filter& filter) {
  out.Fixed(filter.seed());
  Codec::Write(out, filter);
  return out.Finish();
}

absl::StatusOr<AnyFilter> ReadFilterBody(FilterFileReader& in, uint8_t kind) {
  const auto seed = in.Fixed<uint64_t>();
  switch (kind) {
    case FileKindOf<BloomFilter>():
      return Codec::ReadBloom<BloomLayout::kClassic>(in, seed);
    case FileKindOf<BlockedBloomFilter>():
      return Codec::ReadBloom<BloomLayout::kBlocked>(in, seed);
    case FileKindOf<CountingBloomFilter>():
      return Codec::ReadCounting(in, seed);
    case FileKindOf<ScalableBloomFilter>():
      return Codec::ReadScalable(in, seed);
    case FileKindOf<CuckooFilter>():
      return Codec::ReadCuckoo(in, seed);
    case FileKindOf<RibbonFilter>():
      return Codec::ReadRibbon(in, seed);
    default:
      return absl::UnimplementedError(Cat("unknown filter kind ", kind));
  }
}

absl::StatusOr<AnyFilter> ReadFilter(FilterFileReader::Source source, uint64_t size) {
  FilterFileReader in(std::move(source), size);
  WINNOW_ASSIGN_OR_RETURN(const uint8_t kind, in.ReadHeader());
  absl::StatusOr<AnyFilter> filter = ReadFilterBody(in, kind);
  WINNOW_RETURN_IF_ERROR(in.Finish(filter.status()));
  return filter;
}

template <typename Filter>
absl::StatusOr<Filter> ExpectKind(AnyFilter any) {
  if (Filter* filter = std::get_if<Filter>(&any)) return std::move(*filter);
  return absl::InvalidArgumentError(Cat("it is a ", FilterKindName(any), " filter, not a ",
                                        kFilterKindNames[FileKindOf<Filter>() - 1], " filter"));
}

}  // namespace

std::string_view FilterKindName(const AnyFilter& filter) {
  return kFilterKindNames[filter.index()];
}

absl::StatusOr<AnyFilter> ParseFilter(std::string_view bytes) {
  const auto read = [bytes](uint64_t offset, std::span<char> buffer) {
    std::copy_n(bytes.data() + offset, buffer.size(), buffer.data());
    return absl::OkStatus();
  };
  return ReadFilter(read, bytes.size());
}

absl::StatusOr<AnyFilter> LoadFilter(std::string_view path) {
  WINNOW_ASSIGN_OR_RETURN(const auto file, PosixFileSystem()->OpenFile(std::string(path)));
  WINNOW_ASSIGN_OR_RETURN(const uint64_t size, file->Size());
  absl::Status read_status;  // It names the path already.
  const auto read = [&](uint64_t offset, std::span<char> buffer) {
    return read_status = file->ReadAt(offset, buffer);
  };
  absl::StatusOr<AnyFilter> filter = ReadFilter(read, size);
  if (!filter.ok() && read_status.ok()) return InFile(path, filter.status());
  return filter;
}

template <typename Filter>
std::string StoredFilter<Filter>::Serialize() const {
  const auto& filter = static_cast<const Filter&>(*this);
  FilterFileWriter out(FileKindOf<Filter>());
  const std::span<const std::string_view> pieces = WriteFilterBody(out, filter);
  size_t size = 0;
  for (const std::string_view piece : pieces) size += piece.size();
  std::string bytes;
  bytes.reserve(size);
  for (const std::string_view piece : pieces) bytes.append(piece);
  return bytes;
}

template <typename Filter>
absl::Status StoredFilter<Filter>::Save(std::string_view path) const {
  FilterFileWriter out(FileKindOf<Filter>());
  return ReplaceRegularFile(path, WriteFilterBody(out, static_cast<const Filter&>(*this)));
}

template <typename Filter>
absl::StatusOr<Filter> StoredFilter<Filter>::Parse(std::string_view bytes) {
  WINNOW_ASSIGN_OR_RETURN(AnyFilter any, ParseFilter(bytes));
  return ExpectKind<Filter>(std::move(any));
}

template <typename Filter>
absl::StatusOr<Filter> StoredFilter<Filter>::Load(std::string_view path) {
  WINNOW_ASSIGN_OR_RETURN(AnyFilter any, LoadFilter(path));
  absl::StatusOr<Filter> filter = ExpectKind<Filter>(std::move(any));
  if (!filter.ok()) return InFile(path, filter.status());
  return filter;
}

template class StoredFilter<BloomFilter>;
template class StoredFilter<BlockedBloomFilter>;
template class StoredFilter<CountingBloomFilter>;
template class StoredFilter<ScalableBloomFilter>;
template class StoredFilter<CuckooFilter>;
template class StoredFilter<RibbonFilter>;

}  // namespace winnow
