// The commands that make or change a filter file. On any error the file stays as it was.
#include <type_traits>

#include "tools/common/units.h"
#include "tools/winnow/commands.h"
#include "tools/winnow/filter/filter_input.h"
#include "tools/winnow/filter/filter_output.h"
#include "tools/winnow/store_flags.h"

namespace winnow::tools {
namespace {

struct ExportFlags : StoreFlags {
  std::string path;
  double rate = 0.01;
};

absl::Status Unsupported(const std::string& path, const AnyFilter& filter, std::string_view what) {
  return BadInput(path, " is a ", FilterKindName(filter), " filter; ", what);
}

absl::Status AddItems(AnyFilter& any, RowFile& lines, const FilterFlags& flags) {
  const auto add_all = [&]<typename Filter>(Filter& filter) {
    if constexpr (std::is_same_v<Filter, RibbonFilter>) {
      return Unsupported(flags.path, any, "it cannot change, so build it again from all its items");
    } else {
      return ForEachItem(lines, "adding", [&](const Row& row) {
        if constexpr (std::is_void_v<decltype(filter.Add(row.key))>) {
          filter.Add(row.key);
          return absl::OkStatus();
        } else {
          return filter.Add(row.key);
        }
      });
    }
  };
  return std::visit(add_all, any);
}

absl::StatusOr<uint64_t> ExpectedItems(RowFile& lines, const FilterFlags& flags) {
  if (flags.items.has_value()) return *flags.items;
  if (!lines.lines().input().size_bytes().has_value()) {
    if (flags.kind == "scalable") return 10'000;
    return BadInput(
        "--items is needed unless the input is a file; --kind scalable and ribbon do without it");
  }
  uint64_t count = 0;
  WINNOW_RETURN_IF_ERROR(ForEachItem(lines, "counting", [&](const Row&) {
    ++count;
    return absl::OkStatus();
  }));
  return count;
}

template <typename Filter>
absl::StatusOr<AnyFilter> BuildByAdding(RowFile& lines, const FilterFlags& flags) {
  WINNOW_ASSIGN_OR_RETURN(const uint64_t items, ExpectedItems(lines, flags));
  WINNOW_ASSIGN_OR_RETURN(AnyFilter filter, Filter::Create(items, flags.rate, flags.seed));
  WINNOW_RETURN_IF_ERROR(AddItems(filter, lines, flags));
  return filter;
}

absl::StatusOr<AnyFilter> BuildFilter(RowFile& lines, const FilterFlags& flags) {
  if (flags.kind == "bloom") return BuildByAdding<BloomFilter>(lines, flags);
  if (flags.kind == "blocked") return BuildByAdding<BlockedBloomFilter>(lines, flags);
  if (flags.kind == "counting") return BuildByAdding<CountingBloomFilter>(lines, flags);
  if (flags.kind == "scalable") return BuildByAdding<ScalableBloomFilter>(lines, flags);
  if (flags.kind == "cuckoo") return BuildByAdding<CuckooFilter>(lines, flags);
  WINNOW_ASSIGN_OR_RETURN(auto builder, RibbonFilter::Builder::Create(flags.rate, flags.seed));
  WINNOW_RETURN_IF_ERROR(ForEachItem(lines, "reading", [&](const Row& row) {
    builder.Add(row.key);
    return absl::OkStatus();
  }));
  return builder.Build();
}

absl::StatusOr<ExitCode> RunFilterBuild(const FilterFlags& flags) {
  WINNOW_ASSIGN_OR_RETURN(const FilterOutput output, FilterOutput::Claim(flags.path));
  WINNOW_ASSIGN_OR_RETURN(const auto lines, RowFile::Open("-", flags.read));
  WINNOW_ASSIGN_OR_RETURN(const AnyFilter filter, BuildFilter(*lines, flags));
  return output.Save(filter, flags.json);
}

absl::Status RemoveItems(AnyFilter& any, RowFile& lines, const FilterFlags& flags) {
  uint64_t absent = 0;
  const auto remove_all = [&](auto& filter) {
    if constexpr (requires { filter.Remove(""); }) {
      return ForEachItem(lines, "removing", [&](const Row& row) {
        if (!filter.Remove(row.key)) ++absent;
        return absl::OkStatus();
      });
    } else {
      return Unsupported(flags.path, any, "only counting and cuckoo filters can remove items");
    }
  };
  WINNOW_RETURN_IF_ERROR(std::visit(remove_all, any));
  if (absent > 0) {
    PrintMessage(Cat("warning: ", flags.path, " did not hold ", CountOf(absent, "item"),
                     "; removing items that were never added can lose others"));
  }
  return absl::OkStatus();
}

template <auto kChange>
absl::StatusOr<ExitCode> RunFilterChange(const FilterFlags& flags) {
  WINNOW_ASSIGN_OR_RETURN(const FilterOutput output, FilterOutput::Claim(flags.path));
  WINNOW_ASSIGN_OR_RETURN(AnyFilter filter, LoadFilter(flags.path));
  WINNOW_ASSIGN_OR_RETURN(const auto lines, RowFile::Open("-", flags.read));
  WINNOW_RETURN_IF_ERROR(kChange(filter, *lines, flags));
  return output.Save(filter, flags.json);
}

template <bool kUnion, typename Filter>
absl::Status CombineWithRest(Filter& filter, const std::vector<std::string>& paths) {
  for (size_t i = 1; i < paths.size(); ++i) {
    WINNOW_ASSIGN_OR_RETURN(const Filter other, Filter::Load(paths[i]));
    const absl::Status status = kUnion ? filter.Union(other) : filter.Intersect(other);
    if (status.ok()) continue;
    return BadInput(paths[0], " and ", paths[i], ": ", MessageOf(status),
                    "; build them with the same --items, --fp and --seed");
  }
  return absl::OkStatus();
}

template <bool kUnion>
absl::StatusOr<ExitCode> RunFilterCombine(const FilterFlags& flags) {
  // With one, the user has most likely left out OUT, and a filter would be lost.
  if (flags.inputs.size() < 2) {
    return BadInput("name the file to write, and then two or more filters");
  }
  WINNOW_ASSIGN_OR_RETURN(const FilterOutput output, FilterOutput::Claim(flags.path));
  WINNOW_ASSIGN_OR_RETURN(AnyFilter any, LoadFilter(flags.inputs[0]));
  const auto combine = [&](auto& filter) {
    if constexpr (requires { filter.Union(filter); }) {
      return CombineWithRest<kUnion>(filter, flags.inputs);
    } else {
      return Unsupported(flags.inputs[0], any, "only bloom and blocked filters can be combined");
    }
  };
  WINNOW_RETURN_IF_ERROR(std::visit(combine, any));
  return output.Save(any, flags.json);
}

absl::StatusOr<ExitCode> RunExportFilter(const ExportFlags& flags) {
  WINNOW_ASSIGN_OR_RETURN(const FilterOutput output, FilterOutput::Claim(flags.path));
  WINNOW_ASSIGN_OR_RETURN(const OpenedSet opened, flags.OpenSet(Access::kRead));
  WINNOW_ASSIGN_OR_RETURN(const AnyFilter filter, opened.set.ExportFilter(flags.rate));
  return output.Save(filter, flags.json);
}

using FilterWriteAction = absl::StatusOr<ExitCode> (*)(const FilterFlags&);

FilterFlags& BindFilterWrite(Command& command, FilterWriteAction run, bool changes) {
  FilterFlags& flags = BindAction(command, run);
  command.Add(changes ? "FILE" : "OUT", &flags.path,
              changes ? "The filter to change" : "The filter to write");
  command.Flag("--json", &flags.json, "Print the result as JSON");
  return flags;
}

void AddChangeCommand(Command command, FilterWriteAction run, const std::string& example) {
  AddLineFlags(command, &BindFilterWrite(command, run, true).read);
  command.Examples({example});
}

void AddCombineCommand(Command command, FilterWriteAction run, const std::string& example) {
  FilterFlags& flags = BindFilterWrite(command, run, false);
  command.Add("FILE", &flags.inputs, "Bloom filters of one kind, size and seed");
  command.Require("FILE");
  command.Examples({example});
}

}  // namespace

void AddFilterWriteCommands(Command& filter) {
  Command build = filter.AddCommand("build", "Make a filter of the lines on standard input");
  FilterFlags& flags = BindFilterWrite(build, RunFilterBuild, false);
  build.Choice("--kind KIND", &flags.kind,
               {"bloom", "blocked", "counting", "scalable", "cuckoo", "ribbon"},
               "bloom (default), blocked, counting,\nscalable, cuckoo or ribbon");
  AddItemsFlag(build, &flags.items, "Capacity (default: the input file's lines)");
  AddRateFlag(build, &flags.rate);
  build.Add("--seed N", &flags.seed, "Another seed makes other mistakes");
  AddLineFlags(build, &flags.read);
  build.Examples({"winnow filter build words.filter --kind ribbon --fp 0.1% < words.txt",
                  "zcat urls.gz | winnow filter build seen.filter --items 1e9"});

  AddChangeCommand(filter.AddCommand("add", "Add the lines on standard input"),
                   RunFilterChange<AddItems>, "winnow filter add seen.filter < new-urls.txt");
  AddChangeCommand(filter.AddCommand("remove", "Remove lines that were added (counting, cuckoo)"),
                   RunFilterChange<RemoveItems>, "winnow filter remove names.filter < freed.txt");
  AddCombineCommand(filter.AddCommand("union", "Make a filter of the items in any of several"),
                    RunFilterCombine<true>, "winnow filter union all.filter worker-*.filter");
  AddCombineCommand(filter.AddCommand("intersect", "Make a filter of the items in all of several"),
                    RunFilterCombine<false>,
                    "winnow filter intersect both.filter monday.filter tuesday.filter");
}

void AddExportFilterCommand(Command& program) {
  Command command = program.AddCommand("export-filter", "Write a Bloom filter of a store's keys");
  ExportFlags& flags = BindAction(command, RunExportFilter);
  flags.AddTo(command);
  flags.AddSetTo(command);
  command.Add("OUT", &flags.path, "The filter to write");
  AddRateFlag(command, &flags.rate);
  command.Examples({"winnow export-filter blocklist blocklist.filter --fp 0.001"});
}

}  // namespace winnow::tools
