#include "util/key_layers.h"

namespace winnow {

// Keys that are the same in their first `shared` bytes, and the step that leads to them.
struct KeyLayers::Unbuilt {
  size_t begin;
  size_t end;
  size_t shared;
  size_t step;
};

KeyLayers::KeyLayers(std::span<const std::string_view> keys) : count_(keys.size()) {
  if (keys.empty()) return;
  std::vector<Unbuilt> unbuilt;
  first_ = AddLayer(keys, {0, keys.size(), 0, 0}, unbuilt);
  while (!unbuilt.empty()) {
    const Unbuilt part = unbuilt.back();
    unbuilt.pop_back();
    const size_t start = layers_.size() + sizeof(Layer);
    layers_.resize(start);
    steps_[part.step].layer = static_cast<uint32_t>(start);
    const Layer layer = AddLayer(keys, part, unbuilt);
    StoreFixed(layers_.data() + start - sizeof(Layer), layer);
  }
  layers_ = PageVector<char>(layers_);  // These copies have no spare capacity.
  steps_ = PageVector<Step>(steps_);
  summary_ = PageVector<Head>(summary_);
}

KeyLayers::Layer KeyLayers::AddLayer(std::span<const std::string_view> keys, const Unbuilt& part,
                                     std::vector<Unbuilt>& unbuilt) {
  const std::string_view first = keys[part.begin].substr(part.shared);
  const std::string_view last = keys[part.end - 1].substr(part.shared);
  const std::string_view prefix = first.substr(0, SharedLength(first, last));
  layers_.insert(layers_.end(), prefix.begin(), prefix.end());
  Layer layer = {static_cast<uint32_t>(prefix.size()), 0, static_cast<uint32_t>(steps_.size()),
                 static_cast<uint32_t>(summary_.size())};
  if (prefix.size() == last.size()) return layer;

  const auto add_step = [this](Head head, size_t first_key) {
    steps_.push_back({static_cast<uint64_t>(head), static_cast<uint64_t>(head >> 64),
                      static_cast<uint32_t>(first_key), 0});
  };
  const size_t at = part.shared + prefix.size();
  for (size_t begin = part.begin, end = begin; begin < part.end; begin = end, ++layer.steps) {
    const Head head = HeadOf(keys[begin], at);
    while (end < part.end && HeadOf(keys[end], at) == head) ++end;
    if (keys[begin].size() > at + kHeadBytes) {
      unbuilt.push_back({begin, end, at + kHeadBytes, steps_.size()});
    }
    add_step(head, begin);
  }
  const bool is_summarised = layer.steps > kMostUnsummarised;
  for (size_t end = kGroup; is_summarised && end <= layer.steps; end += kGroup) {
    summary_.push_back(steps_[layer.first_step + end - 1].head());
  }
  for (size_t i = 0; i < (is_summarised ? kGroup : 1); ++i) add_step(~Head{0}, part.end);
  return layer;
}

}  // namespace winnow
