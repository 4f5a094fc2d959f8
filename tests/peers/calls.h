// The calls that peers make. In the model, a value is a short token without its padding.
#pragma once

#include <string>
#include <vector>

#include "tests/peers/peer.h"

namespace winnow::test {

struct Padded {
  std::string token;
  size_t bytes = 0;
};

Call PutCall(const std::string& key, const Padded& value, bool sync = false);
Call DeleteCall(const std::string& key);
// Deletes the keys from `begin` up to `end`, and then puts `key`.
Call BatchCall(const std::string& begin, const std::string& end, const std::string& key,
               const Padded& value);
Call PutIfAbsentCall(const std::string& key, const Padded& value, bool sync = false);
Call IncrementCall(const std::string& key);
// A transaction.
Call SwapCall(const std::string& key, const std::string& other);
Call LoadCall(const std::vector<std::string>& keys, const Padded& value);
Call FlushCall();
Call CompactCall();

Call GetCall(const std::string& key);
// Of the store's keys and of the set, through one snapshot. `meanwhile` runs once that is taken.
Call ScanCall(const std::function<void(Peer&)>& meanwhile = nullptr);

Call AddCall(const std::string& item);
Call DiscardCall(const std::string& item);
Call ContainsCall(const std::string& item);
Call CountCall();

// The first gives the peer a claim, which the next two are for.
void BeginClaim(Peer& peer);
Call ClaimCall(const Peer& peer, const std::string& item);
Call CommitCall(const Peer& peer);
Linearizer::Effect ReleaseOf(const std::string& claim);

}  // namespace winnow::test
