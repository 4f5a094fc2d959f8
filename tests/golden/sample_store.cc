#include "tests/golden/sample_store.h"

#include "db/base/environment.h"
#include "db/format/manifest.h"
#include "tests/support/sim_executor.h"
#include "util/folder.h"
#include "util/status.h"
#include "winnow/set.h"

namespace winnow::test {
namespace {

constexpr int kSampleKeys = 300;
// Each round makes one table, but for the last, which stays in the log.
constexpr int kRounds = 5;

Options RoundOptions(int round) {
  const FilterOptions filters[] = {
      {.kind = FilterKind::kRibbon,
       .prefix = PrefixRule::Delimited('\xe9'),
       .range_bits_per_key = 12},
      {.kind = FilterKind::kBloom, .prefix = PrefixRule::FixedLength(2)},
      {.kind = FilterKind::kNone},
      {.kind = FilterKind::kRibbon}};
  // One table and the log have their values in value files.
  return {.compression = static_cast<Compression>(3 - round % 4),
          .filter = filters[round % 4],
          .large_value_bytes = round >= 3 ? size_t{1} : 0};
}

// Adds one round's changes to the batch, and what they come to a day later to `contents`.
void AddRound(int round, WriteBatch& batch, std::map<std::string, std::string>& contents) {
  const std::string begin = SampleKey(130 + 20 * round);
  const std::string end = SampleKey(137 + 20 * round);
  batch.DeleteRange(begin, end);
  contents.erase(contents.lower_bound(begin), contents.lower_bound(end));
  for (int i = 0, turn = 0; i < kSampleKeys; i += 1 + 6 * round, ++turn) {
    const std::string key = SampleKey(i);
    const std::string value = Cat("value of round ", round, " \xff", i % 3);
    const int kind = turn % 8;
    if (kind == 1) batch.Delete(key);
    if (kind == 2) batch.Put(key, value, absl::Seconds(1));
    if (kind == 3) batch.Put(key, value, absl::Hours(24 * 365 * 1000));
    if (kind == 0 || kind > 3) batch.Put(key, value);
    contents[key] = value;
    if (kind == 1 || kind == 2) contents.erase(key);
  }
}

// Ends a round so that its table or log has the entries of a committed claim and of an open one.
absl::Status ChangeSetsAround(DB& db, int round, absl::FunctionRef<absl::Status()> end_round) {
  const SetOptions options = {.ttl = kSampleSetTtl, .key_rule = {{{"id", "day"}}}};
  WINNOW_ASSIGN_OR_RETURN(Set set, Set::Open(db, kSampleSet, options));
  WINNOW_ASSIGN_OR_RETURN(Set own_keys, Set::Open(db));
  WINNOW_RETURN_IF_ERROR(set.Add(Cat("added ", round)).status());
  Claim committed = set.NewClaim();
  Claim abandoned = own_keys.NewClaim();
  WINNOW_RETURN_IF_ERROR(committed.Add(Cat("committed ", round)).status());
  WINNOW_RETURN_IF_ERROR(abandoned.Add(Cat("abandoned ", round)).status());
  const Snapshot before_commit = db.GetSnapshot();
  WINNOW_RETURN_IF_ERROR(committed.Commit());
  return end_round();
}

// Only a far larger store has several merged runs, so two of the flushed tables are listed as such.
absl::Status ListMergedRuns(const std::string& path) {
  WINNOW_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(PosixFileSystem(), path));
  WINNOW_ASSIGN_OR_RETURN(Manifest manifest, LoadManifest(folder));
  for (size_t i = 1; i < 4; ++i) manifest.tables.at(i).place = Place::InMergedRun(i - 1);
  return StoreManifest(folder, manifest).status;
}

}  // namespace

std::string SampleKey(int index) {
  if (index == 0) return "";
  return Cat(std::string(1, static_cast<char>(index * 255 / (kSampleKeys - 1))), "\xe9",
             100 + index);
}

absl::Status WriteSampleStore(const std::string& path) {
  const auto clock = std::make_shared<SimClock>();
  clock->Jump(kSampleTime - clock->Now());
  std::map<std::string, std::string> contents;
  for (int round = 0; round < kRounds; ++round) {
    const Environment environment = {
        PosixFileSystem(),
        clock,
        std::make_shared<SimExecutor>(clock),
        round,
        {.block_bytes = 512, .automatic_compaction = false, .least_keys_for_symbols = 8}};
    WINNOW_ASSIGN_OR_RETURN(const auto db, OpenIn(environment, path, RoundOptions(round)));
    WriteBatch batch;
    AddRound(round, batch, contents);
    WINNOW_RETURN_IF_ERROR(db->Write(batch));
    WINNOW_RETURN_IF_ERROR(ChangeSetsAround(*db, round, [&] {
      return round == 0 ? db->Compact() : round + 1 < kRounds ? db->Flush() : absl::OkStatus();
    }));
    WINNOW_RETURN_IF_ERROR(db->Close());
  }
  WINNOW_RETURN_IF_ERROR(ListMergedRuns(path));
  return PosixFileSystem()->Remove(path + "/LOCK");  // It holds this process's id.
}

std::map<std::string, std::string> SampleContents() {
  std::map<std::string, std::string> contents;
  WriteBatch batch;
  for (int round = 0; round < kRounds; ++round) AddRound(round, batch, contents);
  return contents;
}

}  // namespace winnow::test
