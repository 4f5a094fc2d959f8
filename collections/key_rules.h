// Bringing together the key rule that a set has and the one that it is opened with.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "winnow/key_rule.h"

namespace winnow {

// InvalidArgument if no set can have this rule.
absl::Status CheckKeyRule(const KeyRule& rule);

// The parts of `first`, and those of `second` that it lacks. Parts that do nothing are left out.
KeyRule Combined(const KeyRule& first, const KeyRule& second);

// Whether two results of Combined normalise, hash and compare items alike.
bool TreatItemsAlike(const KeyRule& a, const KeyRule& b);

// For a message, after "keys that were made from".
std::string DescribeKeys(const KeyRule& rule);

}  // namespace winnow
