#include "tests/simulator/set_checks.h"

#include <vector>

#include "tests/simulator/frontier_checks.h"
#include "tests/simulator/read_checks.h"
#include "util/status.h"
#include "winnow/set.h"

namespace winnow::test {

std::string ItemPrefixOf(std::string_view set) { return set.empty() ? "" : Cat(set, "/"); }
std::string SettingsKeyOf(std::string_view set) { return Cat("!", set); }
std::string SettingsOf(absl::Duration ttl) { return absl::FormatDuration(ttl); }

Picture TakePicture(DB& db) {
  Picture picture = {Need(ScanAll(db)), {}};
  std::vector<std::string> names = Need(Set::List(db));
  names.emplace_back();
  for (const std::string& name : names) {
    const Set set = Need(Set::Open(db, name, {.create_if_missing = false}));
    const absl::Duration ttl = Need(set.GetTtl());
    if (!name.empty() || ttl != absl::InfiniteDuration()) {
      picture.sets[SettingsKeyOf(name)] = {SettingsOf(ttl)};
    }
    uint64_t items = 0;
    const std::unique_ptr<Iterator> members = set.NewIterator();
    for (members->SeekToFirst(); members->Valid(); members->Next(), ++items) {
      if (name.empty()) continue;
      picture.sets[Cat(ItemPrefixOf(name), members->key())] = {
          std::string(members->value()), members->expiry().value_or(absl::InfiniteFuture())};
    }
    Need(members->status());
    if (const uint64_t count = Need(set.Count()); count != items) {
      throw Violation(Cat("the set ", Show(name), " counts ", count, " items, but has ", items));
    }
  }
  AddFrontierTo(picture.sets, db);
  return picture;
}

}  // namespace winnow::test
