#include "db/base/disk_reserve.h"

#include <algorithm>
#include <cerrno>

#include "absl/cleanup/cleanup.h"
#include "db/base/store_errors.h"
#include "db/format/file_names.h"
#include "util/status.h"

namespace winnow {
namespace {

constexpr uint64_t kStoreBytesPerBaseByte = 64;
// For a manifest, a new log and a small table, in whole disk blocks.
constexpr uint64_t kSmallFilesBytes = 64 << 10;
// A smaller store has no reserve, unless the disk is nearly full.
constexpr uint64_t kLeastStoreBytes = 1 << 20;
// The disk is nearly full once it has less than this many whole reserves.
constexpr uint64_t kRoomyReserves = 4;

}  // namespace

absl::StatusOr<uint64_t> DiskReserve::Keep(const Needs& needs, Spender spender, uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  const uint64_t base = base_bytes_ = needs.store_bytes / kStoreBytesPerBaseByte +
                                      std::min(needs.store_bytes / 4, kSmallFilesBytes);
  const uint64_t allowance = bytes + base / 8;
  const uint64_t held = HeldBytes();
  const uint64_t room = std::min(folder_.FreeBytes().value_or(UINT64_MAX), UINT64_MAX / 2) + held;
  // What is written must be flushed too.
  const uint64_t job = needs.job_bytes + allowance;
  const uint64_t left_by[] = {job + 2 * base, job + base, base / 2, base / 4};
  uint64_t wanted = left_by[static_cast<size_t>(spender)];
  is_tight_ = room < kRoomyReserves * left_by[0];
  is_exhausted_ = loans_ > 0 || room < left_by[0] + allowance;
  if (loans_ > 0 || room < wanted + allowance) return FileError(folder_.path(), "write", ENOSPC);

  if (!is_tight_) {
    wanted = needs.store_bytes < kLeastStoreBytes ? 0 : base;
    if (wanted - wanted / 4 <= held && held <= wanted + wanted / 4) return allowance;
  }
  // Only a lack of space is a reason to refuse a write. With a quota, that first shows here.
  if (const absl::Status status = Resize(wanted); IsDiskFull(status)) {
    Resize(held).IgnoreError();
    is_tight_ = is_exhausted_ = true;
    if (spender == Spender::kPuts) return status;
  }
  return allowance;
}

uint64_t DiskReserve::KeepIfRoomy(const Needs& needs, uint64_t bytes) {
  // The disk may fill before those bytes are written, and then deletes need the reserve.
  if (needs.store_bytes < kLeastStoreBytes) return 0;
  const uint64_t needed = needs.job_bytes + needs.store_bytes / 16 + 2 * bytes;
  if (folder_.FreeBytes().value_or(0) < kRoomyReserves * needed) return 0;
  return Keep(needs, Spender::kPuts, bytes).value_or(0);
}

absl::Status DiskReserve::Lend(const absl::Status& failure, Retry again, bool leaves_part) {
  if (!IsDiskFull(failure)) return failure;
  {
    const std::lock_guard lock(mutex_);
    const uint64_t left = leaves_part ? base_bytes_ / 4 : 0;
    if (HeldBytes() <= left || !Resize(left).ok()) return failure;
    is_tight_ = is_exhausted_ = true;
    ++loans_;
  }
  const absl::Cleanup end_loan = [&] {
    const std::lock_guard lock(mutex_);
    --loans_;
  };
  return again();
}

uint64_t DiskReserve::HeldBytes() {
  if (!held_bytes_ || is_shared_) {
    const auto file = folder_.OpenFile(kReserveName);
    held_bytes_ = file.ok() ? (*file)->Size().value_or(0) : 0;
  }
  return *held_bytes_;
}

absl::Status DiskReserve::Resize(uint64_t bytes) {
  if (std::exchange(held_bytes_, std::nullopt) != bytes) {
    WINNOW_RETURN_IF_ERROR(bytes == 0 ? folder_.Remove(kReserveName)
                                      : folder_.files().Allocate(folder_ / kReserveName, bytes));
  }
  held_bytes_ = bytes;
  return absl::OkStatus();
}

}  // namespace winnow
