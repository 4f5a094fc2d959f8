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

}  // namespace winnow
