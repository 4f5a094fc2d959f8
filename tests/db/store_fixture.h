#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "db/base/environment.h"
#include "tests/support/sim_executor.h"
#include "tests/support/sim_file_system.h"
#include "tests/support/test_util.h"
#include "util/hash.h"
#include "winnow/db.h"

namespace winnow::test {

inline constexpr std::string_view kAbsent = "(absent)";

inline std::string NumberKey(uint64_t number) { return Cat(absl::Dec(number, absl::kZeroPad12)); }

// Visits 0 to count - 1 once each, far from in order. `count` is not a multiple of the prime.
inline uint64_t Scattered(uint64_t i, uint64_t count) { return i * 2654435761 % count; }

// Bytes that do not compress.
inline std::string Noise(uint64_t seed, size_t bytes) {
  std::string noise;
  while (noise.size() < bytes) noise += Cat(absl::Hex(Mix(Mix(seed + 1) + noise.size())));
  return noise.substr(0, bytes);
}

// A store in memory, whose background work runs only while a test waits for it.
class StoreFixture : public testing::Test {
 protected:
  absl::Status TryOpen() {
    db_.reset();
    executor_ = std::make_shared<SimExecutor>(clock_);
    WINNOW_ASSIGN_OR_RETURN(
        db_, OpenIn({files_, clock_, real_threads_ ? nullptr : executor_, ++seed_, tuning_},
                    "/store", options_));
    return absl::OkStatus();
  }
  void Open() { ASSERT_OK(TryOpen()); }
  void OpenWithoutCompaction() {
    tuning_.automatic_compaction = false;
    Open();
  }

  void Put(std::string_view key, std::string_view value, const WriteOptions& options = {}) {
    ASSERT_OK(db_->Put(key, value, options));
  }
  void Flush() { ASSERT_OK(db_->Flush()); }
  void Settle() {
    Flush();
    ASSERT_OK(db_->WaitForCompaction());
  }

  // Puts the even numbers below 2 * count, so that odd ones are absent but within range.
  void Fill(uint64_t count, bool in_order, size_t value_bytes = 20) {
    for (uint64_t i = 0; i < count; ++i) {
      const uint64_t number = 2 * (in_order ? i : Scattered(i, count));
      Put(NumberKey(number), Noise(number, value_bytes));
      if (i % 64 == 0) executor_->RunDue();
    }
  }

  std::string Get(std::string_view key, const Snapshot* snapshot = nullptr) {
    const DB::GetResult result = db_->Get(key, {snapshot});
    return result.ok() ? result->value_or(std::string(kAbsent)) : result.status().ToString();
  }

  // "a=1 b=2 ", after checking that a backward scan agrees.
  std::string Scan(const IteratorOptions& options = {}) {
    const auto iterator = db_->NewIterator(options);
    std::vector<std::string> forward;
    std::deque<std::string> backward;
    for (iterator->SeekToFirst(); iterator->Valid(); iterator->Next()) {
      forward.push_back(Cat(iterator->key(), "=", iterator->value(), " "));
    }
    for (iterator->SeekToLast(); iterator->Valid(); iterator->Prev()) {
      backward.push_front(Cat(iterator->key(), "=", iterator->value(), " "));
    }
    EXPECT_OK(iterator->status());
    EXPECT_TRUE(std::ranges::equal(forward, backward));
    return absl::StrJoin(forward, "");
  }

  // Looks up odd numbers below 2 * count.
  double FalseReadsPerAbsentKey(uint64_t count, uint64_t lookups) {
    const uint64_t before = db_->GetStats().filter_false_positives;
    for (uint64_t i = 0; i < lookups; ++i) {
      EXPECT_EQ(Get(Cat(NumberKey(2 * (i % count) + 1), i / count)), kAbsent);
    }
    return static_cast<double>(db_->GetStats().filter_false_positives - before) /
           static_cast<double>(lookups);
  }

  uint64_t TableCount() {
    uint64_t tables = 0;
    for (const LevelStats& level : db_->GetStats().levels) tables += level.tables;
    return tables;
  }

  const std::shared_ptr<SimFileSystem> files_ = std::make_shared<SimFileSystem>();
  const std::shared_ptr<SimClock> clock_ = std::make_shared<SimClock>();
  std::shared_ptr<SimExecutor> executor_;
  bool real_threads_ = false;
  uint64_t seed_ = 0;
  Options options_ = {.write_buffer_size = 256 << 10, .block_cache_size = 0};
  Tuning tuning_;
  std::unique_ptr<DB> db_;
};

}  // namespace winnow::test
