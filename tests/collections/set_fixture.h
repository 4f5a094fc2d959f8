#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tests/fixture/store_fixture.h"
#include "winnow/set.h"

namespace winnow::test {

using Names = std::vector<std::string>;
using Flags = std::vector<uint8_t>;

// The NumberedKeys in [first, last).
inline Names NumberedItems(int first, int last) {
  Names items;
  for (int number = first; number < last; ++number) items.push_back(NumberedKey(number));
  return items;
}

// Throws unless the set's count agrees.
inline Names ItemsOf(const Set& set, const Snapshot* snapshot = nullptr) {
  Names items;
  const auto members = set.NewIterator({.snapshot = snapshot, .keys_only = true});
  for (members->SeekToFirst(); members->Valid(); members->Next())
    items.emplace_back(members->key());
  Need(members->status());
  if (Need(set.Count({snapshot})) != items.size()) throw Violation("the count is wrong");
  return items;
}

class SetFixture : public StoreFixture {
 protected:
  void SetUp() override { Open(); }
  Set OpenSet(std::string_view name, const SetOptions& options = {}) {
    return Need(Set::Open(*db_, name, options));
  }
};

// The parameter is the set's name.
class EitherSet : public SetFixture, public testing::WithParamInterface<std::string> {
 protected:
  Set OpenIt(const SetOptions& options = {}) { return OpenSet(GetParam(), options); }
};

inline std::string KindOfSet(const testing::TestParamInfo<std::string>& name) {
  return name.param.empty() ? "Own" : "Named";
}

}  // namespace winnow::test
