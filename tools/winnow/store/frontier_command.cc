#include <memory>
#include <string>
#include <vector>

#include "tools/common/json.h"
#include "tools/common/output.h"
#include "tools/common/text.h"
#include "tools/common/units.h"
#include "tools/winnow/commands.h"
#include "tools/winnow/store_flags.h"
#include "winnow/frontier.h"

namespace winnow::tools {
namespace {

struct FrontierFlags : StoreFlags {
  bool retries_failed = false;
};

void PrintCounts(const std::string& name, const FrontierCounts& counts, bool json) {
  if (json) {
    return Json()
        .Bytes("frontier", name)
        .Field("queued", counts.queued)
        .Field("leased", counts.leased)
        .Field("done", counts.done)
        .Field("failed", counts.failed)
        .Print();
  }
  Stdout().Line(name.empty() ? "\"\"" : Escape(name), ": ", FormatCount(counts.queued), " queued, ",
                FormatCount(counts.leased), " leased, ", FormatCount(counts.done), " done, ",
                FormatCount(counts.failed), " failed");
}

void PrintFailure(const std::string& name, const Task& task, const FrontierFlags& flags) {
  if (flags.json) {
    return Json()
        .Bytes("frontier", name)
        .Bytes("key", task.key, flags.hex)
        .Bytes("payload", task.payload, flags.hex)
        .Bytes("group", task.group, flags.hex)
        .Field("priority", task.priority)
        .Field("attempts", task.attempt)
        .Bytes("reason", task.reason)
        .Print();
  }
  // Scrapy's keys are hashes.
  Stdout().Line("  ", ShowBytes(task.key, flags.hex || !IsUtf8(task.key)), "\tattempt ",
                task.attempt, task.reason.empty() ? "" : "\t", Escape(task.reason));
}

absl::Status ShowFrontier(DB& db, const std::string& name, const FrontierFlags& flags) {
  WINNOW_ASSIGN_OR_RETURN(Frontier frontier,
                          Frontier::Open(db, name, {.create_if_missing = false}));
  if (flags.retries_failed) WINNOW_RETURN_IF_ERROR(frontier.RetryFailed().status());
  WINNOW_ASSIGN_OR_RETURN(const FrontierCounts counts, frontier.Counts());
  PrintCounts(name, counts, flags.json);
  return frontier.ForEachFailure([&](const Task& task) {
    PrintFailure(name, task, flags);
    return Stdout().good();
  });
}

absl::StatusOr<ExitCode> RunFrontier(const FrontierFlags& flags) {
  WINNOW_ASSIGN_OR_RETURN(const std::unique_ptr<DB> db,
                          flags.Open(flags.retries_failed ? Access::kWrite : Access::kRead));
  WINNOW_ASSIGN_OR_RETURN(const std::vector<std::string> names,
                          flags.set ? std::vector{*flags.set} : Frontier::List(*db));
  if (names.empty()) return BadInput(Printable(flags.directory), ": the store has no frontier");
  for (const std::string& name : names) WINNOW_RETURN_IF_ERROR(ShowFrontier(*db, name, flags));
  WINNOW_RETURN_IF_ERROR(db->Close());
  return ExitCode::kSuccess;
}

}  // namespace

void AddFrontierCommand(Command& program) {
  Command frontier = program.AddCommand("frontier", "Show a crawl's counts and its failures");
  FrontierFlags& flags = BindAction(frontier, RunFrontier);
  flags.AddWithHexTo(frontier);
  frontier.Flag("--retry-failed", &flags.retries_failed, "Queue the failures again");
  flags.AddWaitTo(frontier);
  frontier.Examples({"winnow frontier crawl", "winnow frontier crawl --set shop --retry-failed"});
}

}  // namespace winnow::tools
