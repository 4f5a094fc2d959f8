// Compressed bytes start with their original size as a varint, whatever the codec.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "util/scratch.h"
#include "winnow/options.h"

namespace winnow {

inline constexpr std::string_view kCompressionNames[] = {"none", "snappy", "lz4", "zstd"};
// One of those, or "unknown".
std::string_view CompressionName(Compression compression);
constexpr bool IsKnownCompression(Compression compression) {
  return compression <= Compression::kZstd;
}

struct PackedBytes {
  Compression compression = Compression::kNone;
  std::string_view bytes = {};
};

// The result lies in `scratch`, or is `raw` itself if compressing saves less than an eighth.
PackedBytes Compress(Compression compression, std::string_view raw, Scratch& scratch);

// None if the bytes claim a size that Compress could not have given them, so that a damaged size
// cannot cause a large allocation.
std::optional<size_t> UncompressedSize(const PackedBytes& packed);

// `out` has that size. False if the bytes are malformed.
bool Uncompress(const PackedBytes& packed, std::span<char> out);

// Both of those. The result lies in `scratch`, unless the bytes are not compressed.
std::optional<std::string_view> Uncompressed(const PackedBytes& packed, Scratch& scratch);

}  // namespace winnow
