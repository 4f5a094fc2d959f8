// The calls that change a set.
#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "collections/item_changes.h"
#include "collections/key_rules.h"
#include "collections/made_keys.h"
#include "util/out_of_memory.h"
#include "util/status.h"
#include "winnow/set.h"

namespace winnow {
namespace {

// More than one write should hold goes through a claim, so that it is still all or nothing.
absl::Status AddAtOnce(Set::State& set, Addition&& addition) {
  MadeKeys made;
  WINNOW_RETURN_IF_ERROR(made.Replace(set, addition.items));
  WINNOW_RETURN_IF_ERROR(addition.Check());
  if (addition.items.size() == 1 || addition.if_present != IfPresent::kKeep ||
      addition.PartFrom(0).items.size() == addition.items.size()) {
    return AddItems(set, addition, nullptr);
  }
  Holding holding;
  absl::Cleanup release = [&] { ReleaseItems(set, holding); };
  WINNOW_RETURN_IF_ERROR(HoldItems(set, addition, holding));
  WINNOW_RETURN_IF_ERROR(CommitItems(set, holding));
  std::move(release).Cancel();
  return absl::OkStatus();
}

absl::Status DiscardAtOnce(const Set::State& set, std::span<const std::string_view> items,
                           std::span<uint8_t> was_member) {
  MadeKeys made;
  WINNOW_RETURN_IF_ERROR(made.Replace(set, items));
  return DiscardItems(set, items, was_member);
}

// Copies of an iterator's members, for one write.
class MemberCopies {
 public:
  bool is_full() const { return bytes_ >= kEnoughBytes; }

  void Add(const Iterator& members) {
    copies_.push_back({std::string(members.key()), std::string(members.value()),
                       members.expiry().value_or(absl::InfiniteFuture())});
    bytes_ += sizeof(Copy) + members.key().size() + members.value().size();
  }

  absl::Status MoveTo(Set& set) {
    std::vector<Member> members;
    members.reserve(copies_.size());
    for (const Copy& copy : copies_) members.push_back({copy.item, copy.value, copy.expiry});
    WINNOW_RETURN_IF_ERROR(set.Put(members, IfPresent::kKeepLongerLived).status());
    *this = {};
    return absl::OkStatus();
  }

 private:
  static constexpr size_t kEnoughBytes = 256 << 10;

  struct Copy {
    std::string item;
    std::string value;
    absl::Time expiry;
  };

  std::vector<Copy> copies_;
  size_t bytes_ = 0;
};

}  // namespace

absl::StatusOr<absl::Time> Set::ExpiryAfter(absl::Duration ttl) {
  return CatchOutOfMemory([&]() -> absl::StatusOr<absl::Time> {
    WINNOW_RETURN_IF_ERROR(CheckTtl(ttl));
    Micros expiry = kNever;
    WINNOW_RETURN_IF_ERROR(state_->store.Apply({state_->space}, [&](winnow::Update& update) {
      expiry = update.ExpiryAfter(ttl);
      return absl::OkStatus();
    }));
    return expiry == kNever ? absl::InfiniteFuture() : absl::FromUnixMicros(expiry);
  });
}

absl::StatusOr<bool> Set::Add(std::string_view item, const AddOptions& options) {
  return CatchOutOfMemory([&]() -> absl::StatusOr<bool> {
    uint8_t is_new = 0;
    WINNOW_RETURN_IF_ERROR(
        AddAtOnce(*state_, {.items = {&item, 1}, .ttl = options.ttl, .is_new = {&is_new, 1}}));
    return is_new != 0;
  });
}

Set::Flags Set::AddMany(const Items& items, const AddOptions& options) {
  return CatchOutOfMemory([&]() -> Flags {
    std::vector<uint8_t> is_new(items.span().size());
    WINNOW_RETURN_IF_ERROR(
        AddAtOnce(*state_, {.items = items.span(), .ttl = options.ttl, .is_new = is_new}));
    return is_new;
  });
}

Set::Values Set::FirstValues(const Items& items, const Items& values, const AddOptions& options) {
  return CatchOutOfMemory([&]() -> Values {
    const size_t count = items.span().size();
    if (values.span().size() != count) {
      return absl::InvalidArgumentError(
          Cat("there are ", count, " items, but ", values.span().size(), " values"));
    }
    std::vector<uint8_t> is_new(count);
    std::vector<std::optional<std::string>> first_values(count);
    WINNOW_RETURN_IF_ERROR(AddAtOnce(*state_, {.items = items.span(),
                                               .values = values.span(),
                                               .ttl = options.ttl,
                                               .is_new = is_new,
                                               .first_values = first_values}));
    return first_values;
  });
}

Set::Flags Set::Put(std::span<const Member> members, IfPresent if_present,
                    const AddOptions& options) {
  return CatchOutOfMemory([&]() -> Flags {
    std::vector<std::string_view> items(members.size());
    std::vector<std::string_view> values(members.size());
    std::vector<std::optional<absl::Time>> expiries(members.size());
    std::ranges::transform(members, items.begin(), &Member::item);
    std::ranges::transform(members, values.begin(), &Member::value);
    std::ranges::transform(members, expiries.begin(), &Member::expiry);
    std::vector<uint8_t> is_new(members.size());
    WINNOW_RETURN_IF_ERROR(
        AddAtOnce(*state_, {items, values, expiries, options.ttl, if_present, is_new}));
    return is_new;
  });
}

absl::Status Set::Update(const Set& other) {
  return CatchOutOfMemory([&] {
    WINNOW_RETURN_IF_ERROR(other.state_->CheckIsExact());
    Set target = *this;
    if (other.key_rule().hash) {
      if (!TreatItemsAlike(key_rule(), other.key_rule())) {
        return state_->Error(absl::StatusCode::kFailedPrecondition,
                             Cat("has keys that were made from ", DescribeKeys(key_rule()),
                                 ", and cannot take those of ", DescribeKeys(other.key_rule())));
      }
      target.state_ = std::make_shared<State>(state_->store, name(), state_->description,
                                              state_->sync, /*takes_stored_keys=*/true);
    }
    MemberCopies copies;
    const std::unique_ptr<Iterator> members = other.NewIterator();
    for (members->SeekToFirst(); members->Valid(); members->Next()) {
      copies.Add(*members);
      if (copies.is_full()) WINNOW_RETURN_IF_ERROR(copies.MoveTo(target));
    }
    WINNOW_RETURN_IF_ERROR(members->status());
    return copies.MoveTo(target);
  });
}

absl::StatusOr<bool> Set::Discard(std::string_view item) {
  return CatchOutOfMemory([&]() -> absl::StatusOr<bool> {
    uint8_t was_member = 0;
    WINNOW_RETURN_IF_ERROR(DiscardAtOnce(*state_, {&item, 1}, {&was_member, 1}));
    return was_member != 0;
  });
}

Set::Flags Set::DiscardMany(const Items& items) {
  return CatchOutOfMemory([&]() -> Flags {
    std::vector<uint8_t> was_member(items.span().size());
    WINNOW_RETURN_IF_ERROR(DiscardAtOnce(*state_, items.span(), was_member));
    return was_member;
  });
}

absl::Status Set::Clear() {
  return state_->store.RunAlone([&] { return state_->Clear(); });
}

absl::StatusOr<bool> Set::WriteIf(const WriteBatch& batch, const AddOptions& options) {
  WINNOW_RETURN_IF_ERROR(state_->CheckIsExact());
  bool wrote = false;
  WINNOW_RETURN_IF_ERROR(state_->store.RunAlone([&]() -> absl::Status {
    absl::Duration ttl;
    WINNOW_RETURN_IF_ERROR(state_->Change([&](winnow::Update&, SetTally& tally) {
      tally.count.reset();
      ttl = options.ttl.value_or(tally.ttl);
      return absl::OkStatus();
    }));
    WriteOptions write = {.sync = state_->sync};
    if (ttl != absl::InfiniteDuration()) write.ttl = ttl;
    WINNOW_ASSIGN_OR_RETURN(wrote, state_->store.WriteIf(state_->space, batch, write));
    return absl::OkStatus();
  }));
  return wrote;
}

}  // namespace winnow
