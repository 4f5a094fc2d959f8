// Command-line parsing: a thin face over CLI11, which is too slow to compile more than once.
//
//   CommandLine line("sstdump", "Shows what is in a table.");
//   line.Add("FILE", &files, "Tables or folders").Required();
//   line.Add("--read_num", &limit, "Stop after this many").ValueName("N");
//   line.Flag("--json", &json, "Print JSON");
//   line.Examples({"sstdump store/000012.sst"});
//   line.OnRun([&]() -> absl::StatusOr<ExitCode> { ... });
//   return line.Run(argc, argv);
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "tools/common/errors.h"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace winnow::tools {

// Each takes the whole of `text`, or says what it should have been. Integers are decimal.
absl::Status ParseArgument(std::string_view text, std::string* value);
absl::Status ParseArgument(std::string_view text, int* value);
absl::Status ParseArgument(std::string_view text, int64_t* value);
absl::Status ParseArgument(std::string_view text, uint64_t* value);
absl::Status ParseArgument(std::string_view text, double* value);
absl::Status ParseArgument(std::string_view text, absl::Duration* value);
template <typename Type>
absl::Status ParseArgument(std::string_view text, std::optional<Type>* value) {
  return ParseArgument(text, &value->emplace());
}

// A handle on a flag or positional argument that has been declared.
class Argument {
 public:
  explicit Argument(CLI::Option* option) : option_(option) {}

  Argument Required();
  // What --help calls the value.
  Argument ValueName(const std::string& name);
  // Whether the user gave it.
  bool given() const;

 private:
  CLI::Option* option_;
};

// A handle on a program, or on one of its commands. A name that starts with "--" is a flag, and any
// other is positional. A target must outlive Run, and keeps its value unless the user gives one.
// --help does not wrap: keep each `help` within 48 columns, or break it with \n.
class Command {
 public:
  using Parser = std::function<absl::Status(std::string_view)>;
  using Action = std::function<absl::StatusOr<ExitCode>()>;

  // The user must then name one of the commands.
  Command AddCommand(const std::string& name, const std::string& summary);

  // Set by --name, and by --name=1, =0, =true or =false.
  Argument Flag(const std::string& name, bool* target, const std::string& help);
  // For any type that ParseArgument takes.
  template <typename Type>
  Argument Add(const std::string& name, Type* target, const std::string& help) {
    return Custom(
        name, [target](std::string_view text) { return ParseArgument(text, target); }, help);
  }
  // Takes any number of values.
  Argument Add(const std::string& name, std::vector<std::string>* target, const std::string& help);
  // Bytes, with units.
  Argument Size(const std::string& name, uint64_t* target, const std::string& help);
  // One of `words`.
  Argument Choice(const std::string& name, std::string* target,
                  const std::vector<std::string>& words, const std::string& help);
  Argument Custom(const std::string& name, Parser parser, const std::string& help);

  // The lines that end --help.
  void Examples(const std::vector<std::string>& lines);
  // What to do if the user chooses this command.
  void OnRun(Action action);

 protected:
  using Actions = std::map<const CLI::App*, Action>;

  Command(CLI::App* app, Actions* actions) : app_(app), actions_(actions) {}

  CLI::App* app_;
  Actions* actions_;
};

// A whole program, with --help and --version.
class CommandLine : public Command {
 public:
  // Also sets up the guards of process.h, so it should come first in main.
  CommandLine(const char* program, const char* summary);
  CommandLine(const CommandLine&) = delete;
  ~CommandLine();

  // Parses, runs the chosen action with SIGPIPE ignored, flushes Stdout(), prints any error, and
  // returns main's result.
  int Run(int argc, const char* const* argv);

 private:
  absl::StatusOr<ExitCode> ParseAndAct(int argc, const char* const* argv);

  std::unique_ptr<CLI::App> owned_app_;
  Actions owned_actions_;
};

}  // namespace winnow::tools
