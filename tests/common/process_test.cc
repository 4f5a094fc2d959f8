#include "tools/common/process.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <stdexcept>
#include <system_error>
#include <thread>

#include "tests/support/test_util.h"
#include "tools/common/command_line.h"
#include "tools/common/output.h"

namespace winnow::tools {
namespace {

using testing::ExitedWithCode;

TEST(ToolProcessDeathTest, PrintsIntoNoFileWhenItsStandardDescriptorsAreClosed) {
  const test::TempDirectory folder;
  const auto run = [&folder] {
    for (const int descriptor : {0, 1, 2}) close(descriptor);
    CommandLine line("tool", "A tool.");
    line.OnRun([&folder] {
      for (const char* name : {"a", "b", "c"}) creat((folder / name).c_str(), 0600);
      Stdout().Line("a result");
      PrintMessage("a warning");
      return ExitCode::kSuccess;
    });
    const char* name = "tool";
    _exit(line.Run(1, &name));
  };
  EXPECT_EXIT(run(), ExitedWithCode(2), "") << "the result could not be delivered";
  for (const char* name : {"a", "b", "c"}) EXPECT_EQ(std::filesystem::file_size(folder / name), 0);
}

template <typename Exception>
void ThrowInAnotherThread(const Exception& exception) {
  const CommandLine line("tool", "A tool.");
  SetOutOfMemoryCleanup([] { std::fputs("cleaned up; ", stderr); });
  std::thread([&exception] { throw exception; }).join();
}

TEST(ToolProcessDeathTest, CleansUpAndExitsWhenAnyThreadRunsOutOfMemory) {
  EXPECT_EXIT(ThrowInAnotherThread(std::bad_alloc()), ExitedWithCode(2),
              "cleaned up; tool: out of memory");
  const std::system_error no_thread(EAGAIN, std::generic_category());
  EXPECT_EXIT(ThrowInAnotherThread(no_thread), ExitedWithCode(2), "tool: cannot start a thread");
}

TEST(ToolProcessDeathTest, StillAbortsOnAnyOtherException) {
  EXPECT_EXIT(ThrowInAnotherThread(std::logic_error("a bug")), testing::KilledBySignal(SIGABRT),
              "a bug");
}

}  // namespace
}  // namespace winnow::tools
