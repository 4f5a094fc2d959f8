#include "tools/winnow/commands.h"

int main(int argc, char** argv) {
  namespace tools = winnow::tools;
  tools::CommandLine program("winnow",
                             "Loads, reads, checks and rescues Winnow stores and filters.");
  tools::AddKeyCommands(program);
  tools::AddScanCommands(program);
  tools::AddLoadCommand(program);
  tools::AddDedupeCommand(program);
  tools::AddStatsCommand(program);
  tools::AddUpkeepCommands(program);
  tools::AddRescueCommands(program);
  tools::AddImportCommand(program);
  tools::AddFilterCommands(program);
  tools::AddExportFilterCommand(program);

  program.Examples({
      "winnow put store greeting hello",
      "winnow get store greeting --explain",
      "winnow load store users.csv --key id --value email",
      "winnow dedupe seen < urls.txt",
      "winnow load --help",
  });
  return program.Run(argc, argv);
}
