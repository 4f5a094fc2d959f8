#include "tests/simulator/simulated_sets.h"

#include <algorithm>
#include <set>
#include <utility>

#include "collections/item_keys.h"
#include "tests/simulator/set_checks.h"
#include "util/status.h"

namespace winnow::test {
namespace {

constexpr size_t kMostOpenClaims = 3;

absl::StatusOr<bool> AsAnswer(const absl::Status& status) {
  return status.ok() ? absl::StatusOr<bool>(true) : status;
}

}  // namespace

template <typename Answer, typename Call>
bool SimulatedSets::Ask(std::string_view what, const Answer& wanted, const Call& call) {
  store_.Note(what);
  absl::StatusOr<Answer> answer;
  store_.faults.Expose([&] { answer = call(); });
  if (!store_.Succeeded(answer.status())) return false;
  if (*answer != wanted) throw Violation(Cat("a wrong answer to: ", what));
  return true;
}

History& SimulatedSets::HistoryOf(const std::string& set) {
  return set.empty() ? store_.history : store_.set_history;
}

SimulatedSets::Handle* SimulatedSets::AnySet() {
  const auto name = random_.Pick<std::string>({"", "a", "b"});
  if (handles_.contains(name) && !random_.OneIn(30)) return &handles_.at(name);

  SetOptions options = {.sync = random_.OneIn(8)};
  if (random_.OneIn(3)) options.ttl = store_.workload.Ttl().value_or(absl::InfiniteDuration());
  // Beginning to count the set "" is a second write, which could fail after the first.
  options.create_if_missing = !name.empty() || !options.ttl;
  ChangeList changes;
  const std::string key = SettingsKeyOf(name);
  if (options.ttl || (!name.empty() && !store_.set_history.latest().contains(key))) {
    const absl::Duration ttl = options.ttl.value_or(absl::InfiniteDuration());
    const bool is_usual = name.empty() && ttl == absl::InfiniteDuration();
    const Stored* old = FindLive(store_.set_history.latest(), key, store_.clock->highest());
    if (old != nullptr ? old->value != SettingsOf(ttl) : !is_usual) {
      changes.push_back(
          {is_usual ? Change::Kind::kDelete : Change::Kind::kPut, key, "", {SettingsOf(ttl)}});
    }
  }
  store_.Note(Cat("open the set ", Show(name)));
  absl::StatusOr<Set> set;
  store_.faults.Expose([&] { set = Set::Open(*store_.db, name, options); });
  store_.Record(store_.set_history, store_.Succeeded(set.status()), changes, options.sync);
  if (!set.ok() || store_.files->is_down()) return nullptr;
  return &handles_.insert_or_assign(name, Handle{*set, options.sync}).first->second;
}

std::vector<std::string> SimulatedSets::DrawItems(const std::string& set) {
  std::vector<std::string> items(random_.Between(1, random_.OneIn(4) ? 40 : 4));
  for (std::string& item : items) {
    item = store_.workload.Key();
    // The store's own keys would show a long item's stand-in.
    if (item.size() == kMaxKeyBytes)
      item.resize(item.size() + (set.empty() ? -1 : random_.Below(2)));
  }
  return items;
}

SimulatedSets::Addition SimulatedSets::DrawAddition(const std::string& set, bool has_values,
                                                    bool replaces) {
  const History& history = HistoryOf(set);
  const absl::Time now = store_.clock->highest();
  Addition addition;
  addition.items = DrawItems(set);
  addition.options.ttl = random_.OneIn(20) ? absl::InfiniteDuration() : store_.workload.Ttl();
  absl::Duration ttl = absl::InfiniteDuration();
  if (const Stored* settings = FindLive(store_.set_history.latest(), SettingsKeyOf(set), now)) {
    if (!absl::ParseDuration(settings->value, &ttl)) throw Violation("the model has a bad TTL");
  }

  Contents added;
  for (const std::string& item : addition.items) {
    const std::string key = ItemPrefixOf(set) + item;
    const Stored stored = {has_values ? store_.workload.Value() : "",
                           now + addition.options.ttl.value_or(ttl)};
    const Stored* first = FindLive(added, key, now);
    if (first == nullptr) first = FindLive(history.latest(), key, now);
    if (first == nullptr) first = history.FindHeld(key);
    addition.values.push_back(stored.value);
    addition.is_new.push_back(first == nullptr);
    addition.first_values.push_back(first ? std::optional(first->value) : std::nullopt);
    if (first != nullptr && !replaces) continue;
    added[key] = stored;
    addition.puts.push_back({.key = key, .stored = stored});
  }
  return addition;
}

void SimulatedSets::ChangeASet() {
  Handle* const handle = AnySet();
  if (handle == nullptr) return;
  const uint64_t choice = random_.Below(40);
  if (choice < 2) return Empty(std::string(handle->set.name()), /*drops=*/choice == 0);
  choice < 14 ? Discard(*handle) : Add(*handle);
}

void SimulatedSets::Add(Handle& handle) {
  Set& set = handle.set;
  const uint64_t choice = random_.Below(6);
  const bool loads = choice == 0 && random_.OneIn(2);
  const Addition add =
      DrawAddition(set.name(), /*has_values=*/choice < 2, /*replaces=*/choice == 0);
  const Items items(add.items);
  const Items values(add.values);
  std::vector<Member> members;
  for (size_t i = 0; i < add.items.size(); ++i) members.push_back({add.items[i], add.values[i]});

  const std::string what = Cat("add to the set ", Show(set.name()));
  bool succeeded = false;
  if (loads && std::ranges::none_of(add.items, IsLongItem)) {
    const auto source = [&](Loader& loader) {
      for (const Member& member : members)
        WINNOW_RETURN_IF_ERROR(loader.Put(member.item, member.value));
      return absl::OkStatus();
    };
    succeeded = Ask(Cat("load the set ", Show(set.name())), true,
                    [&] { return AsAnswer(set.Load(source, add.options)); });
    return store_.Record(HistoryOf(set.name()), succeeded, add.puts, /*sync=*/true);
  }
  if (choice == 0) {
    succeeded =
        Ask(what, add.is_new, [&] { return set.Put(members, IfPresent::kReplace, add.options); });
  } else if (choice == 1) {
    succeeded =
        Ask(what, add.first_values, [&] { return set.FirstValues(items, values, add.options); });
  } else if (add.items.size() == 1) {
    succeeded = Ask(what, add.is_new[0] != 0, [&] { return set.Add(add.items[0], add.options); });
  } else {
    succeeded = Ask(what, add.is_new, [&] { return set.AddMany(items, add.options); });
  }
  store_.Record(HistoryOf(set.name()), succeeded, add.puts, handle.sync);
}

void SimulatedSets::Discard(Handle& handle) {
  const std::string& name = handle.set.name();
  const std::vector<std::string> drawn = DrawItems(name);
  std::set<std::string> gone;
  std::vector<uint8_t> was_member;
  ChangeList deletes;
  for (const std::string& item : drawn) {
    const std::string key = ItemPrefixOf(name) + item;
    was_member.push_back(FindLive(HistoryOf(name).latest(), key, store_.clock->highest()) &&
                         gone.insert(key).second);
    if (was_member.back()) deletes.push_back({Change::Kind::kDelete, key});
  }
  const Items items(drawn);
  const bool succeeded = Ask(Cat("discard from the set ", Show(name)), was_member,
                             [&] { return handle.set.DiscardMany(items); });
  store_.Record(HistoryOf(name), succeeded, deletes, handle.sync);
}

void SimulatedSets::Empty(const std::string& set, bool drops) {
  Handle& handle = handles_.at(set);
  const bool succeeded = Ask(Cat(drops ? "drop" : "clear", " the set ", Show(set)), true, [&] {
    return drops ? Set::Drop(*store_.db, set) : AsAnswer(handle.set.Clear());
  });
  for (auto next = claims_.begin(); next != claims_.end();) {
    const ClaimPlace open = next++;
    if (open->set != set) continue;
    if (succeeded && !HistoryOf(set).HeldBy(open->number).empty() && open->claim.Commit().ok()) {
      throw Violation("a claim was committed after its set was emptied");
    }
    Release(open);
  }

  ChangeList changes = {{Change::Kind::kDeletePrefix, ItemPrefixOf(set)}};
  const Change forget = {Change::Kind::kDelete, SettingsKeyOf(set)};
  if (drops && set.empty()) store_.Record(store_.set_history, succeeded, {forget}, false);
  if (drops && !set.empty()) changes.push_back(forget);
  store_.Record(HistoryOf(set), succeeded, changes, !drops && handle.sync);
  if (drops) handles_.erase(set);
}

void SimulatedSets::UseAClaim() {
  if (claims_.size() < kMostOpenClaims && (claims_.empty() || random_.OneIn(4))) {
    Handle* const handle = AnySet();
    if (handle == nullptr) return;
    claims_.push_back({++last_claim_, handle->set.name(), handle->sync, handle->set.NewClaim()});
    return AddToClaim(std::prev(claims_.end()));
  }
  const auto open = std::next(claims_.begin(), static_cast<int>(random_.Below(claims_.size())));
  const uint64_t choice = random_.Below(8);
  if (choice == 0) return Release(open);
  choice < 4 ? Commit(open) : AddToClaim(open);
}

void SimulatedSets::AddToClaim(ClaimPlace open) {
  const Addition add = DrawAddition(open->set, /*has_values=*/false, /*replaces=*/false);
  const Items items(add.items);
  if (!Ask(Cat("claim ", open->number, " of ", Show(open->set), " is to", Show(add.puts)),
           add.is_new, [&] { return open->claim.AddMany(items, add.options); })) {
    return Release(open);
  }
  for (const Change& put : add.puts) HistoryOf(open->set).Hold(open->number, put);
}

void SimulatedSets::Commit(ClaimPlace open) {
  History& history = HistoryOf(open->set);
  const bool succeeded =
      Ask(Cat("commit claim ", open->number), true, [&] { return AsAnswer(open->claim.Commit()); });
  store_.Record(history, succeeded, history.HeldBy(open->number), open->sync);
  commits_ += succeeded;
  if (succeeded || random_.OneIn(2)) Release(open);
}

void SimulatedSets::Release(ClaimPlace open) {
  store_.Note(Cat("end claim ", open->number));
  HistoryOf(open->set).Release(open->number);
  claims_.erase(open);
}

void SimulatedSets::Read() {
  if (handles_.empty()) return;
  const auto& [name, handle] =
      *std::next(handles_.begin(), static_cast<int>(random_.Below(handles_.size())));
  const Contents& contents = HistoryOf(name).latest();
  const absl::Time now = store_.clock->highest();
  const std::string prefix = ItemPrefixOf(name);
  store_.Note(Cat("read the set ", Show(name)));

  const std::vector<std::string> items = DrawItems(name);
  const std::vector<uint8_t> is_member = Need(handle.set.ContainsMany(items));
  for (size_t i = 0; i < items.size(); ++i) {
    const Stored* wanted = FindLive(contents, prefix + items[i], now);
    const std::optional<std::string> value = Need(handle.set.Get(items[i]));
    if (is_member[i] != (wanted != nullptr) || (wanted ? value != wanted->value : !!value)) {
      throw Violation(Cat("the set ", Show(name), " misread ", Show(items[i]), ": ", Show(wanted)));
    }
  }
  const auto wanted = std::ranges::count_if(contents, [&](const auto& item) {
    return item.first.starts_with(prefix) && item.second.expiry > now;
  });
  if (const uint64_t count = Need(handle.set.Count()); std::cmp_not_equal(count, wanted)) {
    throw Violation(Cat("the set ", Show(name), " counts ", count, " items, not ", wanted));
  }
}

void SimulatedSets::ForgetHandles() {
  while (!claims_.empty()) {
    if (claims_.front().claim.Commit().ok()) throw Violation("a claim has outlived its store");
    ++ended_by_reopening_;
    Release(claims_.begin());
  }
  handles_.clear();
}

}  // namespace winnow::test
