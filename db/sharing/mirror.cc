#include "db/sharing/mirror.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "db/base/store_errors.h"
#include "db/format/file_names.h"
#include "util/status.h"

namespace winnow {

void Mirror::SetListener(std::function<void()> listener) {
  const std::lock_guard lock(mutex_);
  listener_ = std::move(listener);
}

absl::Status Mirror::CatchUp() {
  const std::lock_guard lock(mutex_);
  for (bool is_done = false; !is_done;) {
    // The end first: the manifest that is read after it lists its log, or a later one.
    const LogPlace end(peers_.header().end.load(std::memory_order_acquire));
    // A peer's record comes after the turns of this process's own threads. ThreadSanitizer cannot
    // see that order pass through the peer's mapping, so this shows it.
    std::ignore = peers_.header().turn.holder.load(std::memory_order_acquire);
    WINNOW_RETURN_IF_ERROR(FollowManifestLocked());
    const bool is_live = log_ != nullptr && end.IsIn(log_->number());
    WINNOW_ASSIGN_OR_RETURN(is_done, is_live ? FollowLog(end.offset()) : true);
    if (is_done) peers_.NoteEnd(end.word());
  }
  return absl::OkStatus();
}

absl::Status Mirror::FollowManifest() {
  const std::lock_guard lock(mutex_);
  return FollowManifestLocked();
}

absl::Status Mirror::FollowManifestLocked() {
  if (memtable_ == nullptr) return ClosedError(folder_.path());
  const uint64_t generation = peers_.header().generation;
  if (!peers_.self().file().is_whole() || peers_.header().layout != SharedHeader::kLayout) {
    return absl::InternalError(Cat(folder_.PathOf(kSharedName),
                                   ": cannot be read or was cut short; open the store again"));
  }
  if (peers_.has_latest_manifest()) return absl::OkStatus();

  // A peer that installs another manifest meanwhile may remove the live log.
  WINNOW_ASSIGN_OR_RETURN(uint64_t checksum, ReadManifestChecksum(folder_));
  while (true) {
    absl::Status status = TryToFollowManifest();
    if (status.ok()) break;
    const uint64_t before = checksum;
    WINNOW_ASSIGN_OR_RETURN(checksum, ReadManifestChecksum(folder_));
    if (!absl::IsNotFound(status)) return status;
    if (checksum == before) return WithCode(absl::StatusCode::kDataLoss, status);
  }
  if (generation % 2 == 0) peers_.NoteGeneration(generation);
  if (listener_) listener_();
  state_.bell->Ring();
  return absl::OkStatus();
}

absl::Status Mirror::TryToFollowManifest() {
  const std::shared_ptr<const ReadView> view = state_.views.Current();
  if (view == nullptr) return ClosedError(folder_.path());
  const Version& before = view->tree->version();
  const uint64_t first_shared_log = peers_.header().first_shared_log;
  AlreadyRead known = {before.Tables(), replayed_, view->values->files(), first_shared_log};
  AddLiveLog(known.logs);
  WINNOW_ASSIGN_OR_RETURN(Recovered recovered,
                          Recover(folder_, loaders_, /*read_only=*/true, known));

  StoreState& state = recovered.state;
  const ListedLog* const live = LiveLogOf(state.logs, first_shared_log);
  const bool has_same_log =
      live == nullptr ? log_ == nullptr : log_ != nullptr && log_->number() == live->number;
  state.values = AsPeersHaveThem(*state.values, has_same_log);
  NextLog next = {nullptr, memtable_};
  if (!has_same_log) {
    WINNOW_ASSIGN_OR_RETURN(next.memtable, Memtable::Create(memtable_bytes_, 0));
    if (live != nullptr) {
      next.log = std::make_unique<LiveLog>();
      WINNOW_RETURN_IF_ERROR(keeper_.Reopen(*next.log, *live, *state.values));
    }
  }
  const uint64_t first_log = state.logs.empty() ? 0 : state.logs.back().number + (live == nullptr);
  state.memtables.insert(state.memtables.begin(), {next.memtable, first_log});
  state.least_sequence = state.flushed_sequence;
  const bool tables_changed = state.version.ListTables() != before.ListTables();
  if (tables_changed) NameRuns(state.version, before);
  WINNOW_RETURN_IF_ERROR(installer_.Follow(std::move(state), tables_changed));

  replayed_ = std::move(recovered.replayed);
  if (!has_same_log) {
    log_ = std::move(next.log);
    memtable_ = std::move(next.memtable);
  }
  if (recovered.last_sequence > state_.last_visible) state_.last_visible = recovered.last_sequence;
  return absl::OkStatus();
}

// Whoever ends a log syncs its values. The live log's file must stay the object that earlier views
// have, since they see its memtable grow.
std::shared_ptr<const ValueFiles> Mirror::AsPeersHaveThem(const ValueFiles& found,
                                                          bool has_same_log) const {
  auto values = std::make_shared<ValueFiles>(found);
  for (ValueFileRef file : found.files()) {
    if (!file.is_logged || file.number() < peers_.header().first_shared_log) continue;
    file.has_unsynced_values = false;
    if (has_same_log && log_ != nullptr && log_->number() == file.number())
      file.file = log_->values->file();
    values->Add(std::move(file));
  }
  return values;
}

void Mirror::AddLiveLog(ReplayedLogs& logs) const {
  if (log_ == nullptr) return;
  ReplayedLog& log = logs[log_->writer->id().identity] = {log_->followed_bytes};
  if (!memtable_->empty()) log.memtables = {memtable_};
}

// A run keeps its id only if its tables are the same, which tells a job whether it still fits.
void Mirror::NameRuns(Version& version, const Version& before) {
  for (Run& run : version.runs) {
    const auto same = std::ranges::find_if(before.runs, [&](const Run& old) {
      return std::ranges::equal(old.tables, run.tables, {}, &TableRef::table, &TableRef::table);
    });
    run.id = same != before.runs.end() ? same->id : next_run_id_++;
  }
}

absl::StatusOr<bool> Mirror::FollowLog(uint64_t end) {
  while (log_->followed_bytes < end) {
    WINNOW_ASSIGN_OR_RETURN(const std::span<const LogRecord> records,
                            log_->ReadRecords(folder_, peers_.header(), end));
    if (records.empty() && !peers_.has_latest_manifest()) return false;
    if (records.empty() || !CheckSequences(records, state_.last_visible).ok()) {
      return DamageError(folder_.PathOf(LogName(log_->number())), "is not as ", kSharedName,
                         " has it from offset ", log_->followed_bytes);
    }
    for (const LogRecord& record : records) WINNOW_RETURN_IF_ERROR(Apply(record));
  }
  return true;
}

absl::Status Mirror::Apply(const LogRecord& record) {
  if (record.changes.has_large_puts) [[unlikely]] {
    WINNOW_RETURN_IF_ERROR(InFile(folder_.PathOf(LogName(log_->number())),
                                  log_->values ? log_->values->Follow(record.changes)
                                               : EndOfValues(record.changes, {}).status()));
  }
  // A peer may have a larger write buffer, or a batch that is larger than any.
  if (const size_t room = Memtable::RoomFor(record.changes); !memtable_->HasRoom(room))
      [[unlikely]] {
    WINNOW_ASSIGN_OR_RETURN(std::shared_ptr<Memtable> larger,
                            Memtable::Merge({memtable_.get()}, room + memtable_->used_bytes()));
    installer_.ReplaceMemtable(larger);
    memtable_ = std::move(larger);
  }
  memtable_->Apply(record.changes, record.first_sequence);
  log_->followed_bytes = record.end;
  state_.last_visible.store(record.last_sequence(), std::memory_order_release);
  return absl::OkStatus();
}

void Mirror::Publish(Sequence last) noexcept {
  const std::lock_guard lock(mutex_);
  log_->followed_bytes = log_->writer->size();
  const LogPlace end(log_->number(), log_->followed_bytes);
  peers_.self().Publish(peers_.header().end, end.word());
  state_.last_visible.store(last, std::memory_order_release);
  peers_.NoteEnd(end.word());
}

absl::Status Mirror::Install(const Edit& edit, NextLog* next) {
  ReplayedLogs ended;  // Made first, since nothing may fail once the edit is installed.
  if (edit.new_log) AddLiveLog(ended);

  // A peer may see a load as soon as its manifest is in place, so from then on every reader must.
  SharedWord& generation = peers_.header().generation;
  std::unique_lock lock(mutex_, std::defer_lock);
  if (edit.loaded_sequence > 0) {
    lock.lock();
    peers_.self().Publish(generation, generation + 1);
  }
  absl::Status status = installer_.InstallAlone(edit);
  if (!lock) lock.lock();
  if (status.ok()) {
    if (edit.loaded_sequence > 0) state_.last_visible = edit.loaded_sequence;
    if (edit.new_log) {
      replayed_.merge(ended);
      log_.swap(next->log);
      memtable_.swap(next->memtable);
    }
    const Sequence flushed = state_.views.Current()->flushed_sequence;
    std::erase_if(replayed_, [&](const auto& log) {
      return log.second.memtables.empty() ||
             log.second.memtables.back()->last_sequence() <= flushed;
    });
  }
  if (status.ok() || peers_.is_amid_load()) {
    peers_.self().Publish(generation, (generation | 1) + 1);
    peers_.NoteGeneration(generation);
  }
  return status;
}

void Mirror::Close() {
  const std::lock_guard lock(mutex_);
  log_ = nullptr;
  memtable_ = nullptr;
  replayed_.clear();
}

}  // namespace winnow
