// sstdump: shows what is in Winnow's tables. It never writes to one.
#include <filesystem>
#include <vector>

#include "tools/common/command_line.h"
#include "tools/sstdump/command.h"

namespace winnow::tools::sstdump {
namespace {

struct Flags {
  std::vector<std::string> paths;
  std::optional<std::string> file;
  std::string command;
  std::string from;
  std::string prefix;
  bool hex = false;
  Request request;  // With keys as they were typed.
};

void Declare(Flags& flags, CommandLine& line) {
  line.Add("FILE_OR_DIR", &flags.paths, "Tables, or folders of them");
  line.Add("--file PATH", &flags.file, "Another way to name one");
  line.Choice("--command NAME", &flags.command, {"summary", "scan", "layout", "filter", "verify"},
              "summary: what each table holds (the default)\n"
              "scan: key, sequence, kind, value and expiry\n"
              "layout: every block, with its offset\n"
              "filter: its size and false-positive rate\n"
              "verify: check everything, and list all damage");
  line.Add("--probe KEY", &flags.request.probe, "Look for one key; exit 1 if no table has it");
  line.Add("--from KEY", &flags.from, "Scan from this key");
  line.Add("--to KEY", &flags.request.end, "Scan up to, but not including, this key");
  line.Add("--prefix BYTES", &flags.prefix, "Scan the keys that start with this");
  line.Add("--read_num N", &flags.request.most_entries, "Scan at most this many entries in all");
  line.Flag("--skip_damage", &flags.request.skip_damage, "Scan on past a damaged block or table");
  line.Flag("--show_properties", &flags.request.show_properties, "Summarise each table in full");
  line.Flag("--output_hex", &flags.request.hex, "Show keys and values in hex");
  line.Flag("--hex", &flags.hex, "Take keys in hex, too");
  line.Flag("--json", &flags.request.json, "Print JSON, one object to a line");
  line.Examples({"sstdump store/000012.sst", "sstdump store --command=verify",
                 "sstdump store/000012.sst --command=scan --prefix=https://a.example/",
                 "sstdump store --probe=apple"});
}

// The flags of a scan, or --probe, choose their command if none is named.
absl::StatusOr<Runner*> ChooseCommand(const Flags& flags, const CommandLine& line) {
  const bool probe = line.WasGiven("--probe");
  const bool scan_flags = line.WasGiven("--from") || flags.request.end ||
                          line.WasGiven("--prefix") || line.WasGiven("--read_num") ||
                          flags.request.skip_damage;
  std::string name = flags.command;
  if (probe && (scan_flags || !(name.empty() || name == "filter"))) {
    return BadInput("--probe does not go with a scan or another command");
  }
  if (name.empty()) name = scan_flags ? "scan" : "summary";
  if (scan_flags && name != "scan") {
    return BadInput("--from, --to, --prefix, --read_num and --skip_damage are for a scan, not for ",
                    name);
  }
  if (probe) return RunProbe;
  if (name == "scan") return RunScan;
  if (name == "layout") return RunLayout;
  if (name == "filter") return RunFilter;
  return name == "verify" ? RunVerify : RunSummary;
}

absl::StatusOr<Request> MakeRequest(const Flags& flags) {
  Request request = flags.request;
  request.hex |= flags.hex;
  WINNOW_ASSIGN_OR_RETURN(request.probe, ArgumentBytes(request.probe, flags.hex));
  WINNOW_ASSIGN_OR_RETURN(const std::string from, ArgumentBytes(flags.from, flags.hex));
  WINNOW_ASSIGN_OR_RETURN(const std::string to, ArgumentBytes(request.end.value_or(""), flags.hex));
  WINNOW_ASSIGN_OR_RETURN(const std::string prefix, ArgumentBytes(flags.prefix, flags.hex));
  if (flags.request.end && to < from) return BadInput("--to is before --from");
  request.begin = std::max(from, prefix);
  request.end = KeyAfterPrefix(prefix);
  if (flags.request.end) request.end = std::min(to, request.end.value_or(to));
  return request;
}

// Each folder gives way to its .sst files.
absl::StatusOr<std::vector<std::string>> ListTables(const Flags& flags) {
  std::vector<std::string> paths = flags.paths;
  if (flags.file) paths.insert(paths.begin(), *flags.file);
  if (paths.empty()) return BadInput("name a table or a folder; see --help");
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

absl::StatusOr<ExitCode> Dump(const Flags& flags, const CommandLine& line) {
  WINNOW_ASSIGN_OR_RETURN(Runner* const run, ChooseCommand(flags, line));
  WINNOW_ASSIGN_OR_RETURN(Request request, MakeRequest(flags));
  WINNOW_ASSIGN_OR_RETURN(request.paths, ListTables(flags));
  const ExitCode code = run(request);
  // As in sst_dump, the properties can follow any command's output.
  return request.show_properties && run != RunSummary ? std::max(code, RunSummary(request)) : code;
}

}  // namespace
}  // namespace winnow::tools::sstdump

int main(int argc, char** argv) {
  winnow::tools::CommandLine line("sstdump", "Shows what is in Winnow's tables.");
  winnow::tools::sstdump::Flags flags;
  Declare(flags, line);
  line.OnRun([&] { return Dump(flags, line); });
  return line.Run(argc, argv);
}
