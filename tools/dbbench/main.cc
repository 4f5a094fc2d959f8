// dbbench: times Winnow and its peers on the same work, and checks every answer.
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "tools/common/interrupt.h"
#include "tools/common/output.h"
#include "tools/dbbench/flags.h"
#include "tools/dbbench/output.h"
#include "tools/dbbench/runner.h"
#include "util/file_system.h"

namespace winnow::tools::bench {
namespace {

absl::StatusOr<std::string> MakeTemporaryFolder() {
  const char* variable = std::getenv("TMPDIR");
  const std::string parent = variable != nullptr && *variable != '\0' ? variable : "/tmp";
  std::string path = parent + "/dbbench-XXXXXX";
  if (mkdtemp(path.data()) != nullptr) return path;
  return ErrnoError(Cat("cannot make a temporary folder in ", parent));
}

void RemoveTemporaryFolder(const std::string& path) {
  std::error_code error;
  std::filesystem::remove_all(path, error);
  if (error) PrintMessage(Cat("cannot remove ", path, ": ", error.message()));
}

// So that a long run does not end in a report that cannot be written.
absl::Status CheckReportPath(const std::string& path) {
  if (path.empty()) return absl::OkStatus();
  if (!path.ends_with(".html") && !path.ends_with(".htm")) {
    return BadInput("--report: ", path, " does not end in .html");
  }
  const std::string target = access(path.c_str(), F_OK) == 0 ? path : ParentDirectory(path);
  return access(target.c_str(), W_OK) == 0 ? absl::OkStatus()
                                           : ErrnoError(Cat("--report: ", target));
}

// Aborted once nobody is left to read the results.
absl::Status Print(const Settings& settings, std::string_view text) {
  if (settings.json) return absl::OkStatus();
  Stdout().Write(text);
  WINNOW_RETURN_IF_ERROR(Stdout().Flush());
  const bool wanted = Stdout().good() || !settings.report_path.empty();
  return wanted ? absl::OkStatus() : absl::AbortedError("standard output was closed");
}

absl::Status RunEngine(const Job& job, EngineResults& results) {
  WINNOW_RETURN_IF_ERROR(Print(job.settings, EngineHeading(job.engine)));
  WINNOW_RETURN_IF_ERROR(RunJobInChild(job, [&](const Result& result) {
    results.results.push_back(result);
    WINNOW_RETURN_IF_ERROR(Print(job.settings, ResultText(result)));
    const std::string warning = WarningFor(result);
    if (!warning.empty()) PrintMessage(Cat("warning: ", warning));
    return absl::OkStatus();
  }));
  return Print(job.settings, MemoryText(results));
}

// Several engines get a subfolder each. A temporary one goes as soon as its engine has run.
absl::Status RunEngines(const Settings& settings, const std::string& root, Contents& contents) {
  const bool temporary = settings.folder.empty();
  if (settings.engines.size() > 1 && MakerOfStore(root) != nullptr) {
    return BadInput(root, " is a store, but several engines need a folder to keep their stores in");
  }
  std::vector<StoreFolder> folders;
  for (const EngineType* engine : settings.engines) {
    const std::string path = settings.engines.size() > 1 ? Cat(root, "/", engine->name) : root;
    WINNOW_ASSIGN_OR_RETURN(StoreFolder folder,
                            StoreFolder::Claim(path, *engine, settings, contents));
    folders.push_back(std::move(folder));
  }

  Run run = {settings, contents};
  WINNOW_RETURN_IF_ERROR(Print(settings, SettingsText(run)));
  for (size_t i = 0; i < folders.size(); ++i) {
    const EngineType& engine = *settings.engines[i];
    WINNOW_RETURN_IF_ERROR(RunEngine({settings, engine, folders[i], contents},
                                     run.engines.emplace_back(EngineResults{&engine})));
    if (temporary) RemoveTemporaryFolder(folders[i].path());
  }
  if (settings.json) Stdout().Line(RunAsJson(run));
  return settings.report_path.empty() ? absl::OkStatus()
                                      : WriteFile(settings.report_path, RunAsHtml(run));
}

absl::Status RunBenchmarks(const Flags& flags) {
  WINNOW_ASSIGN_OR_RETURN(const Settings settings, flags.ToSettings());
  WINNOW_RETURN_IF_ERROR(CheckReportPath(settings.report_path));
  WINNOW_ASSIGN_OR_RETURN(const KeySet keys,
                          KeySet::Create(settings.data, settings.key_count_given));
  Contents contents(keys, settings.data);

  CatchInterrupts();
  if (!settings.folder.empty()) return RunEngines(settings, settings.folder, contents);
  WINNOW_ASSIGN_OR_RETURN(const std::string temporary, MakeTemporaryFolder());
  const absl::Cleanup remover = [&temporary] { RemoveTemporaryFolder(temporary); };
  return RunEngines(settings, temporary, contents);
}

}  // namespace
}  // namespace winnow::tools::bench

int main(int argc, char** argv) {
  namespace tools = winnow::tools;
  tools::CommandLine line("dbbench",
                          "Times Winnow and its peers on the same work, and checks every answer.");
  tools::bench::Flags flags(line);
  line.Examples({"dbbench --benchmarks=filluniquerandom,readmissing --num=2000000",
                 "dbbench --engine=winnow,rocksdb,leveldb --report=race.html",
                 "dbbench --benchmarks=fillrandom,ycsba,ycsba:threads=2 --duration=5",
                 "dbbench --keys_file=urls.txt --miss_ratio=0.9 --write_buffer_size=4MiB"});
  line.OnRun([&flags]() -> absl::StatusOr<tools::ExitCode> {
    absl::Status status = tools::bench::RunBenchmarks(flags);
    tools::RaiseCaughtInterrupt();
    if (status.ok() || absl::IsAborted(status)) return tools::ExitCode::kSuccess;
    return status;
  });
  return line.Run(argc, argv);
}
