// Answers the requests of client.py in C++.
#include <winnow/set.h>

#include <iostream>
#include <map>
#include <optional>
#include <span>
#include <sstream>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"

namespace {

void Say(uint64_t number) { std::cout << number << " "; }
void Say(const std::string& item) { std::cout << "x" << absl::BytesToHexString(item) << " "; }
void Say(const std::optional<std::string>& item) { item ? Say(*item) : void(std::cout << "- "); }
void Say(const winnow::SetStats& stats) {
  for (const uint64_t number : {stats.items, stats.adds, stats.repeats}) Say(number);
}
void Say(absl::Duration ttl) {
  std::cout << (ttl == absl::InfiniteDuration() ? -1 : absl::ToInt64Microseconds(ttl));
}
template <typename Element>
void Say(const std::vector<Element>& all) {
  for (const Element& element : all) Say(element);
}
template <typename Value>
absl::Status Reply(const absl::StatusOr<Value>& result) {
  if (result.ok()) Say(*result);
  return result.status();
}

struct Driver {
  absl::Status Answer(const std::string& command, int place, int64_t number,
                      const std::vector<std::string>& items) {
    std::optional<absl::Duration> ttl;
    if (number != 0) ttl = number == -1 ? absl::InfiniteDuration() : absl::Microseconds(number);
    if (command == "sets") return Reply(winnow::Set::List(db));
    if (command == "drop") return Reply(winnow::Set::Drop(db, items[0]));
    if (command == "set") {
      const auto set = winnow::Set::Open(db, items[0], {.ttl = ttl});
      if (set.ok()) sets.emplace(place, *set);
      return set.status();
    }
    if (command == "claim") claims.emplace(place, sets.at(number).NewClaim());
    if (command == "release") claims.at(place).Release();
    if (command == "hold") return Reply(claims.at(place).Add(items[0], {ttl}));
    if (command == "hold_many") return Reply(claims.at(place).AddMany(items, {ttl}));
    if (command == "commit") return claims.at(place).Commit();
    if (claims.contains(place)) return absl::OkStatus();

    winnow::Set& set = sets.at(place);
    if (command == "add") return Reply(set.Add(items[0], {ttl}));
    if (command == "add_many") return Reply(set.AddMany(items, {ttl}));
    if (command == "first_values") {
      const size_t half = items.size() / 2;
      return Reply(set.FirstValues(std::span(items).first(half), std::span(items).last(half)));
    }
    if (command == "has") return Reply(set.Contains(items[0]));
    if (command == "has_many") return Reply(set.ContainsMany(items));
    if (command == "discard") return set.Discard(items[0]).status();
    if (command == "clear") return set.Clear();
    if (command == "update") return set.Update(sets.at(number));
    if (command == "ttl") return Reply(set.GetTtl());
    if (command == "stats") return Reply(set.GetStats());
    if (command == "count") return Reply(set.Count());
    if (command != "items") return absl::UnimplementedError(command);
    const auto members = set.NewIterator();
    for (members->SeekToFirst(); members->Valid(); members->Next())
      Say(std::string(members->key()));
    return members->status();
  }

  winnow::DB& db;
  std::map<int64_t, winnow::Set> sets = {};
  std::map<int64_t, winnow::Claim> claims = {};
};

}  // namespace

int main(int /*argc*/, char** argv) {
  const auto db = winnow::DB::Open(argv[1]);
  if (!db.ok()) return 1;
  Driver driver = {**db};
  for (std::string line; std::getline(std::cin, line); std::cout << std::endl) {
    std::istringstream words(line);
    std::string command;
    int place = 0;
    int64_t number = 0;
    words >> command >> place >> number;
    std::vector<std::string> items;
    for (std::string word; words >> word;) items.push_back(absl::HexStringToBytes(word.substr(1)));
    const absl::Status status = driver.Answer(command, place, number, items);
    if (!status.ok()) std::cout << "error " << status.raw_code();
  }
  return (*db)->Close().ok() ? 0 : 1;
}
