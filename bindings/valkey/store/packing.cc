#include "bindings/valkey/store/packing.h"

#include <zstd.h>

#include <cstddef>

#include "bindings/valkey/store/error.h"

namespace winnow::valkey {
namespace {

constexpr size_t kLeastPackedBytes = 1 << 10;
constexpr size_t kMostPackedBytes = 1 << 20;
constexpr int kZstdLevel = 1;

}  // namespace

std::optional<std::string> Pack(std::string_view chunk) {
  if (chunk.size() < kLeastPackedBytes || chunk.size() > kMostPackedBytes) return std::nullopt;
  std::string packed(ZSTD_compressBound(chunk.size()), '\0');
  const size_t size =
      ZSTD_compress(packed.data(), packed.size(), chunk.data(), chunk.size(), kZstdLevel);
  if (ZSTD_isError(size)) throw Error(ZSTD_getErrorName(size));
  packed.resize(size);
  return packed;
}

std::string Unpack(std::string_view packed) {
  const unsigned long long size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  std::string chunk(size <= kMostPackedBytes ? size : 0, '\0');
  if (size > kMostPackedBytes ||
      ZSTD_decompress(chunk.data(), chunk.size(), packed.data(), packed.size()) != size) {
    throw Error("a packed chunk of items is damaged");
  }
  return chunk;
}

}  // namespace winnow::valkey
