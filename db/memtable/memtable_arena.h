#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>

#include "table/entry.h"
#include "util/coding.h"

namespace winnow {

// Where an entry starts in its arena, in units of 8 bytes. Later entries have higher positions,
// and 0 is no entry.
using ArenaPosition = uint32_t;

// A memtable's entries, laid end to end in borrowed memory.
class MemtableArena {
 public:
  static constexpr size_t kUnitBytes = 8;
  static constexpr ArenaPosition kFirst = 1;

  // Followed by the key, the value, for an expiring kind the expiry, and any claim as a varint.
  struct Node {
    std::string_view key() const { return {reinterpret_cast<const char*>(this + 1), key_size}; }

    uint64_t tag;
    ArenaPosition next_key;  // In the same hash bucket. Read and written atomically.
    ArenaPosition older;     // The same key's previous entry.
    uint32_t key_size;
    uint32_t value_size;
  };

  explicit MemtableArena(char* memory) : memory_(memory) {}

  Node& node(ArenaPosition position) const { return *reinterpret_cast<Node*>(address(position)); }
  std::string_view key(ArenaPosition position) const { return node(position).key(); }
  Sequence sequence(ArenaPosition position) const { return TagSequence(node(position).tag); }
  char* address(ArenaPosition position) const { return memory_ + position * kUnitBytes; }

  Entry Read(ArenaPosition position) const {
    const Node& from = node(position);
    Entry entry = {from.key(),
                   {from.key().data() + from.key_size, from.value_size},
                   TagSequence(from.tag),
                   TagKind(from.tag)};
    if (IsExpiring(entry.kind)) {
      entry.expiry = LoadFixed<Micros>(entry.value.data() + entry.value.size());
    }
    if ((from.tag & kClaimedBit) != 0) entry.claim = Decoder(ClaimOf(from)).Varint();
    return entry;
  }

  void Write(ArenaPosition position, const Entry& entry) const {
    Node& to = node(position);
    to = {TagOf(entry), 0, 0, static_cast<uint32_t>(entry.key.size()),
          static_cast<uint32_t>(entry.value.size())};
    char* end = std::copy(entry.key.begin(), entry.key.end(), reinterpret_cast<char*>(&to + 1));
    end = std::copy(entry.value.begin(), entry.value.end(), end);
    if (IsExpiring(entry.kind)) StoreFixed(std::exchange(end, end + sizeof(Micros)), entry.expiry);
    if (entry.claim != 0) StoreVarint(end, entry.claim);
  }

  ArenaPosition After(ArenaPosition position) const {
    const Node& at = node(position);
    const size_t bytes =
        BytesBeforeClaim(at) + ((at.tag & kClaimedBit) != 0 ? ClaimOf(at).size() : 0);
    return position + static_cast<ArenaPosition>((bytes + kUnitBytes - 1) / kUnitBytes);
  }

 private:
  static size_t BytesBeforeClaim(const Node& node) {
    return sizeof node + node.key_size + node.value_size +
           (IsExpiring(TagKind(node.tag)) ? sizeof(Micros) : 0);
  }
  static std::string_view ClaimOf(const Node& node) {
    const char* const first = reinterpret_cast<const char*>(&node) + BytesBeforeClaim(node);
    const char* last = first;
    while ((*last & 0x80) != 0) ++last;
    return {first, last + 1};
  }

  char* memory_;
};

}  // namespace winnow
