#include "tools/common/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <csignal>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "tools/common/interrupt.h"
#include "tools/common/output.h"
#include "tools/common/process.h"
#include "tools/common/text.h"
#include "tools/common/units.h"
#include "winnow/version.h"

namespace winnow::tools {
namespace {

template <typename Number>
absl::Status ParseNumber(std::string_view text, std::string_view expected, Number* value) {
  const char* end = text.data() + text.size();
  const std::from_chars_result result = std::from_chars(text.data(), end, *value);
  if (result.ec == std::errc::result_out_of_range) {
    return absl::InvalidArgumentError(Cat(Quoted(text), " is out of range"));
  }
  if (result.ec != std::errc() || result.ptr != end || !std::isfinite(*value)) {
    return absl::InvalidArgumentError(Cat(Quoted(text), " is not ", expected));
  }
  return absl::OkStatus();
}

// CLI11 gives "++", "%%", "{}" and "[a,b]" meanings of its own, and takes "--name=" to want the
// next word. A NUL, which no argument can hold, hides the first kind until Unshield.
std::vector<std::string> ShieldedWordsInReverse(int argc, const char* const* argv) {
  std::vector<std::string> words;
  bool flags_ended = false;
  for (int i = 1; i < argc; ++i) {
    std::string word = argv[i];
    if (!flags_ended && word.starts_with("--") && word.find('=') == word.size() - 1) {
      words.push_back(word.substr(0, word.size() - 1));
      word.clear();
    }
    flags_ended = flags_ended || word == "--";
    if (word == "++" || word == "%%" || word == "{}" || word.starts_with('[')) {
      word.insert(0, 1, '\0');
    }
    words.push_back(std::move(word));
  }
  std::ranges::reverse(words);
  return words;
}

std::string_view Unshield(std::string_view word) {
  return word.substr(word.starts_with('\0') ? 1 : 0);
}

// The innermost command that the user named.
const CLI::App* ChosenCommand(const CLI::App* app) {
  while (!app->get_subcommands().empty()) app = app->get_subcommands().front();
  return app;
}

std::string FullName(const CLI::App* app) {
  const CLI::App* parent = app->get_parent();
  return parent == nullptr ? app->get_name() : Cat(FullName(parent), " ", app->get_name());
}

// Later versions of CLI11 drop "Usage:", and reflow the examples as if they were a paragraph.
class HelpFormatter final : public CLI::Formatter {
 public:
  HelpFormatter() {
    label("SUBCOMMAND", "COMMAND");
    label("REQUIRED", "");
    label("Positionals", "Arguments");
    label("POSITIONALS", "Arguments");
  }

  std::string make_help(const CLI::App* app, std::string /*name*/,
                        CLI::AppFormatMode mode) const override {
    std::string usage(absl::StripAsciiWhitespace(make_usage(app, "")));
    usage.insert(usage.find(' '), Cat(" ", FullName(app)));
    return Cat(app->get_description(), "\n", usage, "\n", make_positionals(app),
               make_groups(app, mode), make_subcommands(app, mode), "\n", app->get_footer(), "\n");
  }
};

absl::Status UsageError(const CLI::App* root, std::string problem) {
  // A misspelt word also leaves something missing, but it is the cause.
  const CLI::App* chosen = ChosenCommand(root);
  if (const std::vector<std::string> extras = root->remaining(true);
      root->remaining_size(true) > 0) {
    const std::string& word =
        *std::ranges::find_if(extras, [](auto& text) { return text != "--"; });
    const char* kind = word.starts_with('-')                      ? "unknown flag "
                       : chosen->get_require_subcommand_min() > 0 ? "unknown command "
                                                                  : "unexpected argument ";
    problem = Cat(kind, Quoted(Unshield(word)));
  } else if (chosen->get_require_subcommand_min() > 0) {
    problem = "name a command";
  }
  return absl::InvalidArgumentError(Cat(problem, "; see `", FullName(chosen), " --help`"));
}

}  // namespace

absl::Status ParseArgument(std::string_view text, std::string* value) {
  *value = text;
  return absl::OkStatus();
}
absl::Status ParseArgument(std::string_view text, int* value) {
  return ParseNumber(text, "a whole number", value);
}
absl::Status ParseArgument(std::string_view text, int64_t* value) {
  return ParseNumber(text, "a whole number", value);
}
absl::Status ParseArgument(std::string_view text, uint64_t* value) {
  return ParseNumber(text, "a whole number from 0 up", value);
}
absl::Status ParseArgument(std::string_view text, double* value) {
  return ParseNumber(text, "a number", value);
}
absl::Status ParseArgument(std::string_view text, absl::Duration* value) {
  WINNOW_ASSIGN_OR_RETURN(*value, ParseDuration(text));
  return absl::OkStatus();
}

Argument Argument::Required() { return Argument(option_->required()); }
Argument Argument::ValueName(const std::string& name) { return Argument(option_->type_name(name)); }
bool Argument::given() const { return option_->count() > 0; }

Command Command::AddCommand(const std::string& name, const std::string& summary) {
  app_->require_subcommand(1);
  CLI::App* command = app_->add_subcommand(name, summary);
  command->group("Commands")->footer("")->require_subcommand(0, 0);
  command->get_help_ptr()->group("Options");
  return {command, actions_};
}

Argument Command::Flag(const std::string& name, bool* target, const std::string& help) {
  return Argument(app_->add_flag(name, *target, help));
}

Argument Command::Add(const std::string& name, std::vector<std::string>* target,
                      const std::string& help) {
  const CLI::callback_t callback = [target](const CLI::results_t& words) {
    target->clear();
    for (const std::string& word : words) target->emplace_back(Unshield(word));
    return true;
  };
  CLI::Option* option = app_->add_option(name, callback, help, /*defaulted=*/false);
  return Argument(option->expected(1, -1)->allow_extra_args()->take_all());
}

Argument Command::Size(const std::string& name, uint64_t* target, const std::string& help) {
  const auto parse = [target](std::string_view text) -> absl::Status {
    WINNOW_ASSIGN_OR_RETURN(*target, ParseSize(text));
    return absl::OkStatus();
  };
  return Custom(name, parse, help).ValueName("SIZE");
}

Argument Command::Choice(const std::string& name, std::string* target,
                         const std::vector<std::string>& words, const std::string& help) {
  const auto parse = [target, words](std::string_view text) {
    if (std::ranges::find(words, text) != words.end()) return ParseArgument(text, target);
    return absl::InvalidArgumentError(
        Cat(Quoted(text), " is not one of ", absl::StrJoin(words, ", ")));
  };
  return Custom(name, parse, help).ValueName(absl::StrJoin(words, "|"));
}

Argument Command::Custom(const std::string& name, Parser parser, const std::string& help) {
  const CLI::callback_t callback = [name, parser = std::move(parser)](const CLI::results_t& words) {
    const absl::Status status = parser(Unshield(words.front()));
    if (!status.ok()) throw CLI::ValidationError(name, std::string(MessageOf(status)));
    return true;
  };
  CLI::Option* option = app_->add_option(name, callback, help, /*defaulted=*/false);
  if (name.starts_with('-')) option->type_name("VALUE")->take_last();
  return Argument(option);
}

void Command::Examples(const std::vector<std::string>& lines) {
  app_->footer(Cat("Examples:\n  ", absl::StrJoin(lines, "\n  ")));
}

void Command::OnRun(Action action) { (*actions_)[app_] = std::move(action); }

CommandLine::CommandLine(const char* program, const char* summary)
    : Command(nullptr, &owned_actions_) {
  SetProgramName(program);
  ReserveStandardDescriptors();
  ExitWhenOutOfMemory();
  owned_app_ = std::make_unique<CLI::App>(summary, program);
  app_ = owned_app_.get();
  app_->formatter(std::make_shared<HelpFormatter>());
  app_->option_defaults()->group("Options");
  app_->set_help_flag("-h,--help", "Print this help");
  app_->set_version_flag("--version", Cat(program, " ", kVersion))
      ->description("Print the version");
}

CommandLine::~CommandLine() = default;

int CommandLine::Run(int argc, const char* const* argv) {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const absl::StatusOr<ExitCode> result = ParseAndAct(argc, argv);
  const absl::Status flushed = Stdout().Flush();
  const ExitCode code = !result.ok()    ? Report(result.status())
                        : !flushed.ok() ? Report(flushed)
                                        : *result;
  RaiseCaughtInterrupt();
  return static_cast<int>(code);
}

absl::StatusOr<ExitCode> CommandLine::ParseAndAct(int argc, const char* const* argv) {
  try {
    app_->parse(ShieldedWordsInReverse(argc, argv));
  } catch (const CLI::CallForVersion& version) {
    Stdout().Line(version.what());
    return ExitCode::kSuccess;
  } catch (const CLI::CallForHelp&) {
    Stdout().Write(ChosenCommand(app_)->help());
    return ExitCode::kSuccess;
  } catch (const CLI::ParseError& error) {
    return UsageError(app_, error.what());
  }
  return actions_->at(ChosenCommand(app_))();
}

}  // namespace winnow::tools
