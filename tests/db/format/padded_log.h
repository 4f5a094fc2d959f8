#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "db/format/log_padding.h"

namespace winnow::test {

// The log as release 2 left one that it wrote through a mapping.
inline std::string Padded(std::string log, uint64_t identity) {
  const size_t size = log.size();
  log.resize((2 * size / kPaddingUnitBytes + 1) * kPaddingUnitBytes);
  FillWithPadding(std::span(log).subspan(size), identity, size);
  return log;
}

}  // namespace winnow::test
