#include "table/block_finder.h"

#include <algorithm>
#include <optional>
#include <string>

#include "table/cell.h"
#include "util/running_checksum.h"

namespace winnow {
namespace {

// A cell says how long it is. Any other block ends where the bytes since its start match the
// checksum that follows them.
class BlockFinder {
 public:
  BlockFinder(std::string_view bytes, uint64_t identity)
      : bytes_(bytes), identity_(identity), steps_left_(64 * bytes.size() + (32 << 20)) {}

  std::vector<FoundBlock> FindAll() {
    std::vector<FoundBlock> blocks;
    uint64_t expected = kFileHeaderBytes;
    for (uint64_t begin = expected; begin < bytes_.size() && steps_left_ > 0; ++begin) {
      const bool is_guess = begin != expected;
      std::optional<uint64_t> end = FindEndOfCell(begin, is_guess);
      const bool is_cell = end.has_value();
      if (!is_cell && (!is_guess || MayBeTrailer(begin - kBlockTrailerBytes, is_guess))) {
        end = FindEnd(begin, is_guess);
      }
      if (!end) continue;
      blocks.push_back({{begin, *end}, is_cell});
      expected = *end;
      begin = *end - 1;
    }
    return blocks;
  }

 private:
  // Past damage the start of a block must be guessed too. That is quadratic, so it looks only for
  // blocks of known kinds up to this size, and the whole search has a limit on its steps.
  static constexpr uint64_t kGuessedBlockBytes = 16 << 10;

  bool MayBeTrailer(uint64_t offset, bool is_guess) const {
    const char tag = bytes_[offset];
    const std::optional<Section> section = SectionOfTag(tag);
    const bool is_tag = section ? !is_guess || IsKnownSection(*section)
                                : IsKnownCompression(static_cast<Compression>(tag));
    return is_tag && LoadFixed<uint64_t>(&bytes_[offset + 1]) != 0;
  }

  std::optional<uint64_t> FindEndOfCell(uint64_t begin, bool is_guess) {
    constexpr uint64_t kBytesHashedInAStep = 16;
    const std::string_view rest = bytes_.substr(begin);
    const uint64_t head_bytes = Cell::StoredHeadBytes(rest);
    if (head_bytes > rest.size() || (is_guess && head_bytes > kGuessedBlockBytes)) {
      return std::nullopt;
    }
    steps_left_ -= std::min(steps_left_, head_bytes / kBytesHashedInAStep);
    const auto head = CheckedCellPart(rest.substr(0, head_bytes), identity_ + begin);
    Cell cell;
    if (!head || !cell.Parse(WithSlack(*head, head_), &any_symbols_) ||
        cell.stored_value_bytes() > rest.size() - head_bytes) {
      return std::nullopt;
    }
    return begin + head_bytes + cell.stored_value_bytes();
  }

  std::optional<uint64_t> FindEnd(uint64_t begin, bool is_guess) {
    const uint64_t reach =
        is_guess ? std::min(begin + kGuessedBlockBytes, bytes_.size()) : bytes_.size();
    checksum_.Restart();
    uint64_t added = begin;
    for (uint64_t tag = begin; tag + kBlockTrailerBytes <= reach && steps_left_ > 0; ++tag) {
      --steps_left_;
      if (!MayBeTrailer(tag, is_guess)) continue;
      checksum_.Add(bytes_.substr(added, tag + 1 - added));
      added = tag + 1;
      if (checksum_.Value(identity_ + begin) == LoadFixed<uint64_t>(&bytes_[added])) {
        return tag + kBlockTrailerBytes;
      }
    }
    return std::nullopt;
  }

  const std::string_view bytes_;
  const uint64_t identity_;
  uint64_t steps_left_;
  RunningChecksum checksum_;
  std::string head_;
  const Symbols any_symbols_;
};

}  // namespace

std::vector<FoundBlock> FindBlocks(std::string_view bytes, uint64_t identity) {
  return BlockFinder(bytes, identity).FindAll();
}

}  // namespace winnow
