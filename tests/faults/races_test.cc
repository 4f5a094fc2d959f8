// Things that happen in the middle of a call, placed there through the clock and the file system.
#include <functional>
#include <map>

#include "db/db_parts.h"
#include "tests/fixture/store_fixture.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

// Runs `interruption` once, when it is next read.
class InterruptedClock final : public Clock {
 public:
  absl::Time Now() override {
    const absl::Time before = now;
    if (interruption) std::exchange(interruption, nullptr)();
    return tells_earlier_time ? before : now;
  }

  absl::Time now = absl::FromUnixSeconds(1000);
  std::function<void()> interruption;
  bool tells_earlier_time = false;  // As if it had been read just before the interruption.
};

using Races = FaultFixture;

TEST_F(Races, AKeyThatIsRenewedInTimeNeverLooksExpiredToASlowReader) {
  const auto clock = std::make_shared<InterruptedClock>();
  Environment environment = NewEnvironment();
  environment.clock = clock;
  ASSERT_OK_AND_ASSIGN(db_, OpenIn(environment, kStore, options_));
  const std::map<std::string, std::function<bool()>> reads = {
      {"Get", [&] { return Need(db_->Get("lease")).has_value(); }},
      {"MultiGet", [&] { return Need(db_->MultiGet({"lease"}).at(0)).has_value(); }},
      {"Explain", [&] { return Need(db_->Explain("lease")).found; }},
      {"scan", [&] { return Need(ScanAll(*db_)).contains("lease"); }},
      {"CompareAndSwap", [&] { return Need(db_->CompareAndSwap("lease", "mine", "mine")); }},
  };
  for (const auto& [name, finds_it] : reads) {
    for (const bool in_table : {false, true}) {
      ASSERT_OK(db_->Put("lease", "mine", {.ttl = absl::Seconds(1)}));
      ASSERT_OK(in_table ? db_->Flush() : absl::OkStatus());
      clock->interruption = [&] {
        EXPECT_OK(db_->Put("lease", "mine", {.ttl = absl::Hours(1)}));
        clock->now += absl::Seconds(2);
      };
      EXPECT_TRUE(finds_it()) << name;
      ASSERT_EQ(clock->interruption, nullptr);
    }
  }
}

TEST_F(Races, TheFirstLargeValueIsFoundByAReaderThatPinnedItsViewJustBefore) {
  Open();
  Put("small", "");
  Reader& reader = *PartsOf(*db_)->reader;
  std::string found;
  EXPECT_OK(reader.WithScope(nullptr, [&](ReadScope scope) {
    Put("large", Noise(1, 5000));
    ++scope.sequence;  // As if it had been read only now.
    return reader.FindIn(scope, "large", true,
                         [&](const Lookup& lookup) { found = lookup.value(); });
  }));
  EXPECT_EQ(found, Noise(1, 5000));
}

TEST_F(Races, TwoKeysWithOneExpiryAreSeenTogetherOrNotAtAll) {
  const auto clock = std::make_shared<InterruptedClock>();
  clock->tells_earlier_time = true;
  Environment environment = NewEnvironment();
  environment.clock = clock;
  environment.tuning.automatic_compaction = false;
  ASSERT_OK_AND_ASSIGN(db_, OpenIn(environment, kStore, options_));
  const std::map<std::string, std::function<size_t()>> counts = {
      {"MultiGet",
       [&] {
         const auto both = db_->MultiGet({"a", "z"});
         return size_t{Need(both[0]).has_value()} + Need(both[1]).has_value();
       }},
      {"scan", [&] { return Need(ScanAll(*db_)).size(); }},
  };
  for (const auto& [name, count] : counts) {
    for (const char* key : {"a", "z"}) {
      Put(key, "", {.ttl = absl::Seconds(1)});
      Flush();
    }
    clock->interruption = [&] {
      clock->now += absl::Seconds(2);
      EXPECT_OK(db_->Compact("a", "b"));
    };
    EXPECT_NE(count(), 1) << name;
    ASSERT_EQ(clock->interruption, nullptr);
    ASSERT_OK(db_->Compact());
  }
}

// A listing of a large folder may miss a name that is being replaced.
TEST_F(Races, AReaderIsNotMisledByAListingThatMissesTheManifest) {
  Open();
  ASSERT_OK(FillTable(0, 10));
  const std::string manifest = files_->Contents(PathOf("MANIFEST"));
  files_->Erase(PathOf("MANIFEST"));
  files_->SetHook([&](const FileCall& call) {
    if (call.kind != FileCall::kList) files_->SetContents(PathOf("MANIFEST"), manifest);
    return std::nullopt;
  });
  ASSERT_OK_AND_ASSIGN(const auto reader, OpenIn(NewEnvironment(), kStore, {.read_only = true}));
  EXPECT_TRUE(Holds(*reader, acknowledged_));
  files_->ClearFaults();
}

TEST_F(Races, ANewStoreSurvivesPowerLossInFoldersThatNobodySynced) {
  for (const char* folder : {"/a", "/a/b", "/a/b/c"}) ASSERT_OK(files_->CreateDirectory(folder));
  ASSERT_OK_AND_ASSIGN(db_, OpenIn(NewEnvironment(), "/a/b/c/store", options_));
  Put("key", "value", {.sync = true});
  LosePower(1, Survival::kNothing);
  ASSERT_OK_AND_ASSIGN(db_, OpenIn(NewEnvironment(), "/a/b/c/store", options_));
  EXPECT_TRUE(HoldsAcknowledged());
}

}  // namespace
}  // namespace winnow::test
