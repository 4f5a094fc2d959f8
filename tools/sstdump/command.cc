#include "tools/sstdump/command.h"

#include <utility>

#include "tools/common/output.h"
#include "tools/common/text.h"

namespace winnow::tools::sstdump {

ExitCode Command::Run() {
  for (const std::string& path : request_.paths) {
    if (done()) break;
    const absl::StatusOr<Table> table = Table::Open(*PosixFileSystem(), path);
    table.ok() ? Note(Visit(*table)) : VisitUnopened(path, table.status());
    if (!Stdout().Flush().ok()) return exit_code_;
  }
  Finish();
  return exit_code_;
}

void Command::Note(const absl::Status& status) {
  if (status.ok()) return;
  // So that the message comes in its place among the results. An error shows at the last flush.
  Stdout().Flush().IgnoreError();
  Raise(Report(status));
}

bool Command::done() const { return !Stdout().good(); }

void Command::PrintHeading(const Table& table) {
  Stdout().Line(std::exchange(printed_heading_, true) ? "\n" : "", Printable(table.path()));
}

}  // namespace winnow::tools::sstdump
