#include <atomic>
#include <bit>
#include <thread>

#include "tests/filter/filter_test_util.h"

namespace winnow::test {
namespace {

constexpr BloomLayout kBlocked = BloomLayout::kBlocked;

struct KnownRate {
  uint64_t bits_per_key;
  int probes;
  double classic;
  double blocked;  // 0 where none is published.
};

// The published blocked rates take every line of a given load to have the mean fill. That is a
// little hopeful, by up to 5% here, and Winnow's model allows for it.
constexpr KnownRate kKnownRates[] = {
    {4, 3, 0.147, 0},          {10, 7, 0.00819, 0.0096},    {14, 10, 0.00120, 0.0019},
    {15, 10, 0.00074, 0.0012}, {20, 14, 0.000067, 0.00022}, {20, 11, 0, 0.00019}};
constexpr uint64_t kKnownKeys = 512 * 400;

TEST(BloomSizing, FormulasGiveTheKnownRates) {
  for (const auto [bits_per_key, probes, classic, blocked] : kKnownRates) {
    const BloomSize size = {bits_per_key * kKnownKeys, probes};
    if (classic > 0) EXPECT_NEAR(BloomFalsePositiveRate(size, kKnownKeys), classic, classic * 0.01);
    if (blocked > 0) {
      EXPECT_NEAR(BloomFalsePositiveRate(size, kKnownKeys, kBlocked), blocked, blocked * 0.06);
    }
  }
}

TEST(BloomSizing, SlowMeasurementGivesTheKnownRates) {
  constexpr uint64_t kTrials = 4'000'000;
  const std::vector<std::string> items = Items(0, kKnownKeys);
  const auto expect_rate = [&](auto filter, double rate) {
    for (const std::string& item : items) filter->Add(item);
    EXPECT_NEAR(MeasuredRate(*filter, kTrials), rate, Tolerance(rate, kTrials, 0.03));
  };
  for (const auto [bits_per_key, probes, classic, blocked] : kKnownRates) {
    const BloomSize size = {bits_per_key * kKnownKeys, probes};
    if (classic > 0) expect_rate(BloomFilter::CreateWithSize(size), classic);
    if (blocked > 0) expect_rate(BlockedBloomFilter::CreateWithSize(size), blocked);
  }
}

TEST(BloomSizing, GivesTheKnownSizes) {
  EXPECT_EQ(*BloomSizeFor(1'000'000, 0.01), (BloomSize{9'585'059, 7}));
  EXPECT_NEAR(BloomSizeFor(1'000'000'000, 0.01)->bytes(), 1.2e9, 0.005e9);
  EXPECT_NEAR(BloomSizeFor(10'000'000'000, 0.01)->bytes(), 12e9, 0.05e9);
  EXPECT_NEAR(BloomSizeFor(500'000, 0.001)->bits / 5e5, 14.4, 0.05);
  EXPECT_NEAR(BloomSizeFor(500'000, 0.00001)->bits / 5e5, 24, 0.05);
  EXPECT_NEAR(BloomSizeFor(500'000, 0.01, kBlocked)->bits / 5e5, 9.9, 0.05);
  EXPECT_NEAR(BloomSizeFor(500'000, 0.001, kBlocked)->bits / 5e5, 15.5, 0.1);
}

TEST(BloomSizing, GoesFromRateToSizeAndBack) {
  for (const BloomLayout layout : {BloomLayout::kClassic, kBlocked}) {
    for (const double rate : {0.99, 0.6, 0.35, 0.1, 1e-3, 1e-9}) {
      ASSERT_OK_AND_ASSIGN(const BloomSize size, BloomSizeFor(1'000'000, rate, layout));
      EXPECT_NEAR(BloomFalsePositiveRate(size, 1'000'000, layout), rate, 0.03 * rate);
      EXPECT_NEAR(BloomCapacity(size, rate, layout), 1e6, 0.03e6) << rate;
    }
  }
}

TEST(BloomSizing, RefusesWhatNoFilterCanDo) {
  EXPECT_ERROR(BloomSizeFor(1000, 1e-30), kInvalidArgument, "64-bit hashes");
  EXPECT_ERROR(BloomSizeFor(UINT64_MAX, 0.5, kBlocked), kInvalidArgument, "64-bit hashes");
  EXPECT_ERROR(BloomFilter::CreateWithSize({0, 1}), kInvalidArgument, "bits");
  EXPECT_ERROR(BloomFilter::CreateWithSize({64, 0}), kInvalidArgument, "probes");
  EXPECT_ERROR(BlockedBloomFilter::CreateWithSize({1000, 7}), kInvalidArgument, "multiple of 512");
  EXPECT_EQ(BloomFalsePositiveRate({}, 10, kBlocked), 1);
  EXPECT_EQ(BloomCapacity({}, 0.1), 0);
}

template <typename Filter>
class BothBlooms : public testing::Test {
 protected:
  static constexpr BloomLayout kLayout =
      std::is_same_v<Filter, BloomFilter> ? BloomLayout::kClassic : kBlocked;

  static Filter Holding(const std::vector<std::string>& items, double rate = 0.01) {
    Filter filter = Filter::Create(10'000, rate).value();
    for (const std::string& item : items) filter.Add(item);
    return filter;
  }
};
using BloomTypes = testing::Types<BloomFilter, BlockedBloomFilter>;
TYPED_TEST_SUITE(BothBlooms, BloomTypes);

TYPED_TEST(BothBlooms, SlowSmallFiltersKeepToTheirModel) {
  constexpr uint64_t kFilters = 100;
  constexpr uint64_t kTrials = 4000;
  for (const uint64_t keys : {1, 10, 50, 200, 2000}) {
    const std::vector<std::string> items = Items(0, keys);
    for (const uint64_t bits_per_key : {4, 8, 12, 16, 24}) {
      const BloomSize size = {
          (keys * bits_per_key + 511) / 512 * 512,
          static_cast<int>(std::lround(0.69 * static_cast<double>(bits_per_key)))};
      double mean = 0;
      for (uint64_t seed = 0; seed < kFilters; ++seed) {
        ASSERT_OK_AND_ASSIGN(auto filter, TypeParam::CreateWithSize(size, seed));
        for (const std::string& item : items) filter.Add(item);
        mean += MeasuredRate(filter, kTrials) / kFilters;
      }
      const double rate = BloomFalsePositiveRate(size, keys, this->kLayout);
      EXPECT_NEAR(mean, rate, Tolerance(rate, kFilters * kTrials, 0.08))
          << keys << " keys at " << bits_per_key << " bits";
    }
  }
}

TYPED_TEST(BothBlooms, SlowFilterOfMoreThanFourBillionBitsLosesNothingAndFillsEvenly) {
  constexpr uint64_t kParts = 9;
  constexpr uint64_t kPartBits = uint64_t{1} << 29;  // The last part lies past bit 2^32.
  const std::vector<std::string> items = Items(0, 300'000);
  ASSERT_OK_AND_ASSIGN(auto filter, TypeParam::CreateWithSize({kParts * kPartBits, 3}));
  for (const std::string& item : items) filter.Add(item);
  EXPECT_EQ(CountFound(filter, items), items.size());

  const std::string file = filter.Serialize();
  const char* next = file.data() + file.size() - 8 - filter.memory_bytes();
  for (uint64_t part = 0; part < kParts; ++part) {
    int set_bits = 0;
    for (const char* end = next + kPartBits / 8; next < end; next += 8) {
      if (const auto word = LoadFixed<uint64_t>(next); word != 0) set_bits += std::popcount(word);
    }
    EXPECT_NEAR(set_bits, 100'000, 3000) << "part " << part;
  }
}

TYPED_TEST(BothBlooms, BatchesAgreeWithSingleCalls) {
  std::vector<std::string> items;
  for (size_t i = 0; i < 600; ++i) {
    items.push_back(std::string(i % 300, 'x') + (i < 300 ? "" : "y"));
  }
  const std::vector<std::string_view> views(items.begin(), items.end());
  for (const double rate : {0.1, 1e-6}) {
    for (const size_t count : {0, 1, 15, 16, 17, 300}) {
      const TypeParam single =
          this->Holding({items.begin(), items.begin() + static_cast<ptrdiff_t>(count)}, rate);
      TypeParam batched = this->Holding({}, rate);
      batched.AddBatch({views.data(), count});
      ASSERT_TRUE(batched.Serialize() == single.Serialize());
      const std::vector<uint8_t> answers = batched.MayContainBatch(views);
      ASSERT_EQ(answers.size(), views.size());
      for (size_t i = 0; i < views.size(); ++i) {
        ASSERT_EQ(answers[i], i < count);
        ASSERT_EQ(single.MayContain(views[i]), i < count);
        ASSERT_EQ(single.MayContainConcurrently(views[i]), i < count);
      }
    }
  }
}

TYPED_TEST(BothBlooms, ConcurrentAddsLoseNothing) {
  constexpr size_t kThreads = 4;
  const std::vector<std::string> items = Items(0, 10'000);
  TypeParam shared = this->Holding({});
  std::atomic<int> lost = 0;
  std::vector<std::jthread> threads;
  for (size_t first = 0; first < kThreads; ++first) {
    threads.emplace_back([&, first] {
      for (size_t i = first; i < items.size(); i += kThreads) {
        shared.AddConcurrently(items[i]);
        if (!shared.MayContainConcurrently(items[i])) ++lost;
      }
    });
  }
  threads.clear();
  EXPECT_EQ(lost, 0);
  EXPECT_TRUE(shared.Serialize() == this->Holding(items).Serialize());
}

TYPED_TEST(BothBlooms, UnionIsTheFilterOfBothSets) {
  TypeParam filter = this->Holding(Items(0, 6000));
  ASSERT_OK(filter.Union(this->Holding(Items(4000, 6000))));
  EXPECT_TRUE(filter.Serialize() == this->Holding(Items(0, 10'000)).Serialize());
}

TYPED_TEST(BothBlooms, IntersectionKeepsCommonItemsAndDropsMostOthers) {
  TypeParam filter = this->Holding(Items(0, 6000));
  ASSERT_OK(filter.Intersect(this->Holding(Items(4000, 6000))));
  EXPECT_EQ(CountFound(filter, Items(4000, 2000)), 2000);
  EXPECT_LT(CountFound(filter, Items(0, 4000)), 40);
}

TYPED_TEST(BothBlooms, FiltersThatDoNotMatchAreNotCombined) {
  TypeParam filter = this->Holding(Items(0, 100));
  const std::string before = filter.Serialize();
  const auto [bits, probes] = filter.size();
  for (const auto& other : {TypeParam::CreateWithSize({bits + 512, probes}),
                            TypeParam::CreateWithSize({bits, probes + 1}),
                            TypeParam::CreateWithSize({bits, probes}, 1)}) {
    EXPECT_ERROR(filter.Union(*other), kInvalidArgument, "do not match");
    EXPECT_ERROR(filter.Intersect(*other), kInvalidArgument, "do not match");
  }
  EXPECT_TRUE(filter.Serialize() == before);
}

TYPED_TEST(BothBlooms, EstimatesShowAnOverfullFilter) {
  const TypeParam filter = this->Holding(Items(0, 30'000));
  EXPECT_EQ(filter.capacity(), 10'000);
  EXPECT_NEAR(filter.EstimatedItems(), 30'000, 600);
  EXPECT_NEAR(filter.EstimatedFalsePositiveRate(), MeasuredRate(filter, 100'000), 0.01);

  ASSERT_OK_AND_ASSIGN(auto full, TypeParam::Create(1, 0.01));
  for (const std::string& item : Items(0, 5000)) full.Add(item);
  EXPECT_EQ(full.EstimatedFalsePositiveRate(), 1);
  EXPECT_GT(full.EstimatedItems(), 400);
}

TYPED_TEST(BothBlooms, ACopyIsAFilterOfItsOwn) {
  const TypeParam original = this->Holding({"old"});
  TypeParam copy = original;
  copy.Add("new");
  EXPECT_TRUE(copy.MayContain("old"));
  EXPECT_FALSE(original.MayContain("new"));
  copy = original;
  EXPECT_FALSE(copy.MayContain("new"));
}

}  // namespace
}  // namespace winnow::test
