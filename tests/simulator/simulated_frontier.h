#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/simulator/frontier_checks.h"
#include "tests/simulator/simulated_store.h"
#include "winnow/frontier.h"

namespace winnow::test {

// A simulated store's frontier, with two workers. Each call draws its arguments at random, keeps
// the model in step, and throws Violation if the two part.
class SimulatedFrontier {
 public:
  explicit SimulatedFrontier(SimulatedStore& store) : store_(store) {}

  void Use();
  // Call once the store has been closed. Its workers have then died.
  void ForgetHandles();

  uint64_t tasks_done() const { return tasks_done_; }
  uint64_t leases_taken_back() const { return leases_taken_back_; }

 private:
  struct Worker {
    Frontier frontier;
    FrontierOptions options;
  };
  struct Loan {
    std::string key;
    Lease lease;
    const std::optional<Worker>* worker;
  };
  // The model's part for the frontier, with the changes of one call so far.
  struct Plan {
    void Put(const std::string& key, const Stored& stored);
    void Delete(const std::string& key);
    // `until` is the end of its lease or wait.
    void Set(const std::string& key, const ModelTask& task, std::optional<absl::Time> until = {});
    void Remove(const std::string& key);
    // Queues it, or after its last attempt makes it a failure.
    void Retry(const std::string& key, std::optional<absl::Time> due = {});

    std::map<std::string, ModelTask> tasks = {};
    ChangeList changes = {};
  };

  Plan NewPlan() const;
  bool IsLive(const std::string& model_key) const;
  // Whether a worker that is alive has a lease on the key.
  bool IsLent(const std::string& key) const;
  void TakeBack(Plan& plan, bool lapsed_too) const;
  // Notes a call's write, and forgets the loans that it has ended.
  bool Record(const absl::Status& status, const Plan& plan, bool sync);

  void Open(std::optional<Worker>& worker);
  void Close(std::optional<Worker>& worker);
  void Push(std::optional<Worker>& worker, bool takes);
  void Pop(std::optional<Worker>& worker);
  void EndALease(Worker& worker);
  void RetryFailed(Worker& worker);
  Plan PlanToLend(Plan plan, const std::string& key, const FrontierOptions& options) const;
  void NoteLoan(const Task& task, const Plan& plan, const std::optional<Worker>& worker);

  SimulatedStore& store_;
  SimRandom& random_ = store_.random;
  std::array<std::optional<Worker>, 2> workers_;
  std::vector<Loan> loans_;
  std::optional<Lease> ended_lease_;
  uint64_t tasks_done_ = 0;
  uint64_t leases_taken_back_ = 0;
};

}  // namespace winnow::test
