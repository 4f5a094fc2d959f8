#include "db/read/explain.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "db/format/file_names.h"
#include "util/status.h"

namespace winnow {
namespace {

class ExplainingTracer final : public LookupTracer {
 public:
  explicit ExplainingTracer(const ReadScope& scope) : runs_(scope.view.tree->runs()) {}

  void OnMemtable(Explanation::Outcome outcome) override {
    const bool sealed = next_memtable_++ > 0;
    steps_.push_back(
        {.name = sealed ? "sealed memtable" : "memtable", .outcome = outcome, .filter = "bloom"});
  }

  void OnTable(const Tree::Candidate& candidate, Explanation::Outcome outcome,
               Explanation::Source source) override {
    PassRunsUpTo(candidate.run);
    ++next_run_;
    const TableRef& table = *candidate.table;
    const TableFilterInfo* info = table.filter_info.get();
    Explanation::Step step = {static_cast<int>(candidate.run), NameOf(table), outcome, source};
    step.filter = info != nullptr && table.filter != nullptr
                      ? info->Describe(table.filter_columns())
                      : (table.filter_damaged ? "damaged" : "none");
    step.false_positive_rate = table.FalsePositiveRate();
    steps_.push_back(std::move(step));
  }

  std::vector<Explanation::Step> Finish(bool settled) && {
    if (!settled) PassRunsUpTo(runs_.size());
    return std::move(steps_);
  }

 private:
  static std::string NameOf(const TableRef& table) { return TableName(table->id().number); }

  // The lookup never hears of the runs in which the key has no candidate.
  void PassRunsUpTo(size_t end) {
    for (; next_run_ < end; ++next_run_) {
      const SortedRun run = runs_[next_run_];
      steps_.push_back({static_cast<int>(next_run_),
                        run.size() == 1 ? NameOf(run.front()) : Cat(run.size(), " tables"),
                        Explanation::Outcome::kOutOfRange});
    }
  }

  const std::vector<SortedRun>& runs_;
  size_t next_memtable_ = 0;
  size_t next_run_ = 0;
  std::vector<Explanation::Step> steps_;
};

}  // namespace

absl::StatusOr<Explanation> ExplainLookup(ReadScope scope, std::string_view key) {
  ExplainingTracer tracer(scope);
  scope.tracer = &tracer;
  Lookup lookup;
  lookup.Start(scope, key);
  lookup.SearchMemory(scope);
  absl::Status status = lookup.SearchTables(scope);
  if (status.ok() && lookup.claim() != 0) status = lookup.JudgeClaim(scope);
  std::string value_file;
  if (status.ok() && lookup.found() && lookup.is_large()) {
    value_file = ValueFileName(ValueAddress::Of({.value = lookup.value()}).file);
  }
  scope.slot.blocks.Release();
  if (!status.ok()) return status;
  Explanation explanation = {lookup.found(), std::move(tracer).Finish(lookup.settled()),
                             value_file};
  if (lookup.claim() != 0) explanation.steps.back().outcome = Explanation::Outcome::kClaimed;
  if (lookup.expired()) explanation.steps.back().outcome = Explanation::Outcome::kExpired;
  return explanation;
}

}  // namespace winnow
