#include "filter/table_filter.h"

#include <algorithm>
#include <random>

#include "tests/filter/filter_test_util.h"

namespace winnow::test {
namespace {

constexpr TableFilterKind kBloom = TableFilterKind::kBloom;
constexpr TableFilterKind kRibbon = TableFilterKind::kRibbon;

std::vector<uint64_t> RandomHashes(size_t count, std::mt19937_64& random) {
  std::vector<uint64_t> hashes(count);
  for (uint64_t& hash : hashes) hash = random();
  return hashes;
}

size_t CountMaybes(const TableFilter& filter, const std::vector<uint64_t>& hashes) {
  return std::count_if(hashes.begin(), hashes.end(),
                       [&](uint64_t hash) { return filter.MayContain(hash); });
}

class TableFilterTest : public testing::Test {
 protected:
  // Builds from a copy, so that the check does not trust what the build left of the hashes.
  static std::string Build(std::vector<uint64_t> hashes, const TableFilterSpec& spec) {
    const absl::StatusOr<std::string> block = BuildTableFilter(hashes, spec);
    EXPECT_OK(block);
    return block.value_or("");
  }

  static void ExpectAllFoundAtEveryWidth(const std::string& block,
                                         const std::vector<uint64_t>& hashes) {
    ASSERT_OK_AND_ASSIGN(const TableFilterInfo info, TableFilterInfo::Parse(block));
    for (int columns = 1; columns <= info.stored_columns; ++columns) {
      ASSERT_OK_AND_ASSIGN(const TableFilter filter, TableFilter::Load(block, columns));
      ASSERT_EQ(filter.columns(), columns);
      ASSERT_EQ(CountMaybes(filter, hashes), hashes.size()) << info.Describe(columns);
    }
  }

  TableFilterSpec RandomSpec(TableFilterKind kind) {
    return {.kind = kind,
            .bloom_bits_per_key = static_cast<double>(1 + random_() % 640) / 10,
            .ribbon_columns = static_cast<int>(1 + random_() % kMaxRibbonColumns),
            .seed = random_()};
  }

  testing::ScopedTrace trace_{__FILE__, __LINE__, Cat("WINNOW_SEED=", TestSeed())};
  std::mt19937_64 random_{TestSeed()};
};

TEST_F(TableFilterTest, LosesNoKeyAtAnySizeOrWidthWithOrWithoutDuplicates) {
  for (size_t count = 0; count < 20'000; count += 1 + count / 12) {
    std::vector<uint64_t> hashes = RandomHashes(count, random_);
    for (size_t copies = random_() % 2 * (random_() % (count + 1)); copies > 0; --copies) {
      hashes.push_back(hashes[random_() % hashes.size()]);
    }
    for (const TableFilterKind kind : {kBloom, kRibbon}) {
      ASSERT_NO_FATAL_FAILURE(ExpectAllFoundAtEveryWidth(Build(hashes, RandomSpec(kind)), hashes));
    }
  }
}

TEST_F(TableFilterTest, SlowLosesNoneOfAMillionKeysAtAnyWidth) {
  std::vector<uint64_t> hashes = RandomHashes(1'000'000, random_);
  std::copy_n(hashes.begin(), 500, hashes.end() - 500);
  ExpectAllFoundAtEveryWidth(Build(hashes, {.ribbon_columns = kMaxRibbonColumns}), hashes);
  ExpectAllFoundAtEveryWidth(Build(hashes, {.kind = kBloom}), hashes);
}

TEST_F(TableFilterTest, TakesHashesThatAreNotRandom) {
  for (const int shift : {0, 20, 48}) {
    std::vector<uint64_t> hashes = {~uint64_t{0}, SaltOf(0)};
    for (uint64_t i = 0; i < 10'000; ++i) hashes.push_back(i << shift);
    ExpectAllFoundAtEveryWidth(Build(hashes, {.ribbon_columns = 12}), hashes);
  }
}

TEST_F(TableFilterTest, DuplicatesTakeNoRoomInARibbon) {
  const std::vector<uint64_t> distinct = RandomHashes(1000, random_);
  std::vector<uint64_t> hashes(50'000, distinct[0]);
  for (int i = 0; i < 20; ++i) hashes.insert(hashes.end(), distinct.begin(), distinct.end());
  EXPECT_EQ(Build(hashes, {}).size(), Build(distinct, {}).size());
}

TEST_F(TableFilterTest, AFilterOfNoKeysCanBeProbed) {
  const std::vector<uint64_t> absent = RandomHashes(1000, random_);
  ASSERT_OK_AND_ASSIGN(const auto bloom, TableFilter::Load(Build({}, {.kind = kBloom}), 1));
  EXPECT_EQ(CountMaybes(bloom, absent), 0);
  ASSERT_OK_AND_ASSIGN(const auto ribbon, TableFilter::Load(Build({}, {}), 16));
  EXPECT_LE(CountMaybes(ribbon, absent), 3);
}

TEST_F(TableFilterTest, VectorAndPortableProbesAgree) {
  if (BestInstructionSet() == InstructionSet::kPortable) GTEST_SKIP() << "no AVX2";
  const std::vector<uint64_t> hashes = RandomHashes(2000, random_);
  std::vector<uint64_t> asked = RandomHashes(3000, random_);
  asked.insert(asked.end(), hashes.begin(), hashes.end());
  for (int width = 1; width <= kMaxRibbonColumns; ++width) {
    for (const TableFilterKind kind : {kBloom, kRibbon}) {
      std::string block =
          Build(hashes, {.kind = kind, .bloom_bits_per_key = 2.0 * width, .ribbon_columns = 32});
      // Stray bits make keys fail in single columns and probes, which absent keys never reach.
      for (size_t i = 64; i < block.size(); i += 1 + random_() % 400) {
        block[i] = static_cast<char>(block[i] ^ (1 << i % 7));
      }
      const int columns = kind == kRibbon ? width : 1;
      ASSERT_OK_AND_ASSIGN(const auto vector, TableFilter::Load(block, columns));
      ASSERT_OK_AND_ASSIGN(const auto portable,
                           TableFilter::Load(block, columns, InstructionSet::kPortable));
      for (const uint64_t hash : asked) {
        ASSERT_EQ(vector.MayContain(hash), portable.MayContain(hash)) << "width " << width;
      }
    }
  }
}

TEST_F(TableFilterTest, GivesBackEachKeysHintAtAnyWidth) {
  for (int hint_columns = 1; hint_columns <= kMaxHintColumns; ++hint_columns) {
    const std::vector<uint64_t> hashes = RandomHashes(5000, random_);
    const uint64_t mask = RibbonColumns{.hint = hint_columns}.hint_mask();
    const std::string block = Build(hashes, {.ribbon_columns = 26, .hint_columns = hint_columns});
    for (const InstructionSet set : {InstructionSet::kPortable, BestInstructionSet()}) {
      for (const int columns : {1, 5, 8, 9, 17, 26}) {
        const TableFilter hinted = TableFilter::LoadWithHints(block, columns, set).value();
        const TableFilter plain = TableFilter::Load(block, columns, set).value();
        ASSERT_FALSE(plain.has_hints());
        for (const uint64_t hash : hashes) {
          // A reader's hash has its own bits where the writer's had the hint.
          const uint64_t asked = hash ^ (random_() & mask);
          ASSERT_TRUE(hinted.MayContain(asked) && plain.MayContain(asked));
          ASSERT_EQ(hinted.Hint(hinted.Start(asked)), hash & mask) << columns;
          ASSERT_EQ(hinted.MayContain(~hash), plain.MayContain(~hash));
        }
      }
    }
  }
}

TEST_F(TableFilterTest, TakesEqualHashesWithDifferentHints) {
  std::vector<uint64_t> hashes = RandomHashes(3000, random_);
  for (size_t i = 0; i < 3000; ++i) hashes.push_back(hashes[i % 100] ^ (i % 64));
  const std::string block = Build(hashes, {.hint_columns = 6});
  EXPECT_LT(block.size(), 1.2 * 3000 * 22 / 8);
  const TableFilter filter = TableFilter::LoadWithHints(block, 16).value();
  for (const uint64_t hash : hashes) ASSERT_TRUE(filter.MayContain(hash));
}

TEST_F(TableFilterTest, ARibbonIsTheSameFromAnyOrderAndInstructionSet) {
  std::vector<uint64_t> hashes = RandomHashes(20'000, random_);
  std::string encoded[2];
  for (const InstructionSet set : {InstructionSet::kPortable, BestInstructionSet()}) {
    std::shuffle(hashes.begin(), hashes.end(), random_);
    ASSERT_OK_AND_ASSIGN(const Ribbon::Built built, Ribbon::Build(hashes, {23}, 5, set));
    built.ribbon.AppendTo(encoded[encoded[0].empty() ? 0 : 1]);
  }
  EXPECT_TRUE(encoded[0] == encoded[1]);
}

TEST_F(TableFilterTest, SlowRibbonOfHalfAMillionKeysIsWithinOnePercentOfTheBound) {
  constexpr size_t kKeys = 500'000;
  const std::string block = Build(RandomHashes(kKeys, random_), {.ribbon_columns = 20});
  ASSERT_OK_AND_ASSIGN(const TableFilterInfo info, TableFilterInfo::Parse(block));
  const std::vector<uint64_t> absent = RandomHashes(2'000'000, random_);
  for (const int columns : {4, 7, 8, 9, 10, 13, 16, 20}) {
    const double rate = info.FalsePositiveRate(columns);
    EXPECT_LT(8.0 * info.MemoryBytes(columns) / kKeys, 1.01 * std::log2(1 / rate));
    ASSERT_OK_AND_ASSIGN(const TableFilter filter, TableFilter::Load(block, columns));
    EXPECT_NEAR(1.0 * CountMaybes(filter, absent) / absent.size(), rate,
                Tolerance(rate, absent.size(), 0));
  }
}

TEST_F(TableFilterTest, SlowSmallFiltersKeepToTheirModel) {
  const std::vector<uint64_t> absent = RandomHashes(4000, random_);
  for (const TableFilterKind kind : {kBloom, kRibbon}) {
    for (const size_t keys : {1, 10, 50, 200, 2000}) {
      for (const int bits : {4, 8, 12, 16, 24}) {
        constexpr int kFilters = 100;
        double rate = 0;
        size_t maybes = 0;
        for (int i = 0; i < kFilters; ++i) {
          const std::string block =
              Build(RandomHashes(keys, random_), {kind, 1.0 * bits, bits, random_()});
          const int columns = kind == kRibbon ? bits : 1;
          rate = TableFilterInfo::Parse(block)->FalsePositiveRate(columns);
          maybes += CountMaybes(*TableFilter::Load(block, columns), absent);
        }
        const size_t trials = kFilters * absent.size();
        EXPECT_NEAR(1.0 * maybes / trials, rate, Tolerance(rate, trials, 0.08))
            << keys << " keys at " << bits << " bits";
      }
    }
  }
}

TEST_F(TableFilterTest, DifferentSeedsMakeDifferentMistakes) {
  const std::vector<uint64_t> hashes = RandomHashes(5000, random_);
  const auto one = TableFilter::Load(Build(hashes, {.seed = 1}), 4);
  const auto two = TableFilter::Load(Build(hashes, {.seed = 2}), 4);
  constexpr uint64_t kTrials = 200'000;
  double both = 0;
  for (const uint64_t hash : RandomHashes(kTrials, random_)) {
    both += one->MayContain(hash) && two->MayContain(hash) ? 1 : 0;
  }
  EXPECT_NEAR(both / kTrials, 1.0 / 256, Tolerance(1.0 / 256, kTrials));
}

TEST_F(TableFilterTest, ABlockDescribesItself) {
  const std::vector<uint64_t> hashes = RandomHashes(512, random_);
  const PrefixRule rule = PrefixRule::Delimited('\xfe', 3);
  ASSERT_OK_AND_ASSIGN(auto info, TableFilterInfo::Parse(Build(hashes, {kRibbon, 0, 13, 7, rule})));
  EXPECT_EQ(info.hash_count, 512);
  EXPECT_EQ(info.seed, 7);
  EXPECT_EQ(info.prefix, rule);
  EXPECT_EQ(info.Describe(info.stored_columns), "ribbon, 13 columns");
  EXPECT_EQ(info.MemoryBytes(0), 0);
  EXPECT_EQ(info.FalsePositiveRate(0), 1);

  ASSERT_OK_AND_ASSIGN(info, TableFilterInfo::Parse(Build(hashes, {.kind = kBloom})));
  EXPECT_EQ(info.Describe(info.stored_columns), "bloom, 10.0 bits per key");
  EXPECT_EQ(info.MemoryBytes(1), 640 + sizeof(TableFilter));
}

TEST_F(TableFilterTest, RefusesWidthsOutOfRange) {
  EXPECT_ERROR(BuildTableFilter({}, {.ribbon_columns = 33}), kInvalidArgument, "33");
  EXPECT_ERROR(BuildTableFilter({}, {.ribbon_columns = 0}), kInvalidArgument, "columns");
  EXPECT_ERROR(BuildTableFilter({}, {kBloom, NAN}), kInvalidArgument, "bits per key");
  EXPECT_ERROR(TableFilter::Load(Build({}, {}), 17), kInvalidArgument, "17 columns");
  EXPECT_ERROR(TableFilter::Load(Build({}, {.kind = kBloom}), 2), kInvalidArgument, "2 columns");
}

TEST_F(TableFilterTest, RefusesABlockOfTheWrongLengthOrAnUnknownKind) {
  for (const TableFilterKind kind : {kBloom, kRibbon}) {
    const std::string block = Build(RandomHashes(100, random_), {.kind = kind});
    for (size_t size = 0; size < block.size(); ++size) {
      ASSERT_TRUE(absl::IsDataLoss(TableFilter::Load(block.substr(0, size), 1).status())) << size;
    }
    EXPECT_ERROR(TableFilterInfo::Parse(block + "x"), kDataLoss, "size");
    for (const size_t field : {0, 1, 2}) {
      std::string unknown = block;
      unknown[field] = 9;
      EXPECT_ERROR(TableFilterInfo::Parse(unknown), kUnimplemented, "unknown");
    }
  }
}

}  // namespace
}  // namespace winnow::test
