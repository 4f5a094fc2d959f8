#include <algorithm>
#include <cmath>
#include <sstream>
#include <string>

#include "db/compaction/space_picker.h"
#include "tests/support/sim_random.h"
#include "tests/support/test_util.h"
#include "util/status.h"

namespace winnow::test {
namespace {

constexpr uint64_t kMiB = 1 << 20;

// Reads lines such as these. Sizes are in MiB, and shares in percent.
//
//   run 1 table 7 size 10 values 500 dead 20 dying 5 into 3 into 4
//   file 3 live 40 dead 24 overdue 1
//   memtable 0 size 8 dead 50
SpaceAccount AccountOf(const std::string& text) {
  SpaceAccount account;
  std::istringstream words(text);
  SpaceAccount::Holding* holding = nullptr;
  RunId run = 0;
  std::string word;
  for (uint64_t number = 0; words >> word >> number;) {
    const double share = static_cast<double>(number) / 100;
    if (word == "run") run = number;
    if (word == "table")
      holding = &account.tables.emplace_back(SpaceAccount::Table{{}, run, number});
    if (word == "memtable") holding = &account.memtable;
    if (word == "file") account.value_files.push_back({number}), holding = nullptr;
    if (word == "live") account.value_files.back().live_bytes = number * kMiB;
    if (word == "dying") account.tables.back().dying_share = share;
    if (word == "into") account.tables.back().value_files.push_back(number);
    if (holding == nullptr) {
      if (word == "dead") account.value_files.back().dead_bytes = number * kMiB;
      if (word == "overdue") account.value_files.back().is_overdue = true;
      continue;
    }
    if (word == "size") holding->bytes = number * kMiB;
    if (word == "values") holding->value_bytes = number * kMiB;
    if (word == "dead") holding->dead_share = share;
    if (word == "overdue") holding->is_overdue = true;
  }
  return account;
}

constexpr SpaceRules kAtRest = {1.0 / 6, 64 * kMiB, 128 * kMiB};
constexpr SpaceRules kWhileWriting = {1, 64 * kMiB, 128 * kMiB};

std::string Pick(const std::string& text, const SpaceRules& rules = kAtRest,
                 const std::vector<RunId>& busy = {}) {
  const SpaceAccount account = AccountOf(text);
  const std::optional<SpaceJob> job = PickSpaceJob(account, rules, busy);
  if (!job) return "nothing";
  std::string said = "purge";
  for (size_t i = job->first_table; i < job->end_table; ++i)
    said += Cat(" ", account.tables[i].number);
  if (!job->value_files.empty()) said += ", collecting";
  for (const uint64_t file : job->value_files) said += Cat(" ", file);
  return Cat(said, ": frees ", std::llround(job->gain / kMiB), " for ",
             std::llround(job->cost / kMiB));
}

TEST(SpacePicker, APurgeTakesInNeighboursThatPayOnBothSides) {
  EXPECT_EQ(Pick(R"(run 1  table 1 size 10  table 2 size 10 dead 50  table 3 size 10 dead 90
                           table 4 size 10 dead 60
                    run 2  table 5 size 10 dead 50)"),
            "purge 2 3 4: frees 20 for 10");
}

TEST(SpacePicker, ALargeMergeLeavesLessRoomForDeadBytes) {
  const SpaceAccount account = AccountOf("run 1  table 1 size 1000 dead 40");
  EXPECT_LT(ExcessDeadBytes(account, 64 * kMiB), 0);
  EXPECT_GT(ExcessDeadBytes(account, 64 * kMiB, 500 * kMiB), 0);
  EXPECT_LT(ExcessDeadBytes(AccountOf("run 1  table 1 size 1000"), 64 * kMiB, 1000 * kMiB), 0);
}

TEST(SpacePicker, TakesTheBestRatioThatReachesTheThreshold) {
  const std::string tree = R"(
      run 1  table 9 size 4
      run 2  table 5 size 100 dead 40
      run 3  table 1 size 100 dead 10   table 2 size 10 dead 45)";
  EXPECT_EQ(Pick(tree), "purge 2: frees 5 for 6");
  EXPECT_EQ(Pick(tree, kAtRest, {3}), "purge 5: frees 40 for 60");
  EXPECT_EQ(Pick(tree, kAtRest, {2, 3}), "nothing");
  EXPECT_EQ(Pick(tree, kWhileWriting), "nothing");
}

TEST(SpacePicker, GoesOnThroughNeighboursThatPayUpToTheSizeOfAJob) {
  const std::string tree = R"(
      run 1  table 1 size 100 dead 100   table 2 size 100 dead 100
             table 3 size 100 dead 50    table 4 size 100 dead 50
      run 2  table 5 size 1 dead 90)";
  EXPECT_EQ(Pick(tree), "purge 1 2 3: frees 250 for 50");
  EXPECT_EQ(Pick(tree, {1.0 / 64}), "purge 1 2: frees 200 for 0");
}

TEST(SpacePicker, PricesATableByTheLargeValuesThatItPointsTo) {
  EXPECT_EQ(Pick("run 1  table 1 size 1 values 160 dead 5"), "purge 1: frees 8 for 10");
  EXPECT_EQ(Pick("run 1  table 1 size 1 values 160 dead 5", kWhileWriting), "nothing");
}

TEST(SpacePicker, CollectsManyFilesWhereOneWouldNotPayForTheTables) {
  const std::string tables = R"(
      run 1  table 1 size 50 into 11 into 12 into 13   table 2 size 50 into 12 into 13
             table 3 size 50 into 14
      file 11 live 1 dead 9  )";
  EXPECT_EQ(Pick(tables + "file 12 live 10  file 13 live 10"),
            "purge 1, collecting 11: frees 9 for 51");
  EXPECT_EQ(Pick(tables + "file 12 live 1 dead 8  file 13 live 1 dead 7", {0.2, 200 * kMiB}),
            "purge 1 2, collecting 11 12 13: frees 24 for 103");
  EXPECT_EQ(Pick(tables + "file 12 live 1 dead 8", {0.2, 200 * kMiB}), "nothing");
}

TEST(SpacePicker, TakesWhatIsOverdueAtAnyPrice) {
  EXPECT_EQ(Pick("run 1  table 1 size 100 overdue 1"), "purge 1: frees 0 for 100");
  EXPECT_EQ(Pick("run 1  table 1 size 100 into 2  file 2 live 900 dead 1 overdue 1"),
            "purge 1, collecting 2: frees 1 for 1000");
}

TEST(SpacePicker, FlushesForWhatIsDeadInTheLogOrUnderIt) {
  const auto flushes = [](const std::string& text) {
    return FlushPays(AccountOf(text), kAtRest.threshold);
  };
  EXPECT_FALSE(flushes("memtable 0 size 8 dead 5   run 1 table 1 size 100 dying 5"));
  EXPECT_TRUE(flushes("memtable 0 size 8 dead 50  run 1 table 1 size 100"));
  EXPECT_TRUE(flushes("memtable 0 size 8          run 1 table 1 size 100 dying 50"));
  EXPECT_FALSE(flushes("memtable 0 size 60         run 1 table 1 size 1 dying 50"));
}

// Each job is carried out on the account itself, in which a table needs equal parts of its files.
TEST(SpacePicker, ComesToRestWithLittleThatIsDead) {
  const uint64_t seed = TestSeed(1);
  for (uint64_t trial = seed; trial < seed + 300; ++trial) {
    SCOPED_TRACE(Cat("seed ", trial));
    SimRandom random(trial);
    SpaceAccount account;
    const uint64_t files = random.Below(20);
    for (uint64_t i = 0; i < files; ++i)
      account.value_files.push_back({i, 0, random.Below(64 * kMiB)});
    const uint64_t part = random.Between(1, 8 * kMiB);
    for (uint64_t i = 0, count = random.Between(1, 40); i < count; ++i) {
      const double dead = static_cast<double>(random.Pick({0, 0, 10, 30, 90})) / 100;
      auto& table = account.tables.emplace_back(
          SpaceAccount::Table{{random.Between(1, 64) * kMiB, 0, dead}, i / 8, i});
      for (SpaceAccount::ValueFile& file : account.value_files) {
        if (random.OneIn(2)) table.value_files.push_back(file.number), file.live_bytes += part;
      }
    }
    const auto potential = [&] {
      double left = 0;
      for (const auto& table : account.tables)
        left += table.dead_bytes() + static_cast<double>(table.value_files.size());
      return left;
    };
    std::erase_if(account.value_files, [](const auto& file) { return file.live_bytes == 0; });
    while (const std::optional<SpaceJob> job = PickSpaceJob(account, kAtRest, {})) {
      const double before = potential();
      for (size_t i = job->first_table; i < job->end_table; ++i) {
        SpaceAccount::Table& table = account.tables[i];
        table.bytes -= static_cast<uint64_t>(table.dead_bytes());
        table.dead_share = 0;
        for (SpaceAccount::ValueFile& file : account.value_files) {
          if (std::ranges::count(job->value_files, file.number) == 0 ||
              std::erase(table.value_files, file.number) == 0)
            continue;
          file.live_bytes -= part;
          file.dead_bytes += part;
        }
      }
      std::erase_if(account.value_files, [](const auto& file) { return file.live_bytes == 0; });
      ASSERT_LT(potential(), before);
    }
    double dead = 0;
    double all = 0;
    for (const auto& table : account.tables)
      dead += table.dead_bytes(), all += static_cast<double>(table.bytes);
    for (const auto& file : account.value_files) {
      dead += static_cast<double>(file.dead_bytes);
      all += static_cast<double>(file.dead_bytes + file.live_bytes);
    }
    EXPECT_LE(dead, (all - dead) / 3);
  }
}

}  // namespace

}  // namespace winnow::test
