#include "db/write/bulk_loads.h"

#include <memory>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "db/base/store_errors.h"
#include "db/format/batch.h"
#include "util/fork.h"
#include "util/out_of_memory.h"
#include "util/status.h"

namespace winnow {
namespace {

// Writers cannot make this many changes in the time that it takes to put one key, or as many bytes,
// in a table.
constexpr uint64_t kLoadGapPerKey = 16;
constexpr uint64_t kBytesPerLoadGap = 8;

// Checks a source's puts, and gives them to a sorter as they are to be stored.
class SortingLoader final : public Loader {
 public:
  SortingLoader(const KeyMap& map, std::optional<absl::Duration> ttl, ReadState& state,
                const std::string& directory, Sorter& sorter)
      : map_(map), ttl_(ttl), state_(state), directory_(directory), sorter_(sorter) {}

  absl::Status Put(std::string_view key, std::string_view value,
                   std::optional<absl::Duration> ttl) override {
    return Try([&] {
      if (!ttl) ttl = ttl_;
      if (!ttl || *ttl == absl::InfiniteDuration()) return Add({key, value});
      WINNOW_RETURN_IF_ERROR(CheckTtl(ttl));
      return Add(PutExpiringAt(key, value, ExpiryAfter(Now(), *ttl)));
    });
  }

  absl::Status PutUntil(std::string_view key, std::string_view value, absl::Time expiry) override {
    return Try([&] { return Add(PutExpiringAt(key, value, absl::ToUnixMicros(expiry))); });
  }

  const absl::Status& status() const { return status_; }
  bool can_expire() const { return now_.has_value(); }

 private:
  template <typename Work>
  absl::Status Try(const Work& work) {
    if (!status_.ok()) return status_;
    return status_ = CatchOutOfMemory([&] {
             if (state_.fork.has_forked()) return InheritedError(directory_);
             return state_.views.closed() ? ClosedError(directory_) : work();
           });
  }

  absl::Status Add(Entry put) {
    WINNOW_RETURN_IF_ERROR(CheckChange(put, kMaxKeyBytes));
    if (put.expiry != kNever) Now();
    if (map_.Changes(put.key)) {
      stored_.resize(map_.StoredSize(put.key));
      map_.Store(put.key, stored_.data());
      put.key = stored_;
    }
    return sorter_.Add(put);
  }

  // It starts the store's time, as any key that can expire must.
  Micros Now() {
    if (!now_) {
      state_.clock.Start();
      now_ = state_.clock.Now();
    }
    return *now_;
  }

  const KeyMap map_;
  const std::optional<absl::Duration> ttl_;
  ReadState& state_;
  const std::string& directory_;
  Sorter& sorter_;
  std::optional<Micros> now_;
  std::string stored_;
  absl::Status status_;
};

}  // namespace

absl::Status BulkLoads::Load(const ReservedPrefix& reserved, const LoadRequest& request) {
  WINNOW_RETURN_IF_ERROR(CheckTtl(request.ttl));
  WINNOW_RETURN_IF_ERROR(installer_.halted());
  if (queue_.IsRunningAlone())  // Another load, for which this would wait, may be waiting for it.
    return absl::FailedPreconditionError("a transaction's body cannot make a load");
  const TableOutput& output = builder_.output();
  std::shared_ptr<void> protection = output.file_ids.ProtectNewFiles();
  auto sorter = std::make_unique<Sorter>(output.folder, output.file_ids, executor_, memory_bytes_,
                                         builder_.threads());
  const bool takes_from_filters = budget_.Lend(memory_bytes_);
  const absl::Cleanup end = [&] {
    if (state_.fork.has_forked())  // The sorter's helpers are not here.
      return Abandon(std::pair(std::move(sorter), std::move(protection)));
    sorter = nullptr;
    budget_.TakeBack(memory_bytes_);
    if (takes_from_filters) CatchOutOfMemory([&] { installer_.FinishChangingFilters(); });
    scheduler_.RemoveDeadFiles();
  };
  if (takes_from_filters) installer_.FinishChangingFilters();

  SortingLoader loader({reserved, request.space}, request.ttl, state_, directory(), *sorter);
  const absl::Status status = request.source(loader);
  if (state_.fork.has_forked()) return InheritedError(directory());
  WINNOW_RETURN_IF_ERROR(status);
  WINNOW_RETURN_IF_ERROR(loader.status());
  if (sorter->puts() == 0) return queue_.Write({}, /*sync=*/true);

  const std::lock_guard lock(building_mutex_);
  if (builder_.cancelled()) return ClosedError(directory());
  WINNOW_RETURN_IF_ERROR(sorter->Finish());
  const absl::Cleanup release = [&] {
    if (state_.peers != nullptr) state_.peers->loading().Release();
  };
  WINNOW_RETURN_IF_ERROR(AwaitLoadsOfPeers());
  return BuildAndInstall(*sorter, loader.can_expire(), request);
}

absl::Status BulkLoads::AwaitLoadsOfPeers() const {
  while (state_.peers != nullptr && !state_.peers->loading().TakeOver()) {
    if (builder_.cancelled()) return ClosedError(directory());
    state_.peers->clock().Sleep(absl::Milliseconds(10));
  }
  return absl::OkStatus();
}

absl::Status BulkLoads::BuildAndInstall(const Sorter& sorter, bool can_expire,
                                        const LoadRequest& request) {
  for (uint64_t gap = builder_.output().tuning.least_load_gap + kLoadGapPerKey * sorter.puts() +
                      sorter.put_bytes() / kBytesPerLoadGap;
       ; gap *= kLoadGapPerKey) {
    if (builder_.cancelled()) return ClosedError(directory());
    WINNOW_RETURN_IF_ERROR(state_.CatchUp());
    const Sequence sequence = state_.last_visible + gap;
    WINNOW_ASSIGN_OR_RETURN(const Edit edit, Build(sorter, sequence));
    // Most of the earlier writes are flushed before other writers have to wait.
    const Sequence earlier = state_.last_visible;
    WINNOW_RETURN_IF_ERROR(queue_.RunAlone([&] { return buffer_.Seal(); }));
    WINNOW_RETURN_IF_ERROR(scheduler_.AwaitFlushed(earlier));

    bool is_overtaken = false;
    const auto install = [&] {
      is_overtaken = state_.last_visible >= sequence;
      return is_overtaken ? absl::AbortedError("") : Install(edit);
    };
    absl::Status status = queue_.RunAlone([&] {
      return request.commit({TotalKeys(edit.tables.newest), can_expire}, install);
    });
    if (!is_overtaken) return status;
  }
}

absl::StatusOr<Edit> BulkLoads::Build(const Sorter& sorter, Sequence sequence) const {
  const uint64_t bytes = sorter.spilled_bytes();
  const RunSpec spec = {.standing = Standing::kMerged,
                        .run_bytes = bytes,
                        .store_to_run_ratio = KeyRatio(
                            state_.views.Current()->tree->version().KeyCount(), sorter.puts()),
                        .input_keys = sorter.puts(),
                        .input_bytes = bytes,
                        .older_table_has = builder_.GuessOfTablesOlderThan(std::nullopt)};
  const auto make_input = [&] {
    MergeInput input = sorter.Input(sequence);
    input.older.may_hold = [](std::string_view) { return true; };  // By the time it is installed.
    return input;
  };
  Edit edit = {.loaded_sequence = sequence};
  WINNOW_ASSIGN_OR_RETURN(
      edit.tables.newest,
      builder_.BuildInPieces(make_input, sorter.range(), builder_.threads(), spec, edit));
  // The filters too are read before other writers have to wait.
  const std::shared_ptr<const ReadView> view = state_.views.Current();
  Version version = view->tree->version().Edited(edit.tables);
  loader_.LoadFilters(version);
  edit.tables.newest = std::move(version.runs.front().tables);

  DiskReserve::Needs needs = DiskNeedsOf(*view);
  needs.store_bytes += TotalBytes(edit.tables.newest);
  for (const TableRef& table : edit.tables.newest)
    needs.job_bytes = std::max(needs.job_bytes, table->file_bytes());
  WINNOW_RETURN_IF_ERROR(reserve_.Keep(needs, DiskReserve::Spender::kPuts).status());
  return edit;
}

absl::Status BulkLoads::Install(const Edit& edit) {
  WINNOW_RETURN_IF_ERROR(buffer_.Empty());
  // Readers go on at the old sequence for a moment after the tables appear, and no merge may drop
  // what they see.
  const Snapshot before = state_.snapshots.Take();
  WINNOW_RETURN_IF_ERROR(installer_.Install(edit));
  state_.last_visible = edit.loaded_sequence;
  for (const TableRef& table : edit.tables.newest) {
    counters_.user_bytes += table->properties().key_bytes + table->properties().value_bytes +
                            table->properties().large_bytes;
    counters_.flush_bytes += table->file_bytes();
  }
  for (const ValueFileRef& file : edit.new_value_files) counters_.value_bytes += file->size();
  scheduler_.StartDueJobs();
  return absl::OkStatus();
}

}  // namespace winnow
