// dbbench is run against a store that lies in one way or another, and must catch it each time.
#include <map>

#include "tests/support/test_util.h"
#include "tools/dbbench/growth.h"
#include "tools/dbbench/runner.h"

namespace winnow::tools::bench {
namespace {

enum class Lie {
  kNone,
  kLosesAKey,
  kInventsAKey,
  kFlipsABit,
  kIgnoresOverwrites,
  kIgnoresDeletes,
  kScanSkipsAKey,
  kScanChangesAKey,
  kScanEndsEarly,
  kCallsEveryRangeEmpty,
  kIgnoresTheEndOfARange,
};

Lie current_lie = Lie::kNone;
using Map = std::map<std::string, std::string, std::less<>>;

class LyingSession final : public Session {
 public:
  explicit LyingSession(Map& map) : map_(map) {}

  absl::Status Put(std::string_view key, std::string_view value) override {
    if (current_lie == Lie::kLosesAKey && key.ends_with("42")) return absl::OkStatus();
    const auto [entry, added] = map_.emplace(key, value);
    if (current_lie != Lie::kIgnoresOverwrites) entry->second = value;
    if (current_lie == Lie::kFlipsABit && key.ends_with("42")) entry->second.back() ^= 1;
    return absl::OkStatus();
  }
  absl::Status Write(std::span<const Change> changes) override {
    for (const auto& [key, value] : changes) {
      if (value) {
        WINNOW_RETURN_IF_ERROR(Put(key, *value));
      } else if (current_lie != Lie::kIgnoresDeletes) {
        map_.erase(std::string(key));
      }
    }
    return absl::OkStatus();
  }
  absl::Status Get(std::string_view key, Found& found) override {
    const auto entry = current_lie == Lie::kInventsAKey ? map_.lower_bound(key) : map_.find(key);
    found = entry == map_.end() ? std::nullopt : Found(entry->second);
    return absl::OkStatus();
  }
  absl::Status MultiGet(std::span<const std::string_view> keys, std::span<Found> found) override {
    for (size_t i = 0; i < keys.size(); ++i) WINNOW_RETURN_IF_ERROR(Get(keys[i], found[i]));
    return absl::OkStatus();
  }
  absl::Status Walk(std::optional<std::string_view> start, bool /*reverse*/,
                    Visitor visit) override {
    for (auto entry = map_.lower_bound(start.value_or("")); entry != map_.end(); ++entry) {
      std::string key = entry->first;
      if (key.ends_with("42")) {
        if (current_lie == Lie::kScanSkipsAKey) continue;
        if (current_lie == Lie::kScanEndsEarly) break;
        if (current_lie == Lie::kScanChangesAKey) key.back() = '3';
      }
      if (!visit(key, entry->second)) break;
    }
    return absl::OkStatus();
  }
  absl::Status WalkRange(std::string_view begin, std::string_view end, Visitor visit) override {
    if (current_lie == Lie::kCallsEveryRangeEmpty) return absl::OkStatus();
    if (current_lie == Lie::kIgnoresTheEndOfARange) return Walk(begin, false, visit);
    return Session::WalkRange(begin, end, visit);
  }

 private:
  Map& map_;
};

class LyingEngine final : public Engine {
 public:
  static absl::StatusOr<std::unique_ptr<Engine>> Open(const std::string&, const StoreSettings&,
                                                      OpenMode) {
    return std::make_unique<LyingEngine>();
  }
  std::unique_ptr<Session> NewSession(const SessionOptions&) override {
    return std::make_unique<LyingSession>(map_);
  }
  absl::Status Settle() override { return absl::OkStatus(); }
  absl::Status Flush() override { return absl::OkStatus(); }
  absl::Status Compact() override { return absl::OkStatus(); }
  std::string Describe() override { return ""; }

 private:
  Map map_;
};

absl::Status RunLiar(Lie lie, const Settings& settings) {
  current_lie = lie;
  const EngineType liar = {.name = "liar", .open = LyingEngine::Open};
  const test::TempDirectory scratch;
  WINNOW_ASSIGN_OR_RETURN(const KeySet keys, KeySet::Create(settings.data, true));
  Contents contents(keys, settings.data);
  WINNOW_ASSIGN_OR_RETURN(const StoreFolder folder,
                          StoreFolder::Claim(scratch.path(), liar, settings, contents));
  return RunJob({settings, liar, folder, contents}, [](const Result&) { return absl::OkStatus(); });
}

absl::Status RunAfterFill(Lie lie, const std::vector<std::string_view>& benchmarks,
                          size_t value_size) {
  Settings settings = {.data = {.key_count = 200, .value_size = value_size}};
  settings.steps.push_back({.benchmark = FindBenchmark("fillseq")});
  for (const std::string_view name : benchmarks) {
    settings.steps.push_back({.benchmark = FindBenchmark(name), .reads = 1000, .pops = 100});
  }
  return RunLiar(lie, settings);
}

void ExpectCaught(Lie lie, const std::vector<std::string_view>& benchmarks, std::string_view words,
                  size_t value_size = 100) {
  SCOPED_TRACE(benchmarks.back());
  EXPECT_OK(RunAfterFill(Lie::kNone, benchmarks, value_size));
  EXPECT_ERROR(RunAfterFill(lie, benchmarks, value_size), kDataLoss, words);
}

TEST(DbbenchChecks, CatchALostKeyOrAChangedBitInEveryKindOfRead) {
  for (const std::string_view name :
       {"readrandom", "readhot", "multireadrandom", "seekrandom", "readseq", "ycsbc", "ycsbd",
        "ycsbe", "ycsbf", "updaterandom", "readrandomwriterandom"}) {
    ExpectCaught(Lie::kLosesAKey, {name}, "wrong answer");
    ExpectCaught(Lie::kFlipsABit, {name}, "wrong value");
  }
}

TEST(DbbenchChecks, CatchAKeyThatShouldBeAbsent) {
  ExpectCaught(Lie::kInventsAKey, {"readmissing"}, "is not in the store");
  ExpectCaught(Lie::kIgnoresDeletes, {"deleterandom", "readrandom"}, "is not in the store");
  ExpectCaught(Lie::kIgnoresDeletes, {"deleterandom", "readseq"}, "out of turn");
}

TEST(DbbenchChecks, CatchAQueueThatGivesTheWrongEntry) {
  for (const Lie lie : {Lie::kLosesAKey, Lie::kFlipsABit, Lie::kIgnoresDeletes}) {
    ExpectCaught(lie, {"queue"}, "the queue does not start with");
  }
}

TEST(DbbenchChecks, CatchAGrownStoreThatInventsOrLosesKeys) {
  const Step step = {.benchmark = FindBenchmark("growth"), .grows_to = 500};
  LyingEngine engine;
  Figures figures;
  current_lie = Lie::kNone;
  ASSERT_OK(Grow(step, {}, engine, figures));
  EXPECT_OK(CheckGrownKeys(step, 1, engine, figures));
  EXPECT_ERROR(CheckGrownKeys({.grows_to = 600}, 1, engine, figures), kDataLoss, "is missing");
  current_lie = Lie::kInventsAKey;
  EXPECT_ERROR(Grow(step, {}, engine, figures), kDataLoss, "is not in the store");
}

TEST(DbbenchChecks, CatchARangeThatLosesItsKeyOrPassesItsEnd) {
  for (const KeyShape shape : {KeyShape::kRandom, KeyShape::kSparse}) {
    for (const std::string_view name : {"emptyranges", "nearranges"}) {
      const Settings settings = {.steps = {{.benchmark = FindBenchmark("fillseq")},
                                           {.benchmark = FindBenchmark(name), .reads = 10'000}},
                                 .data = {.key_count = 10'000, .key_shape = shape}};
      EXPECT_OK(RunLiar(Lie::kNone, settings));
      EXPECT_ERROR(RunLiar(Lie::kCallsEveryRangeEmpty, settings), kDataLoss, "ended before");
      EXPECT_ERROR(RunLiar(Lie::kIgnoresTheEndOfARange, settings), kDataLoss, "out of turn");
    }
  }
}

TEST(DbbenchChecks, CatchAValueFromAnEarlierRound) {
  const Settings settings = {.steps = {{.benchmark = FindBenchmark("fillseq"), .rounds = 2},
                                       {.benchmark = FindBenchmark("readseq")}},
                             .data = {.key_count = 200}};
  EXPECT_OK(RunLiar(Lie::kNone, settings));
  EXPECT_ERROR(RunLiar(Lie::kIgnoresOverwrites, settings), kDataLoss, "wrong value");
}

TEST(DbbenchChecks, CatchASeenSetThatForgetsOrInventsAKey) {
  for (const uint32_t batch_size : {1U, 10U}) {
    const Settings settings = {
        .steps = {{.benchmark = FindBenchmark("seenset"), .batch_size = batch_size}},
        .data = {.key_count = 5000, .value_size = 0}};
    EXPECT_OK(RunLiar(Lie::kNone, settings));
    EXPECT_ERROR(RunLiar(Lie::kLosesAKey, settings), kDataLoss, "is missing");
    EXPECT_ERROR(RunLiar(Lie::kInventsAKey, settings), kDataLoss, "is not in the store");
  }
}

TEST(DbbenchChecks, CatchAStaleValue) {
  ExpectCaught(Lie::kIgnoresOverwrites, {"overwrite", "readrandom"}, "wrong value");
  ExpectCaught(Lie::kIgnoresOverwrites, {"ycsba"}, "wrong value");
}

TEST(DbbenchChecks, CatchAFaultyIteratorEvenWithEmptyValues) {
  for (const size_t value_size : {0U, 100U}) {
    for (const std::string_view name : {"readseq", "seekrandom", "ycsbe"}) {
      ExpectCaught(Lie::kScanSkipsAKey, {name}, "out of turn", value_size);
      ExpectCaught(Lie::kScanChangesAKey, {name}, "out of turn", value_size);
      ExpectCaught(Lie::kScanEndsEarly, {name}, "ended before", value_size);
    }
  }
}

}  // namespace
}  // namespace winnow::tools::bench
