#pragma once

#include <atomic>
#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "db/compaction/run_writer.h"
#include "db/tree/installer.h"
#include "db/tree/table_loader.h"
#include "util/executor.h"

namespace winnow {

// Turns merges into open tables that are ready to install. Thread-safe.
class RunBuilder {
 public:
  RunBuilder(TableOutput output, const TableLoader& loader, const ValueFileLoader& value_loader,
             ViewPublisher& views, Executor& executor, int threads)
      : output_(std::move(output)),
        loader_(loader),
        value_loader_(value_loader),
        views_(views),
        executor_(executor),
        threads_(static_cast<size_t>(threads)) {}

  const TableOutput& output() const { return output_; }
  size_t threads() const { return threads_; }

  // Both add the tables' new value files to `edit`. The second cuts a large `range` into at most
  // that many pieces, which it shares with idle threads. Each piece has an input of its own.
  absl::StatusOr<std::vector<TableRef>> Build(MergeInput input, RunSpec spec, Edit& edit) const;
  absl::StatusOr<std::vector<TableRef>> BuildInPieces(absl::FunctionRef<MergeInput()> make_input,
                                                      const KeyRange& range, size_t most_pieces,
                                                      RunSpec spec, Edit& edit) const;

  // These two ask about the runs that are older than `run`, or about all with none.
  OlderTables TablesOlderThan(std::optional<RunId> run) const;
  decltype(RunSpec::older_table_has) GuessOfTablesOlderThan(std::optional<RunId> run) const;

  // Makes each build, from now on, end early with an error.
  void Cancel() { cancelled_ = true; }
  bool cancelled() const { return cancelled_; }

 private:
  const TableOutput output_;
  const TableLoader& loader_;
  const ValueFileLoader& value_loader_;
  ViewPublisher& views_;
  Executor& executor_;
  const size_t threads_;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace winnow
