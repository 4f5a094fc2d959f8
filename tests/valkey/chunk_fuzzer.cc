// Any bytes are refused, or are items that a writer puts in one chunk that reads back the same.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "bindings/valkey/store/chunk.h"
#include "bindings/valkey/store/error.h"

namespace winnow::valkey {
namespace {

using Members = std::vector<std::tuple<std::string, std::string, Expiry>>;

Members MembersOf(const MemberList& list) {
  Members members;
  for (const Member& member : list.members()) {
    members.emplace_back(member.item, member.value, ExpiryOf(member));
  }
  return members;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  MemberList list;
  try {
    list = ReadChunk({reinterpret_cast<const char*>(data), size});
  } catch (const Error&) {
    return 0;
  }
  size_t chunks = 0;
  const auto check = [&](std::string_view chunk) {
    if (++chunks > 1 || MembersOf(ReadChunk(chunk)) != MembersOf(list)) std::abort();
  };
  ChunkWriter writer(check);
  for (const Member& member : list.members()) {
    if (ExpiryOf(member) > kMaxExpiry) std::abort();
    writer.Add(member);
  }
  writer.Finish();
  if (chunks == 0 && list.size() > 0) std::abort();
  return 0;
}

}  // namespace winnow::valkey
