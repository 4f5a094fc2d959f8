// Little-endian integers and varints, as every Winnow file stores them.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace winnow {

static_assert(std::endian::native == std::endian::little, "Winnow needs a little-endian machine");

inline constexpr size_t kMaxVarintBytes = 10;

template <typename Integer>
Integer LoadFixed(const char* bytes) {
  Integer value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <typename Integer>
void StoreFixed(char* bytes, Integer value) {
  std::memcpy(bytes, &value, sizeof value);
}

template <typename Integer>
void AppendFixed(std::string& out, Integer value) {
  char bytes[sizeof value];
  StoreFixed(bytes, value);
  out.append(bytes, sizeof value);
}

// Writes seven bits a byte, lowest first, and returns the end.
inline char* StoreVarint(char* out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
  *out++ = static_cast<char>(value);
  return out;
}

inline void AppendVarint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

// Appends the length as a varint, then the bytes.
inline void AppendSized(std::string& out, std::string_view bytes) {
  AppendVarint(out, bytes.size());
  out.append(bytes);
}

// Reads what the functions above wrote, from bytes that cannot be trusted. A read past the end
// yields zero or nothing and clears ok() for good, so a parser may check once after several reads.
class Decoder {
 public:
  Decoder() = default;
  explicit Decoder(std::string_view bytes) : next_(bytes.data()), end_(next_ + bytes.size()) {}

  bool ok() const { return ok_; }
  bool empty() const { return next_ == end_; }
  // True if all the bytes were read, and no more.
  bool finished() const { return ok_ && empty(); }
  size_t remaining() const { return static_cast<size_t>(end_ - next_); }
  std::string_view rest() const { return {next_, remaining()}; }

  template <typename Integer>
  Integer Fixed() {
    const std::string_view bytes = Bytes(sizeof(Integer));
    return bytes.empty() ? Integer{} : LoadFixed<Integer>(bytes.data());
  }

  [[gnu::always_inline]] uint64_t Varint() {
    if (next_ != end_ && static_cast<uint8_t>(*next_) < 0x80) [[likely]] {
      return static_cast<uint8_t>(*next_++);
    }
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && next_ != end_; shift += 7) {
      const uint64_t byte = static_cast<uint8_t>(*next_++);
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    Fail();
    return 0;
  }

  [[gnu::always_inline]] std::string_view Bytes(uint64_t count) {
    if (count > remaining()) [[unlikely]] {
      Fail();
      return {};
    }
    next_ += count;
    return {next_ - count, count};
  }

  [[gnu::always_inline]] std::string_view Sized() { return Bytes(Varint()); }

  void Fail() {
    ok_ = false;
    next_ = end_;
  }

 private:
  const char* next_ = nullptr;
  const char* end_ = nullptr;
  bool ok_ = true;
};

}  // namespace winnow
