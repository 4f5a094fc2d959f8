#include "table/compression.h"

#include <lz4.h>
#include <snappy.h>
#include <zstd.h>

#include <algorithm>
#include <memory>
#include <new>

#include "util/coding.h"

namespace winnow {
namespace {

// Snappy and LZ4 cannot exceed this ratio. Where zstd would, its output is padded.
constexpr size_t kMaxCompressionRatio = 256;
// Above any block, and within the int that LZ4 counts in.
constexpr size_t kMaxBlockBytes = size_t{1} << 30;

std::string_view CompressSnappy(std::string_view raw, Scratch& scratch) {
  char* out = scratch.Take(snappy::MaxCompressedLength(raw.size())).data();
  size_t size = 0;
  snappy::RawCompress(raw.data(), raw.size(), out, &size);  // Its format starts with the varint.
  return {out, size};
}

// `compress(out, room)` returns the bytes that it wrote, or 0 if they did not fit.
template <typename Codec>
std::string_view CompressAfterSize(std::string_view raw, Scratch& scratch, const Codec& compress) {
  char* out = scratch.Take(kMaxVarintBytes + raw.size()).data();
  char* body = StoreVarint(out, raw.size());
  const size_t size = compress(body, raw.size());
  return size == 0 ? raw : std::string_view(out, body + size);
}

std::string_view CompressLz4(std::string_view raw, Scratch& scratch) {
  return CompressAfterSize(raw, scratch, [&](char* out, size_t room) {
    return static_cast<size_t>(LZ4_compress_default(raw.data(), out, static_cast<int>(raw.size()),
                                                    static_cast<int>(room)));
  });
}

// Lends this thread's zstd context. Exit handlers and other destructors may run after the thread's
// own is gone, and each of their calls gets a new one.
template <typename Context, Context* (*kCreate)(), size_t (*kFree)(Context*)>
class ZstdContext {
 public:
  ZstdContext() : owner_(is_gone_ ? own_ : ThreadsOwn()) {
    if (owner_ == nullptr) owner_.reset(kCreate());
    if (owner_ == nullptr) throw std::bad_alloc();
  }

  Context* get() const { return owner_.get(); }

 private:
  struct Free {
    void operator()(Context* context) const { kFree(context); }
  };
  struct Kept {
    ~Kept() { is_gone_ = true; }
    std::unique_ptr<Context, Free> context;
  };

  static std::unique_ptr<Context, Free>& ThreadsOwn() {
    thread_local Kept kept;
    return kept.context;
  }

  static inline thread_local bool is_gone_ = false;

  std::unique_ptr<Context, Free> own_;
  std::unique_ptr<Context, Free>& owner_;
};

// Follows a frame of `size` bytes with one that decoders skip, if that is needed to keep the ratio
// within bounds. Returns the size of both.
size_t PadZstdFrame(char* frame, size_t size, size_t raw_bytes) {
  constexpr size_t kSkippableHeaderBytes = 8;
  const size_t least = (raw_bytes + kMaxCompressionRatio - 1) / kMaxCompressionRatio;
  if (size >= least) return size;
  const size_t padding = least - size;
  StoreFixed<uint32_t>(frame + size, ZSTD_MAGIC_SKIPPABLE_START);
  StoreFixed(frame + size + 4, static_cast<uint32_t>(padding));
  std::fill_n(frame + size + kSkippableHeaderBytes, padding, '\0');
  return least + kSkippableHeaderBytes;
}

std::string_view CompressZstd(std::string_view raw, Scratch& scratch) {
  const ZstdContext<ZSTD_CCtx, ZSTD_createCCtx, ZSTD_freeCCtx> context;
  return CompressAfterSize(raw, scratch, [&](char* out, size_t room) {
    const size_t size =
        ZSTD_compressCCtx(context.get(), out, room, raw.data(), raw.size(), ZSTD_CLEVEL_DEFAULT);
    return ZSTD_isError(size) != 0 ? 0 : PadZstdFrame(out, size, raw.size());
  });
}

bool UncompressZstd(std::string_view body, std::span<char> out) {
  const ZstdContext<ZSTD_DCtx, ZSTD_createDCtx, ZSTD_freeDCtx> context;
  return ZSTD_decompressDCtx(context.get(), out.data(), out.size(), body.data(), body.size()) ==
         out.size();
}

}  // namespace

std::string_view CompressionName(Compression compression) {
  return IsKnownCompression(compression) ? kCompressionNames[static_cast<size_t>(compression)]
                                         : "unknown";
}

PackedBytes Compress(Compression compression, std::string_view raw, Scratch& scratch) {
  std::string_view packed = raw;
  if (compression == Compression::kSnappy) packed = CompressSnappy(raw, scratch);
  if (compression == Compression::kZstd) packed = CompressZstd(raw, scratch);
  if (compression == Compression::kLz4) packed = CompressLz4(raw, scratch);
  if (packed.size() >= raw.size() - raw.size() / 8) return {Compression::kNone, raw};
  return {compression, packed};
}

std::optional<size_t> UncompressedSize(const PackedBytes& packed) {
  if (packed.bytes.size() > kMaxBlockBytes) return std::nullopt;
  if (packed.compression == Compression::kNone) return packed.bytes.size();
  const uint64_t size = Decoder(packed.bytes).Varint();
  if (size == 0 || size > std::min(packed.bytes.size() * kMaxCompressionRatio, kMaxBlockBytes)) {
    return std::nullopt;
  }
  return size;
}

bool Uncompress(const PackedBytes& packed, std::span<char> out) {
  Decoder in(packed.bytes);
  in.Varint();
  switch (packed.compression) {
    case Compression::kNone:
      std::copy(packed.bytes.begin(), packed.bytes.end(), out.begin());
      return true;
    case Compression::kSnappy: {
      size_t size = 0;
      return snappy::GetUncompressedLength(packed.bytes.data(), packed.bytes.size(), &size) &&
             size == out.size() &&
             snappy::RawUncompress(packed.bytes.data(), packed.bytes.size(), out.data());
    }
    case Compression::kLz4:
      return LZ4_decompress_safe(in.rest().data(), out.data(), static_cast<int>(in.remaining()),
                                 static_cast<int>(out.size())) == static_cast<int>(out.size());
    case Compression::kZstd:
      return UncompressZstd(in.rest(), out);
  }
  return false;
}

std::optional<std::string_view> Uncompressed(const PackedBytes& packed, Scratch& scratch) {
  const std::optional<size_t> size = UncompressedSize(packed);
  if (!size) return std::nullopt;
  if (packed.compression == Compression::kNone) return packed.bytes;
  const std::span<char> out = scratch.Take(*size);
  if (!Uncompress(packed, out)) return std::nullopt;
  return std::string_view(out.data(), out.size());
}

}  // namespace winnow
