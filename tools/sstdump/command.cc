#include "tools/sstdump/command.h"

#include <utility>

#include "tools/common/output.h"
#include "tools/common/text.h"

namespace winnow::sstdump {

void Faults::Note(const absl::Status& status) {
  if (status.ok()) return;
  // So that the message comes in its place among the results. An error shows at the last flush.
  tools::Stdout().Flush().IgnoreError();
  Raise(tools::Report(status));
}

bool Command::done() const { return !tools::Stdout().good(); }

void Command::PrintHeading(const Table& table) {
  tools::Stdout().Line(std::exchange(printed_heading_, true) ? "\n" : "",
                       tools::Printable(table.path()));
}

}  // namespace winnow::sstdump
