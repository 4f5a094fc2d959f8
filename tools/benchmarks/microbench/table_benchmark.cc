// A present key in one warm table of URLs, with its checksum verified, beside a hash set.
#include <unistd.h>

#include <filesystem>
#include <memory>
#include <optional>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_format.h"
#include "filter/table_filter.h"
#include "table/block_reader.h"
#include "table/table_builder.h"
#include "tools/benchmarks/microbench/workload.h"

namespace winnow::microbench {
namespace {

constexpr size_t kUrlLookups = 1'000'000;
constexpr int kUrlFilterColumns = 10;

// They sort as their numbers do.
std::string Url(uint64_t number) {
  constexpr const char* kEndings[] = {"/", ".html", "?ref=feed", "/comments"};
  return absl::StrFormat("https://www.example.com/articles/%07d/page-%03d%s", number / 500,
                         number % 500 * 2, kEndings[Mix(number) % std::size(kEndings)]);
}

std::vector<std::string> RandomUrls(uint64_t below, size_t count) {
  std::vector<std::string> urls(count);
  for (size_t i = 0; i < count; ++i) urls[i] = Url(Reduce(Mix(~i), below));
  return urls;
}

std::shared_ptr<const SymbolCoder> CoderFor(uint64_t urls) {
  KeySample sample(32);
  for (size_t stretch = 0; stretch < sample.size(); ++stretch) {
    for (size_t i = 0; i < 32; ++i) sample[stretch].push_back(Url(stretch * urls / 32 + i));
  }
  return SymbolCoder::Train(sample);
}

// Its file has no name.
absl::StatusOr<Table> TableOfUrls(uint64_t urls, Compression compression) {
  const std::string path = std::filesystem::temp_directory_path() / Cat("microbench-", getpid());
  const std::shared_ptr<FileSystem> files = PosixFileSystem();
  WINNOW_ASSIGN_OR_RETURN(std::unique_ptr<WritableFile> file, files->CreateFile(path));
  const absl::Cleanup remove = [&] { unlink(path.c_str()); };
  TableBuilder builder(
      std::move(file), {1, 2, 3},
      {.compression = compression, .write_bytes = kHugePageBytes, .coder = CoderFor(urls)});
  for (uint64_t i = 0; i < urls; ++i) {
    WINNOW_RETURN_IF_ERROR(builder.Add({Url(i), {}, 1 + Reduce(Mix(i), urls)}));
  }
  WINNOW_RETURN_IF_ERROR(builder.Finish());
  return Table::Open(*files, path);
}

enum class Way : uint8_t { kHinted, kBisected, kUnmapped, kWholeBlocks };

void PresentKeyInTable(benchmark::State& state, Way way) {
  const auto urls = static_cast<uint64_t>(state.range(0));
  absl::StatusOr<Table> table =
      TableOfUrls(urls, way == Way::kWholeBlocks ? Compression::kZstd : Compression::kLz4);
  if (!Require(state, table.status())) return;
  if (way != Way::kUnmapped) table->Map(Inheritance::kNone);
  const absl::StatusOr<std::string> block = table->ReadSection(Section::kFilter);
  if (!Require(state, block.status())) return;
  const auto filter = way == Way::kBisected ? TableFilter::Load(*block, kUrlFilterColumns)
                                            : TableFilter::LoadWithHints(*block, kUrlFilterColumns);
  if (!Require(state, filter.status())) return;

  BlockReader reader;
  const auto holds = [&](std::string_view key) {
    const TableFilter::Probe probe = filter->Start(HashKey(key));
    filter->FetchTail(probe);
    table->index().PrefetchBlocksFor(key);
    if (!filter->Finish(probe)) return false;
    const auto place = BlockReader::Place::Of(
        *table, key, filter->has_hints() ? std::optional(filter->Hint(probe)) : std::nullopt);
    place.FetchBlock(*table);
    Entry found;
    return reader.Find(*table, place, key, kMaxSequence, found).value_or(Match::kNone) ==
           Match::kFound;
  };
  const std::vector<std::string> keys = RandomUrls(urls, kUrlLookups);
  for ([[maybe_unused]] auto iteration : state) {
    if (!Require(state, std::ranges::all_of(keys, holds), "a key was not found")) return;
  }
  ReportTimeEach(state, "per_key", keys.size());
  state.counters["bytes_per_key"] = Ratio(table->file_bytes(), urls);
}

void PresentKeyInHashSet(benchmark::State& state) {
  const auto urls = static_cast<uint64_t>(state.range(0));
  absl::flat_hash_set<std::string> set;
  for (uint64_t i = 0; i < urls; ++i) set.insert(Url(i));
  const auto holds = [&](const std::string& key) { return set.contains(key); };
  const std::vector<std::string> keys = RandomUrls(urls, kUrlLookups);
  for ([[maybe_unused]] auto iteration : state) {
    if (!Require(state, std::ranges::all_of(keys, holds), "a key was not found")) return;
  }
  ReportTimeEach(state, "per_key", keys.size());
}

void TwoTableSizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgName("keys")->Arg(500'000)->Arg(5'000'000)->Iterations(3);
}
BENCHMARK_CAPTURE(PresentKeyInTable, hinted, Way::kHinted)->Apply(TwoTableSizes);
BENCHMARK_CAPTURE(PresentKeyInTable, bisected, Way::kBisected)->Apply(TwoTableSizes);
BENCHMARK_CAPTURE(PresentKeyInTable, unmapped, Way::kUnmapped)->Apply(TwoTableSizes);
BENCHMARK_CAPTURE(PresentKeyInTable, zstd_blocks, Way::kWholeBlocks)->Apply(TwoTableSizes);
BENCHMARK(PresentKeyInHashSet)->Apply(TwoTableSizes);

// Only the search of a full cell, which is in the processor's cache.
void PresentKeyInCell(benchmark::State& state, InstructionSet set) {
  const std::shared_ptr<const SymbolCoder> coder = CoderFor(kUrlLookups);
  CellBuilder builder(coder.get());
  for (size_t i = 0; i < kGroupEntries; ++i) {
    builder.Add({Url(i), {}, 1}, i == 0 ? 0 : SharedLength(Url(i - 1), Url(i)), true);
  }
  Cell cell;
  if (!Require(state, cell.Parse(builder.EncodeHead({}), &coder->symbols()), "bad cell")) return;
  const auto holds = [&](std::string_view key) {
    return cell.Search(key, kMaxSequence, set).match == Match::kFound;
  };
  const std::vector<std::string> keys = RandomUrls(kGroupEntries, 50'000);
  for ([[maybe_unused]] auto iteration : state) {
    if (!Require(state, std::ranges::all_of(keys, holds), "a key was not found")) return;
  }
  ReportTimeEach(state, "per_key", keys.size());
}
BENCHMARK_CAPTURE(PresentKeyInCell, best, BestInstructionSet());
BENCHMARK_CAPTURE(PresentKeyInCell, portable, InstructionSet::kPortable);

}  // namespace
}  // namespace winnow::microbench
