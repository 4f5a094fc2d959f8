#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "tools/common/json.h"
#include "tools/common/output.h"
#include "tools/common/text.h"
#include "tools/common/units.h"
#include "tools/winnow/commands.h"
#include "tools/winnow/store_flags.h"

namespace winnow::tools {
namespace {

constexpr char kSetRow[] = "%-24s %13s %10s  %s";

struct SetsFlags : StoreFlags {
  std::optional<std::string> drop;
};

// Those of `dedupe` that the set stands for, besides its columns.
std::string RememberedFlags(const KeyRule& rule) {
  std::string flags;
  for (const std::string_view name : rule.normalize.value_or(Normalization()).Names())
    flags += Cat(" --normalize ", name);
  if (rule.hash) flags += " --hash";
  if (rule.near) flags += Cat(" --near ", *rule.near);
  return flags;
}

absl::Status PrintSet(const Set& set, bool json) {
  WINNOW_ASSIGN_OR_RETURN(const absl::Duration ttl, set.GetTtl());
  const bool expires = ttl != absl::InfiniteDuration();
  const auto& columns = set.key_rule().columns;
  const std::string flags = RememberedFlags(set.key_rule());
  // The store's own keys are worth a row only if they are used as a set.
  if (set.name().empty() && !expires && !columns && flags.empty()) return absl::OkStatus();
  WINNOW_ASSIGN_OR_RETURN(const uint64_t items, set.Count());
  if (json) {
    Json fields;
    fields.Bytes("name", set.name())
        .Field("items", items)
        .Field("ttl_seconds", absl::ToDoubleSeconds(ttl));
    if (!flags.empty()) fields.Field("flags", flags.substr(1));
    std::vector<Json> names;
    for (const std::string& column : columns.value_or(std::vector<std::string>()))
      names.emplace_back().Bytes("column", column);
    (columns ? fields.Field("key", names) : fields.Null("key")).Print();
    return absl::OkStatus();
  }
  const std::string key = set.key_rule().exact_lines == true ? "bytes"
                          : !columns                         ? "-"
                          : columns->empty()                 ? "whole rows"
                                                             : absl::StrJoin(*columns, ", ");
  Stdout().Line(absl::StrFormat(kSetRow, set.name().empty() ? "\"\"" : ShowBytes(set.name(), false),
                                FormatCount(items), expires ? absl::FormatDuration(ttl) : "never",
                                Printable(key) + flags));
  return absl::OkStatus();
}

absl::StatusOr<ExitCode> DropSet(const SetsFlags& flags) {
  if (flags.drop->empty())
    return BadInput("the name is empty; `winnow delete --all` deletes the store's own keys");
  WINNOW_ASSIGN_OR_RETURN(const std::unique_ptr<DB> db, flags.Open(Access::kWrite));
  WINNOW_ASSIGN_OR_RETURN(const bool existed, Set::Drop(*db, *flags.drop));
  WINNOW_RETURN_IF_ERROR(db->Close());
  if (flags.json) {
    Json().Field("dropped", existed).Print();
  } else if (!existed) {
    PrintMessage(Cat("there is no set ", Quoted(*flags.drop)));
  }
  return existed ? ExitCode::kSuccess : ExitCode::kAbsent;
}

absl::StatusOr<ExitCode> RunSets(const SetsFlags& flags) {
  if (flags.drop) return DropSet(flags);
  WINNOW_ASSIGN_OR_RETURN(const std::unique_ptr<DB> db, flags.Open(Access::kRead));
  WINNOW_ASSIGN_OR_RETURN(std::vector<std::string> names, Set::List(*db));
  names.insert(names.begin(), "");
  if (!flags.json) Stdout().Line(absl::StrFormat(kSetRow, "set", "items", "ttl", "key"));
  for (const std::string& name : names) {
    WINNOW_ASSIGN_OR_RETURN(const Set set, Set::Open(*db, name));
    WINNOW_RETURN_IF_ERROR(PrintSet(set, flags.json));
  }
  return ExitCode::kSuccess;
}

}  // namespace

void AddSetsCommand(Command& program) {
  Command sets = program.AddCommand("sets", "List a store's sets, or drop one");
  SetsFlags& flags = BindAction(sets, RunSets);
  flags.AddTo(sets);
  sets.Add("--drop NAME", &flags.drop, "Forget this set at once, whatever its size");
  flags.AddWaitTo(sets);
  sets.Examples({"winnow sets seen", "winnow sets seen --drop urls"});
}

}  // namespace winnow::tools
