// Opening a store: from a path to its parts, wired together.
#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "db/base/environment.h"
#include "db/base/store_errors.h"
#include "db/check_options.h"
#include "db/db_parts.h"
#include "db/format/store_folder.h"
#include "db/log/log_chain.h"
#include "db/read/reader.h"
#include "db/recovery/recovery.h"
#include "db/sharing/pulse.h"
#include "db/sharing/shared_logs.h"
#include "util/out_of_memory.h"
#include "winnow/db.h"

namespace winnow {
namespace {

constexpr size_t kMostGroupBytes = size_t{1} << 20;
// Peers that are just coming or going can make a shared store look locked for a moment.
constexpr absl::Duration kLeastWaitForPeers = absl::Seconds(1);
constexpr std::string_view kDamagedEnding = ".damaged";

bool MayCreate(const Options& options) { return options.create_if_missing && !options.read_only; }

// Returns whether the folder is still to become a store.
absl::StatusOr<bool> CheckFolder(const Folder& folder, const Options& options) {
  WINNOW_ASSIGN_OR_RETURN(const FolderKind kind, InspectFolder(folder));
  if (kind == FolderKind::kEmpty && MayCreate(options)) return true;
  WINNOW_RETURN_IF_ERROR(RequireStore(kind, folder.path()));
  return false;
}

absl::Status KeepAsDamaged(const Folder& folder, const std::string& name) {
  const Path kept = folder / Cat(name, kDamagedEnding);
  WINNOW_ASSIGN_OR_RETURN(const auto file, folder.OpenFile(name));
  folder.files().Remove(kept).IgnoreError();  // An earlier Open may have died while copying.
  return LinkOrCopy(folder.files(), folder / name, *file, kept);
}

// Reports the loss, and keeps a log that still has intact records from being removed.
absl::Status NoteDroppedTail(const DB::Parts& parts, const DroppedTail& tail) {
  const Folder& folder = parts.folder;
  std::string fault = Cat("dropped ", tail.bytes, " bytes from offset ", tail.offset,
                          ", which no sync is known to have covered");
  const std::string name = LogName(tail.log.number);
  if (tail.has_intact_records && !parts.options.read_only) {
    WINNOW_RETURN_IF_ERROR(KeepAsDamaged(folder, name));
    if (tail.log.ring_bytes > 0)
      WINNOW_RETURN_IF_ERROR(KeepAsDamaged(folder, RingName(tail.log.number)));
    fault += Cat("; they hold intact records, so the log is kept as ", folder.PathOf(name),
                 kDamagedEnding);
  }
  // To a reader, a torn tail is most likely a record that the writer is appending.
  if (tail.has_intact_records || !parts.options.read_only) {
    parts.events.ReportError(Event::Kind::kRecoveryLoss, DamageError(folder.PathOf(name), fault));
  }
  return absl::OkStatus();
}

// Calls `try_lock` until it gives anything but the error of a locked store.
template <typename TryLock>
auto AwaitLock(absl::Duration timeout, Clock& clock, const TryLock& try_lock) {
  constexpr absl::Duration kLongestPause = absl::Milliseconds(16);
  const absl::Duration deadline = clock.Elapsed() + timeout;
  for (absl::Duration pause = absl::Milliseconds(1);; pause = std::min(2 * pause, kLongestPause)) {
    auto lock = try_lock();
    const absl::Duration left = deadline - clock.Elapsed();
    if (CauseOf(lock.status()) != Cause::kLocked || left <= absl::ZeroDuration()) return lock;
    clock.Sleep(std::min(pause, left));
  }
}

// Reads the store, and takes up its file numbers, sequences and time where they were left.
absl::StatusOr<Recovered> Resume(DB::Parts& parts) {
  WINNOW_ASSIGN_OR_RETURN(
      Recovered recovered,
      Recover(parts.folder, {parts.loader, parts.value_loader}, parts.options.read_only));
  parts.file_ids.Resume(recovered.store_id, recovered.next_file_number);
  parts.file_ids.SetReservedPrefix(recovered.state.reserved.number());
  parts.state->last_visible = parts.options.read_only ? kMaxSequence : recovered.last_sequence;
  if (recovered.has_expiring_keys()) parts.state->clock.Start(recovered.time);
  for (const DroppedTail& tail : recovered.dropped_tails) {
    WINNOW_RETURN_IF_ERROR(NoteDroppedTail(parts, tail));
  }
  return recovered;
}

// For a peer that joins others, and so only follows them.
absl::StatusOr<Recovered> ResumeAmongPeers(DB::Parts& parts) {
  WINNOW_ASSIGN_OR_RETURN(const Manifest manifest, LoadManifest(parts.folder));
  parts.file_ids.Resume(manifest.store_id, manifest.next_file_number);
  parts.file_ids.SetReservedPrefix(manifest.reserved_prefix);
  if (parts.options.rewind_time && parts.state->clock.is_ahead()) {
    return absl::FailedPreconditionError(Cat(
        parts.folder.path(), ": its time cannot be set back while other processes have it open"));
  }
  return Recovered();
}

// Every key that has expired is gone from the tables before the earlier time is saved.
absl::Status RewindTime(DB::Parts& parts) {
  WINNOW_RETURN_IF_ERROR(parts.write_side->writer.Compact(std::nullopt));
  parts.state->clock.Rewind();
  return parts.installer->Install({});
}

void StartTuner(DB::Parts& parts, Executor* executor) {
  parts.reader->SetTuner(
      parts.tuner.emplace(parts.tuning, *parts.state, parts.loader, *parts.installer, executor));
}

// The first prefix under which the store has no key. Any but the usual one has 64 random bits, so
// there a block that cannot be read is no reason to doubt it.
absl::StatusOr<ReservedPrefix> ChooseReservedPrefix(Reader& reader) {
  for (uint16_t number = ReservedPrefix::kUsual; number != 0; ++number) {
    const ReservedPrefix prefix(number);
    const auto keys =
        reader.NewIterator({}, {.prefix = std::string(prefix.bytes()), .keys_only = true});
    keys->SeekToFirst();
    if (!IsDamage(keys->status())) WINNOW_RETURN_IF_ERROR(keys->status());
    if (!keys->Valid() && (keys->status().ok() || number != ReservedPrefix::kUsual)) return prefix;
  }
  return absl::FailedPreconditionError(
      "the store has a key under every prefix that it could reserve");
}

// Makes a store that has been read follow its peers, and install among them.
absl::Status StartSharing(DB::Parts& parts, std::shared_ptr<Memtable> memtable,
                          ReplayedLogs replayed) {
  ReadState& state = *parts.state;
  if (state.peers->self().is_first()) {
    state.peers->header().first_shared_log = parts.file_ids.next_number();
    state.peers->header().has_unsynced_logs = 1;
  }
  Mirror& mirror = parts.mirror.emplace(
      parts.folder, parts.options.write_buffer_size, Loaders{parts.loader, parts.value_loader},
      *parts.log_keeper, state, *parts.installer, std::move(memtable), std::move(replayed));
  SharedManifest& manifest =
      parts.shared_manifest.emplace(parts.folder, state, *parts.installer, *parts.reaper, mirror);
  state.follow_peers = [&mirror] { return mirror.CatchUp(); };
  parts.installer->Share([&manifest](const Edit& edit) { return manifest.Install(edit); });
  return state.CatchUp();
}

// `memtable` is the one that the installer has published, unless the store is shared.
DB::Parts::WriteSide& MakeWriteSide(DB::Parts& parts, std::shared_ptr<Executor> executor,
                                    Memtable* memtable) {
  if (!parts.mirror) {
    auto logs = std::make_unique<LogChain>(parts.options, parts.tuning, *parts.log_keeper,
                                           *parts.state, *parts.installer, parts.reserve, *executor,
                                           parts.counters, *memtable);
    return parts.write_side.emplace(parts, std::move(executor), std::move(logs), nullptr);
  }
  auto logs = std::make_unique<SharedLogs>(parts.folder, RingBytesFor(parts.options, parts.tuning),
                                           *parts.log_keeper, *parts.state, *parts.installer,
                                           parts.reserve, *parts.mirror, *parts.shared_manifest);
  SharedTurn* const turn = logs.get();
  DB::Parts::WriteSide& side =
      parts.write_side.emplace(parts, std::move(executor), std::move(logs), turn);
  parts.mirror->SetListener([&side] { side.scheduler.WatchPeers(); });
  StartPulse(*parts.state, parts.filter_events, *side.executor);
  return side;
}

absl::Status StartWriter(const Environment& environment, Memtable* memtable, bool is_new,
                         bool has_leftovers, DB::Parts& parts) {
  std::shared_ptr<Executor> executor = environment.executor;
  if (executor == nullptr) {
    WINNOW_ASSIGN_OR_RETURN(executor, NewThreadExecutor(parts.options.background_threads));
  }
  StartTuner(parts, executor.get());
  const bool lacks_prefix = parts.state->views.Current()->reserved.number() == 0;
  if (lacks_prefix) {
    WINNOW_ASSIGN_OR_RETURN(
        const ReservedPrefix prefix,
        is_new ? ReservedPrefix(ReservedPrefix::kUsual) : ChooseReservedPrefix(*parts.reader));
    parts.file_ids.SetReservedPrefix(prefix.number());
    parts.installer->Reserve(prefix);
  }
  const absl::Status status = MakeWriteSide(parts, std::move(executor), memtable).writer.Start();
  // A full disk must not keep anybody from reading. But peers can learn a prefix only from a
  // manifest.
  if (is_new || (lacks_prefix && parts.mirror) || !absl::IsResourceExhausted(status))
    WINNOW_RETURN_IF_ERROR(status);
  // The last writer may have died before its manifest was durable, and a load is in no log.
  if (!status.ok()) WINNOW_RETURN_IF_ERROR(parts.folder.Sync());
  // What a crash left may be what fills it, and any new manifest lets that go.
  if (!status.ok() && has_leftovers) parts.installer->Install({}).IgnoreError();
  WINNOW_RETURN_IF_ERROR(parts.installer->halted());
  if (parts.lock != nullptr) RecordLockHolder(*parts.lock);
  return parts.options.rewind_time && parts.state->clock.is_ahead() ? RewindTime(parts)
                                                                    : absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<DB::Parts>> OpenParts(const Environment& environment,
                                                     const std::string& path,
                                                     const Options& options) {
  WINNOW_ASSIGN_OR_RETURN(
      const Folder folder,
      OpenStoreFolder(environment.LimitedFiles(options), path,
                      MayCreate(options) ? IfMissing::kCreate : IfMissing::kFail));
  WINNOW_ASSIGN_OR_RETURN(bool is_new, CheckFolder(folder, options));
  std::unique_ptr<FileLock> lock;
  std::unique_ptr<Membership> membership;
  if (!options.read_only) {
    // No lock file may be made beside a manifest that is not ours to use.
    if (!is_new) WINNOW_RETURN_IF_ERROR(LoadManifest(folder).status());
    Clock& clock = *environment.clock;
    if (options.shared) {
      const auto join = [&] { return Membership::Join(folder, clock, options.lock_timeout); };
      WINNOW_ASSIGN_OR_RETURN(
          membership, AwaitLock(std::max(options.lock_timeout, kLeastWaitForPeers), clock, join));
    } else {
      WINNOW_ASSIGN_OR_RETURN(
          lock, AwaitLock(options.lock_timeout, clock, [&] { return LockFolder(folder); }));
    }
    // Another writer may have come and gone before the lock was taken.
    WINNOW_ASSIGN_OR_RETURN(is_new, CheckFolder(folder, options));
    if (is_new) WINNOW_RETURN_IF_ERROR(SyncParents(folder.files(), path));
  }

  const bool joins = membership != nullptr && !membership->is_first();
  auto parts = std::make_unique<DB::Parts>(environment, options, folder, std::move(lock),
                                           std::move(membership));
  WINNOW_ASSIGN_OR_RETURN(Recovered recovered, joins    ? ResumeAmongPeers(*parts)
                                               : is_new ? Recovered()
                                                        : Resume(*parts));
  const bool is_durable = !joins && recovered.is_durable();
  StoreState& state = recovered.state;
  const bool has_leftovers = !state.leftovers.empty();
  WINNOW_ASSIGN_OR_RETURN(std::shared_ptr<Memtable> memtable,
                          Memtable::Create(options.read_only ? 0 : options.write_buffer_size, 0));
  state.memtables.insert(state.memtables.begin(), {memtable, parts->file_ids.next_number()});
  parts->installer.emplace(folder, parts->file_ids, parts->loader, *parts->reaper, parts->reserve,
                           *parts->state, std::move(state));
  parts->log_keeper.emplace(folder, options, parts->file_ids, parts->value_loader,
                            *parts->installer, parts->reserve, parts->counters);
  if (options.shared) WINNOW_RETURN_IF_ERROR(StartSharing(*parts, memtable, recovered.replayed));
  WINNOW_RETURN_IF_ERROR(parts->budget.CheckIndexesFit());
  if (options.read_only) {
    StartTuner(*parts, /*executor=*/nullptr);
    parts->follower.emplace(folder, Loaders{parts->loader, parts->value_loader}, parts->file_ids,
                            *parts->state, *parts->installer, std::move(recovered.replayed));
  } else {
    recovered.replayed.clear();  // So that the memtables go once they are flushed.
    WINNOW_RETURN_IF_ERROR(StartWriter(environment, memtable.get(), is_new, has_leftovers, *parts));
    if (is_durable) parts->write_side->buffer.NoteDurableReplay();
    if (options.shared) parts->state->peers->self().LetOthersJoin();
  }
  return parts;
}

// A child may go on with a read-only store, but with no other.
std::optional<Inheritance> MappingFor(const Options& options) {
  if (!options.map_files) return std::nullopt;
  return options.read_only ? Inheritance::kByChildren : Inheritance::kNone;
}

}  // namespace

DB::Parts::Parts(const Environment& environment, const Options& options, Folder store_folder,
                 std::unique_ptr<FileLock> lock, std::unique_ptr<Membership> membership)
    : options(options),
      tuning(environment.tuning.WithDefaults(options)),
      wall_clock(environment.clock),
      events(options.on_event),
      folder(std::move(store_folder)),
      lock(std::move(lock)),
      state(std::make_shared<ReadState>(
          wall_clock, options.read_only,
          membership ? std::make_unique<Peers>(folder.path(), std::move(membership), wall_clock)
                     : nullptr)),
      reader(std::make_shared<Reader>(folder.path(), tuning, state, MemoryShares::Of(options),
                                      events)),
      file_ids(environment.ChooseSeed(), state->peers ? &state->peers->self() : nullptr),
      table_output(folder, file_ids, options, tuning),
      reserve(folder, options.shared),
      reaper(std::make_shared<FileReaper>(folder, state->bell)),
      budget(folder.path(), options),
      loader(folder, MappingFor(options), budget, *reaper,
             options.shared ? filter_events.reporter() : events, counters),
      value_loader(folder, *reaper) {
  if (options.read_only) reaper->Stop();
}

DB::Parts::WriteSide::WriteSide(Parts& parts, std::shared_ptr<Executor> task_executor,
                                std::unique_ptr<Logs> open_logs, SharedTurn* shared_turn)
    : executor(std::move(task_executor)),
      logs(std::move(open_logs)),
      builder(parts.table_output, parts.loader, parts.value_loader, parts.state->views, *executor,
              parts.options.background_threads),
      jobs(builder, *parts.state, *parts.installer, *logs, parts.reserve, parts.events,
           parts.counters),
      reclaimer(parts.tuning, *parts.state, jobs.claims(), parts.reserve),
      scheduler(parts.folder.path(), parts.tuning, parts.options.background_threads, *executor,
                *parts.state, *parts.installer, jobs, reclaimer, parts.reserve, *parts.reaper,
                parts.counters),
      gate(parts.tuning, *parts.installer, parts.budget, *parts.state, parts.reserve, *logs,
           scheduler, *executor, *parts.wall_clock, parts.events, parts.counters),
      buffer(parts.folder.path(), parts.options, *parts.installer, *logs, scheduler, gate,
             parts.reserve, *parts.state, parts.counters),
      queue(
          [this](std::span<const Changes> group, bool sync) { return buffer.Commit(group, sync); },
          std::min(kMostGroupBytes, parts.options.write_buffer_size / 8), *parts.wall_clock,
          shared_turn),
      upkeep(parts.tuning, *parts.wall_clock, *executor, *parts.state, queue, buffer, scheduler,
             reclaimer),
      loads(parts.options, builder, parts.loader, *executor, parts.budget, parts.reserve,
            *parts.state, *parts.installer, scheduler, buffer, queue, parts.counters),
      writer(parts.state->views.Current()->reserved, *parts.reader, *parts.state, queue, buffer,
             scheduler, upkeep, loads, parts.counters) {}

absl::StatusOr<std::unique_ptr<DB>> OpenIn(const Environment& environment, std::string_view path,
                                           const Options& options) {
  return CatchOutOfMemory([&]() -> absl::StatusOr<std::unique_ptr<DB>> {
    WINNOW_RETURN_IF_ERROR(CheckOptions(options));
    absl::StatusOr<std::unique_ptr<DB::Parts>> parts =
        OpenParts(environment, std::string(path), SizedForBudget(options));
    if (!parts.ok()) return WithRepairAdvice(parts.status(), path);
    return std::make_unique<DB>(*std::move(parts));
  });
}

absl::StatusOr<std::unique_ptr<DB>> DB::Open(std::string_view path, const Options& options) {
  return CatchOutOfMemory([&] { return OpenIn({}, path, options); });
}

}  // namespace winnow
