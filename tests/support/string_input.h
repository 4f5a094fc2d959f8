#pragma once

#include <algorithm>
#include <string>

#include "tools/common/input.h"

namespace winnow::test {

// Gives out `bytes` in pieces of at most `piece_bytes`, as a pipe might.
class StringInput final : public tools::Input {
 public:
  explicit StringInput(std::string bytes, std::string name = "input", size_t piece_bytes = SIZE_MAX)
      : bytes_(std::move(bytes)), name_(std::move(name)), piece_bytes_(piece_bytes) {}

  absl::StatusOr<size_t> Read(char* buffer, size_t capacity) override {
    const size_t count = bytes_.copy(buffer, std::min(capacity, piece_bytes_), position_);
    position_ += count;
    return count;
  }
  std::string_view name() const override { return name_; }
  std::optional<uint64_t> size_bytes() const override { return bytes_.size(); }
  absl::Status Rewind() override {
    position_ = 0;
    return absl::OkStatus();
  }

 private:
  std::string bytes_;
  std::string name_;
  size_t piece_bytes_;
  size_t position_ = 0;
};

}  // namespace winnow::test
