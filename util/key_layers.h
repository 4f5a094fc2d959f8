#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include <vector>
#include "util/coding.h"
#include "util/keys.h"
#include "util/page_buffer.h"
#include "util/prefetch.h"

namespace winnow {

// Finds a key's place among sorted keys by comparing integers, however long their shared parts are.
//
// A layer has the prefix that its keys share, and their distinct heads: the 15 bytes that come
// next. The keys that go on past one head have a layer of their own.
class KeyLayers {
 public:
  // The index of the first key that is not less than some key, and of the first that is greater.
  struct Bounds {
    size_t lower;
    size_t upper;
  };

  KeyLayers() = default;
  // The keys are in order, and have less than 4 GiB in all.
  explicit KeyLayers(std::span<const std::string_view> keys);

  bool empty() const { return count_ == 0; }
  size_t memory_bytes() const {
    return layers_.capacity() + sizeof(Step) * steps_.capacity() +
           sizeof(Head) * summary_.capacity();
  }

  // Starts to fetch what Find needs of the first layer. Returns a guess at where its answer lies.
  Bounds Prefetch(std::string_view key) const {
    if (first_.steps <= kMostUnsummarised) return {0, 0};
    const Step* const group = GroupOf(first_, HeadOf(key, first_.prefix_bytes));
    FetchLines(group, (kGroup + 1) * sizeof(Step));
    const auto first = static_cast<size_t>(group - steps_.data());
    return first_.steps == count_ ? Bounds{first, first + kGroup} : Bounds{0, 0};
  }

  [[gnu::always_inline]] Bounds Find(std::string_view key) const {
    Bounds within = {0, count_};
    Layer layer = first_;
    for (size_t at = 0, start = 0;; at += kHeadBytes) {
      const std::string_view prefix(layers_.data() + start, layer.prefix_bytes);
      const std::string_view rest(key.data() + at, key.size() - at);
      const size_t same = SharedLength(rest, prefix);
      if (same < prefix.size() || layer.steps == 0) {
        const int order = CompareAfterShared(rest, prefix, same);
        return {order <= 0 ? within.lower : within.upper, order < 0 ? within.lower : within.upper};
      }
      const Head head = HeadOf(key, at += same);
      const Step* step = GroupOf(layer, head);
      step += CountBelow(step, layer.steps <= kMostUnsummarised ? layer.steps : kGroup, head);
      if (step->head() != head) return {step->first_key, step->first_key};
      within = {step->first_key, step[1].first_key};
      if (step->layer == 0) return within;
      layer = LoadFixed<Layer>(layers_.data() + step->layer - sizeof(Layer));
      start = step->layer;
    }
  }

 private:
  // The bytes, padded with zeros, and then their number, which is 16 if the key goes on.
  using Head = __uint128_t;
  static constexpr size_t kHeadBytes = 15;
  // A large layer is searched through a summary of each group's last head.
  static constexpr size_t kGroup = 8;
  static constexpr size_t kMostUnsummarised = 32;

  struct Step {
    Head head() const { return Head{high} << 64 | low; }

    uint64_t low;
    uint64_t high;
    uint32_t first_key;
    uint32_t layer;  // Where the prefix of its layer starts, or 0 if its key ends here.
  };

  // Greater steps than any key's follow the last. A layer with no steps has one key: its prefix.
  struct Layer {
    uint32_t prefix_bytes = 0;
    uint32_t steps = 0;
    uint32_t first_step = 0;
    uint32_t first_summary = 0;
  };

  [[gnu::always_inline]] static Head HeadOf(std::string_view key, size_t at) {
    const size_t left = key.size() - std::min(at, key.size());
    const uint64_t high = left > 0 ? __builtin_bswap64(WordAt(key, at)) : 0;
    const uint64_t low = left > 8 ? __builtin_bswap64(WordAt(key, at + 8)) : 0;
    return Head{high} << 64 | (low & ~uint64_t{0xff}) | std::min(left, kHeadBytes + 1);
  }

  static Head HeadIn(const Step& step) { return step.head(); }
  static Head HeadIn(Head head) { return head; }
  // Free of branches, which would be mispredicted half the time. `count` is at least 1.
  template <typename Element>
  [[gnu::always_inline]] static size_t CountBelow(const Element* elements, size_t count,
                                                  Head head) {
    size_t low = 0;
    for (; count > 1; count -= count / 2) {
      low += (count / 2) & -size_t{HeadIn(elements[low + count / 2 - 1]) < head};
    }
    return low + (HeadIn(elements[low]) < head);
  }

  [[gnu::always_inline]] const Step* GroupOf(const Layer& layer, Head head) const {
    const Step* const steps = steps_.data() + layer.first_step;
    if (layer.steps <= kMostUnsummarised) return steps;
    return steps +
           kGroup * CountBelow(summary_.data() + layer.first_summary, layer.steps / kGroup, head);
  }

  struct Unbuilt;
  // Adds the prefix, and the steps, whose own layers it leaves in `unbuilt`.
  Layer AddLayer(std::span<const std::string_view> keys, const Unbuilt& part,
                 std::vector<Unbuilt>& unbuilt);

  size_t count_ = 0;
  Layer first_;
  PageVector<char> layers_;  // The first one's prefix, and then each other Layer with its own.
  PageVector<Step> steps_;
  PageVector<Head> summary_;
};

}  // namespace winnow
