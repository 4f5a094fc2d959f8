// Reads a store's sets into the form that the model keeps them in.
#pragma once

#include <string>
#include <string_view>

#include "absl/time/time.h"
#include "tests/simulator/model.h"
#include "winnow/db.h"

namespace winnow::test {

// The start of a set's items in the model. Those of "" are the store's own keys.
std::string ItemPrefixOf(std::string_view set);
// The key that stands for a set, and its value. The set "" has one only while it has a TTL.
std::string SettingsKeyOf(std::string_view set);
std::string SettingsOf(absl::Duration ttl);

// Throws Violation if a set's count is not the number of its items.
Picture TakePicture(DB& db);

}  // namespace winnow::test
