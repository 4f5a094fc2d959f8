#pragma once

#include <memory>
#include <optional>
#include <string>

#include "tests/simulator/simulated_store.h"

namespace winnow::test {

// Looks at a simulated store from outside: through read-only opens, checkpoints and its files.
// Each call throws Violation if it sees what it should not.
class Observer {
 public:
  explicit Observer(SimulatedStore& store) : store_(store) {}

  // Opens the store read-only, and lets the writer go on between the reader's calls.
  void OpenReader();
  // The reader must still show its picture, whatever the writer has done since.
  void UseReader();
  void CloseReader() { reader_.reset(); }

  // Takes a checkpoint of the store or of the reader.
  void TakeCheckpoint();
  // Opens and removes the last one. If it failed, it must be whole or missing.
  void CheckCheckpoint();

  void Verify(std::string_view path);
  // Call when no iterator is open and no fault has happened since Open.
  void CheckForDeadFiles();

 private:
  struct Checkpoint {
    Contents contents;
    bool acknowledged = false;
  };

  std::unique_ptr<DB> OpenOther(std::string_view path, bool read_only);
  void DisturbReader();

  SimulatedStore& store_;
  std::unique_ptr<DB> reader_;
  Contents reader_contents_;
  std::optional<Checkpoint> checkpoint_;
};

}  // namespace winnow::test
