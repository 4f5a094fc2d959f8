#include "tools/winnow/explain.h"

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "tools/common/output.h"
#include "tools/common/units.h"

namespace winnow::tools {
namespace {

const char* OutcomeName(Explanation::Outcome outcome) {
  using enum Explanation::Outcome;
  switch (outcome) {
    case kOutOfRange:
      return "out of range";
    case kFilteredOut:
      return "filtered out";
    case kFalsePositive:
      return "false positive";
    case kTooNew:
      return "too new";
    case kFound:
      return "found";
    case kDeleted:
      return "deleted";
    case kExpired:
      return "expired";
  }
  return "unknown";
}

const char* SourceName(Explanation::Source source) {
  return source == Explanation::Source::kDisk    ? "disk"
         : source == Explanation::Source::kCache ? "cache"
                                                 : "none";
}

}  // namespace

void PrintExplanation(const Explanation& explanation) {
  static constexpr char kRow[] = "%5s  %-16s %-22s %10s  %-15s %s";
  Stdout().Line(absl::StrFormat(kRow, "level", "where", "filter", "false pos.", "answer", "read"));
  uint64_t disk_reads = 0;
  for (const Explanation::Step& step : explanation.steps) {
    const bool in_range = step.outcome != Explanation::Outcome::kOutOfRange;
    const bool has_rate = step.false_positive_rate > 0;
    Stdout().Line(absl::StrFormat(
        kRow, step.level < 0 ? "-" : Cat(step.level),
        in_range || !step.name.starts_with("level") ? step.name : "-",
        step.filter.empty() ? "-" : step.filter,
        has_rate ? FormatPercent(step.false_positive_rate) : "-", OutcomeName(step.outcome),
        step.source == Explanation::Source::kNoRead ? "-" : SourceName(step.source)));
    if (step.source == Explanation::Source::kDisk) ++disk_reads;
  }
  Stdout().Line("\n", explanation.found ? "found" : "absent", ", after ",
                CountOf(disk_reads, "block"), " read from disk");
}

void AddExplanation(const Explanation& explanation, Json* json) {
  std::vector<Json> steps;
  for (const Explanation::Step& step : explanation.steps) {
    Json& fields = steps.emplace_back();
    step.level < 0 ? fields.Null("level") : fields.Field("level", step.level);
    fields.Field("name", step.name)
        .Field("outcome", absl::StrReplaceAll(OutcomeName(step.outcome), {{" ", "_"}}))
        .Field("read", SourceName(step.source))
        .Field("filter", step.filter)
        .Field("false_positive_rate", step.false_positive_rate);
  }
  json->Field("steps", steps);
}

}  // namespace winnow::tools
