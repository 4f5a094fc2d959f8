// sstdump: shows what is in Winnow's tables. It never writes to one.
#include <filesystem>
#include <vector>

#include "tools/common/command_line.h"
#include "tools/common/output.h"
#include "tools/common/text.h"
#include "tools/sstdump/command.h"

namespace winnow::sstdump {
namespace {

struct Flags {
  std::vector<std::string> paths;
  std::optional<std::string> file;
  std::string command;
  std::optional<std::string> probe;
  std::optional<std::string> from;
  std::optional<std::string> to;
  std::optional<std::string> prefix;
  std::optional<uint64_t> read_num;
  bool skip_damage = false;
  bool show_properties = false;
  bool output_hex = false;
  bool hex = false;
  bool json = false;
};

void Declare(Flags& flags, tools::CommandLine& line) {
  line.Add("FILE_OR_DIR", &flags.paths, "Tables, or folders of them");
  line.Add("--file", &flags.file, "Another way to name one").ValueName("PATH");
  line.Choice("--command", &flags.command, {"summary", "scan", "layout", "filter", "verify"},
              "summary: what each table holds (the default)\n"
              "scan: key, sequence, kind, value and expiry\n"
              "layout: every block, with its offset\n"
              "filter: its size and false-positive rate\n"
              "verify: check everything, and list all damage")
      .ValueName("NAME");
  line.Add("--probe", &flags.probe, "Look for one key; exit 1 if no table has it").ValueName("KEY");
  line.Add("--from", &flags.from, "Scan from this key").ValueName("KEY");
  line.Add("--to", &flags.to, "Scan up to, but not including, this key").ValueName("KEY");
  line.Add("--prefix", &flags.prefix, "Scan the keys that start with this").ValueName("BYTES");
  line.Add("--read_num", &flags.read_num, "Scan at most this many entries in all").ValueName("N");
  line.Flag("--skip_damage", &flags.skip_damage, "Scan on past a damaged block or table");
  line.Flag("--show_properties", &flags.show_properties, "Summarise each table in full");
  line.Flag("--output_hex", &flags.output_hex, "Show keys and values in hex");
  line.Flag("--hex", &flags.hex, "Take keys in hex, too");
  line.Flag("--json", &flags.json, "Print JSON, one object to a line");
  line.Examples({"sstdump store/000012.sst", "sstdump store --command=verify",
                 "sstdump store/000012.sst --command=scan --prefix=https://a.example/",
                 "sstdump store --probe=apple"});
}

// The flags of a scan, or --probe, choose their command if none is named.
absl::StatusOr<CommandMaker*> ChooseCommand(const Flags& flags) {
  const bool scan_flags =
      flags.from || flags.to || flags.prefix || flags.read_num || flags.skip_damage;
  std::string name = flags.command;
  if (flags.probe && (scan_flags || !(name.empty() || name == "filter"))) {
    return absl::InvalidArgumentError("--probe does not go with a scan or another command");
  }
  if (name.empty()) name = scan_flags ? "scan" : "summary";
  if (scan_flags && name != "scan") {
    return absl::InvalidArgumentError(
        Cat("--from, --to, --prefix, --read_num and --skip_damage are for a scan, not for ", name));
  }
  if (flags.probe) return MakeProbe;
  if (name == "scan") return MakeScan;
  if (name == "layout") return MakeLayout;
  if (name == "filter") return MakeFilter;
  return name == "verify" ? MakeVerify : MakeSummary;
}

absl::StatusOr<Request> MakeRequest(const Flags& flags) {
  Request request = {.json = flags.json,
                     .hex = flags.hex || flags.output_hex,
                     .show_properties = flags.show_properties,
                     .most_entries = flags.read_num.value_or(UINT64_MAX),
                     .skip_damage = flags.skip_damage};
  const auto decode = [&flags](const std::optional<std::string>& argument) {
    return tools::ArgumentBytes(argument.value_or(""), flags.hex);
  };
  WINNOW_ASSIGN_OR_RETURN(request.probe, decode(flags.probe));
  WINNOW_ASSIGN_OR_RETURN(const std::string from, decode(flags.from));
  WINNOW_ASSIGN_OR_RETURN(const std::string to, decode(flags.to));
  WINNOW_ASSIGN_OR_RETURN(const std::string prefix, decode(flags.prefix));
  if (flags.to && to < from) return absl::InvalidArgumentError("--to is before --from");
  request.begin = std::max(from, prefix);
  request.end = KeyAfterPrefix(prefix);
  if (flags.to) request.end = std::min(to, request.end.value_or(to));
  return request;
}

// Each folder gives way to its .sst files.
absl::StatusOr<std::vector<std::string>> ListTables(const Flags& flags) {
  std::vector<std::string> paths = flags.paths;
  if (flags.file) paths.insert(paths.begin(), *flags.file);
  if (paths.empty()) return absl::InvalidArgumentError("name a table or a folder; see --help");
  std::vector<std::string> tables;
  for (const std::string& path : paths) {
    if (std::error_code ignored; !std::filesystem::is_directory(path, ignored)) {
      tables.push_back(path);
      continue;
    }
    WINNOW_ASSIGN_OR_RETURN(const std::vector<std::string> names, PosixFileSystem()->List(path));
    const size_t before = tables.size();
    for (const std::string& name : names) {
      if (name.ends_with(".sst")) tables.push_back(std::filesystem::path(path) / name);
    }
    if (tables.size() == before) {
      return absl::NotFoundError(
          Cat(path, " holds no .sst file; a store's newest writes are only in its log"));
    }
  }
  return tables;
}

void VisitAll(const std::vector<std::string>& paths, Command& command, Faults& faults) {
  for (const std::string& path : paths) {
    if (command.done()) break;
    const absl::StatusOr<Table> table = Table::Open(*PosixFileSystem(), path);
    table.ok() ? faults.Note(command.Visit(*table)) : command.VisitUnopened(path, table.status());
    if (!tools::Stdout().Flush().ok()) return;
  }
  command.Finish();
}

absl::StatusOr<tools::ExitCode> Dump(const Flags& flags) {
  WINNOW_ASSIGN_OR_RETURN(CommandMaker* const make, ChooseCommand(flags));
  WINNOW_ASSIGN_OR_RETURN(Request request, MakeRequest(flags));
  WINNOW_ASSIGN_OR_RETURN(const std::vector<std::string> paths, ListTables(flags));
  request.table_count = paths.size();
  Faults faults;
  VisitAll(paths, *make(request, faults), faults);
  // As in sst_dump, the properties can follow any command's output.
  if (flags.show_properties && make != MakeSummary) {
    VisitAll(paths, *MakeSummary(request, faults), faults);
  }
  return faults.exit_code();
}

}  // namespace
}  // namespace winnow::sstdump

int main(int argc, char** argv) {
  winnow::tools::CommandLine line("sstdump", "Shows what is in Winnow's tables.");
  winnow::sstdump::Flags flags;
  Declare(flags, line);
  line.OnRun([&flags] { return Dump(flags); });
  return line.Run(argc, argv);
}
