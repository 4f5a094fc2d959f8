#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

namespace winnow {

// The Checksum of bytes that arrive in pieces. It can be read after each piece at a fixed cost.
class RunningChecksum {
 public:
  RunningChecksum();
  ~RunningChecksum();

  void Restart();
  void Add(std::string_view bytes);
  uint64_t Value(uint64_t salt = 0) const;

 private:
  struct State;
  const std::unique_ptr<State> state_;
};

}  // namespace winnow
