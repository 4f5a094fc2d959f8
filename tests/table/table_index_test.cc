#include "table/table_index.h"

#include <algorithm>
#include <string>
#include <vector>

#include "table/file_header.h"
#include "tests/support/sim_random.h"
#include "tests/support/test_util.h"
#include "tests/table/table_bytes.h"

namespace winnow::test {
namespace {

using namespace std::string_view_literals;

std::string RandomLimit(SimRandom& random, std::string key) {
  key.append(random.Pick({0, 7, 8, 9, 700}), 'm');
  for (uint64_t left = random.Below(6); left > 0; --left) key += random.Pick({'\0', 'm', '\xff'});
  return key;
}

TEST(TableIndex, OfAnyVersionSearchesLikeTheStandardLibrary) {
  const uint64_t seed = TestSeed();
  SCOPED_TRACE(Cat("WINNOW_SEED=", seed));
  SimRandom random(seed);
  for (const size_t count : {0, 1, 2, 11, 12, 16, 17, 33, 500, 12000}) {
    const std::string prefix(random.Below(20), 'p');
    std::vector<std::string> limits(count);
    for (std::string& limit : limits) limit = RandomLimit(random, prefix);
    std::sort(limits.begin(), limits.end());
    TableIndexBuilder builder;
    std::vector<uint64_t> sizes;
    std::vector<uint64_t> offsets = {kFileHeaderBytes};
    for (const std::string& limit : limits) {
      sizes.push_back(random.OneIn(30) ? random.Pick({65535, 65536, 1 << 30})
                                       : random.Between(9, 9000));
      offsets.push_back(offsets.back() + sizes.back());
      builder.Add(sizes.back(), limit, std::nullopt);
    }
    for (const uint32_t version : {1, 2, 3}) {
      const auto index = ParseIndex(version == 1   ? Version1Index(limits, sizes)
                                    : version == 2 ? Version2Index(builder)
                                                   : builder.Finish(std::nullopt),
                                    version, {kFileHeaderBytes, offsets.back()});
      ASSERT_TRUE(index.has_value());
      ASSERT_EQ(index->block_count, count);
      for (size_t i = 0; i <= count; ++i) ASSERT_EQ(index->offsets[i], offsets[i]);
      for (size_t i = 0; i < count; ++i) ASSERT_EQ(index->limits.key(i), limits[i]);
      for (int i = 0; i < 1000; ++i) {
        const std::string key =
            RandomLimit(random, prefix.substr(random.OneIn(8) ? prefix.size() / 2 : 0));
        ASSERT_EQ(index->limits.LowerBound(key),
                  std::lower_bound(limits.begin(), limits.end(), key) - limits.begin());
        ASSERT_EQ(index->limits.UpperBound(key),
                  std::upper_bound(limits.begin(), limits.end(), key) - limits.begin());
      }
    }
    for (int bits = 0; bits <= 6; ++bits) {
      const auto index =
          ParseIndex(builder.Finish(bits), kFormatVersion, {kFileHeaderBytes, offsets.back()});
      ASSERT_TRUE(index.has_value());
      for (int i = 0; i < 200; ++i) {
        const std::string key = RandomLimit(random, prefix);
        const size_t block = std::lower_bound(limits.begin(), limits.end(), key) - limits.begin();
        ASSERT_EQ(index->SegmentFor(key), block == count ? index->segment_count() : block >> bits);
      }
    }
  }
}

TEST(TableIndex, TakesNoMoreForEachBlockWhenItsLimitsAreLonger) {
  constexpr size_t kBlocks = 2000;
  for (const size_t key_bytes : {1000, 10'000}) {
    TableIndexBuilder builder;
    for (size_t i = 0; i < kBlocks; ++i) {
      builder.Add(100, Cat(std::string(key_bytes, i < kBlocks / 2 ? 'a' : 'b'), 1000 + i), {});
    }
    const std::string stored = builder.Finish(std::nullopt);
    EXPECT_LT(stored.size(), 2 * key_bytes + 6 * kBlocks);
    const auto index = ParseIndex(stored, kFormatVersion, {0, 100 * kBlocks});
    ASSERT_TRUE(index.has_value());
    EXPECT_LT(index->memory_bytes(), 3 * key_bytes + 25 * kBlocks) << key_bytes;
  }
}

TEST(TableIndex, RefusesKeysThatASearchWouldMisread) {
  EXPECT_TRUE(PrefixCodedKeys::Parse("\0\2mp\1\1q\2\0\2\1z"sv));
  for (const std::string_view coded : {"\1\1m"sv,           // It shares with no key.
                                       "\0\2mp\3\1q"sv,     // It shares more than there is.
                                       "\0\2mp\1\1n"sv,     // It is out of order.
                                       "\0\2mp\1\0"sv,      // So is a prefix of the key before.
                                       "\0\2mp\0\2mq"sv,    // It shares more than it says.
                                       "\0\2mp\1\2q"sv}) {  // It is cut short.
    EXPECT_FALSE(PrefixCodedKeys::Parse(coded)) << testing::PrintToString(coded);
  }
}

TEST(TableIndex, RefusesSizesThatDoNotAddUpToTheData) {
  const std::string_view index = "\3\0\1m\x20"sv;
  EXPECT_TRUE(ParseIndex(index, 2, {0, 0x20}));
  EXPECT_FALSE(ParseIndex(index, 2, {0, 0x21}));
  EXPECT_FALSE(ParseIndex(index, 2, {0, 0x1f}));
  EXPECT_FALSE(ParseIndex(Cat(index, " "), 2, {0, 0x20}));
}

}  // namespace
}  // namespace winnow::test
