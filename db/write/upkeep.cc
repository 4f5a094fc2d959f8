#include "db/write/upkeep.h"

#include <algorithm>
#include <utility>

#include "util/out_of_memory.h"

namespace winnow {

void Upkeep::Start() {
  if (!tuning_.automatic_compaction) return;
  last_sequence_ = state_.last_visible;
  state_.bell->SetListener([this] { WakeSoon(); });
  state_.bell->Ring();
}

bool Upkeep::NoteRest() {
  reclaimer_.NoteRest();
  scheduler_.NoteRest();
  return tuning_.automatic_compaction && WantsFlush(*reclaimer_.Review(Accountant::Depth::kAll));
}

// A batch that was larger than the write buffer has left a memtable of its own size.
bool Upkeep::WantsFlush(const SpaceAccount& account) const {
  return account.memtable.bytes > buffer_.memtable_bytes() ||
         FlushPays(account, reclaimer_.threshold());
}

bool Upkeep::WakesBy(absl::Duration due) const {
  return std::ranges::any_of(alarms_, [&](absl::Duration other) { return other <= due; });
}

void Upkeep::WakeSoon() {
  const std::lock_guard lock(mutex_);
  std::list<absl::Duration> added = {clock_.Elapsed() + tuning_.upkeep_interval};
  if (WakesBy(added.front())) return;
  executor_.Post(Executor::Lane::kFlush, tuning_.upkeep_interval,
                 [this, alarm = added.begin()] { return Wake(alarm); });
  alarms_.splice(alarms_.end(), added);
}

std::optional<absl::Duration> Upkeep::Wake(Alarm alarm) noexcept {
  std::unique_lock lock(mutex_);
  *alarm = absl::InfiniteDuration();
  lock.unlock();
  absl::Duration sleep = tuning_.upkeep_interval;
  CatchOutOfMemory([&] { sleep = std::max(sleep, Round()); });
  lock.lock();
  const absl::Duration due = clock_.Elapsed() + sleep;
  if (WakesBy(due)) {
    alarms_.erase(alarm);
    return std::nullopt;
  }
  *alarm = due;
  return sleep;
}

absl::Duration Upkeep::Round() {
  state_.bell->Reset();
  if (state_.peers != nullptr) {
    // Reads are slow until somebody tidies up after a peer that has died in a load.
    if (state_.peers->is_amid_load()) queue_.RunIfIdle([] {});
    state_.CatchUp().IgnoreError();
  }
  scheduler_.RemoveDeadFiles();
  const Sequence last = state_.last_visible;
  const bool is_at_rest = std::exchange(last_sequence_, last) == last;
  if (is_at_rest) {
    reclaimer_.NoteRest();
    scheduler_.NoteRest();
  }
  const absl::Duration to_sweep = TimeToSweep(last);

  // A memtable that is younger than a round will soon be flushed anyway.
  std::shared_ptr<const Memtable> memtable = state_.views.Current()->memtables.front();
  const bool is_lasting = std::exchange(last_memtable_, memtable).lock() == memtable;
  memtable = nullptr;
  const std::shared_ptr<const SpaceAccount> account = reclaimer_.Review(
      is_at_rest || is_lasting ? Accountant::Depth::kMemtableToo : Accountant::Depth::kTables);
  scheduler_.StartDueJobs();

  // A task must not wait for another, so this gives way to writers and to an earlier flush.
  const bool wants_flush = WantsFlush(*account);
  if (wants_flush) queue_.RunIfIdle([&] { buffer_.SealWithoutWaiting().IgnoreError(); });
  if (wants_flush || !is_at_rest || scheduler_.could_not_start()) return absl::ZeroDuration();
  if (account->next_expiry == kNever) return to_sweep;
  return std::min({to_sweep, tuning_.sweep_interval,
                   absl::FromUnixMicros(account->next_expiry) - clock_.Now()});
}

// Begins the sweep if it is due.
absl::Duration Upkeep::TimeToSweep(Sequence last) {
  const absl::Duration now = clock_.Elapsed();
  if (sweep_due_ <= now) {
    reclaimer_.BeginSweep();
    const bool is_final = !state_.clock.is_running() &&
                          state_.snapshots.CurrentHorizon().snapshots.empty() &&
                          state_.claims->empty();
    swept_up_to_ = is_final ? std::optional(last) : std::nullopt;
    sweep_due_ = absl::InfiniteDuration();
  }
  if (swept_up_to_ != last) sweep_due_ = std::min(sweep_due_, now + tuning_.sweep_interval);
  return sweep_due_ - now;
}

}  // namespace winnow
