// Chunks in an RDB file or a dump are compressed with zstd. The server would otherwise compress
// them itself, and then unpack every one at each start, even when the store has their items
// already.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace winnow::valkey {

// Nothing if the chunk is too small to gain, or larger than Unpack allows.
std::optional<std::string> Pack(std::string_view chunk);
// Throws if it is damaged.
std::string Unpack(std::string_view packed);

}  // namespace winnow::valkey
