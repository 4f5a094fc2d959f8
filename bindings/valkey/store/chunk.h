// A chunk is some items of a set, in the form in which they leave a node: in an RDB file, a dump, a
// rewritten AOF or a slot migration. For each item it has three varints and then some bytes:
//
//   expiry | bytes shared with the item before | count of other bytes | the other bytes
//
// If the item has a value, 2^53 is added to the expiry, and the value's size and bytes follow.
// The server's files and dumps have checksums of their own, so a chunk has none.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "winnow/set.h"

namespace winnow::valkey {

// Milliseconds since 1970.
using Expiry = uint64_t;
inline constexpr Expiry kNoExpiry = 0;
inline constexpr Expiry kMaxExpiry = Expiry{1} << 52;

absl::Time TimeOf(Expiry expiry);
Expiry ExpiryOf(const Member& member);

using ChunkSink = absl::FunctionRef<void(std::string_view chunk)>;

// Puts members in chunks, of which none is empty.
class ChunkWriter {
 public:
  // `sink` must outlive this.
  explicit ChunkWriter(ChunkSink sink) : sink_(sink) {}

  void Add(const Member& member);
  void Finish();

 private:
  const ChunkSink sink_;
  std::string bytes_;
  std::string last_item_;
  size_t weight_ = 0;
};

// Members that own their bytes.
class MemberList {
 public:
  // Its item is `prefix` and then the member's.
  void Add(const Member& member, std::string_view prefix = {});
  // They last until the next Add.
  std::vector<Member> members() const;
  std::vector<std::string_view> items() const;
  size_t size() const { return shapes_.size(); }
  size_t bytes() const { return bytes_.size(); }

 private:
  struct Shape {
    size_t item_bytes;
    size_t value_bytes;
    std::optional<absl::Time> expiry;
  };

  std::string bytes_;
  std::vector<Shape> shapes_;
};

// Throws for a chunk that no writer makes. What a chunk can expand to is bounded by its size, so it
// always fits in one write.
MemberList ReadChunk(std::string_view chunk);

}  // namespace winnow::valkey
