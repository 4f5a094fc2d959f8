#include "util/random.h"

#include <sys/random.h>

#include <array>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "absl/time/clock.h"
#include "util/hash.h"

namespace winnow {

uint64_t RandomSeed() {
  // If the kernel has no randomness to give yet, the time still tells callers apart.
  auto seed = static_cast<uint64_t>(absl::GetCurrentTimeNanos());
  return getrandom(&seed, sizeof seed, GRND_NONBLOCK) > 0 ? seed : Mix(seed);
}

// A whole secret, because XXH3 only adds a seed to constants that everybody knows.
uint64_t SecretHash(std::string_view key) {
  static const auto secret = [] {
    std::array<uint64_t, XXH3_SECRET_DEFAULT_SIZE / sizeof(uint64_t)> words;
    for (uint64_t& word : words) word = RandomSeed();
    return words;
  }();
  return XXH3_64bits_withSecret(key.data(), key.size(), secret.data(), sizeof secret);
}

}  // namespace winnow
