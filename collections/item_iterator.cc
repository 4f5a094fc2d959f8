#include "collections/item_iterator.h"

#include <optional>
#include <string>
#include <utility>

#include "collections/item_keys.h"
#include "util/out_of_memory.h"

namespace winnow {
namespace {

// Limits and targets apply to keys, and so to the first kStandInStartBytes of a long item.
class ItemIterator final : public Iterator {
 public:
  // `values` is null unless `keys` shows no values. Then it is at the same moment, and shows them.
  ItemIterator(std::unique_ptr<Iterator> keys, std::unique_ptr<Iterator> values)
      : keys_(std::move(keys)), values_(std::move(values)) {}

  void Seek(std::string_view target) override { SeekWith(&Iterator::Seek, target); }
  void SeekForPrev(std::string_view target) override { SeekWith(&Iterator::SeekForPrev, target); }
  void SeekToFirst() override { MoveWith(&Iterator::SeekToFirst); }
  void SeekToLast() override { MoveWith(&Iterator::SeekToLast); }
  void Next() override { MoveWith(&Iterator::Next); }
  void Prev() override { MoveWith(&Iterator::Prev); }

  bool Valid() const override { return error_.ok() && keys_->Valid(); }
  std::string_view key() const override { return member_.item; }
  std::string_view value() const override { return member_.value; }
  std::optional<absl::Time> expiry() const override {
    return error_.ok() ? keys_->expiry() : std::nullopt;
  }
  absl::Status status() const override { return error_.ok() ? keys_->status() : error_; }

 private:
  void SeekWith(void (Iterator::*seek)(std::string_view), std::string_view target) {
    error_.Update(CatchOutOfMemory([&] {
      target.size() > kMaxKeyBytes ? (*keys_.*seek)(UsualKeyOf(target)) : (*keys_.*seek)(target);
      return absl::OkStatus();
    }));
    ReadMember();
  }

  void MoveWith(void (Iterator::*move)()) {
    (*keys_.*move)();
    ReadMember();
  }

  void ReadMember() {
    member_ = {keys_->key(), keys_->value()};
    if (IsLongItem(member_.item) && values_ != nullptr) {
      values_->Seek(member_.item);
      error_.Update(values_->status());
      member_ = {MemberOf(member_.item, values_->value()).item};
    } else if (IsLongItem(member_.item)) {
      member_ = MemberOf(member_.item, member_.value);
    }
    if (!error_.ok()) member_ = {};
  }

  const std::unique_ptr<Iterator> keys_;
  const std::unique_ptr<Iterator> values_;
  Member member_;
  absl::Status error_;
};

}  // namespace

std::unique_ptr<Iterator> NewItemIterator(const Spaces& store, const KeySpace& space,
                                          const IteratorOptions& options) {
  if (!options.keys_only)
    return std::make_unique<ItemIterator>(store.NewIterator(space, options), nullptr);
  IteratorOptions limits = options;
  Snapshot moment;
  if (limits.snapshot == nullptr) limits.snapshot = &(moment = store.GetSnapshot());
  std::unique_ptr<Iterator> keys = store.NewIterator(space, limits);
  limits.keys_only = false;
  return std::make_unique<ItemIterator>(std::move(keys), store.NewIterator(space, limits));
}

}  // namespace winnow
