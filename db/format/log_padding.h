// A log of format version 2 may end in padding, which its writer overwrote through a mapping. The
// padding's word at each offset that is a multiple of 8 is that offset plus a mix of the log's
// identity, so no key or value passes for it.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "util/file_system.h"

namespace winnow {

// Padding ends at a multiple of this, unless writing it failed.
inline constexpr uint64_t kPaddingUnitBytes = 4096;

// `bytes` are to be stored at `offset`.
void FillWithPadding(std::span<char> bytes, uint64_t identity, uint64_t offset);
// Whether bytes that are stored at `offset` are nothing else.
bool IsPadding(std::string_view bytes, uint64_t identity, uint64_t offset);

// The log's size, less all but a few bytes of any padding. Beside a live writer, only the last
// record below that size can still change, just as in a log that grows by appends.
absl::StatusOr<uint64_t> UsedLogBytes(const ReadableFile& log, uint64_t identity);

}  // namespace winnow
