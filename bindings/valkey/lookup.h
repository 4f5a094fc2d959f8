// Looks up a command's items without holding up the server. Filters answer for absent items at
// once, but a present one may need the disk. A command whose reads have taken too long blocks its
// client, and leaves the rest of them to another thread.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "bindings/valkey/server_api.h"
#include "bindings/valkey/store/stored_set.h"

namespace winnow::valkey {

// What a client has asked about some items.
struct Request {
  enum class Kind : uint8_t { kHas, kAdd, kDelete };

  Kind kind = Kind::kHas;
  // A command that does the same, and its arguments before the items. The first is the key.
  const char* command = nullptr;
  std::span<String*> arguments = {};
  bool wants_array = true;  // If not, there is one item, and the reply is its flag.
  std::string claim = {};   // The one whose owner is asking, if any.
};

// Whether a command is ever deferred. If not, it need not look before it writes.
bool DefersSlowLookups();

// Whether each item is a member. Or nothing, if it will finish the request and reply later.
std::optional<Flags> LookUpOrDefer(Context* context, const Request& request, const StoredSet* set,
                                   std::span<const std::string_view> items);

// `flags` has 1 for each item that was found, added or deleted.
void ReplyTo(Context* context, const Request& request, const Flags& flags);

}  // namespace winnow::valkey
