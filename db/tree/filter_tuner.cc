#include "db/tree/filter_tuner.h"

#include <algorithm>
#include <memory>
#include <optional>

#include "util/out_of_memory.h"

namespace winnow {
namespace {

// Reloading this much of the filters costs about as much as a false read.
constexpr uint64_t kFilterBytesPerFalseRead = 32 << 10;
// Without an executor, steps are this far apart, so that no one call pays for many.
constexpr int64_t kFalseReadsPerStep = 4;

}  // namespace

void FilterTuner::Start() noexcept {
  if (executor_ == nullptr) {
    // This may be a read by on_event, in the middle of a Refresh that has the installer's lock.
    if (installer_.is_following() || TakeStep()) {
      false_reads_left_ = kFalseReadsPerStep;
    } else {
      Rest();
    }
    return;
  }
  bool posted = false;
  CatchOutOfMemory([&] {
    executor_->Post(Executor::Lane::kFlush, absl::ZeroDuration(),
                    [this]() -> std::optional<absl::Duration> {
                      if (TakeStep()) return absl::ZeroDuration();
                      Rest();
                      return std::nullopt;
                    });
    posted = true;
  });
  if (!posted) Rest();
}

bool FilterTuner::TakeStep() noexcept {
  const auto revise = [&](Version& version) {
    return steps_ > 0 || RevisePopularity(version, loader_.FilterOptionsFor(version),
                                          tuning_.samples_per_revised_table, estimate_);
  };
  bool has_more = false;
  CatchOutOfMemory([&] { has_more = installer_.ChangeFilters(revise); });
  return has_more && ++steps_ < kMostFilterSteps;
}

void FilterTuner::Rest() noexcept {
  uint64_t cost = 0;  // In false reads. Looking at a table is worth about one.
  if (const std::shared_ptr<const ReadView> view = readers_.views.Current()) {
    for (const SortedRun run : view->tree->runs()) {
      for (const TableRef& table : run) cost += 1 + table.filter_bytes() / kFilterBytesPerFalseRead;
    }
  }
  steps_ = 0;
  false_reads_left_ = std::max(tuning_.false_reads_per_revision, static_cast<int64_t>(cost));
}

}  // namespace winnow
