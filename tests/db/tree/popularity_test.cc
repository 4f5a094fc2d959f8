// The widths of filters follow the queries.
#include "db/tree/popularity.h"

#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "tests/fixture/store_fixture.h"
#include "util/hash.h"

namespace winnow::test {
namespace {

TEST(Popularity, IsTheShareOfMissesOverTheShareOfKeysWithChanceLeftOut) {
  const std::vector<FilterDemand> demands(4, {.keys_in_range = 1000});
  const auto estimate = [&](std::vector<uint64_t> samples) {
    return EstimatePopularity(demands, samples);
  };
  EXPECT_THAT(estimate({0, 0, 0, 0}), testing::Each(1));
  EXPECT_THAT(estimate({91, 109, 100, 100}), testing::Each(1));
  const std::vector<double> skewed = estimate({750'000, 250'000, 0, 0});
  EXPECT_NEAR(skewed[0], 3, 0.01);
  EXPECT_NEAR(skewed[1], 1, 0.01);
  EXPECT_GT(skewed[2], 0.01);
  EXPECT_LT(skewed[2], 0.1);
}

class FilterWidths : public StoreFixture {
 protected:
  static constexpr uint64_t kKeys = 40'000;
  static constexpr uint64_t kLookups = 40'000;

  FilterWidths() {
    options_.filter.bits_per_key = 5;
    tuning_.table_bytes = 2000 * 16;
  }

  void FillCompacted() {
    Open();
    FillEven(kKeys, true, 0);
    Need(db_->Compact());
    equal_widths_ = db_->GetStats().predicted_false_reads;
  }

  // Nine in ten are in that tenth of the keys, if one is given.
  static std::string AbsentKey(std::optional<uint64_t> hot_tenth, uint64_t serial) {
    uint64_t number = Reduce(Mix(serial), kKeys);
    if (hot_tenth && serial % 10 != 0) number = (*hot_tenth * kKeys + number) / 10;
    return Cat(NumberKey(2 * number + 1), serial);
  }

  // The false reads of new absent keys, over those that equal widths give.
  double FalseReadRatio(std::optional<uint64_t> hot_tenth, uint64_t lookups = kLookups) {
    const uint64_t before = db_->GetStats().filter_false_positives;
    for (uint64_t i = 0; i < lookups; ++i) {
      if (Need(db_->Contains(AbsentKey(hot_tenth, ++serial_)))) ADD_FAILURE() << serial_;
      if (i % 500 == 0 && !options_.read_only) executor_->RunFor(absl::Milliseconds(1));
    }
    return static_cast<double>(db_->GetStats().filter_false_positives - before) /
           static_cast<double>(lookups) / equal_widths_;
  }

  double equal_widths_ = 0;
  uint64_t serial_ = 0;
};

TEST_F(FilterWidths, FollowAHotTenthAsItMovesWithinTheBudgetAndWithNoRewrite) {
  FillCompacted();
  for (const bool read_only : {false, true}) {
    options_.read_only = read_only;
    Open();
    const Image image = TakeImage();
    for (const uint64_t tenth : {2, 7}) {
      FalseReadRatio(tenth);
      EXPECT_LT(FalseReadRatio(tenth), 0.4) << "read-only: " << read_only;
      EXPECT_LE(db_->GetStats().filter_bits_per_key, 1.011 * options_.filter.bits_per_key);
    }
    FalseReadRatio(std::nullopt);
    EXPECT_LT(FalseReadRatio(std::nullopt), 1.2);
    EXPECT_TRUE(TakeImage() == image);
  }
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(FilterWidths, StayAsTheyAreUnderUniformQueries) {
  FillCompacted();
  EXPECT_NEAR(FalseReadRatio(std::nullopt, 2 * kLookups), 1, 0.07);
  EXPECT_EQ(db_->GetStats().predicted_false_reads, equal_widths_);
}

TEST_F(FilterWidths, DoNotChaseAPassThroughTheKeysInOrder) {
  FillCompacted();
  const auto pass = [&] {
    const Stats before = db_->GetStats();
    for (uint64_t i = 0; i < 2 * kKeys; ++i) {
      Need(db_->Contains(Cat(NumberKey(i | 1), i)));
      if (i % 500 == 0) executor_->RunFor(absl::Milliseconds(1));
    }
    return db_->GetStats().filter_false_positives - before.filter_false_positives;
  };
  const uint64_t first = pass();
  EXPECT_GT(first, 1000);
  EXPECT_EQ(pass(), first);
  EXPECT_EQ(db_->GetStats().predicted_false_reads, equal_widths_);
}

TEST_F(FilterWidths, AreInheritedByTheTablesOfACompaction) {
  FillCompacted();
  FalseReadRatio(4);
  ASSERT_LT(FalseReadRatio(4), 0.4);
  const std::vector<std::string> before = NamesEndingIn(".sst");
  for (uint64_t i = 0; i < kKeys; i += 100) Put(NumberKey(2 * i), "new");
  Need(db_->Compact());
  ASSERT_GT(NamesEndingIn(".sst").front(), before.back());
  // Too few for a revision.
  EXPECT_LT(FalseReadRatio(4, 5000), 0.5);
}

TEST_F(FilterWidths, StatsTellEachRunsShareOfProbesAndWhatOtherBudgetsWouldGive) {
  options_.filter.bits_per_key = 6;
  tuning_.table_bytes = 2000 * 32;
  Open();
  FillEven(kKeys, false);
  Settle();
  const Stats stats = db_->GetStats();
  FalseReadsPerAbsentKey(kKeys, kKeys);
  const Stats probed = db_->GetStats();
  for (size_t i = 0; i < stats.levels.size(); ++i) {
    EXPECT_NEAR(stats.levels[i].probe_share,
                static_cast<double>(probed.levels[i].filter_probes) /
                    static_cast<double>(probed.filter_probes),
                0.03);
  }
  for (const auto& [bits, promised] : {std::pair{3.0, stats.false_reads_at_half_memory},
                                       {12.0, stats.false_reads_at_twice_memory}}) {
    options_.filter.bits_per_key = bits;
    Open();
    Need(db_->WaitForCompaction());
    const double predicted = db_->GetStats().predicted_false_reads;
    EXPECT_NEAR(promised, predicted, 0.3 * predicted) << bits << " bits";
  }
}

TEST_F(FilterWidths, ChangeUnderConcurrentLookupsWithNoWrongAnswer) {
  FillCompacted();
  real_threads_ = true;
  tuning_.false_reads_per_revision = 1;
  tuning_.samples_per_revised_table = 1;
  for (const bool read_only : {false, true}) {
    options_.read_only = read_only;
    Open();
    std::vector<std::jthread> threads;
    for (uint64_t thread = 0; thread < 3; ++thread) {
      threads.emplace_back([this, thread] {
        for (uint64_t i = 1; i < 6000; ++i) {
          ASSERT_EQ(Get(AbsentKey(i / 2000, 3 * i + thread)), kAbsent);
          if (i % 16 == 0) {
            ASSERT_EQ(Get(NumberKey(2 * Scattered(i, kKeys))), "");
          }
        }
      });
    }
  }
}

}  // namespace
}  // namespace winnow::test
