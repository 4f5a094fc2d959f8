// Assertions on Status, scratch folders, and seeds.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "util/status.h"

namespace winnow::test {

inline const absl::Status& StatusOf(const absl::Status& status) { return status; }
template <typename Value>
const absl::Status& StatusOf(const absl::StatusOr<Value>& result) {
  return result.status();
}

testing::AssertionResult IsOk(const absl::Status& status);
testing::AssertionResult IsError(const absl::Status& status, absl::StatusCode code,
                                 std::string_view words);

// Runs `body(0)` to `body(count - 1)`, each on a thread of its own, and waits for them all.
void RunThreads(int count, const std::function<void(int)>& body);

// A new empty folder, removed with all that it holds.
class TempDirectory {
 public:
  // With no parent, it is in the usual place for temporary files.
  explicit TempDirectory(const std::string& parent = "");
  TempDirectory(const TempDirectory&) = delete;
  ~TempDirectory();

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return Cat(path_, "/", name); }

 private:
  std::string path_;
};

// The value of an environment variable, or `fallback` if it is not set.
uint64_t NumberFromEnvironment(const char* name, uint64_t fallback);

// $WINNOW_SEED if it is set, otherwise `fallback`. Put it in a SCOPED_TRACE, so a failure shows it.
uint64_t TestSeed(uint64_t fallback = 1);

}  // namespace winnow::test

#define ASSERT_OK(result) ASSERT_TRUE(::winnow::test::IsOk(::winnow::test::StatusOf(result)))
#define EXPECT_OK(result) EXPECT_TRUE(::winnow::test::IsOk(::winnow::test::StatusOf(result)))

// EXPECT_ERROR(db.Put(...), kInvalidArgument, "words in the message");
#define EXPECT_ERROR(result, code, words) \
  EXPECT_TRUE(                            \
      ::winnow::test::IsError(::winnow::test::StatusOf(result), absl::StatusCode::code, words))

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define ASSERT_OK_AND_ASSIGN(target, expression)          \
  auto WINNOW_JOIN(test_result, __LINE__) = (expression); \
  ASSERT_OK(WINNOW_JOIN(test_result, __LINE__));          \
  target = *std::move(WINNOW_JOIN(test_result, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
