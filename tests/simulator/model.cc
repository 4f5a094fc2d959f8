#include "tests/simulator/model.h"

#include <algorithm>
#include <utility>

#include "absl/strings/escaping.h"
#include "util/status.h"

namespace winnow::test {
namespace {

// The first live key at which two stores differ.
std::optional<std::string_view> FirstDifferentKey(const Contents& first, const Contents& second,
                                                  absl::Time now) {
  for (auto left = first.begin(), right = second.begin();; ++left, ++right) {
    while (left != first.end() && left->second.expiry <= now) ++left;
    while (right != second.end() && right->second.expiry <= now) ++right;
    if (left == first.end() && right == second.end()) return std::nullopt;
    if (left == first.end()) return right->first;
    if (right == second.end()) return left->first;
    if (*left != *right) return std::min<std::string_view>(left->first, right->first);
  }
}

bool Touches(const ChangeList& changes, const std::string& key) {
  return std::ranges::any_of(changes, [&](const Change& change) {
    if (change.kind == Change::Kind::kDeletePrefix) return key.starts_with(change.key);
    if (change.kind == Change::Kind::kDeleteRange) return change.key <= key && key < change.end;
    return change.key == key;
  });
}

}  // namespace

bool HasNoEffect(const ChangeList& changes) {
  return std::all_of(changes.begin(), changes.end(), [](const Change& change) {
    return change.kind == Change::Kind::kDeleteRange && change.key == change.end;
  });
}

void Apply(const ChangeList& changes, Contents& contents) {
  for (const Change& change : changes) {
    switch (change.kind) {
      case Change::Kind::kPut:
        contents[change.key] = change.stored;
        break;
      case Change::Kind::kDelete:
        contents.erase(change.key);
        break;
      case Change::Kind::kDeletePrefix:
        std::erase_if(contents,
                      [&](const auto& pair) { return pair.first.starts_with(change.key); });
        break;
      case Change::Kind::kDeleteRange:
        contents.erase(contents.lower_bound(change.key), contents.lower_bound(change.end));
        break;
    }
  }
}

const Stored* FindLive(const Contents& contents, std::string_view key, absl::Time now) {
  const auto entry = contents.find(key);
  return entry == contents.end() || entry->second.expiry <= now ? nullptr : &entry->second;
}

std::optional<std::string> FindDifference(const Contents& wanted, const Contents& found,
                                          absl::Time now) {
  const std::optional<std::string_view> key = FirstDifferentKey(wanted, found, now);
  if (!key) return std::nullopt;
  return Cat(Show(*key), " is ", Show(FindLive(found, *key, now)), ", not ",
             Show(FindLive(wanted, *key, now)));
}

std::string Show(std::string_view bytes) {
  if (bytes.size() <= 24) return Cat("'", absl::CHexEscape(ToAbsl(bytes)), "'");
  return Cat(Show(bytes.substr(0, 10)), "..", bytes.size(), "..",
             Show(bytes.substr(bytes.size() - 8)));
}

std::string Show(const Stored* stored) {
  if (stored == nullptr) return "absent";
  if (stored->expiry == absl::InfiniteFuture()) return Show(stored->value);
  return Cat(Show(stored->value), " until ", absl::ToUnixMicros(stored->expiry));
}

std::string Show(const ChangeList& changes) {
  std::string text;
  for (const Change& change : changes) {
    text += change.kind == Change::Kind::kPut ? " put " : " delete ";
    text += Show(change.key);
    if (change.kind == Change::Kind::kPut) text += Cat(" = ", Show(&change.stored));
    if (change.kind == Change::Kind::kDeletePrefix) text += " as a prefix";
    if (change.kind == Change::Kind::kDeleteRange) text += Cat(" to ", Show(change.end));
  }
  return text;
}

void History::Acknowledge(ChangeList changes) {
  if (HasNoEffect(changes)) return;
  Apply(changes, latest_);
  std::erase_if(held_, [&](const auto& held) { return Touches(changes, held.first); });
  unsynced_.push_back(std::move(changes));
  failed_.clear();
}

void History::Fail(ChangeList changes) { failed_.push_back(std::move(changes)); }

void History::MarkDurable() {
  for (const ChangeList& changes : unsynced_) Apply(changes, durable_);
  unsynced_.clear();
}

void History::Release(uint64_t claim) {
  std::erase_if(held_, [&](const auto& held) { return held.second.first == claim; });
}

ChangeList History::HeldBy(uint64_t claim) const {
  ChangeList puts;
  for (const auto& [key, held] : held_) {
    if (held.first == claim) puts.push_back({.key = key, .stored = held.second});
  }
  return puts;
}

const Stored* History::FindHeld(const std::string& key, const ChangeList& earlier) const {
  const auto held = held_.find(key);
  return held == held_.end() || Touches(earlier, key) ? nullptr : &held->second.second;
}

std::optional<std::string> History::Recover(const Contents& found, absl::Time now,
                                            bool may_lose_unsynced) {
  if (!FirstDifferentKey(latest_, found, now)) return std::nullopt;
  for (const ChangeList& changes : failed_) {
    Contents state = latest_;
    Apply(changes, state);
    if (FirstDifferentKey(state, found, now)) continue;
    Acknowledge(changes);
    return std::nullopt;
  }
  if (may_lose_unsynced) {
    Contents state = durable_;
    for (size_t kept = 0; kept < unsynced_.size(); Apply(unsynced_[kept++], state)) {
      if (FirstDifferentKey(state, found, now)) continue;
      unsynced_.resize(kept);
      latest_ = std::move(state);
      failed_.clear();
      return std::nullopt;
    }
  }
  return Cat(may_lose_unsynced ? unsynced_.size() : 0, " writes may be lost and ", failed_.size(),
             " may appear, but no such state fits; against the latest, ",
             FindDifference(latest_, found, now).value_or(""));
}

}  // namespace winnow::test
