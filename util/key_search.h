// Searching sorted keys by comparing integers, not strings.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "util/keys.h"
#include "util/page_buffer.h"
#include "util/prefetch.h"

namespace winnow {

// The prefix that some sorted keys share, and each key's head after it. The keys themselves stay
// with the caller, and are looked at only where heads tie.
class KeyHeads {
 public:
  KeyHeads() = default;
  // Fewer than `least_summarised` heads are expected to stay in cache without a summary.
  KeyHeads(std::string prefix, PageVector<uint64_t> heads, size_t least_summarised = 512);

  const std::string& prefix() const { return prefix_; }
  std::span<const uint64_t> heads() const { return heads_; }
  size_t memory_bytes() const { return 8 * (heads_.capacity() + summary_.capacity()); }

  // Starts to fetch the heads that a search for `key` needs.
  void Prefetch(std::string_view key) const { FetchGroup(KeyHead(key, prefix_.size())); }
  // The same, and also their counterparts in an array with an element for each head.
  template <typename Element>
  void Prefetch(std::string_view key, const Element* beside) const {
    const std::span<const uint64_t> group = FetchGroup(KeyHead(key, prefix_.size()));
    FetchLines(beside + (group.data() - heads_.data()), group.size() * sizeof(Element));
  }

  // How many keys are less than `key`, or with kOrEqual, not greater. `suffix_at(i)` gives key i
  // without the prefix.
  template <bool kOrEqual, typename SuffixAt>
  size_t CountLess(std::string_view key, const SuffixAt& suffix_at) const {
    if (const size_t shared = SharedLength(key, prefix_); shared < prefix_.size()) {
      return CompareKeys(key, prefix_) < 0 ? 0 : heads_.size();
    }
    const uint64_t head = KeyHead(key, prefix_.size());
    size_t low = CountLessHeads(head);
    if (low == heads_.size() || heads_[low] != head) [[likely]] {
      return low;
    }
    key.remove_prefix(prefix_.size());
    const auto is_less = [&](size_t i) {
      return i < heads_.size() && heads_[i] == head && CompareKeys(suffix_at(i), key) < kOrEqual;
    };
    size_t step = 1;
    for (; is_less(low + step - 1); step *= 2) low += step;
    for (step /= 2; step > 0; step /= 2) low += is_less(low + step - 1) ? step : 0;
    return low;
  }

  // False only if no key is in [begin, end). It looks at the heads alone.
  bool MayHaveWithin(std::string_view begin, std::string_view end) const {
    if (!begin.starts_with(prefix_) || !end.starts_with(prefix_)) return true;
    const size_t first = CountLessHeads(KeyHead(begin, prefix_.size()));
    return first < heads_.size() && heads_[first] <= KeyHead(end, prefix_.size());
  }

 private:
  // A long array is searched through a summary of each group's last head. The summary stays in
  // cache, and a group's few lines are fetched together, so a search waits for memory once.
  static constexpr size_t kGroup = 32;

  // Free of branches, which would be mispredicted half the time.
  static size_t CountBelow(std::span<const uint64_t> values, uint64_t limit) {
    if (values.empty()) return 0;
    size_t low = 0;
    for (size_t count = values.size(); count > 1; count -= count / 2) {
      low += (count / 2) & -size_t{values[low + count / 2 - 1] < limit};
    }
    return low + (values[low] < limit);
  }

  // The heads among which `head` belongs.
  std::span<const uint64_t> FetchGroup(uint64_t head) const {
    if (summary_.empty()) return heads_;
    const size_t first = CountBelow(summary_, head) * kGroup;
    const auto group = heads().subspan(first, std::min(kGroup, heads_.size() - first));
    FetchLines(group.data(), group.size_bytes());
    return group;
  }

  size_t CountLessHeads(uint64_t head) const {
    const std::span<const uint64_t> group = FetchGroup(head);
    return static_cast<size_t>(group.data() - heads_.data()) + CountBelow(group, head);
  }

  std::string prefix_;
  PageVector<uint64_t> heads_;
  PageVector<uint64_t> summary_;
};

}  // namespace winnow
