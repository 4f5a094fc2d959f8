#include "db/write/update.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "util/status.h"

namespace winnow {

absl::Status ReleasedClaimError() {
  return absl::AbortedError("the claim has been released, because its set was cleared or dropped");
}

Update::Update(const ReservedPrefix& reserved, const UpdateRequest& request)
    : reserved_(reserved),
      request_(request),
      stored_({reserved, request.space}, request.keys),
      read_(request.keys.size() + 1) {
  keys_.reserve(request.keys.size());
  is_repeated_.reserve(request.keys.size());
  for (const std::string_view stored : stored_.keys()) {
    const size_t distinct = read_.size();
    ReadSet::Key& key = read_.Insert(stored);
    key.needs_value |= keys_.size() >= request.first_with_value;
    keys_.push_back(&key);
    is_repeated_.push_back(read_.size() == distinct);
    key_bytes_ += stored.size();
  }
}

void Update::InsertRecord() {
  stored_record_ = KeyMap(reserved_, KeySpace::Records()).Stored(request_.record);
  ReadSet::Key& record = read_.Insert(stored_record_);
  record.needs_value = true;
  record_ = &record;
}

absl::Status Update::Commit(const WritePath& path, Decide decide) && {
  state_ = &path.state;
  if (request_.puts_absent_keys && !request_.sync && request_.claim == nullptr) {
    WINNOW_RETURN_IF_ERROR(read_.Read(path.reader, path.state));
    if (std::ranges::all_of(keys_, &ReadSet::Key::is_present)) return absl::OkStatus();
  }
  if (!request_.record.empty()) InsertRecord();
  const auto has_work = [&] { return HasWork(decide); };
  const auto resolve = [&](Sequence first) { return Resolve(first, decide); };
  absl::Cleanup release = [&] {
    if (has_begun_claim_) state_->claims->Release(claim_);
  };
  WINNOW_RETURN_IF_ERROR(
      (DependentWrite{read_, key_bytes_, request_.sync, has_work, resolve}.Commit(path)));
  std::move(release).Cancel();
  if (has_begun_claim_) *request_.claim = claim_;
  return absl::OkStatus();
}

absl::StatusOr<bool> Update::HasWork(Decide decide) {
  if (request_.claim != nullptr && *request_.claim != 0 &&
      !state_->claims->IsOpen(*request_.claim)) {
    return ReleasedClaimError();
  }
  changes_ = {};
  if (request_.puts_absent_keys) {
    for (const ReadSet::Key* key : keys_) changes_.count += !key->is_taken();
    if (changes_.count > 0) return true;
  }
  is_trial_ = true;
  WINNOW_RETURN_IF_ERROR(decide(*this));
  return changes_.count > 0;
}

absl::StatusOr<Changes> Update::Resolve(Sequence first, Decide decide) {
  constexpr size_t kUsualOverheadBytes = 8;
  is_trial_ = false;
  encoded_.reserve((key_bytes_ / (keys_.size() + 1) + 2 * kUsualOverheadBytes) *
                   (changes_.count + 1));
  changes_ = {};
  if (request_.claim != nullptr) claim_ = *request_.claim != 0 ? *request_.claim : first;
  if (claim_ != 0 && claim_ != first && !state_->claims->IsOpen(claim_))
    return ReleasedClaimError();
  WINNOW_RETURN_IF_ERROR(decide(*this));
  if (encoded_.size() > kMaxBatchBytes) {
    return absl::InvalidArgumentError(Cat(
        "a write of ", encoded_.size(), " bytes is over the limit of ", kMaxBatchBytes, " bytes"));
  }
  if (claim_ == first && changes_.count > 0) {
    WINNOW_RETURN_IF_ERROR(state_->claims->Begin(claim_, request_.space));
    has_begun_claim_ = true;
  }
  changes_.encoded = encoded_;
  return changes_;
}

std::optional<std::string_view> Update::record() const {
  if (record_ == nullptr || !record_->is_present) return std::nullopt;
  return record_->value;
}

Micros Update::ExpiryAfter(absl::Duration ttl) {
  if (ttl == absl::InfiniteDuration()) return kNever;
  state_->clock.Start();
  return winnow::ExpiryAfter(state_->clock.Now(), ttl);
}

void Update::Put(size_t index, std::string_view value, Micros expiry) {
  if (expiry != kNever && !state_->clock.is_running()) state_->clock.Start();
  Entry put = PutExpiringAt(keys_[index]->key, value, expiry);
  put.claim = claim_;
  Add(put);
}

void Update::Delete(size_t index) { Add({.key = keys_[index]->key, .kind = EntryKind::kDelete}); }

void Update::DeleteAllIn(const KeySpace& space) {
  changes_.has_range_deletes = true;
  for (const KeyRange& range : KeyMap(reserved_, space).AllStoredRanges()) {
    Add({.key = range.begin, .value = range.end, .kind = EntryKind::kRangeDelete});
  }
}

void Update::PutIn(const KeySpace& space, std::string_view key, std::string_view value) {
  Add({KeyMap(reserved_, space).Stored(key), value});
}

void Update::DeleteIn(const KeySpace& space, std::string_view key) {
  Add({.key = KeyMap(reserved_, space).Stored(key), .kind = EntryKind::kDelete});
}

void Update::Add(const Entry& change) {
  ++changes_.count;
  if (!is_trial_) AppendChange(encoded_, change);
}

}  // namespace winnow
