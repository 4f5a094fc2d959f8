// An exact set in a store, for asking "have I seen this before?".
//
//   auto urls = winnow::Set::Open(*db, "urls", {.ttl = absl::Hours(24)});
//   if (!urls.ok()) return urls.status();
//   absl::StatusOr<bool> is_new = urls->Add(url);
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "winnow/db.h"
#include "winnow/key_rule.h"

namespace winnow {

// A long item, which is one of kMaxKeyBytes or more, shares this limit with its value.
inline constexpr size_t kMaxItemBytes = size_t{256} << 20;
inline constexpr size_t kMaxSetNameBytes = 1024;

struct SetOptions {
  // How long after it is added an item is forgotten; absl::InfiniteDuration() is never. The set
  // remembers it for all later adds, through any handle. With none, it keeps the one that it has.
  std::optional<absl::Duration> ttl = {};
  // The set takes on each part that it lacks. One that it has in another form is
  // FailedPrecondition, unless `rekey` says that the two mean the same. So is a first `normalize`
  // or `hash` for a set that has items, unless only an earlier release has used it as a set.
  KeyRule key_rule = {};
  bool rekey = false;
  // Makes each change survive power loss too.
  bool sync = false;
  // There is always a set "", but only with this does an empty one begin to keep its count.
  bool create_if_missing = true;
  // Makes this handle take keys as an iterator shows them, and not normalise or hash them again.
  bool takes_stored_keys = false;
};

struct AddOptions {
  // For the items that are new, in place of the set's. absl::InfiniteDuration() is never.
  std::optional<absl::Duration> ttl = {};
};

// An item with all that is stored of it.
struct Member {
  std::string_view item = {};
  std::string_view value = {};
  // None is after the TTL, and absl::InfiniteFuture() is never.
  std::optional<absl::Time> expiry = {};
};

// What Set::Put does about an item that is there already.
enum class IfPresent : uint8_t {
  kKeep,
  kReplace,
  kKeepLongerLived,  // Of the two, the one that expires later.
};

struct SetStats {
  uint64_t items = 0;
  // Since this handle was opened: the items that it and its claims were given to add, and those of
  // them that were not new.
  uint64_t adds = 0;
  uint64_t repeats = 0;
};

// The items of one call, in any of the usual forms. They must outlive it.
class Items {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Items(std::span<const std::string_view> items) : items_(items) {}
  Items(const std::vector<std::string_view>& items) : items_(items) {}
  Items(std::initializer_list<std::string_view> items) : items_(items.begin(), items.size()) {}
  Items(std::span<const std::string> items) : views_(items.begin(), items.end()), items_(views_) {}
  Items(const std::vector<std::string>& items) : Items(std::span(items)) {}
  // NOLINTEND(google-explicit-constructor)
  Items(const Items&) = delete;

  std::span<const std::string_view> span() const { return items_; }

 private:
  std::vector<std::string_view> views_;
  std::span<const std::string_view> items_;
};

class Claim;

// A handle to one of a store's sets. The set named "" is the store's own keys, and the others are
// apart from those and from each other. Thread-safe, and cheap to copy. It may outlive its DB, and
// then fails as a closed store does. Each call but Update is atomic.
//
// The calls that take items apply the set's KeyRule to them. Iterators, ranges, filters and WriteIf
// deal in the keys that are stored.
class Set {
 public:
  using Flags = DB::Flags;

  // In a read-only store it changes nothing, and a set that is missing is NotFound.
  static absl::StatusOr<Set> Open(DB& db, std::string_view name = "",
                                  const SetOptions& options = {});
  // In order, and without "".
  static absl::StatusOr<std::vector<std::string>> List(const DB& db);
  // Forgets a set's items, TTL and key rule, at a cost that does not depend on its size, and
  // returns whether there was such a set. Its claims are released, and its frontier goes with it. A
  // handle to it fails at its next change, except that there is always a set "".
  static absl::StatusOr<bool> Drop(DB& db, std::string_view name);

  const std::string& name() const;
  // As of Open.
  const KeyRule& key_rule() const;
  // absl::InfiniteDuration() if it has none.
  absl::StatusOr<absl::Duration> GetTtl() const;
  // When an item would expire, by the store's time, if it were added now with this TTL. It is for a
  // writer that gives one expiry to several copies of a set.
  absl::StatusOr<absl::Time> ExpiryAfter(absl::Duration ttl);

  // These return 1 for each item that is new: it is no member, and no claim holds it. Of equal
  // items, or of threads that add one item, just the first is told so. An add does not renew a TTL.
  absl::StatusOr<bool> Add(std::string_view item, const AddOptions& options = {});
  Flags AddMany(const Items& items, const AddOptions& options = {});
  // Adds each item with its value. Returns nothing for one that is new, and else the value that
  // came first.
  using Values = absl::StatusOr<std::vector<std::optional<std::string>>>;
  Values FirstValues(const Items& items, const Items& values, const AddOptions& options = {});
  // For items that come from another set. Returns 1 for each that was new.
  Flags Put(std::span<const Member> members, IfPresent if_present, const AddOptions& options = {});
  // Adds the members of `other`, with their values and expiry times. If its keys are hashed, the
  // two sets must normalise and hash alike.
  absl::Status Update(const Set& other);
  // DB::Load for this set's items, under the set's TTL. It replaces those that are there already,
  // and refuses a long item. Unless the set was empty, the next Count reads them all.
  absl::Status Load(LoadSource source, const AddOptions& options = {});

  // Holds items while they are being worked on.
  Claim NewClaim();

  // These return whether each item was a member. One that a claim holds stays with the claim.
  absl::StatusOr<bool> Discard(std::string_view item);
  Flags DiscardMany(const Items& items);
  // At a cost that does not depend on the set's size. Its claims are released.
  absl::Status Clear();
  // DB::WriteIf on this set's items, under the set's TTL. The next Count reads them all.
  absl::StatusOr<bool> WriteIf(const WriteBatch& batch, const AddOptions& options = {});

  absl::StatusOr<bool> Contains(std::string_view item, const ReadOptions& options = {}) const;
  Flags ContainsMany(const Items& items, const ReadOptions& options = {}) const;
  // A member's value.
  DB::GetResult Get(std::string_view item, const ReadOptions& options = {}) const;
  // Answers at once, unless an item can expire, or the store's own calls have written to the set
  // "". Then it reads the items, and if it can, notes the result for next time.
  absl::StatusOr<uint64_t> Count(const ReadOptions& options = {}) const;
  absl::StatusOr<SetStats> GetStats() const;

  // These do for the set what their namesakes in DB do.
  std::unique_ptr<Iterator> NewIterator(const IteratorOptions& options = {}) const;
  absl::StatusOr<RangeEstimate> EstimateRange(std::string_view begin, std::string_view end) const;
  absl::StatusOr<Explanation> Explain(std::string_view item, const ReadOptions& options = {}) const;
  absl::StatusOr<BloomFilter> ExportFilter(double false_positive_rate) const;
  // The order of an iterator, as for memcmp. It is that of the bytes, except among long items whose
  // first 65,520 bytes are the same.
  static int Compare(std::string_view a, std::string_view b);

  // Made by Open.
  struct State;

 private:
  friend class Frontier;
  friend class NearSet;

  explicit Set(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

// Items that are being worked on. While a claim is open they are new to nobody, and no read shows
// them. Commit makes them all members. Release, the claim's destruction or the death of the process
// makes them all new again. They are kept on disk, so there may be any number. Thread-safe.
class Claim {
 public:
  Claim(Claim&&) noexcept;
  Claim& operator=(Claim&&) noexcept;
  ~Claim();

  // As in Set. An error other than InvalidArgument releases the claim.
  absl::StatusOr<bool> Add(std::string_view item, const AddOptions& options = {});
  Set::Flags AddMany(const Items& items, const AddOptions& options = {});

  // At a cost that does not depend on the number of items. After an error it may be tried again.
  // Aborted if the claim has been released. Committing again is OK.
  absl::Status Commit();
  // Cannot fail, and does nothing after a commit.
  void Release();

  // Made by NewClaim.
  struct State;
  explicit Claim(std::unique_ptr<State> state);

 private:
  friend class NearSet;

  std::unique_ptr<State> state_;
};

}  // namespace winnow
