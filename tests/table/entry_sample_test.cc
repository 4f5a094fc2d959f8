#include "table/entry_sample.h"

#include <string>

#include "tests/fixture/store_fixture.h"

namespace winnow::test {
namespace {

// Of 64 KB of keys of that size.
std::string SampleOf(size_t key_bytes) {
  EntrySampler sampler;
  for (size_t i = 0; i < 64'000 / key_bytes; ++i) {
    const std::string key = NumberKey(i) + Noise(i, key_bytes - 12);
    sampler.Add({key, {}, i + 1, EntryKind::kPut}, static_cast<double>(key_bytes));
  }
  return std::move(sampler).Encode();
}

TEST(EntrySample, StandsForAllTheBytesAndStaysSmallThoughKeysAreLong) {
  for (const size_t key_bytes : {20, 200, 1000}) {
    const std::string sample = SampleOf(key_bytes);
    double bytes = 0;
    ForEachSampled(sample, [&](const Entry&, double more) { bytes += more; });
    EXPECT_NEAR(bytes, 64'000, 20'000) << key_bytes;
    EXPECT_LT(sample.size(), 2200) << key_bytes;
  }
}

}  // namespace
}  // namespace winnow::test
