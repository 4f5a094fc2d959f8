#include "util/key_search.h"

#include <utility>

namespace winnow {

KeyHeads::KeyHeads(std::string prefix, PageVector<uint64_t> heads, size_t least_summarised)
    : prefix_(std::move(prefix)), heads_(std::move(heads)) {
  if (heads_.size() < least_summarised) return;
  summary_.reserve(heads_.size() / kGroup);
  for (size_t end = kGroup; end <= heads_.size(); end += kGroup) {
    summary_.push_back(heads_[end - 1]);
  }
}

SortedKeys::SortedKeys(std::string_view prefix, std::span<const std::string_view> suffixes) {
  size_t total_bytes = 0;
  for (const std::string_view suffix : suffixes) total_bytes += suffix.size();
  bytes_.reserve(total_bytes);
  starts_.reserve(suffixes.size() + 1);
  PageVector<uint64_t> heads;
  heads.reserve(suffixes.size());
  for (const std::string_view suffix : suffixes) {
    heads.push_back(KeyHead(suffix, 0));
    starts_.push_back(bytes_.size());
    bytes_.insert(bytes_.end(), suffix.begin(), suffix.end());
  }
  starts_.push_back(bytes_.size());
  heads_ = KeyHeads(std::string(prefix), std::move(heads));
}

SortedKeys SortedKeys::Of(std::vector<std::string_view> keys) {
  if (keys.empty()) return {};
  const std::string_view prefix = keys.front().substr(0, SharedLength(keys.front(), keys.back()));
  for (std::string_view& key : keys) key.remove_prefix(prefix.size());
  return {prefix, keys};
}

}  // namespace winnow
