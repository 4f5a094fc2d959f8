// Compares what a store answers with what the model holds.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#include "tests/simulator/model.h"
#include "tests/simulator/workload.h"
#include "tests/support/sim_random.h"
#include "winnow/db.h"

namespace winnow::test {

// The store broke a promise.
struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A call returned an error, which is a violation unless a fault explains it.
struct CallFailed : std::runtime_error {
  explicit CallFailed(const absl::Status& status) : std::runtime_error(status.ToString()) {}
};

inline void Need(const absl::Status& status) {
  if (!status.ok()) throw CallFailed(status);
}
template <typename Value>
Value Need(absl::StatusOr<Value> result) {
  Need(result.status());
  return *std::move(result);
}

// A store or snapshot, and what it should hold.
struct Expectation {
  const DB& db;
  const Snapshot* snapshot;
  const Contents& contents;
  absl::Time now;
};

// Everything in a store, by a forward scan.
absl::StatusOr<Contents> ScanAll(const DB& db);

// Looks a few keys up, through a call chosen at random.
void CheckLookups(const Expectation& expected, Workload& workload, SimRandom& random);
// Looks up every key of the model, expired ones too.
void CheckEveryKey(const Expectation& expected);

// An iterator that is checked after each move.
class CheckedIterator {
 public:
  CheckedIterator(const Expectation& expected, IteratorOptions limits);

  void MoveAtRandom(Workload& workload, SimRandom& random);
  void ScanToTheEnd(bool forward);

 private:
  void Step(bool forward);
  void SettleBefore(Contents::const_iterator next);
  void Check(std::string_view move) const;

  std::unique_ptr<Iterator> iterator_;
  Contents visible_;
  Contents::const_iterator position_;  // The end stands for "not valid".
};

}  // namespace winnow::test
