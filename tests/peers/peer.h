// Processes that share a store on a simulated machine.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "db/base/environment.h"
#include "tests/peers/linearizer.h"
#include "tests/support/sim_executor.h"
#include "tests/support/sim_file_system.h"
#include "winnow/db.h"
#include "winnow/set.h"

namespace winnow::test {

// What all of them have in common.
struct PeerMachine {
  static constexpr std::string_view kPath = "/store";

  // Calls `on_wait` wherever a process waits, so that a test can let the others run.
  struct WaitingClock final : SimClock {
    void Sleep(absl::Duration duration) override {
      Advance(duration);
      if (on_wait) on_wait();
    }
    void Spin(absl::Duration, absl::FunctionRef<bool()> done) override { done(); }

    std::function<void()> on_wait;
  };

  PeerMachine() { files->AllowMappings(); }
  void Note(std::string_view line) const;

  const std::shared_ptr<SimFileSystem> files = std::make_shared<SimFileSystem>();
  const std::shared_ptr<WaitingClock> clock = std::make_shared<WaitingClock>();
  Linearizer history;
  uint64_t last_number = 0;  // For seeds, values and claims.
  bool traces = false;
};

struct Peer;

// One call, as a store makes it and as the model does. Both give its answer as text.
struct Call {
  std::string name;
  Linearizer::Effect effect;
  std::function<absl::StatusOr<std::string>(Peer&)> make;
};

struct Peer {
  Peer(PeerMachine& machine, std::string name) : machine(machine), name(std::move(name)) {}
  Peer(const Peer&) = delete;
  ~Peer();

  // In a new process.
  absl::Status Open();
  absl::Status Close();
  // Any thread may call it while this peer's waits. Its calls go on, and fail.
  void Kill();
  bool is_dead() const { return files == nullptr || files->is_down(); }

  // Throws a Violation if the answer is wrong.
  absl::Status Make(const Call& call);
  void EndClaim();

  PeerMachine& machine;
  const std::string name;
  Options options = {.write_buffer_size = 16 << 10, .shared = true};
  Tuning tuning = {.flushed_runs_to_merge = 2};

  std::shared_ptr<SimFileSystem> files;
  std::shared_ptr<SimExecutor> executor;
  std::unique_ptr<DB> db;
  std::optional<Set> set;
  std::optional<Claim> claim;
  std::string claim_name;  // In the model.
};

}  // namespace winnow::test
