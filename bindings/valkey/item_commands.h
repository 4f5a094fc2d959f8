// The commands that add, find, delete and list items. docs/valkey.md has their syntax.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "bindings/valkey/lookup.h"
#include "bindings/valkey/server_api.h"
#include "bindings/valkey/store/held_items.h"

namespace winnow::valkey {

// Those after the command's name. The first is the key.
using Arguments = std::span<String*>;

void SeenAdd(Context* context, Arguments arguments);
void SeenAddWithTtl(Context* context, Arguments arguments);
void SeenHas(Context* context, Arguments arguments);
void SeenDelete(Context* context, Arguments arguments);
void SeenCount(Context* context, Arguments arguments);
void SeenScan(Context* context, Arguments arguments);
void SeenMerge(Context* context, Arguments arguments);
void SeenPut(Context* context, Arguments arguments);
void SeenLoad(Context* context, Arguments arguments);

// The parts that other commands are made of.

inline constexpr uint64_t kMaxTtlMs = 1'000'000'000'000'000;

// Throws if one is too long.
std::vector<std::string_view> ItemsIn(Arguments arguments);
// Who holds each item that is not a member. Throws TRYAGAIN if it is a claim other than `own`, and
// its owner is silent: nobody knows yet whether the item will be new.
std::vector<std::optional<Holder>> MeetHolders(const StoredSet* set,
                                               std::span<const std::string_view> items,
                                               const Flags& present, std::string_view own = {});
uint64_t CountOf(const StoredSet* set);

// These two take the items, and reply. A TTL of 0 is none.
void AddItems(Context* context, const Request& request, Arguments arguments, uint64_t ttl_ms = 0);
void FindItems(Context* context, const Request& request, Arguments items);

}  // namespace winnow::valkey
