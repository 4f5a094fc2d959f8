#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "util/coding.h"

namespace winnow {

// Some integers, stored as the least (varint), a width in bits (u8), and then each one's distance
// from the least in that many bits. Both reading and writing touch up to 8 bytes past the end.
class Column {
 public:
  // So that one load holds any distance, a width above this is 64.
  static constexpr size_t kMostPackedBits = 56;

  static constexpr size_t MostBytes(size_t count) { return kMaxVarintBytes + 1 + 8 * count; }

  // Returns the end. The width is at least `least_bits`.
  static char* Store(std::span<const uint64_t> values, char* out, size_t least_bits = 0) {
    uint64_t least = values.empty() ? 0 : values.front();
    uint64_t greatest = least;
    for (const uint64_t value : values) {
      least = std::min(least, value);
      greatest = std::max(greatest, value);
    }
    size_t bits = std::max<size_t>(std::bit_width(greatest - least), least_bits);
    if (bits > kMostPackedBits) bits = 64;
    out = StoreVarint(out, least);
    *out++ = static_cast<char>(bits);
    uint64_t word = 0;
    size_t used = 0;
    for (const uint64_t value : values) {
      word |= (value - least) << used;
      StoreFixed(out, word);
      used += bits;
      out += used / 8;
      word = used == 64 ? 0 : word >> (used - used % 8);
      used %= 8;
    }
    return out + (used > 0 ? 1 : 0);
  }

  // Every one of them is `value`.
  explicit Column(uint64_t value = 0) : least_(value) {}
  // Usable only if `in` is still ok.
  [[gnu::always_inline]] Column(Decoder& in, size_t count)
      : least_(in.Varint()), bits_(in.Fixed<uint8_t>()) {
    if (bits_ > kMostPackedBits && bits_ != 64) in.Fail();
    mask_ = bits_ >= 64 ? ~uint64_t{0} : (uint64_t{1} << bits_) - 1;
    data_ = in.Bytes((count * bits_ + 7) / 8).data();
  }

  uint64_t operator[](size_t i) const {
    return least_ + (LoadFixed<uint64_t>(data_ + i * bits_ / 8) >> i * bits_ % 8 & mask_);
  }

  uint64_t least() const { return least_; }
  uint64_t most() const { return least_ + mask_; }  // That its width allows.
  size_t bits() const { return bits_; }
  const char* data() const { return data_; }

 private:
  static constexpr char kZeros[8] = {};

  uint64_t least_;
  size_t bits_ = 0;
  uint64_t mask_ = 0;
  const char* data_ = kZeros;
};

}  // namespace winnow
