#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/time/time.h"

namespace winnow::tools {

// A progress bar on stderr, drawn only on a terminal and erased when destroyed.
//
//   loading [#########...........]  45%  4,512,000 rows  1,120,000/s  5.0 s left
class Progress {
 public:
  // Without a `total` there is only the count and its rate. `noun` is a plural, such as "rows".
  Progress(std::string label, std::optional<uint64_t> total, std::string noun);
  Progress(const Progress&) = delete;
  ~Progress();

  // `done` is in the units of the total, and `count` in those of the noun. It reads the clock, so
  // call it for every thousand items or so.
  void Update(uint64_t done, uint64_t count);

  // The line for a given moment.
  std::string Render(uint64_t done, uint64_t count, absl::Duration elapsed) const;

 private:
  std::string label_;
  std::optional<uint64_t> total_;
  std::string noun_;
  bool on_terminal_;
  absl::Time start_;
  absl::Time last_drawn_;
};

}  // namespace winnow::tools
