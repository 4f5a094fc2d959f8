// What every kind promises, and then what the counting, scalable, cuckoo and ribbon kinds add.
#include <fstream>

#include "tests/filter/filter_test_util.h"

namespace winnow::test {
namespace {

template <typename Filter>
class EveryFilter : public testing::Test {};
TYPED_TEST_SUITE(EveryFilter, AllFilters);

TYPED_TEST(EveryFilter, LosesNoItemAtAnySizeOrRate) {
  SCOPED_TRACE(Cat("WINNOW_SEED=", TestSeed()));
  for (uint64_t count = 0; count < 5000; count += 1 + count / 8) {
    const uint64_t seed = Mix(TestSeed() + count);
    std::vector<std::string> items = Items(0, count);
    items.insert(items.end(), {"", "", std::string("\0\xff", 2), std::string(1000, '\x80')});
    const double rate = 0.9 * std::pow(0.5, seed % 28);
    ASSERT_OK_AND_ASSIGN(const auto filter, FilterOf<TypeParam>(items, rate, seed));
    ASSERT_EQ(CountFound(filter, items), items.size()) << "rate " << rate;
  }
}

TYPED_TEST(EveryFilter, OfNoItemsSaysNo) {
  ASSERT_OK_AND_ASSIGN(const auto filter, FilterOf<TypeParam>({}, 0.5));
  EXPECT_EQ(MeasuredRate(filter, 1000), 0);
  EXPECT_EQ(filter.EstimatedItems(), 0);
  EXPECT_EQ(filter.EstimatedFalsePositiveRate(), 0);
}

TYPED_TEST(EveryFilter, EstimatesItsItemsAndRate) {
  ASSERT_OK_AND_ASSIGN(const auto filter, FilterOf<TypeParam>(Items(0, 20'000), 0.02));
  EXPECT_NEAR(filter.EstimatedItems(), 20'000, 400);
  const double rate = filter.EstimatedFalsePositiveRate();
  EXPECT_NEAR(MeasuredRate(filter, 200'000), rate, Tolerance(rate, 200'000));
}

TYPED_TEST(EveryFilter, SlowKeepsItsRateOnRealWords) {
  std::ifstream file("/usr/share/dict/american-english-insane");
  std::vector<std::string> words;
  for (std::string word; std::getline(file, word);) words.push_back(word);
  if (words.empty()) GTEST_SKIP() << "needs Debian's package wamerican-insane";
  for (const double rate : {0.01, 0.001}) {
    ASSERT_OK_AND_ASSIGN(const auto filter, FilterOf<TypeParam>(words, rate));
    EXPECT_EQ(CountFound(filter, words), words.size());
    EXPECT_LE(MeasuredRate(filter, 2'000'000), 1.1 * rate);
  }
}

TYPED_TEST(EveryFilter, RefusesARateOutOfRange) {
  for (const double rate : {0.0, 1.0, -0.5, 5.0, double{NAN}, double{INFINITY}}) {
    EXPECT_ERROR(FilterOf<TypeParam>({}, rate), kInvalidArgument, "above 0 and below 1");
  }
  EXPECT_ERROR(FilterOf<TypeParam>({}, 1e-300), kInvalidArgument, "cannot");
}

TEST(Filters, SlowRefuseASizeThatCannotBeAllocated) {
  constexpr uint64_t kItems = uint64_t{1} << 52;
  EXPECT_ERROR(BloomFilter::Create(kItems, 0.1), kResourceExhausted, "cannot allocate");
  EXPECT_ERROR(BlockedBloomFilter::Create(kItems, 0.1), kResourceExhausted, "cannot allocate");
  EXPECT_ERROR(CountingBloomFilter::Create(kItems, 0.1), kResourceExhausted, "cannot allocate");
  EXPECT_ERROR(ScalableBloomFilter::Create(kItems, 0.1), kResourceExhausted, "cannot allocate");
  EXPECT_ERROR(CuckooFilter::Create(kItems, 0.1), kResourceExhausted, "cannot allocate");
  EXPECT_ERROR(CuckooFilter::Create(UINT64_MAX, 0.1), kResourceExhausted, "cannot allocate");
}

template <typename Filter>
class RemovingFilter : public testing::Test {};
using RemovingTypes = testing::Types<CountingBloomFilter, CuckooFilter>;
TYPED_TEST_SUITE(RemovingFilter, RemovingTypes);

TYPED_TEST(RemovingFilter, ForgetsOnlyWhatIsRemoved) {
  ASSERT_OK_AND_ASSIGN(auto filter, FilterOf<TypeParam>(Items(0, 10'000), 0.01));
  for (const std::string& item : Items(0, 5000)) ASSERT_TRUE(filter.Remove(item));
  EXPECT_EQ(CountFound(filter, Items(5000, 5000)), 5000);
  EXPECT_LT(CountFound(filter, Items(0, 5000)), 50);
  for (const std::string& item : Items(5000, 5000)) ASSERT_TRUE(filter.Remove(item));
  EXPECT_EQ(filter.EstimatedItems(), 0);
}

TYPED_TEST(RemovingFilter, RemovingAnAbsentItemChangesNothing) {
  ASSERT_OK_AND_ASSIGN(auto filter, FilterOf<TypeParam>(Items(0, 1000), 1e-6));
  const std::string before = filter.Serialize();
  for (const std::string& item : Items(1000, 100)) EXPECT_FALSE(filter.Remove(item));
  EXPECT_TRUE(filter.Serialize() == before);
}

TEST(CountingBloomFilter, ACounterThatOverflowsLosesNoItem) {
  // So many items in so few counters that each of the hot item's is shared.
  ASSERT_OK_AND_ASSIGN(auto filter, CountingBloomFilter::Create(10, 0.01));
  const std::vector<std::string> others = Items(0, 300);
  for (const std::string& item : others) filter.Add(item);
  for (int i = 0; i < 300; ++i) {
    filter.Add("hot");
    ASSERT_EQ(CountFound(filter, others), others.size());
  }
  for (int i = 0; i < 300; ++i) ASSERT_TRUE(filter.Remove("hot"));
  EXPECT_EQ(CountFound(filter, others), others.size());
}

TEST(ScalableBloomFilter, SlowStaysUnderItsTargetWhileItGrowsTenThousandFold) {
  constexpr double kRate = 0.01;
  ASSERT_OK_AND_ASSIGN(auto filter, ScalableBloomFilter::Create(100, kRate));
  const std::vector<std::string> items = Items(0, 1'000'000);
  size_t stages = 1;
  for (const std::string& item : items) {
    ASSERT_OK(filter.Add(item));
    if (filter.stage_count() == stages) continue;
    stages = filter.stage_count();  // Every earlier stage is as full as it will get.
    EXPECT_LT(filter.EstimatedFalsePositiveRate(), kRate);
    EXPECT_LT(MeasuredRate(filter, 200'000), kRate) << stages << " stages";
  }
  EXPECT_EQ(stages, 14);
  EXPECT_LT(MeasuredRate(filter, 200'000), kRate);
  EXPECT_EQ(CountFound(filter, items), items.size());
}

TEST(ScalableBloomFilter, DoesNotGrowForRepeatsOrWithinItsCapacity) {
  ASSERT_OK_AND_ASSIGN(auto filter, ScalableBloomFilter::Create(1000, 0.01));
  for (uint64_t i = 0; i < 5000; ++i) ASSERT_OK(filter.Add(Item(i % 1000)));
  EXPECT_EQ(filter.stage_count(), 1);
}

TEST(ScalableBloomFilter, GrowsAfterLoadingAsIfItHadNeverBeenSaved) {
  ASSERT_OK_AND_ASSIGN(auto filter, FilterOf<ScalableBloomFilter>(Items(0, 1000), 0.01));
  ASSERT_OK_AND_ASSIGN(auto loaded, ScalableBloomFilter::Parse(filter.Serialize()));
  for (const std::string& item : Items(1000, 5000)) {
    ASSERT_OK(filter.Add(item));
    ASSERT_OK(loaded.Add(item));
  }
  EXPECT_TRUE(loaded.Serialize() == filter.Serialize());
}

TEST(CuckooFilter, AnAddThatFailsLosesNothing) {
  ASSERT_OK_AND_ASSIGN(auto filter, CuckooFilter::Create(1000, 0.01));
  std::vector<std::string> added;
  for (const std::string& item : Items(0, 1400)) {
    const std::string before = filter.Serialize();
    const absl::Status status = filter.Add(item);
    if (status.ok()) {
      added.push_back(item);
    } else {
      EXPECT_ERROR(status, kResourceExhausted, "is full");
      ASSERT_TRUE(filter.Serialize() == before);
    }
  }
  EXPECT_THAT(added.size(), testing::AllOf(testing::Ge(1000), testing::Lt(1200)));
  EXPECT_EQ(filter.EstimatedItems(), added.size());
  EXPECT_EQ(CountFound(filter, added), added.size());
}

TEST(CuckooFilter, RemovingOneOfTwoCollidingItemsKeepsTheOther) {
  ASSERT_OK_AND_ASSIGN(auto filter, CuckooFilter::Create(10, 0.1));
  ASSERT_OK(filter.Add("first"));
  uint64_t twin = 0;
  while (!filter.MayContain(Item(twin))) ++twin;
  ASSERT_OK(filter.Add(Item(twin)));
  EXPECT_TRUE(filter.Remove("first"));
  EXPECT_TRUE(filter.MayContain(Item(twin)));
  EXPECT_TRUE(filter.Remove(Item(twin)));
  EXPECT_FALSE(filter.MayContain(Item(twin)));
}

TEST(CuckooFilter, SaysWhenAnItemHasTooManyCopies) {
  ASSERT_OK_AND_ASSIGN(auto filter, CuckooFilter::Create(1000, 0.01));
  for (int i = 0; i < 8; ++i) ASSERT_OK(filter.Add("again"));
  EXPECT_ERROR(filter.Add("again"), kResourceExhausted, "many times");
}

TEST(CuckooFilter, IsNotRoundedUpToAPowerOfTwo) {
  for (const uint64_t items : {500'000, 530'000, 777'777}) {
    EXPECT_NEAR(8.0 * CuckooFilter::Create(items, 0.001)->memory_bytes() / items, 13.7, 0.05);
  }
}

TEST(RibbonFilter, TakesOneBitForEachHalvingOfTheRate) {
  EXPECT_EQ(RibbonFilter::Build({"a", "b"}, 0.9)->fingerprint_bits(), 1);
  EXPECT_EQ(RibbonFilter::Build({"a", "b"}, 0.25)->fingerprint_bits(), 2);
  const std::vector<std::string> items = Items(0, 50'000);
  EXPECT_NEAR(8.0 * RibbonFilter::Build(items, 0.01)->memory_bytes() / 50'000, 7.05, 0.05);
}

TEST(RibbonFilter, CountsARepeatedItemOnce) {
  for (const uint64_t repeats : {3, 10'000}) {
    std::vector<std::string> items = Items(0, 10'000);
    for (uint64_t i = 0; i < repeats; ++i) items.push_back(Item(i));
    EXPECT_EQ(RibbonFilter::Build(items, 0.01)->EstimatedItems(), 10'000);
  }
}

}  // namespace
}  // namespace winnow::test
