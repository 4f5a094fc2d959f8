// Times processes that add overlapping URLs to one seen-set, one at a time.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "tools/benchmarks/sharebench/seen_sets.h"
#include "tools/common/command_line.h"
#include "tools/common/output.h"
#include "tools/dbbench/key_set.h"
#include "tools/dbbench/meters.h"
#include "tools/dbbench/random.h"

namespace winnow::tools::sharebench {
namespace {

// The URLs of all the calls, of which 60% repeat an earlier one. The processes take them in turn.
struct Calls {
  std::string_view operator[](size_t i) const {
    return std::string_view{text}.substr(starts[i], starts[i + 1] - starts[i]);
  }
  size_t size() const { return starts.size() - 1; }

  std::string text;
  std::vector<size_t> starts = {0};
  uint64_t distinct = 0;
};

absl::StatusOr<Calls> MakeCalls(uint64_t count) {
  WINNOW_ASSIGN_OR_RETURN(
      const auto urls, bench::KeySet::Create({count, bench::KeyShape::kUrl}, /*count_given=*/true));
  const bench::Shuffle order(count, 1);
  bench::Random random(2);
  Calls calls;
  while (calls.size() < count) {
    const bool is_repeat = calls.distinct > 0 && random.Fraction() < 0.6;
    calls.text += urls.Key(order[is_repeat ? random.Below(calls.distinct) : calls.distinct++],
                           bench::KeyRole::kStored);
    calls.starts.push_back(calls.text.size());
  }
  return calls;
}

// In memory that the processes share.
struct Totals {
  std::atomic<uint64_t> new_items;
  std::atomic<uint64_t> peak_bytes;
};

absl::Status AddShare(const Contender& contender, const std::string& folder, const Calls& calls,
                      size_t first, size_t step, Totals& totals) {
  constexpr size_t kCallsPerSample = 20'000;
  const uint64_t inherited_bytes = bench::AnonymousMemory();
  uint64_t peak_bytes = inherited_bytes;
  uint64_t new_items = 0;
  WINNOW_ASSIGN_OR_RETURN(const std::unique_ptr<SeenSet> seen, contender.open(folder));
  for (size_t i = first; i < calls.size(); i += step) {
    WINNOW_ASSIGN_OR_RETURN(const bool is_new, seen->Add(calls[i]));
    new_items += is_new;
    if (i / step % kCallsPerSample == 0)
      peak_bytes = std::max(peak_bytes, bench::AnonymousMemory());
  }
  totals.new_items += new_items;
  totals.peak_bytes += peak_bytes - inherited_bytes;
  return absl::OkStatus();
}

// Runs `work(0)` to `work(count - 1)`, each in a process of its own.
absl::Status InProcesses(size_t count, absl::FunctionRef<absl::Status(size_t)> work) {
  absl::Status status;
  for (size_t i = 0; i < count && status.ok(); ++i) {
    const pid_t child = fork();
    if (child < 0) status = ErrnoError("fork");
    if (child != 0) continue;
    const absl::Status own = work(i);
    if (!own.ok()) PrintMessage(MessageOf(own));
    _exit(own.ok() ? 0 : 1);
  }
  for (int code = 0; wait(&code) > 0;) {
    if (code != 0) status.Update(absl::InternalError("a process has failed"));
  }
  return status;
}

// The time runs from before the first process opens the set until the last has closed it.
absl::Status Time(const Contender& contender, const std::string& folder, const Calls& calls,
                  size_t processes) {
  std::error_code error;
  if (!std::filesystem::create_directory(folder, error))
    return BadInput("cannot make ", folder, ": ", error ? error.message() : "it exists");
  void* const page =
      mmap(nullptr, sizeof(Totals), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  const absl::Cleanup tidy = [&] {
    munmap(page, sizeof(Totals));
    std::filesystem::remove_all(folder, error);
  };
  if (page == MAP_FAILED) return ErrnoError("mmap");
  Totals& totals = *std::construct_at(static_cast<Totals*>(page));

  WINNOW_RETURN_IF_ERROR(InProcesses(1, [&](size_t) { return contender.open(folder).status(); }));
  const absl::Time start = absl::Now();
  WINNOW_RETURN_IF_ERROR(InProcesses(processes, [&](size_t i) {
    return AddShare(contender, folder, calls, i, processes, totals);
  }));
  const double nanoseconds = absl::ToDoubleNanoseconds(absl::Now() - start);
  if (totals.new_items != calls.distinct) {
    return absl::DataLossError(Cat(contender.name, " called ", totals.new_items.load(), " of ",
                                   calls.distinct, " items new"));
  }
  Stdout().Line(absl::StrFormat("%-14s %9d %10.0f %9d", std::string(contender.name), processes,
                                nanoseconds / static_cast<double>(calls.size()),
                                totals.peak_bytes >> 20));
  return Stdout().Flush();
}

int Main(int argc, char** argv) {
  CommandLine line("sharebench", "Times processes that add URLs to one seen-set.");
  std::string folder;
  std::vector<std::string> names;
  uint64_t count = 5'000'000;
  uint64_t processes = 4;
  line.Add("DIR", &folder, "A folder to make, and to remove afterwards");
  line.Add("ENGINE", &names,
           "alone, shared, set-alone, set-shared, lmdb,\nsqlite or sqlite-unsafe");
  line.Add("--num N", &count, "Calls in all (5000000)");
  line.Add("--processes N", &processes, "For the engines that can share (4)");
  line.OnRun([&]() -> absl::StatusOr<ExitCode> {
    if (count == 0 || processes == 0 || processes > 256)
      return BadInput("--num must be positive, and --processes from 1 to 256");
    const std::span<const Contender> all = Contenders();
    std::vector<const Contender*> chosen;
    for (const std::string& name : names) {
      const auto found = std::ranges::find(all, name, &Contender::name);
      if (found == all.end()) return BadInput("there is no engine named ", name);
      chosen.push_back(&*found);
    }
    WINNOW_ASSIGN_OR_RETURN(const Calls calls, MakeCalls(count));
    Stdout().Line("engine         processes  ns a call  peak MiB");
    WINNOW_RETURN_IF_ERROR(Stdout().Flush());
    for (const Contender* contender : chosen)
      WINNOW_RETURN_IF_ERROR(Time(*contender, folder, calls, contender->can_share ? processes : 1));
    return ExitCode::kSuccess;
  });
  return line.Run(argc, argv);
}

}  // namespace
}  // namespace winnow::tools::sharebench

int main(int argc, char** argv) { return winnow::tools::sharebench::Main(argc, argv); }
