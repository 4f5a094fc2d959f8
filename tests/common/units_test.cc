#include "tools/common/units.h"

#include "tests/support/test_util.h"
#include "tools/common/progress.h"

namespace winnow::tools {
namespace {

TEST(ParseSize, KnowsBinaryAndDecimalUnits) {
  const std::pair<const char*, uint64_t> sizes[] = {
      {"0", 0},       {"4096", 4096},     {"64MiB", 64 << 20},        {"64 mib", 64 << 20},
      {"1.5k", 1536}, {"2MB", 2'000'000}, {"1TiB", uint64_t{1} << 40}};
  for (const auto& [text, bytes] : sizes) EXPECT_EQ(ParseSize(text).value_or(1), bytes) << text;
  for (const char* text : {"", "MiB", "-1", "1x", "1e3", "nan", "inf", "99999999TiB"}) {
    EXPECT_ERROR(ParseSize(text), kInvalidArgument, "not a size") << text;
  }
}

TEST(ParseDuration, NeedsAUnitAndAPositiveTime) {
  EXPECT_EQ(*ParseDuration("1h30m"), absl::Minutes(90));
  EXPECT_EQ(*ParseDuration("1d12h"), absl::Hours(36));
  EXPECT_EQ(*ParseDuration("0.5d"), absl::Hours(12));
  for (const char* text : {"", "60", "0s", "-1h", "1d-1h", "inf", "soon"}) {
    EXPECT_ERROR(ParseDuration(text), kInvalidArgument, "with a unit") << text;
  }
}

TEST(Units, FormatForPeople) {
  EXPECT_EQ(FormatSize(1023), "1023 B");
  EXPECT_EQ(FormatSize((1 << 20) - 1), "1.0 MiB");
  EXPECT_EQ(FormatSize(UINT64_MAX), "16.0 EiB");
  EXPECT_EQ(FormatCount(100), "100");
  EXPECT_EQ(FormatCount(1234567), "1,234,567");
  EXPECT_EQ(FormatElapsed(absl::Seconds(125)), "2 min 5 s");
  EXPECT_EQ(CountOf(1, "row"), "1 row");
  EXPECT_EQ(CountOf(1000, "entry", "entries"), "1,000 entries");
}

TEST(Progress, ShowsABarOnlyWhenTheTotalIsKnown) {
  EXPECT_EQ(Progress("loading", 400, "rows").Render(100, 2000, absl::Seconds(2)),
            "loading [####............]  25%  2,000 rows  1,000/s  6.0 s left");
  EXPECT_EQ(Progress("loading", std::nullopt, "rows").Render(100, 2000, absl::Seconds(2)),
            "loading  2,000 rows  1,000/s");
}

}  // namespace
}  // namespace winnow::tools
