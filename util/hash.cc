#include "util/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace winnow {

[[gnu::flatten]] uint64_t HashKey(std::string_view key) {
  return XXH3_64bits(key.data(), key.size());
}

// XXH3's own seed would derive a new secret for every long input, which costs more than this.
uint64_t Checksum(std::string_view bytes, uint64_t salt) { return HashKey(bytes) ^ Mix(salt); }

}  // namespace winnow
