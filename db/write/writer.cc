#include "db/write/writer.h"

#include <algorithm>
#include <utility>

#include "db/write/conditional_write.h"
#include "db/write/transaction_run.h"
#include "util/out_of_memory.h"
#include "util/status.h"

namespace winnow {

namespace {

// After this many, a transaction runs while other writers wait, so that none can starve it.
constexpr int kMostConflicts = 8;
// Then only expiry and the body itself can change what it has read.
constexpr int kMostConflictsAlone = 1000;

}  // namespace

absl::Status Writer::Start() {
  const bool has_joined = state_.peers != nullptr && !state_.peers->self().is_first();
  absl::Status status = has_joined ? absl::OkStatus() : scheduler_.FlushNow();
  if (has_joined) scheduler_.StartDueJobs();
  upkeep_.Start();
  return status;
}

absl::Status Writer::Prepare(const KeySpace& space, const WriteBatch& batch,
                             const WriteOptions& options, Prepared& prepared) {
  WINNOW_RETURN_IF_ERROR(BatchAccess::Check(batch, options.ttl));
  auto& [changes, expectations, storage] = prepared;
  changes = BatchAccess::ChangesOf(batch);
  expectations = BatchAccess::ExpectationsOf(batch);
  if (space.is_own() && changes.count > 0 && !has_written_own_keys_) [[unlikely]] {
    WINNOW_RETURN_IF_ERROR(NoteOwnWrite());
  }
  const bool has_ttl = options.ttl || BatchAccess::HasTtl(batch);
  if (has_ttl) state_.clock.Start();
  if (has_ttl || options.keep_ttl) {
    changes = BatchAccess::ResolveTtls(batch, options, state_.clock.Now(), storage[0]);
  }
  if (!space.is_own() || BatchAccess::MayReachReservedKeys(batch)) {
    const KeyMap map(reserved_, space);
    changes = WithStoredKeys(changes, map, storage[1]);
    expectations = WithStoredKeys({expectations}, map, storage[2]).encoded;
  }
  return absl::OkStatus();
}

absl::Status Writer::NoteOwnWrite() {
  return queue_.RunAlone([&]() -> absl::Status {
    if (has_written_own_keys_) return absl::OkStatus();
    const KeySpace records = KeySpace::Records();
    const std::shared_ptr<const ReadView> view = state_.views.Current();
    if (view != nullptr &&
        view->MayHold(KeyMap(reserved_, records).Stored(kOwnKeysUntouchedRecord))) {
      WINNOW_RETURN_IF_ERROR(Apply({records}, [&](Update& update) {
        update.DeleteIn(records, kOwnKeysUntouchedRecord);
        return absl::OkStatus();
      }));
    }
    has_written_own_keys_ = true;
    return absl::OkStatus();
  });
}

absl::Status Writer::Write(const Entry& change, const WriteOptions& options) {
  if (NeedsNoBatch(change, options)) {
    SmallChange small;
    return queue_.Write(small.Encode(change), options.sync);
  }
  WriteBatch batch;
  BatchAccess::Add(batch, change);
  return Write(batch, options);
}

absl::StatusOr<bool> Writer::PutIfAbsent(const Entry& put, const WriteOptions& options) {
  bool is_put = false;
  if (NeedsNoBatch(put, options)) {
    ReadSet keys(1);
    const ReadSet::Key& key = keys.Insert(put.key);
    SmallChange small;
    const auto has_work = [&]() -> absl::StatusOr<bool> { return is_put = !key.is_taken(); };
    const auto resolve = [&](Sequence) -> absl::StatusOr<Changes> {
      is_put = !key.is_taken();
      return is_put ? small.Encode(put) : Changes();
    };
    WINNOW_RETURN_IF_ERROR(
        (DependentWrite{keys, put.key.size() + put.value.size(), options.sync, has_work, resolve}
             .Commit(path())));
  } else {
    WriteBatch batch;
    BatchAccess::Add(batch, {put.key, put.value, 0, kPutIfAbsent});
    WINNOW_ASSIGN_OR_RETURN(const ConditionalWrite::Outcome outcome, WriteIf({}, batch, options));
    is_put = outcome.results.front() != 0;
  }
  if (!is_put) counters_.writes_refused.Add();
  return is_put;
}

absl::Status Writer::Write(const WriteBatch& batch, const WriteOptions& options) {
  if (!BatchAccess::ExpectationsOf(batch).empty()) {
    return absl::InvalidArgumentError(
        "a batch that has an expectation must be written with WriteIf");
  }
  Prepared prepared;
  WINNOW_RETURN_IF_ERROR(Prepare({}, batch, options, prepared));
  if (!prepared.changes.has_relative_changes) return queue_.Write(prepared.changes, options.sync);
  return ConditionalWrite({}, prepared.changes).Commit(path(), options.sync).status();
}

absl::StatusOr<ConditionalWrite::Outcome> Writer::WriteIf(const KeySpace& space,
                                                          const WriteBatch& batch,
                                                          const WriteOptions& options) {
  Prepared prepared;
  WINNOW_RETURN_IF_ERROR(Prepare(space, batch, options, prepared));
  auto outcome =
      ConditionalWrite(prepared.expectations, prepared.changes).Commit(path(), options.sync);
  if (outcome.ok() && !outcome->held) {
    counters_.writes_refused.Add();
  }
  return outcome;
}

absl::Status Writer::Transact(TransactionBody body, const WriteOptions& options) {
  const auto run_until_done = [&](int most_runs) -> absl::StatusOr<bool> {
    for (; most_runs > 0; --most_runs) {
      WINNOW_ASSIGN_OR_RETURN(const bool is_done, TryTransaction(body, options));
      (is_done ? counters_.transactions : counters_.transaction_conflicts)
          .fetch_add(1, std::memory_order_relaxed);
      if (is_done) return true;
    }
    return false;
  };
  WINNOW_ASSIGN_OR_RETURN(const bool is_done, run_until_done(kMostConflicts));
  if (is_done) return absl::OkStatus();
  return queue_.RunAlone([&]() -> absl::Status {
    WINNOW_ASSIGN_OR_RETURN(const bool is_done_alone, run_until_done(kMostConflictsAlone));
    if (is_done_alone) return absl::OkStatus();
    return absl::AbortedError(
        "a transaction keeps conflicting with itself: its body changes a key that it reads, other "
        "than through the Transaction");
  });
}

absl::StatusOr<bool> Writer::TryTransaction(TransactionBody body, const WriteOptions& options) {
  WriteBatch batch;
  Sequence read_at = 0;
  WINNOW_RETURN_IF_ERROR(reader_.WithTimedScope(nullptr, [&](const ReadScope& scope) {
    read_at = scope.sequence;
    TransactionRun run(reader_, scope, batch);
    absl::Status status = body(run);
    status.Update(run.status());
    return status;
  }));
  if (reader_.is_inherited()) return reader_.NotOpenError();  // The body has forked.
  Prepared prepared;
  WINNOW_RETURN_IF_ERROR(Prepare({}, batch, options, prepared));
  ConditionalWrite write(prepared.expectations, prepared.changes);
  write.AssumeExpectationsAt(read_at);
  WINNOW_ASSIGN_OR_RETURN(const ConditionalWrite::Outcome outcome,
                          std::move(write).Commit(path(), options.sync));
  return outcome.held;
}

absl::Status Writer::Load(LoadSource source, std::optional<absl::Duration> ttl) {
  return Load({{}, source, ttl, [&](const LoadRequest::Loaded&, auto install) {
                 WINNOW_RETURN_IF_ERROR(NoteOwnWrite());
                 return install();
               }});
}

absl::Status Writer::Apply(const UpdateRequest& request, Update::Decide decide) {
  return Update(reserved_, request).Commit(path(), decide);
}

// Alone, so that at the head of the queue a claim is either open or over.
absl::Status Writer::Commit(ClaimId claim, const UpdateRequest& request, Update::Decide decide) {
  return queue_.RunAlone([&]() -> absl::Status {
    if (!state_.claims->IsOpen(claim)) return ReleasedClaimError();
    state_.claims->BeginCommit(claim);
    WINNOW_RETURN_IF_ERROR(Apply(request, [&](Update& update) {
      update.PutIn(KeySpace::Commits(), OrderedNumber(claim), "");
      return decide(update);
    }));
    state_.claims->FinishCommit(claim, state_.last_visible);
    return absl::OkStatus();
  });
}

absl::Status Writer::Flush() {
  WINNOW_RETURN_IF_ERROR(state_.CatchUp());
  const Sequence last = state_.last_visible.load();
  WINNOW_RETURN_IF_ERROR(queue_.RunAlone([&] { return buffer_.Seal(); }));
  WINNOW_RETURN_IF_ERROR(scheduler_.AwaitFlushed(last));
  // A peer's manifest can be seen a moment before it is durable.
  if (state_.peers != nullptr) return queue_.Write({}, /*sync=*/true);
  queue_.RunIfIdle([&] { buffer_.Rest().IgnoreError(); });  // The flush stands either way.
  return absl::OkStatus();
}

absl::Status Writer::Compact(const std::optional<KeyRange>& range) {
  WINNOW_RETURN_IF_ERROR(Flush());
  return scheduler_.CompactNow(range);
}

absl::Status Writer::WaitForCompaction() {
  WINNOW_RETURN_IF_ERROR(state_.CatchUp());
  if (upkeep_.NoteRest()) WINNOW_RETURN_IF_ERROR(Flush());
  scheduler_.RemoveDeadFiles();
  return scheduler_.AwaitIdle();
}

absl::Status Writer::Close() {
  // The long sync comes while the peers can still see that this process runs.
  if (state_.peers != nullptr)
    CatchOutOfMemory([&] { return queue_.RunAlone([&] { return buffer_.Sync(); }); }).IgnoreError();
  scheduler_.Stop();
  if (!queue_.IsRunningAlone()) loads_.AwaitBuilds();  // Or else a load may be waiting for this.
  return queue_.RunLast([&] { return buffer_.Close(); });
}

}  // namespace winnow
