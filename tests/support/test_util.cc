#include "tests/support/test_util.h"

#include <cstdlib>
#include <filesystem>
#include <thread>
#include <vector>

namespace winnow::test {

testing::AssertionResult IsOk(const absl::Status& status) {
  return status.ok() ? testing::AssertionSuccess() : testing::AssertionFailure() << status;
}

testing::AssertionResult IsError(const absl::Status& status, absl::StatusCode code,
                                 std::string_view words) {
  if (status.code() == code && MessageOf(status).find(words) != std::string_view::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << "got \"" << status << "\", wanted " << code << " with \"" << words << "\"";
}

void RunThreads(int count, const std::function<void(int)>& body) {
  std::vector<std::jthread> threads;
  threads.reserve(static_cast<size_t>(count));
  for (int i = 0; i < count; ++i) threads.emplace_back(body, i);
}

TempDirectory::TempDirectory(const std::string& parent)
    : path_(Cat(parent.empty() ? std::filesystem::temp_directory_path().string() : parent,
                "/winnow-test-XXXXXX")) {
  if (mkdtemp(path_.data()) == nullptr) ADD_FAILURE() << "cannot create " << path_;
}

TempDirectory::~TempDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

uint64_t NumberFromEnvironment(const char* name, uint64_t fallback) {
  const char* text = std::getenv(name);
  return text == nullptr ? fallback : std::strtoull(text, nullptr, 10);
}

uint64_t TestSeed(uint64_t fallback) { return NumberFromEnvironment("WINNOW_SEED", fallback); }

}  // namespace winnow::test
