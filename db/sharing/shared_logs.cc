#include "db/sharing/shared_logs.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "db/base/store_errors.h"
#include "db/format/file_names.h"
#include "util/status.h"

namespace winnow {
namespace {

// A drain holds up every peer, and each of them reads the ring, so it is kept small.
constexpr uint64_t kMostSharedRingBytes = 256 << 10;

}  // namespace

SharedLogs::SharedLogs(Folder folder, uint64_t most_ring_bytes, const LogKeeper& keeper,
                       ReadState& state, Installer& installer, const DiskReserve& reserve,
                       Mirror& mirror, SharedManifest& manifest)
    : folder_(std::move(folder)),
      ring_bytes_(std::min(most_ring_bytes, kMostSharedRingBytes)),
      keeper_(keeper),
      state_(state),
      peers_(*state.peers),
      self_(peers_.self()),
      header_(peers_.header()),
      installer_(installer),
      reserve_(reserve),
      mirror_(mirror),
      manifest_(manifest) {}

absl::Status SharedLogs::Begin(bool may_wait) {
  if (has_renounced_) return ClosedError(folder_.path());
  WINNOW_RETURN_IF_ERROR(state_.CatchUp());  // So that the peers need not wait for most of it.
  SharedLock& turn = peers_.turn();
  if (may_wait) {
    WINNOW_RETURN_IF_ERROR(turn.Take());
  } else if (!turn.TryTake()) {
    return absl::UnavailableError("");
  }
  absl::Cleanup release = [&] { turn.Release(); };
  if (turn.is_abandoned()) [[unlikely]] {
    WINNOW_RETURN_IF_ERROR(TakeOverFromTheDead());
    turn.NoteTidied();
  }
  WINNOW_RETURN_IF_ERROR(state_.CatchUp());
  manifest_.ShareHalt();
  set_memtable(&mirror_.memtable());
  if (has_log()) {
    log().writer->Resume(
        {log().followed_bytes, LogPlace(header_.drained).offset(), header_.synced_bytes});
  }
  std::move(release).Cancel();
  return absl::OkStatus();
}

void SharedLogs::End() noexcept {
  // A transaction's body may have closed the store, or forked.
  if (self_.has_left() || state_.fork.has_forked()) return;
  manifest_.ShareHalt();
  self_.Publish(header_.committing_claim, 0);
  peers_.turn().Release();
}

// It may have died anywhere: in an append, a drain, a sync, a commit, or the start of a log.
absl::Status SharedLogs::TakeOverFromTheDead() {
  WINNOW_RETURN_IF_ERROR(manifest_.Settle());
  if (has_log()) {
    if (!LogPlace(header_.end).IsIn(log().number())) {
      PublishStart();
    } else if (header_.is_broken == 0) {
      WINNOW_RETURN_IF_ERROR(AdoptLastRecord());
      self_.Publish(header_.is_broken, 1);  // Its files may go on past their ends.
    }
  }
  WINNOW_RETURN_IF_ERROR(state_.CatchUp());
  self_.Publish(header_.last_commit, state_.last_visible);
  return absl::OkStatus();
}

// A record that is whole counts even if it was never published, since a read-only store may have
// shown it.
absl::Status SharedLogs::AdoptLastRecord() {
  const FileId& id = log().writer->id();
  const uint64_t end = LogPlace(header_.end).offset();
  WINNOW_ASSIGN_OR_RETURN(const OpenedLog opened,
                          OpenedLog::Open(folder_, installer_.logs().back()));
  WINNOW_ASSIGN_OR_RETURN(const std::string rest, opened.ReadFrom(std::min(end, opened.size())));
  const std::optional<LogRecord> record = RecordAt(rest, id.identity, end);
  if (!record) return absl::OkStatus();
  const LogPlace new_end(id.number, record->end);
  if (opened.file_bytes() >= record->end) self_.Publish(header_.drained, new_end.word());
  self_.Publish(header_.end, new_end.word());
  return absl::OkStatus();
}

absl::Status SharedLogs::StartNext(std::shared_ptr<Memtable> new_memtable, bool has_large_values) {
  WINNOW_ASSERT(new_memtable != nullptr);
  Edit edit = {.new_memtable = new_memtable, .drops_empty_memtable = memtable().empty()};
  if (has_log()) WINNOW_RETURN_IF_ERROR(EndLiveLog(edit));
  Mirror::NextLog next = {std::make_unique<LiveLog>(), std::move(new_memtable)};
  WINNOW_RETURN_IF_ERROR(
      keeper_.Create(*next.log, reserve_.is_tight() ? 0 : ring_bytes_,
                     has_large_values || (has_log() && log().values), std::move(edit),
                     [&](const Edit& whole) { return manifest_.Install(whole, &next); }));
  set_memtable(&mirror_.memtable());
  PublishStart();
  return absl::OkStatus();
}

absl::Status SharedLogs::EndLiveLog(Edit& edit) {
  if (!is_broken()) {
    keeper_.Drain(log()).IgnoreError();  // If it fails, it breaks the log.
    PublishProgress();
  }
  if (is_broken()) return CloseAll(edit);
  const FileId& id = log().writer->id();
  edit.ended_logs = {{id.number, id.identity, std::nullopt, folder_.files().BootId()}};
  if (log().values) {
    WINNOW_ASSIGN_OR_RETURN(const ListedValueFile values, keeper_.SyncValues(log()));
    edit.synced_value_files = {values};
  }
  self_.Publish(header_.has_unsynced_logs, 1);
  return absl::OkStatus();
}

absl::Status SharedLogs::CloseAll(Edit& edit) {
  WINNOW_RETURN_IF_ERROR(installer_.halted());
  WINNOW_RETURN_IF_ERROR(Sync());
  for (const ListedLog& ended : EndedLogs()) {
    const absl::StatusOr<OpenedLog> opened = OpenedLog::Open(folder_, ended);
    if (absl::IsNotFound(opened.status())) continue;  // A peer has flushed it.
    WINNOW_RETURN_IF_ERROR(opened.status());
    edit.ended_logs.push_back({ended.number, ended.identity, opened->size()});
  }
  log().CloseIn(edit);
  return absl::OkStatus();
}

absl::Status SharedLogs::Append(Sequence first, std::span<const Changes> group, bool sync) {
  if (sync) WINNOW_RETURN_IF_ERROR(SyncEndedLogs());
  absl::Cleanup break_log = [&] { self_.Publish(header_.is_broken, 1); };
  WINNOW_RETURN_IF_ERROR(keeper_.Append(log(), first, group, sync));
  if (sync) WINNOW_RETURN_IF_ERROR(keeper_.Sync(log()));
  std::move(break_log).Cancel();
  return absl::OkStatus();
}

void SharedLogs::Publish(Sequence last) noexcept {
  PublishProgress();
  mirror_.Publish(last);
}

void SharedLogs::PublishProgress() noexcept {
  const LogWriter::Position position = log().writer->position();
  if (log().broken()) self_.Publish(header_.is_broken, 1);
  self_.Publish(header_.drained, LogPlace(log().number(), position.drained_bytes).word());
  self_.Publish(header_.synced_bytes, position.synced_bytes);
}

void SharedLogs::PublishStart() noexcept {
  const LogPlace start(log().number(), kFileHeaderBytes);
  self_.Publish(header_.drained, start.word());
  self_.Publish(header_.synced_bytes, start.offset());
  self_.Publish(header_.is_broken, 0);
  self_.Publish(header_.end, start.word());
}

absl::Status SharedLogs::Sync() {
  WINNOW_RETURN_IF_ERROR(SyncEndedLogs());
  if (!has_log()) return absl::OkStatus();
  WINNOW_RETURN_IF_ERROR(keeper_.Sync(log()));
  PublishProgress();
  return absl::OkStatus();
}

std::vector<ListedLog> SharedLogs::EndedLogs() const {
  std::vector<ListedLog> logs = installer_.logs();
  std::erase_if(logs, [&](const ListedLog& listed) {
    return listed.closed_bytes || (has_log() && listed.number == log().number());
  });
  return logs;
}

absl::Status SharedLogs::SyncEndedLogs() {
  if (header_.has_unsynced_logs == 0) return absl::OkStatus();
  for (const ListedLog& ended : EndedLogs()) {
    const auto file = folder_.ReopenFile(LogName(ended.number));
    if (absl::IsNotFound(file.status())) continue;  // A peer has flushed it.
    WINNOW_RETURN_IF_ERROR(file.status());
    if (const absl::Status status = (*file)->Sync(); !status.ok()) return installer_.Halt(status);
  }
  // A peer's manifest, which says that a log is flushed, can be seen before it is durable.
  if (const absl::Status status = folder_.Sync(); !status.ok()) return installer_.Halt(status);
  self_.Publish(header_.has_unsynced_logs, 0);
  return absl::OkStatus();
}

absl::Status SharedLogs::Close() {
  const bool is_last = self_.AnnounceLeaving();
  WINNOW_RETURN_IF_ERROR(installer_.halted());
  if (!has_log() || !is_last) return Sync();
  Edit edit;
  WINNOW_RETURN_IF_ERROR(CloseAll(edit));
  return installer_.Install(edit);
}

}  // namespace winnow
