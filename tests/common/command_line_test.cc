#include "tools/common/command_line.h"

#include "tests/support/test_util.h"

namespace winnow::tools {
namespace {

class CommandLineTest : public testing::Test {
 protected:
  int Run(std::vector<const char*> words) {
    CommandLine line("tool", "A tool.");
    line.Add("FILE", &files_, "");
    line.Add("--count", &count_, "");
    line.Add("--name", &name_, "");
    line.Size("--cache", &cache_bytes_, "");
    line.Flag("--sync", &sync_, "");
    line.OnRun([this] { return result_; });
    words.insert(words.begin(), "tool");
    return line.Run(static_cast<int>(words.size()), words.data());
  }

  std::vector<std::string> files_;
  int count_ = 7;
  std::optional<std::string> name_;
  uint64_t cache_bytes_ = 0;
  bool sync_ = true;
  absl::StatusOr<ExitCode> result_ = ExitCode::kSuccess;
};

TEST_F(CommandLineTest, FillsWhatIsGivenAndLeavesTheRest) {
  EXPECT_EQ(Run({"a", "--cache=2KiB", "[b,c]", "--sync=0", "--name=", "++", "--", "--name="}), 0);
  EXPECT_THAT(files_, testing::ElementsAre("a", "[b,c]", "++", "--name="));
  EXPECT_EQ(cache_bytes_, 2048);
  EXPECT_FALSE(sync_);
  EXPECT_EQ(name_, "");
  EXPECT_EQ(count_, 7);
}

TEST_F(CommandLineTest, ReadsNumbersAsWholeDecimalWords) {
  EXPECT_EQ(Run({"--count=1", "--count", "010"}), 0);
  EXPECT_EQ(count_, 10);
  for (const char* flag : {"--count=1x", "--count=1.5", "--count=", "--count=9999999999"}) {
    EXPECT_EQ(Run({flag}), 2) << flag;
  }
}

TEST_F(CommandLineTest, HelpHasItsHeadingsAndKeepsExamplesAsTheyWereWritten) {
  CommandLine line("tool", "A tool.");
  Command command = line.AddCommand("run", "Runs.");
  command.Add("FILE", &name_, "");
  command.Examples({"tool run a  # once", "tool run b"});
  const char* words[] = {"tool", "run", "--help"};
  testing::internal::CaptureStdout();
  EXPECT_EQ(line.Run(3, words), 0);
  EXPECT_THAT(
      testing::internal::GetCapturedStdout(),
      testing::MatchesRegex("Runs.\nUsage: tool run .OPTIONS. FILE\n\nArguments:\n.*\n\n"
                            "Options:\n.*\n\nExamples:\n  tool run a  # once\n  tool run b\n"));
}

TEST_F(CommandLineTest, TurnsTheResultIntoAnExitCode) {
  result_ = ExitCode::kAbsent;
  EXPECT_EQ(Run({}), 1);
  result_ = absl::NotFoundError("no such store");
  EXPECT_EQ(Run({}), 2);
  result_ = absl::DataLossError("bad checksum");
  EXPECT_EQ(Run({}), 3);
}

}  // namespace
}  // namespace winnow::tools
