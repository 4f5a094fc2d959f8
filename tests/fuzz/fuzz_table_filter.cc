// A table's filter block is either refused, or safe to probe with the same answers on every path.
#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "filter/table_filter.h"
#include "tests/fuzz/edit_bytes.h"

namespace winnow {
namespace {

std::vector<std::string> ValidBlocks() {
  std::vector<std::string> blocks;
  for (const size_t count : {0U, 100U, 2500U}) {
    std::vector<uint64_t> hashes(count);
    std::iota(hashes.begin(), hashes.end(), 0);
    blocks.push_back(BuildTableFilter(hashes, {.kind = TableFilterKind::kBloom}).value());
    for (const int columns : {3, 19}) {
      blocks.push_back(BuildTableFilter(hashes, {.ribbon_columns = columns}).value());
      blocks.push_back(
          BuildTableFilter(hashes, {.ribbon_columns = columns, .hint_columns = 6}).value());
    }
  }
  return blocks;
}

void ProbeBlock(const std::string& block) {
  const absl::StatusOr<TableFilterInfo> info = TableFilterInfo::Parse(block);
  if (!info.ok()) return;
  for (const int columns : {1, std::min(9, info->stored_columns), info->stored_columns}) {
    const double rate = info->FalsePositiveRate(columns);
    if (!(rate >= 0 && rate <= 1) || info->Describe(columns).empty()) std::abort();
    if (info->MemoryBytes(columns) > block.size() + 1024) std::abort();
    const TableFilter fast = TableFilter::LoadWithHints(block, columns).value();
    const TableFilter portable =
        TableFilter::LoadWithHints(block, columns, InstructionSet::kPortable).value();
    for (uint64_t hash = 0; hash < 64; ++hash) {
      if (fast.MayContain(hash) != portable.MayContain(hash)) std::abort();
      if (fast.has_hints() && fast.Hint(fast.Start(hash)) != portable.Hint(portable.Start(hash)))
        std::abort();
    }
  }
}

}  // namespace
}  // namespace winnow

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::vector<std::string> blocks = winnow::ValidBlocks();
  const winnow::Decoder input({reinterpret_cast<const char*>(data), size});
  winnow::ProbeBlock(winnow::test::EditedBytes(blocks, input));
  return 0;
}
