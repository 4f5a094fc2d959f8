// Loading a set in bulk.
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "collections/item_keys.h"
#include "collections/made_keys.h"
#include "collections/set_state.h"
#include "db/write/bulk_loads.h"
#include "util/out_of_memory.h"
#include "util/status.h"
#include "winnow/set.h"

namespace winnow {
namespace {

// Turns items into keys on their way to the store's loader.
class ItemLoader final : public Loader {
 public:
  ItemLoader(const Set::State& set, Loader& keys) : set_(set), keys_(keys) {}

  absl::Status Put(std::string_view item, std::string_view value,
                   std::optional<absl::Duration> ttl) override {
    return WithKeyOf(item, [&](std::string_view key) { return keys_.Put(key, value, ttl); });
  }

  absl::Status PutUntil(std::string_view item, std::string_view value, absl::Time expiry) override {
    return WithKeyOf(item,
                     [&](std::string_view key) { return keys_.PutUntil(key, value, expiry); });
  }

  const absl::Status& status() const { return status_; }

 private:
  // The key of a long item depends on the set's other items, which a load does not look up.
  template <typename Use>
  absl::Status WithKeyOf(std::string_view item, const Use& use) {
    if (!status_.ok()) return status_;
    status_ = CatchOutOfMemory([&] {
      std::span<const std::string_view> keys(&item, 1);
      MadeKeys made;
      WINNOW_RETURN_IF_ERROR(made.Replace(set_, keys));
      if (!IsLongItem(keys.front())) return use(keys.front());
      return absl::InvalidArgumentError(Cat("an item of ", keys.front().size(),
                                            " bytes is over a load's limit of ", kMaxKeyBytes - 1,
                                            " bytes; it can be added instead"));
    });
    return status_;
  }

  const Set::State& set_;
  Loader& keys_;
  absl::Status status_;
};

// The tally has no count while the tables are installed, so a crash cannot leave a wrong one.
absl::Status InstallAndCount(const Set::State& set, const LoadRequest::Loaded& loaded,
                             absl::FunctionRef<absl::Status()> install) {
  bool knows_count = !loaded.can_expire && !set.store.claims().HasAnyIn(set.space);
  WINNOW_RETURN_IF_ERROR(set.Change([&](Update&, SetTally& tally) {
    knows_count &= tally.count == uint64_t{0};
    tally.count.reset();
    return absl::OkStatus();
  }));
  if (knows_count) {  // A repair, or the store's own calls, may have left a count behind.
    const std::unique_ptr<Iterator> keys = set.store.NewIterator(set.space, {.keys_only = true});
    keys->SeekToFirst();
    knows_count = !keys->Valid() && keys->status().ok();
  }
  WINNOW_RETURN_IF_ERROR(install());
  // The load has happened either way, and without this note the next Count reads the items.
  if (knows_count) {
    set.ChangeAndSetCount(loaded.keys, [](Update&, SetTally&) { return absl::OkStatus(); })
        .IgnoreError();
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Set::Load(LoadSource source, const AddOptions& options) {
  return CatchOutOfMemory([&]() -> absl::Status {
    WINNOW_RETURN_IF_ERROR(state_->CheckIsExact());
    WINNOW_ASSIGN_OR_RETURN(const absl::Duration set_ttl, GetTtl());
    const auto keys = [&](Loader& loader) {
      ItemLoader items(*state_, loader);
      WINNOW_RETURN_IF_ERROR(source(items));
      return items.status();
    };
    const auto commit = [&](const LoadRequest::Loaded& loaded,
                            absl::FunctionRef<absl::Status()> install) {
      return InstallAndCount(*state_, loaded, install);
    };
    return state_->store.Load({state_->space, keys, options.ttl.value_or(set_ttl), commit});
  });
}

}  // namespace winnow
