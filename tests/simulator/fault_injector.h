#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "tests/support/sim_file_system.h"
#include "tests/support/sim_random.h"

namespace winnow::test {

// Decides, call by call, when a file system fails and when it crashes, and remembers what it did,
// so that an error that no fault explains can be told from one that a fault does.
class FaultInjector {
 public:
  // While one of these lives, nothing is injected, and `between_calls` runs before each call.
  class Truce {
   public:
    explicit Truce(FaultInjector& injector, std::function<void()> between_calls = {});
    Truce(const Truce&) = delete;
    ~Truce();

   private:
    FaultInjector& injector_;
  };

  // `trace` may be null.
  FaultInjector(std::shared_ptr<SimFileSystem> files, uint64_t seed, std::ostream* trace);
  FaultInjector(const FaultInjector&) = delete;
  ~FaultInjector() { files_->ClearFaults(); }

  // Makes calls or allocations fail now and then, or fills the disk, until Heal.
  void StartTrouble();
  // Leaves the disk that much room, until Heal.
  void LimitDisk(uint64_t room);
  // Makes every read of the file with this name fail as on a bad sector, until Heal.
  void MakeUnreadable(std::string name) {
    files_->ZeroMappings(name);
    unreadable_ = std::move(name);
  }
  void Heal();
  // Makes a call to the store, during which allocations may fail.
  void Expose(absl::FunctionRef<void()> call);

  // Runs `action` in the middle of the next append to a log or its ring. Null cancels that.
  void DuringNextLogAppend(std::function<void()> action) { during_log_append_ = std::move(action); }

  // Kills the process or cuts the power, at once or before a call soon to come.
  void Crash();
  void CrashSoon();
  // Call when a store is about to be opened.
  void ForgetFaults() { has_failed_ = has_failed_for_good_ = false; }
  // Returns whether the power was lost since this was last called.
  bool TakePowerLoss() { return std::exchange(lost_power_, false); }
  bool has_lost_power() const { return lost_power_; }

  uint64_t faults() const { return faults_; }
  uint64_t ring_stores() const { return ring_stores_; }
  uint64_t memory_faults() const { return memory_faults_; }
  // Whether a write or a job has any reason to fail.
  bool may_fail() const { return has_failed_ || has_failed_for_good_ || is_disk_small_; }
  // Call once the store has had time to get over passing faults.
  void ExpectRecovery() { has_failed_ = false; }
  // Of every call so far.
  uint64_t digest() const { return digest_; }

 private:
  std::optional<Fault> OnCall(const FileCall& call);
  Fault ChooseFault(const FileCall& call);

  const std::shared_ptr<SimFileSystem> files_;
  SimRandom random_;
  std::ostream* const trace_;

  int truces_ = 0;
  std::function<void()> between_calls_;
  uint64_t changes_until_crash_ = 0;  // 0 is never.
  FileCall::Kind failing_kind_ = FileCall::kAny;
  uint64_t fail_one_in_ = 0;  // 0 is never.
  std::optional<std::string> unreadable_;
  bool is_disk_small_ = false;
  bool is_memory_short_ = false;
  std::function<void()> during_log_append_;
  uint64_t ring_stores_ = 0;
  uint64_t memory_faults_ = 0;

  uint64_t faults_ = 0;
  bool has_failed_ = false;
  bool has_failed_for_good_ = false;
  bool lost_power_ = false;
  uint64_t digest_ = 0;
};

}  // namespace winnow::test
