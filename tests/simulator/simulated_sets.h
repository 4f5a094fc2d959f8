#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/simulator/simulated_store.h"
#include "winnow/set.h"

namespace winnow::test {

// The sets and claims of a simulated store. Each call draws its arguments at random, keeps the
// model in step, and throws Violation if the two part.
class SimulatedSets {
 public:
  explicit SimulatedSets(SimulatedStore& store) : store_(store) {}

  // Adds, discards, clears or drops.
  void ChangeASet();
  // Begins a claim, adds to one, commits one or releases one.
  void UseAClaim();
  void Read();
  // Call once the store has been closed. Its claims must be over.
  void ForgetHandles();

  uint64_t commits() const { return commits_; }
  uint64_t ended_by_reopening() const { return ended_by_reopening_; }

 private:
  struct Handle {
    Set set;
    bool sync;
  };

  struct OpenClaim {
    uint64_t number;
    std::string set;
    bool sync;
    Claim claim;
  };
  using ClaimPlace = std::list<OpenClaim>::iterator;

  // The items of one add, and what the model says of them.
  struct Addition {
    std::vector<std::string> items;
    std::vector<std::string> values;
    AddOptions options;
    std::vector<uint8_t> is_new;
    std::vector<std::optional<std::string>> first_values;
    ChangeList puts;
  };

  // Null if a fault prevented it.
  Handle* AnySet();
  History& HistoryOf(const std::string& set);
  std::vector<std::string> DrawItems(const std::string& set);
  Addition DrawAddition(const std::string& set, bool has_values, bool replaces);
  // Makes a call that may meet any fault, and compares its answer. False if it failed.
  template <typename Answer, typename Call>
  bool Ask(std::string_view what, const Answer& wanted, const Call& call);

  void Add(Handle& handle);
  void Discard(Handle& handle);
  void Empty(const std::string& set, bool drops);
  void AddToClaim(ClaimPlace open);
  void Commit(ClaimPlace open);
  void Release(ClaimPlace open);

  SimulatedStore& store_;
  SimRandom& random_ = store_.random;
  std::map<std::string, Handle> handles_;
  std::list<OpenClaim> claims_;
  uint64_t last_claim_ = 0;
  uint64_t commits_ = 0;
  uint64_t ended_by_reopening_ = 0;
};

}  // namespace winnow::test
