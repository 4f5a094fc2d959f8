// What a store should hold, kept in a std::map.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "db/recovery/recovery.h"

namespace winnow::test {

struct Stored {
  bool operator==(const Stored&) const = default;

  std::string value = {};
  absl::Time expiry = absl::InfiniteFuture();
};

// It may hold keys that have expired.
using Contents = std::map<std::string, Stored, std::less<>>;

struct Change {
  enum class Kind { kPut, kDelete, kDeleteRange, kDeletePrefix };

  Kind kind = Kind::kPut;
  std::string key = {};
  std::string end = {};
  Stored stored = {};
};

// One atomic write.
using ChangeList = std::vector<Change>;

// A store's own keys, and what is in its sets as TakePicture gives that.
struct Picture {
  Contents keys;
  Contents sets;
};

bool HasNoEffect(const ChangeList& changes);
void Apply(const ChangeList& changes, Contents& contents);

// Null if `key` is absent or has expired.
const Stored* FindLive(const Contents& contents, std::string_view key, absl::Time now);

// The first way in which two stores differ at time `now`, or nothing.
std::optional<std::string> FindDifference(const Contents& wanted, const Contents& found,
                                          absl::Time now);

// Escaped and shortened, for a message.
std::string Show(std::string_view bytes);
std::string Show(const Stored* stored);
std::string Show(const ChangeList& changes);

// The writes that a store was given, and so the states that it may be found in after a crash.
class History {
 public:
  // What a running store must show.
  const Contents& latest() const { return latest_; }

  void Acknowledge(ChangeList changes);
  // A write that returned an error. It may appear after reopening, unless a later one succeeds.
  void Fail(ChangeList changes);
  // All acknowledged writes so far must now survive power loss.
  void MarkDurable();
  // No write that has failed so far may appear any more.
  void ForgetFailedWrites() { failed_.clear(); }

  // A claim holds a key until it is released, or an acknowledged write changes the key.
  void Hold(uint64_t claim, const Change& put) { held_[put.key] = {claim, put.stored}; }
  void Release(uint64_t claim);
  // What its commit comes to.
  ChangeList HeldBy(uint64_t claim) const;
  // Null unless a claim holds the key, and would after `earlier`.
  const Stored* FindHeld(const std::string& key, const ChangeList& earlier = {}) const;

  // Takes `found` as the new latest state, if it is the result of a prefix of whole writes that
  // holds every durable one, or every acknowledged one unless `may_lose_unsynced`. If it is not,
  // returns a description.
  std::optional<std::string> Recover(const Contents& found, absl::Time now, bool may_lose_unsynced);

 private:
  Contents durable_;
  std::vector<ChangeList> unsynced_;
  Contents latest_;
  std::vector<ChangeList> failed_;
  std::map<std::string, std::pair<uint64_t, Stored>> held_;
};

}  // namespace winnow::test
