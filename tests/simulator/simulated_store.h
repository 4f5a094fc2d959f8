#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <ostream>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "db/base/environment.h"
#include "tests/simulator/fault_injector.h"
#include "tests/simulator/model.h"
#include "tests/simulator/read_checks.h"
#include "tests/simulator/workload.h"
#include "tests/simulator/write_call.h"
#include "tests/support/sim_executor.h"

namespace winnow::test {

// A wall clock that stands still during each call to the store, so that the model knows the time at
// which the call happened. Delays run on a clock of their own.
class SteppedClock final : public Clock {
 public:
  absl::Time Now() override { return now_; }
  absl::Duration Elapsed() override { return delays_->Elapsed(); }
  void Sleep(absl::Duration duration) override { delays_->Advance(duration); }

  // Only a wait with no end is real. It is counted, to tell when a writer has joined the queue.
  void Spin(absl::Duration /*timeout*/, absl::FunctionRef<bool()> /*done*/) override {}
  void Wait(std::condition_variable& changed, std::unique_lock<std::mutex>& lock,
            absl::Duration timeout, absl::FunctionRef<bool()> done) override {
    if (timeout != absl::InfiniteDuration()) return;
    ++waits_;
    changed.wait(lock, done);
  }
  uint64_t waits() const { return waits_; }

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
  std::atomic<uint64_t> waits_ = 0;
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
  void WriteBulk();
  // Other writes may come while its source runs.
  void Load();
  // While one write is in the log, queues up others on threads of their own, which then share a
  // group.
  void WriteInAGroup();
  // Runs a transaction, with other writes in the middle of its first few runs.
  void Transact();
  // Fills a disk that has `room`, and deletes what it put. The store must then make room by itself.
  void FillTheDiskAndComeBack(uint64_t room);
  void Flush();
  // Flushes or compacts.
  void Maintain();

  Expectation Latest() const { return {*db, nullptr, history.latest(), clock->highest()}; }
  Picture picture() const { return {history.latest(), set_history.latest()}; }
  // For another store or reader on the same machine.
  Environment NewEnvironment();
  // Throws if `status` is an error that no fault explains.
  bool Succeeded(const absl::Status& status) const;
  // Notes a write in one of the two histories.
  void Record(History& of, bool succeeded, ChangeList changes, bool sync);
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
  History set_history;  // Of a Picture's `sets`.
  std::shared_ptr<SimExecutor> executor;
  std::unique_ptr<DB> db;
  uint64_t grouped_writes = 0;
  uint64_t conflicts = 0;
  uint64_t loads = 0;

 private:
  void CheckRecovery();
  WriteOptions DrawOptions();
  WriteCall DrawCall();
  void Perform(const WriteCall& call);
  // Reads and writes at random, and notes both in `call`.
  absl::Status RunBody(Transaction& transaction, WriteCall& call);
  absl::Status CheckTransactionRead(Transaction& transaction, const std::string& key,
                                    WriteCall own);
  // Compares the answer with the model's. Returns whether the store's part of the call went
  // through.
  bool CheckAnswer(const WriteCall::Answer& answer, const WriteCall::Effect& effect) const;
  void MarkDurable();

  const uint64_t sync_one_in_;
  size_t filter_memory_limit_ = 0;
  bool exists_ = false;
  bool closed_cleanly_ = true;
  // On a full disk, what Open replayed may stay unsynced until a write is accepted.
  bool recovery_is_durable_ = true;
};

}  // namespace winnow::test
