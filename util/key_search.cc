#include "util/key_search.h"

#include <utility>

namespace winnow {
namespace {

KeyHeads HeadsOf(std::span<const std::string_view> keys) {
  const size_t skip = SharedLength(keys.front(), keys.back());
  PageVector<uint64_t> heads;
  heads.reserve(keys.size());
  for (const std::string_view key : keys) heads.push_back(KeyHead(key, skip));
  return {std::string(keys.front().substr(0, skip)), std::move(heads)};
}

}  // namespace

KeyHeads::KeyHeads(std::string prefix, PageVector<uint64_t> heads, size_t least_summarised)
    : prefix_(std::move(prefix)), heads_(std::move(heads)) {
  if (heads_.size() < least_summarised) return;
  summary_.reserve(heads_.size() / kGroup);
  for (size_t end = kGroup; end <= heads_.size(); end += kGroup) {
    summary_.push_back(heads_[end - 1]);
  }
}

SortedKeys SortedKeys::Of(std::span<const std::string_view> keys) {
  SortedKeys sorted;
  if (keys.empty()) return sorted;
  sorted.heads_ = HeadsOf(keys);
  const size_t skip = sorted.prefix().size();
  size_t total_bytes = 0;
  for (const std::string_view key : keys) total_bytes += key.size() - skip;
  sorted.bytes_.reserve(total_bytes);
  sorted.starts_.reserve(keys.size() + 1);
  for (const std::string_view key : keys) {
    sorted.starts_.push_back(sorted.bytes_.size());
    sorted.bytes_.insert(sorted.bytes_.end(), key.begin() + skip, key.end());
  }
  sorted.starts_.push_back(sorted.bytes_.size());

  const std::span<const uint64_t> heads = sorted.heads_.heads();
  size_t most = 0;
  for (size_t first = 0, end = 0; first < heads.size(); first = end) {
    while (end < heads.size() && heads[end] == heads[first]) ++end;
    // A key that ends within its head ties with keys that do not start as it does.
    if (end - first <= most || keys[first].size() < skip + sizeof(uint64_t)) continue;
    most = end - first;
    sorted.first_tied_ = first;
  }
  if (most > 2) sorted.tied_ = HeadsOf(keys.subspan(sorted.first_tied_, most));
  return sorted;
}

}  // namespace winnow
