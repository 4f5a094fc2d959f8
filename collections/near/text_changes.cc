#include "collections/near/text_changes.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "util/status.h"

namespace winnow {
namespace {

// absl::string_view is another type, so its usual hash for strings does not apply.
template <typename Value>
using ByNearKey =
    absl::flat_hash_map<std::string_view, Value, std::hash<std::string_view>, std::equal_to<>>;

// What a write has to decide.
struct Undecided {
  std::vector<size_t> texts = {};
  std::vector<std::string> record_keys = {};  // Those that their bands were seen to name.
};

// Works out one write.
//
// A write must name all the keys that it reads, but only the bands tell which records are needed.
// So a text whose band names a record that was not read waits for the next write, and so does each
// later text that has a key in common with it. The answers are those of adding them one by one.
class TextAdder {
 public:
  // The update has read each text's keys, and then the records.
  TextAdder(const Sketches& texts, std::span<const std::string_view> ids, const Undecided& work,
            Update& update, Micros expiry)
      : texts_(texts), ids_(ids), work_(work), update_(update), expiry_(expiry) {
    size_t key = work.texts.size() * texts.keys_per_text();
    for (const std::string& record_key : work.record_keys) records_.emplace(record_key, key++);
    // Nearly always, few keys belong to more than one of the texts.
    for (size_t i = 0; i < work.texts.size() * texts.keys_per_text(); ++i) {
      if (update.is_repeated(i)) shared_.emplace(KeyAt(i), Sharing());
    }
  }

  // Returns what is left for the next write.
  Undecided AddAll(double threshold, std::span<std::optional<std::string>> matches) {
    for (size_t first_key = 0; const size_t text : work_.texts) {
      BestMatch best(texts_.SignatureAt(text), threshold);
      if (!Search(first_key, best)) {
        Defer(text);
      } else if (matches[text] = best.id(); !best.has_match()) {
        Put(text, first_key);
      }
      first_key += texts_.keys_per_text();
    }
    return std::move(next_);
  }

  const CountChange& count() const { return count_; }

 private:
  // What earlier texts of this write have done with a key.
  struct Sharing {
    std::optional<size_t> put_by = {};
    bool is_awaited = false;
  };

  std::string_view KeyAt(size_t key) const {
    return texts_.KeysOf(work_.texts[key / texts_.keys_per_text()])[key % texts_.keys_per_text()];
  }

  Sharing* SharingOf(std::string_view key) {
    const auto found = shared_.empty() ? shared_.end() : shared_.find(key);
    return found == shared_.end() ? nullptr : &found->second;
  }

  // Its value, unless it is free.
  std::optional<std::string_view> Stored(size_t key) const {
    const auto& found = update_.key(key);
    if (!found.is_present && !found.is_held) return std::nullopt;
    return found.value;
  }

  // Leaves in `free_keys_` those that a new text may take. False if it must wait.
  bool Search(size_t first_key, BestMatch& best) {
    free_keys_.clear();
    named_.clear();
    bool can_decide = true;
    for (size_t key = first_key; key < first_key + texts_.keys_per_text(); ++key) {
      const Sharing* const sharing = SharingOf(KeyAt(key));
      const std::optional<std::string_view> value = Stored(key);
      if (sharing != nullptr && sharing->put_by) {
        best.Consider(texts_.SignatureAt(*sharing->put_by), ids_[*sharing->put_by]);
      } else if (!value) {
        free_keys_.push_back(key);
      } else if (key == first_key) {
        best.Consider(*value);
      } else if (Sketches::IsRecordKey(*value)) {
        can_decide &= FollowBand(key, *value, best);
      }
      if (key == first_key && best.has_match())
        return true;  // None is closer than the same signature.
      can_decide &= sharing == nullptr || !sharing->is_awaited;
    }
    return can_decide;
  }

  // False if the record has not been read.
  bool FollowBand(size_t band, std::string_view record_key, BestMatch& best) {
    named_.push_back(record_key);
    const auto read = records_.find(record_key);
    if (read == records_.end()) return false;
    const std::optional<std::string_view> record = Stored(read->second);
    record ? best.Consider(*record) : free_keys_.push_back(band);
    return true;
  }

  void Defer(size_t text) {
    next_.texts.push_back(text);
    for (const std::string_view key : texts_.KeysOf(text)) {
      if (Sharing* const sharing = SharingOf(key)) sharing->is_awaited = true;
    }
    named_.erase(std::unique(named_.begin(), named_.end()), named_.end());
    next_.record_keys.insert(next_.record_keys.end(), named_.begin(), named_.end());
  }

  void Put(size_t text, size_t first_key) {
    record_.assign(texts_.SignatureAt(text)).append(ids_[text]);
    for (const size_t key : free_keys_) {
      update_.Put(key, key == first_key ? record_ : texts_.RecordKeyOf(text), expiry_);
      if (Sharing* const sharing = SharingOf(KeyAt(key))) sharing->put_by = text;
      count_.items += key == first_key;
    }
    count_.voids_count |= expiry_ != kNever;
  }

  const Sketches& texts_;
  const std::span<const std::string_view> ids_;
  const Undecided& work_;
  Update& update_;
  const Micros expiry_;
  ByNearKey<size_t> records_;  // Their places among the update's keys.
  ByNearKey<Sharing> shared_;
  std::vector<size_t> free_keys_;
  std::vector<std::string_view> named_;  // The records that the bands of one text name.
  std::string record_;
  Undecided next_;
  CountChange count_;
};

}  // namespace

absl::Status AddTexts(const Set::State& set, const Sketches& texts,
                      std::span<const std::string_view> ids,
                      std::span<std::optional<std::string>> matches, Holding* holding) {
  Undecided work = {std::vector<size_t>(texts.size())};
  std::iota(work.texts.begin(), work.texts.end(), 0);
  for (std::vector<std::string_view> keys; !work.texts.empty(); keys.clear()) {
    for (const size_t text : work.texts)
      keys.insert(keys.end(), texts.KeysOf(text).begin(), texts.KeysOf(text).end());
    keys.insert(keys.end(), work.record_keys.begin(), work.record_keys.end());
    Undecided next;
    CountChange count;
    WINNOW_RETURN_IF_ERROR(
        set.Change({.space = set.space,
                    .keys = keys,
                    .first_with_value = 0,
                    .claim = holding == nullptr ? nullptr : &holding->claim},
                   [&](Update& update, SetTally& tally) {
                     TextAdder adder(texts, ids, work, update, update.ExpiryAfter(tally.ttl));
                     next = adder.AddAll(*set.description.key_rule.near, matches);
                     count = adder.count();
                     if (holding == nullptr) count.ApplyTo(tally);
                     return absl::OkStatus();
                   }));
    if (holding != nullptr) {
      holding->count.items += count.items;
      holding->count.voids_count |= count.voids_count;
    }
    work = std::move(next);
  }
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> DiscardTexts(const Set::State& set, const Sketches& texts) {
  int64_t discarded = 0;
  WINNOW_RETURN_IF_ERROR(
      set.Change({set.space, texts.keys(), 0}, [&](Update& update, SetTally& tally) {
        discarded = 0;
        for (size_t text = 0; text < texts.size(); ++text) {
          const size_t record = text * texts.keys_per_text();
          if (!update.key(record).is_present || update.is_repeated(record)) continue;
          update.Delete(record);
          ++discarded;
          for (size_t band = record + 1; band < record + texts.keys_per_text(); ++band) {
            if (update.key(band).is_present && update.key(band).value == texts.RecordKeyOf(text))
              update.Delete(band);
          }
        }
        CountChange{-discarded}.ApplyTo(tally);
        return absl::OkStatus();
      }));
  return discarded;
}

}  // namespace winnow
