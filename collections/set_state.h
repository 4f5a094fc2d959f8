// What the handles and claims of one opened set share.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "collections/set_records.h"
#include "db/spaces.h"
#include "winnow/set.h"

namespace winnow {

struct Set::State {
  State(const Spaces& store, std::string_view name, SetDescription description, bool sync,
        bool takes_stored_keys = false);

  // An error about this set, which names it and its store.
  absl::Status Error(absl::StatusCode code, std::string_view what) const;

  // FailedPrecondition for a set of near-duplicates.
  absl::Status CheckIsExact() const;

  // The tally in a record, which only the set "" may lack.
  absl::StatusOr<SetTally> TallyIn(std::optional<std::string_view> record) const;

  // Makes one write, in which `decide` may change the tally too. The request is for the set's own
  // space, and gets its record and `sync` here.
  using Decide = absl::FunctionRef<absl::Status(winnow::Update&, SetTally&)>;
  absl::Status Change(UpdateRequest&& request, Decide decide) const;
  absl::Status Change(Decide decide) const { return Change({space}, decide); }
  absl::Status Commit(ClaimId claim, Decide decide) const;

  // For a change that runs alone, and knows that the set has `count` items of which none can
  // expire.
  absl::Status ChangeAndSetCount(uint64_t count, Decide decide) const;
  // It runs alone.
  absl::Status Clear() const;

  const Spaces store;
  const std::string name;
  const SetDescription description;
  const KeySpace space;
  const std::string tally_key;
  const bool sync;
  const bool stores_items_as_given;
  std::atomic<uint64_t> new_items = 0;
  std::atomic<uint64_t> repeats = 0;

 private:
  absl::Status DecideWithTally(winnow::Update& update, Decide decide) const;
};

// The value of one record.
absl::StatusOr<std::optional<std::string>> ReadRecord(const Spaces& store, std::string_view key,
                                                      const ReadOptions& options = {});

// None if there is no such set. There is always a set "".
absl::StatusOr<std::optional<SetDescription>> ReadDescription(const Spaces& store,
                                                              std::string_view name);

}  // namespace winnow
