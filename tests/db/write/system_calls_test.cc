// Counts a real thread's system calls, by tracing it.
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "tests/fixture/store_fixture.h"

namespace winnow::test {
namespace {

// Runs `phases` in a child, which calls its argument to begin each. Returns the calls of the
// child's own thread in each phase, or nothing if it may not be traced.
std::vector<uint64_t> CountSystemCalls(const std::function<void(void (*)())>& phases) {
  const pid_t child = fork();
  if (child == 0) {
    if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) != 0) _exit(0);
    phases([] { raise(SIGUSR1); });
    _exit(0);
  }
  std::vector<uint64_t> stops;
  int status = 0;
  while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
    if (WSTOPSIG(status) == SIGUSR1) stops.push_back(0);
    if (WSTOPSIG(status) != SIGUSR1 && WSTOPSIG(status) != SIGTRAP) kill(child, SIGKILL);
    ++stops.back();
    ptrace(PTRACE_SYSCALL, child, nullptr, nullptr);
  }
  EXPECT_EQ(status, 0);
  for (uint64_t& count : stops) count /= 2;  // A call stops on its way in and on its way out.
  return stops;
}

ptrdiff_t CountRings(const std::string& folder) {
  const auto is_ring = [](const auto& file) { return file.path().extension() == ".ring"; };
  return std::count_if(std::filesystem::directory_iterator(folder), {}, is_ring);
}

TEST(SystemCalls, AreFarFewerThanUnsyncedPutsAndWarmLookups) {
  constexpr int kKeys = 100'000;
  for (const bool map_files : {true, false}) {
    const TempDirectory directory;
    const int keys = map_files ? kKeys : kKeys / 50;
    const std::vector<uint64_t> calls = CountSystemCalls([&](void (*begin_phase)()) {
      const auto db =
          Need(DB::Open(directory.path(), {.write_buffer_size = 4 << 20, .map_files = map_files}));
      for (int i = 0; i < 40'000; ++i) Need(db->Put(NumberedKey(-i), ""));
      for (int tries = 0; map_files && CountRings(directory.path()) < 2; ++tries, usleep(1000)) {
        if (tries == 10'000) _exit(0);  // This file system gets none.
        Need(db->Put("until there are rings", ""));
      }
      begin_phase();
      for (int i = 0; i < keys; ++i) Need(db->PutIfAbsent(NumberKey(Scattered(i, keys)), "value"));
      begin_phase();
      Need(db->Flush());
      begin_phase();
      for (int i = 0; i < keys; ++i) Need(db->Get(NumberKey(Scattered(i, keys))));
      begin_phase();
    });
    if (calls.empty()) GTEST_SKIP() << "a child may not be traced here, or gets no ring";
    ASSERT_EQ(calls.size(), 4);
    std::cout << keys << " puts made " << calls[0] << " calls, and as many lookups " << calls[2]
              << "\n";
    // With no mappings each is a call, which shows that they are counted.
    for (const uint64_t count : {calls[0], calls[2]})
      EXPECT_EQ(count < keys / 50u, map_files) << count;
  }
}

}  // namespace
}  // namespace winnow::test
