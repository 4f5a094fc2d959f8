#include "db/write/write_gate.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "util/out_of_memory.h"
#include "util/status.h"

namespace winnow {
namespace {

// The rate allowed when slowing starts. It halves again and again on the way to the stop, so that
// even a compaction that takes minutes ends before writers have to stop for it.
constexpr double kSlowedBytesPerSecond = 128 << 20;
constexpr double kHalvingsBeforeStop = 10;
// Few writes are delayed at all, and those for about as long as a busy core may delay any thread.
constexpr absl::Duration kShortestSleep = absl::Milliseconds(10);
constexpr absl::Duration kLongestSleep = absl::Milliseconds(40);
// While a flush runs, an empty memtable may fill at this rate, and one with a tenth of its room
// left at a hundredth of it.
constexpr double kPacedBytesPerSecond = 1 << 30;
constexpr uint64_t kDiskAllowanceAhead = uint64_t{16} << 20;

}  // namespace

absl::Status WriteGate::Throttle(size_t bytes) {
  const size_t runs = scheduler_.backlog_runs();
  if (runs >= tuning_.stop_runs) {
    return Stall("sorted runs are merged",
                 [&] { return scheduler_.AwaitBacklogBelow(tuning_.stop_runs); });
  }
  const double way_to_stop =
      1 - static_cast<double>(tuning_.stop_runs - runs) /
              static_cast<double>(std::max<size_t>(tuning_.stop_runs - tuning_.slowdown_runs, 1));
  const double rate = kSlowedBytesPerSecond * std::exp2(-kHalvingsBeforeStop * way_to_stop);
  delay_owed_ += absl::Seconds(static_cast<double>(bytes) / rate);
  if (delay_owed_ < kShortestSleep) return absl::OkStatus();
  Sleep(std::min(std::exchange(delay_owed_, {}), kLongestSleep));
  return absl::OkStatus();
}

void WriteGate::Pace(const Memtable& memtable) {
  const auto capacity = static_cast<double>(memtable.capacity_bytes());
  const auto used = static_cast<double>(memtable.used_bytes() + memtable.large_bytes());
  const absl::Duration due = sealed_at_ + absl::Seconds(used / kPacedBytesPerSecond * capacity /
                                                        std::max(capacity - used, 1.0));
  const auto steps = static_cast<int64_t>(std::exchange(unpaced_bytes_, 0) / kPacedBytes);
  for (absl::Duration left = std::min(steps * kShortestSleep, kLongestSleep);
       left > absl::ZeroDuration() && due - clock_.Elapsed() >= kShortestSleep &&
       installer_.sealed_memtables() > 0;
       left -= kShortestSleep) {
    Sleep(kShortestSleep);
  }
}

void WriteGate::Sleep(absl::Duration delay) {
  logs_.DrainEarly();
  clock_.Sleep(delay);
  counters_.stall_micros += static_cast<uint64_t>(absl::ToInt64Microseconds(delay));
}

absl::Status WriteGate::AwaitFlush() {
  if (installer_.sealed_memtables() == 0) return absl::OkStatus();
  return Stall("a memtable is flushed", [&] { return scheduler_.AwaitNoSealedMemtable(); });
}

void WriteGate::AwaitSpace(uint64_t bytes) {
  if (!scheduler_.is_behind_with_space()) return;
  Stall("dead bytes are freed", [&] { return scheduler_.AwaitSpace(bytes); }).IgnoreError();
}

bool WriteGate::OnlyDeletes(std::span<const Changes> group) const {
  const std::string records =
      KeyMap(state_.views.Current()->reserved, KeySpace::Records()).Stored("");
  bool deletes = false;
  bool puts = false;
  for (const Changes& changes : group) {
    ForEachChange(changes.encoded, 0, [&](const Entry& change) {
      const bool is_delete =
          change.kind == EntryKind::kDelete || change.kind == EntryKind::kRangeDelete;
      deletes |= is_delete;
      puts |= !is_delete && !change.key.starts_with(records);
    });
  }
  return deletes && !puts;
}

bool WriteGate::TakeAllowanceAhead(size_t bytes) {
  const uint64_t ahead = allowance_ahead_.exchange(0);
  if (!logs_.is_busy() || reserve_.is_tight()) return false;
  if (!is_looking_ahead_.exchange(true)) {
    absl::Cleanup not_posted = [&] { is_looking_ahead_ = false; };
    executor_.PostHint(Executor::Lane::kLog, [this] {
      const absl::Cleanup done = [&] { is_looking_ahead_ = false; };
      allowance_ahead_ =
          reserve_.KeepIfRoomy(DiskNeedsOf(*state_.views.Current()), kDiskAllowanceAhead);
    });
    std::move(not_posted).Cancel();
  }
  if (ahead >= bytes) disk_allowance_ = ahead;
  return ahead >= bytes;
}

absl::Status WriteGate::RenewDiskAllowance(std::span<const Changes> group, size_t bytes,
                                           absl::FunctionRef<absl::Status()> seal) {
  using enum DiskReserve::Spender;
  const auto keep = [&](DiskReserve::Spender spender) -> absl::Status {
    WINNOW_ASSIGN_OR_RETURN(disk_allowance_,
                            reserve_.Keep(DiskNeedsOf(*state_.views.Current()), spender, bytes));
    return absl::OkStatus();
  };
  if (bytes <= disk_allowance_ && OnlyDeletes(group)) return absl::OkStatus();
  if (TakeAllowanceAhead(bytes) || keep(kPuts).ok()) return absl::OkStatus();
  const bool only_deletes = OnlyDeletes(group);
  if (only_deletes && keep(kDeletes).ok()) return absl::OkStatus();

  // What is flushed needs no reserve, and purges can then see the deletes so far.
  state_.bell->Ring();
  if (const Sequence last = state_.last_visible;
      std::exchange(reclaimed_at_, last) != last && seal().ok()) {
    const auto has_room = [&] { return keep(kPuts).ok(); };
    Stall("the disk has room", [&] { return scheduler_.AwaitRoom(has_room); }).IgnoreError();
  }
  if (!only_deletes) return keep(kPuts);
  if (keep(kDeletes).ok()) return absl::OkStatus();
  return keep(std::ranges::any_of(group, &Changes::has_range_deletes) ? kRangeDeletes
                                                                      : kDeletesWhenNoJobHelps);
}

absl::Status WriteGate::Stall(std::string_view reason, absl::FunctionRef<absl::Status()> wait) {
  events_.Report(Event::Kind::kStall, Cat("writes wait until ", reason));
  const absl::Duration start = clock_.Elapsed();
  absl::Status status = wait();
  counters_.stall_micros +=
      static_cast<uint64_t>(absl::ToInt64Microseconds(clock_.Elapsed() - start));
  return status;
}

}  // namespace winnow
