#include "tools/winnow/commands.h"

int main(int argc, char** argv) {
  namespace tools = winnow::tools;
  tools::CommandLine program("winnow",
                             "Loads, reads, checks and rescues Winnow stores and filters.");
  tools::AddKeyCommands(program);
  tools::AddDeleteCommand(program);
  tools::AddBatchCommand(program);
  tools::AddScanCommands(program);
  tools::AddCompareCommands(program);
  tools::AddLoadCommand(program);
  tools::AddDedupeCommands(program);
  tools::AddSetsCommand(program);
  tools::AddFrontierCommand(program);
  tools::AddStatsCommand(program);
  tools::AddCompactCommand(program);
  tools::AddBackupCommands(program);
  tools::AddRescueCommands(program);
  tools::AddImportCommand(program);
  tools::AddFilterCommands(program);
  tools::AddExportFilterCommand(program);
  program.AddHelpCommand();

  program.Examples({
      "winnow put store greeting hello",
      "winnow get store greeting --explain",
      "winnow load store users.csv --key id --value email",
      "winnow dedupe seen < urls.txt",
      "winnow dedupe seen events.jsonl.gz --key user.id",
      "winnow load --help",
  });
  program.AddManualSection(
      "EXIT STATUS",
      "0 is success. 1 is an answer of no: a key was absent or was there already, an expectation "
      "did not hold, or two stores differ. 2 is bad usage, bad input, an I/O error or too little "
      "memory. 3 means that damage was found.");
  return program.Run(argc, argv);
}
