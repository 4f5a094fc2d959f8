#include "filter/remix_sort.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "filter/remix.h"

namespace winnow {
namespace {

// Copies `from` to `to` in order of `digit(hash)`, which is below `ends.size()`. Leaves in `ends`
// where each digit's hashes end, and returns the most hashes that share a digit.
template <typename Digit>
size_t Distribute(std::span<const uint64_t> from, uint64_t* to, std::vector<size_t>& ends,
                  Digit digit) {
  for (const uint64_t hash : from) ++ends[digit(hash)];
  size_t total = 0;
  size_t most = 0;
  for (size_t& count : ends) {
    most = std::max(most, count);
    total += std::exchange(count, total);
  }
  for (const uint64_t hash : from) to[ends[digit(hash)]++] = hash;
  return most;
}

void SortNearlySorted(std::span<uint64_t> hashes, uint64_t salt) {
  uint64_t greatest = 0;
  for (size_t i = 0; i < hashes.size(); ++i) {
    const uint64_t value = Remix(hashes[i], salt);
    if (value < greatest) {
      for (size_t j = i; j > 0 && Remix(hashes[j - 1], salt) > value; --j) {
        std::swap(hashes[j - 1], hashes[j]);
      }
    }
    greatest = std::max(greatest, value);
  }
}

}  // namespace

uint64_t SortByRemix(std::span<uint64_t> hashes, uint64_t salt, std::span<uint64_t> scratch) {
  // The top bits cut the hashes into parts that fit the cache; the next bits nearly sort each part.
  const int part_bits = std::clamp(static_cast<int>(std::bit_width(hashes.size())) - 11, 1, 12);
  std::vector<size_t> part_ends(size_t{1} << part_bits);
  Distribute(hashes, scratch.data(), part_ends,
             [=](uint64_t hash) { return Remix(hash, salt) >> (64 - part_bits); });

  std::vector<size_t> ends;
  size_t begin = 0;
  for (const size_t end : part_ends) {
    const std::span<uint64_t> part = hashes.subspan(begin, end - begin);
    const size_t digits = std::min(2 * part.size() + 1, size_t{1} << 18);
    ends.assign(digits, 0);
    const size_t most =
        Distribute(scratch.subspan(begin, part.size()), part.data(), ends,
                   [=](uint64_t hash) { return Reduce(Remix(hash, salt) << part_bits, digits); });
    if (most <= 32) {
      SortNearlySorted(part, salt);
    } else {  // Many duplicates could make insertion quadratic.
      std::sort(part.begin(), part.end(),
                [=](uint64_t a, uint64_t b) { return Remix(a, salt) < Remix(b, salt); });
    }
    begin = end;
  }

  uint64_t distinct = hashes.empty() ? 0 : 1;
  for (size_t i = 1; i < hashes.size(); ++i) distinct += hashes[i] != hashes[i - 1] ? 1U : 0U;
  return distinct;
}

}  // namespace winnow
