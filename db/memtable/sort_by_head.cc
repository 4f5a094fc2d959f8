#include "db/memtable/sort_by_head.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <utility>

namespace winnow {
namespace {

constexpr size_t kMostInsertedItems = 48;
constexpr int kDigitBits = 8;
constexpr size_t kDigits = size_t{1} << kDigitBits;

void InsertionSort(std::span<SortItem> items) {
  for (size_t sorted = 1; sorted < items.size(); ++sorted) {
    const SortItem item = items[sorted];
    size_t place = sorted;
    for (; place > 0 && items[place - 1].head > item.head; --place) items[place] = items[place - 1];
    items[place] = item;
  }
}

}  // namespace

void SortByHead(std::span<SortItem> items) {
  if (items.size() <= kMostInsertedItems) return InsertionSort(items);
  // The digit starts at the highest bit in which any two heads differ.
  uint64_t differing = 0;
  for (const SortItem& item : items) differing |= item.head ^ items.front().head;
  if (differing == 0) return;
  const int shift = std::max(64 - std::countl_zero(differing) - kDigitBits, 0);
  const auto digit_of = [shift](const SortItem& item) { return (item.head >> shift) % kDigits; };

  // For each digit, its bucket's first place that is not settled, and the end of that bucket.
  std::array<uint32_t, kDigits> next;
  std::array<uint32_t, kDigits> ends = {};
  std::array<uint8_t, kDigits> used_digits;
  size_t used_count = 0;
  for (const SortItem& item : items) ++ends[digit_of(item)];
  for (uint32_t digit = 0, end = 0; digit < kDigits; ++digit) {
    used_digits[used_count] = static_cast<uint8_t>(digit);
    used_count += ends[digit] > 0;
    next[digit] = end;
    ends[digit] = end += ends[digit];
  }
  const std::span<const uint8_t> digits(used_digits.data(), used_count);

  // Each swap settles one item. The one that it brings back waits for the next pass, so that no
  // swap depends on the one before.
  for (bool is_settled = false; !std::exchange(is_settled, true);) {
    for (const uint8_t digit : digits) {
      for (uint32_t at = next[digit], end = ends[digit]; at < end; ++at) {
        std::swap(items[at], items[next[digit_of(items[at])]++]);
      }
      is_settled &= next[digit] == ends[digit];
    }
  }

  uint32_t begin = 0;
  for (const uint8_t digit : digits) {
    if (ends[digit] - begin > 1) SortByHead(items.first(ends[digit]).subspan(begin));
    begin = ends[digit];
  }
}

}  // namespace winnow
