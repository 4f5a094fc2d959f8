#include "db/compaction/run_builder.h"

#include <algorithm>
#include <iterator>
#include <span>
#include <string>

#include "absl/cleanup/cleanup.h"
#include "db/compaction/compaction_plan.h"
#include "util/shared_work.h"
#include "util/status.h"

namespace winnow {
namespace {

// The last table of a piece is only partly full.
constexpr uint64_t kLeastTablesInPiece = 3;
constexpr size_t kLandmarksPerPiece = 256;

// Each question goes to the tree as it is then. To keep one tree for a whole job would keep the
// files and filters that other jobs replace meanwhile.
template <typename Question>
auto AskerOf(ViewPublisher& views, std::optional<RunId> run, Question question) {
  return [&views, run, question](const auto& keys) {
    const ViewPublisher::Pin pin(views);
    const Tree& tree = *pin.view().tree;
    return (tree.*question)(keys, run ? tree.RunAfter(*run).value_or(0) : 0);
  };
}

// Into about `count` parts, with equally many of the landmarks in each.
std::vector<KeyRange> CutRange(const KeyRange& range, std::vector<std::string> landmarks,
                               size_t count) {
  std::erase_if(landmarks, [&](const std::string& key) { return !range.Contains(key); });
  std::ranges::sort(landmarks);
  std::vector<KeyRange> parts = {range};
  for (size_t i = 1; i < count && !landmarks.empty(); ++i) {
    const std::string& cut = landmarks[i * landmarks.size() / count];
    if (cut != parts.back().begin) parts.push_back({cut, std::exchange(parts.back().end, cut)});
  }
  return parts;
}

}  // namespace

// Opening each new table also checks that what was written can be read.
absl::StatusOr<std::vector<TableRef>> RunBuilder::Build(MergeInput input, RunSpec spec,
                                                        Edit& edit) const {
  spec.cancel = &cancelled_;
  CompactionStream stream(std::move(input));
  WINNOW_ASSIGN_OR_RETURN(const WrittenRun written, WriteRun(output_, stream, spec));
  // Any file that is not opened below must be removed, even if memory runs out.
  std::span<const ListedTable> tables_left = written.tables;
  std::span<const ListedValueFile> values_left = written.value_files;
  const absl::Cleanup remove_rest = [&] {
    for (const ListedTable& listed : tables_left) loader_.Discard(listed);
    for (const ListedValueFile& listed : values_left) value_loader_.Discard(listed.number);
  };
  for (; !values_left.empty(); values_left = values_left.subspan(1)) {
    const ListedValueFile& listed = values_left.front();
    WINNOW_ASSIGN_OR_RETURN(auto file, value_loader_.OpenNew(listed, output_.file_ids.store_id()));
    edit.new_value_files.push_back({std::move(file), listed.bytes});
  }
  std::vector<TableRef> tables;
  for (; !tables_left.empty(); tables_left = tables_left.subspan(1)) {
    WINNOW_ASSIGN_OR_RETURN(TableRef table, loader_.OpenNew(tables_left.front()));
    tables.push_back(std::move(table));
  }
  return tables;
}

absl::StatusOr<std::vector<TableRef>> RunBuilder::BuildInPieces(
    absl::FunctionRef<MergeInput()> make_input, const KeyRange& range, size_t most_pieces,
    RunSpec spec, Edit& edit) const {
  struct Piece {
    KeyRange range;
    std::vector<TableRef> tables = {};
    Edit edit = {};
  };
  const uint64_t least_bytes =
      std::max(kLeastTablesInPiece * TableBytesFor(spec.run_bytes, output_.tuning),
               output_.tuning.least_piece_bytes);
  const size_t count = threads_ == 1 ? 1 : std::min(spec.input_bytes / least_bytes, most_pieces);
  std::vector<Piece> pieces;
  for (KeyRange& part :
       count > 1 ? CutRange(range, make_input().landmarks(count * kLandmarksPerPiece), count)
                 : std::vector{range}) {
    pieces.push_back({std::move(part)});
  }
  const auto build = [&](Piece& piece) -> absl::Status {
    MergeInput input = make_input();
    input.range = piece.range;
    WINNOW_ASSIGN_OR_RETURN(piece.tables, Build(std::move(input), spec, piece.edit));
    return absl::OkStatus();
  };
  {
    SharedWork work(executor_);
    for (Piece& piece : std::span(pieces).subspan(1)) work.Add([&] { return build(piece); });
    WINNOW_RETURN_IF_ERROR(build(pieces.front()));
    WINNOW_RETURN_IF_ERROR(work.Finish());
  }
  std::vector<TableRef> all;
  for (Piece& piece : pieces) {
    std::ranges::move(piece.tables, std::back_inserter(all));
    std::ranges::move(piece.edit.new_value_files, std::back_inserter(edit.new_value_files));
  }
  return all;
}

OlderTables RunBuilder::TablesOlderThan(std::optional<RunId> run) const {
  return {AskerOf(views_, run, &Tree::MayHold), AskerOf(views_, run, &Tree::Overlaps)};
}

decltype(RunSpec::older_table_has) RunBuilder::GuessOfTablesOlderThan(
    std::optional<RunId> run) const {
  return AskerOf(views_, run, &Tree::SeemsToHold);
}

}  // namespace winnow
