#include "tests/golden/sample_store.h"

#include <filesystem>

#include "db/base/environment.h"
#include "db/format/manifest.h"
#include "tests/support/sim_executor.h"
#include "util/folder.h"
#include "util/status.h"
#include "winnow/frontier.h"
#include "winnow/near_set.h"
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

absl::Status FillHashedAndNearSets(DB& db) {
  const KeyRule rule = {.normalize = {{.url = true, .letter_case = true, .space = true}},
                        .hash = true};
  WINNOW_ASSIGN_OR_RETURN(Set hashed, Set::Open(db, kSampleHashedSet, {.key_rule = rule}));
  WINNOW_RETURN_IF_ERROR(hashed.Add("http://example.com/strasse").status());
  WINNOW_ASSIGN_OR_RETURN(NearSet near, NearSet::Open(db, kSampleNearSet));
  return near.Add(SampleText(100), "the first text").status();
}

// It leaves the last task leased.
absl::Status FillFrontier(Frontier& frontier) {
  for (const std::string_view key : {"done", "failed", "retried", "leased"}) {
    WINNOW_ASSIGN_OR_RETURN(const auto task, frontier.Take({.key = key, .payload = key}));
    const Lease lease = task.value_or(Task()).lease;
    if (key == "done") WINNOW_RETURN_IF_ERROR(frontier.Done(lease));
    if (key == "failed") WINNOW_RETURN_IF_ERROR(frontier.Fail(lease, {.reason = "gone"}));
    if (key == "retried") WINNOW_RETURN_IF_ERROR(frontier.Retry(lease, absl::Hours(1)));
  }
  return frontier.Push({.key = "queued", .payload = "queued", .priority = 7, .group = "host"})
      .status();
}

// Copies the store as a kill would leave it, with its latest writes in a ring.
absl::Status CopyWhileBusy(DB& db, SimExecutor& executor, const std::string& from,
                           const std::string& to) {
  while (executor.RunOne(Executor::Lane::kLog)) {
  }
  WINNOW_ASSIGN_OR_RETURN(Frontier frontier, Frontier::Open(db, kSampleFrontier));
  WINNOW_RETURN_IF_ERROR(FillFrontier(frontier));
  std::filesystem::copy(from, to);
  return absl::OkStatus();
}

// Only a far larger store has several merged runs, so two of the flushed tables are listed as such.
// The open logs are listed as those of some other boot.
absl::Status EditManifest(const std::string& path) {
  WINNOW_ASSIGN_OR_RETURN(const Folder folder, Folder::Open(PosixFileSystem(), path));
  WINNOW_ASSIGN_OR_RETURN(Manifest manifest, LoadManifest(folder));
  for (size_t i = 1; i < 4; ++i) manifest.tables.at(i).place = Place::InMergedRun(i - 1);
  for (ListedLog& log : manifest.logs) log.boot = log.closed_bytes ? 0 : 1;
  return StoreManifest(folder, manifest).status;
}

}  // namespace

std::string SampleKey(int index) {
  if (index == 0) return "";
  return Cat(std::string(1, static_cast<char>(index * 255 / (kSampleKeys - 1))), "\xe9",
             100 + index);
}

std::string SampleText(int words) {
  std::string text;
  for (int word = 0; word < words; ++word) text += Cat("word", word, " ");
  return text;
}

absl::Status WriteSampleStore(const std::string& path) {
  const auto clock = std::make_shared<SimClock>();
  clock->Jump(kSampleTime - clock->Now());
  std::map<std::string, std::string> contents;
  const std::string live = path + ".live";
  for (int round = 0; round < kRounds; ++round) {
    const bool is_last = round + 1 == kRounds;
    Tuning tuning = {
        .block_bytes = 512, .automatic_compaction = false, .least_keys_for_symbols = 8};
    if (is_last) tuning.busy_log_bytes = 0;
    tuning.ring_bytes = 8 << 10;
    const auto executor = std::make_shared<SimExecutor>(clock);
    WINNOW_ASSIGN_OR_RETURN(
        const auto db,
        OpenIn({PosixFileSystem(), clock, executor, round, tuning}, live, RoundOptions(round)));
    WriteBatch batch;
    AddRound(round, batch, contents);
    WINNOW_RETURN_IF_ERROR(db->Write(batch));
    if (round == 1) WINNOW_RETURN_IF_ERROR(FillHashedAndNearSets(*db));
    WINNOW_RETURN_IF_ERROR(ChangeSetsAround(*db, round, [&] {
      if (is_last) return CopyWhileBusy(*db, *executor, live, path);
      return round == 0 ? db->Compact() : db->Flush();
    }));
    WINNOW_RETURN_IF_ERROR(db->Close());
  }
  std::filesystem::remove_all(live);
  WINNOW_RETURN_IF_ERROR(EditManifest(path));
  return PosixFileSystem()->Remove(path + "/LOCK");  // It holds this process's id.
}

std::map<std::string, std::string> SampleContents() {
  std::map<std::string, std::string> contents;
  WriteBatch batch;
  for (int round = 0; round < kRounds; ++round) AddRound(round, batch, contents);
  return contents;
}

}  // namespace winnow::test
