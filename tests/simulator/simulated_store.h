#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <ostream>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "db/base/environment.h"
#include "tests/simulator/fault_injector.h"
#include "tests/simulator/model.h"
#include "tests/simulator/read_checks.h"
#include "tests/simulator/workload.h"
#include "tests/support/sim_executor.h"

namespace winnow::test {

// A wall clock that stands still during each call to the store, so that the model knows the time at
// which the call happened. Delays run on a clock of their own.
class SteppedClock final : public Clock {
 public:
  absl::Time Now() override { return now_; }
  absl::Duration Elapsed() override { return delays_->Elapsed(); }
  void Sleep(absl::Duration duration) override { delays_->Advance(duration); }

  void Move(absl::Duration change) {
    now_ += change;
    highest_ = std::max(highest_, now_);
  }
  absl::Time highest() const { return highest_; }
  bool is_behind() const { return now_ < highest_; }
  const std::shared_ptr<SimClock>& delays() const { return delays_; }

 private:
  const std::shared_ptr<SimClock> delays_ = std::make_shared<SimClock>();
  absl::Time now_ = delays_->Now();
  absl::Time highest_ = now_;
};

// A store on a simulated machine, and its model. Each call draws its arguments at random, keeps the
// two in step, and throws Violation if they part.
struct SimulatedStore {
  // Its parent does not exist at first.
  static constexpr std::string_view kPath = "/data/store";

  SimulatedStore(uint64_t seed, std::ostream* trace);

  // Opens the store under new options, and checks what it holds. Returns false if a fault or a
  // crash prevented that.
  bool Open();
  void Close();

  // Makes one write, through any call.
  void Write();
  // Flushes or compacts.
  void Maintain();

  Expectation Latest() const { return {*db, nullptr, history.latest(), clock->highest()}; }
  // For another store or reader on the same machine.
  Environment NewEnvironment();
  // Throws if `status` is an error that no fault explains.
  bool Succeeded(const absl::Status& status) const;
  void Note(std::string_view line) const {
    if (trace != nullptr) *trace << line << "\n";
  }

  SimRandom random;
  std::ostream* const trace;
  Workload workload;
  const std::shared_ptr<SimFileSystem> files = std::make_shared<SimFileSystem>();
  const std::shared_ptr<SteppedClock> clock = std::make_shared<SteppedClock>();
  FaultInjector faults;
  History history;
  std::shared_ptr<SimExecutor> executor;
  std::unique_ptr<DB> db;

 private:
  void CheckRecovery();
  void WriteOne(const WriteOptions& options);
  void WriteSeveral(const WriteOptions& options);
  void WriteIf(const WriteOptions& options);
  absl::Time ExpiryAfter(std::optional<absl::Duration> ttl) const;
  void Record(const absl::Status& status, ChangeList changes, const WriteOptions& options);

  const uint64_t sync_one_in_;
  bool exists_ = false;
  bool closed_cleanly_ = true;
  // On a full disk, what Open replayed may stay unsynced until a write is accepted.
  bool recovery_is_durable_ = true;
};

}  // namespace winnow::test
