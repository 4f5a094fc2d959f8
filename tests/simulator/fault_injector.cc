#include "tests/simulator/fault_injector.h"

#include <string_view>
#include <utility>

#include "tests/support/allocation_faults.h"

namespace winnow::test {
namespace {

// A crash before any other call leaves the same disk as one before the next of these.
bool ChangesTheDisk(const FileCall& call) {
  return call.kind != FileCall::kRead && call.kind != FileCall::kSize &&
         call.kind != FileCall::kOpenFile && call.kind != FileCall::kList;
}

// Whether the store may refuse writes until it is reopened.
bool IsForGood(const FileCall& call, const Fault& fault) {
  const bool may_hold_writes = call.path.ends_with(".log") || call.path.ends_with(".val");
  const bool is_ring = call.path.ends_with(".ring");
  return call.kind == FileCall::kSyncDirectory ||
         ((call.kind == FileCall::kSyncFile || call.kind == FileCall::kRead) && is_ring) ||
         (call.kind == FileCall::kSyncFile && may_hold_writes) ||
         (call.kind == FileCall::kRename && fault.error_number != ENOSPC);
}

}  // namespace

FaultInjector::Truce::Truce(FaultInjector& injector, std::function<void()> between_calls)
    : injector_(injector) {
  ++injector_.truces_;
  injector_.between_calls_ = std::move(between_calls);
}

FaultInjector::Truce::~Truce() {
  --injector_.truces_;
  injector_.between_calls_ = nullptr;
}

FaultInjector::FaultInjector(std::shared_ptr<SimFileSystem> files, uint64_t seed,
                             std::ostream* trace)
    : files_(std::move(files)), random_(seed), trace_(trace) {
  files_->AllowMappings();
  files_->SetHook([this](const FileCall& call) { return OnCall(call); });
}

void FaultInjector::Expose(absl::FunctionRef<void()> call) {
  if (!is_memory_short_ || truces_ > 0) return call();
  const uint64_t nth = random_.Between(1, random_.Pick<uint64_t>({4, 40, 400}));
  {
    const FailingAllocations failing(nth,
                                     random_.Pick<uint64_t>({1, 3, FailingAllocations::kForever}));
    call();
  }
  if (!FailingAllocations::any_failed()) return;
  ++faults_;
  ++memory_faults_;
  has_failed_ = true;
  if (trace_ != nullptr) *trace_ << "    FAULT at allocation " << nth << "\n";
}

void FaultInjector::StartTrouble() {
  if (random_.OneIn(3)) files_->ZeroMappings(".sst", random_.Below(2000));
  if (random_.OneIn(4)) {
    is_memory_short_ = true;
  } else if (random_.OneIn(3)) {
    const auto most_room = random_.Pick<uint64_t>({1, 300, 20'000});
    LimitDisk(random_.Below(most_room));
  } else if (random_.OneIn(3)) {
    failing_kind_ = FileCall::kAny;
    fail_one_in_ = random_.Pick<uint64_t>({10, 50, 200});
  } else {
    failing_kind_ = random_.Pick({FileCall::kAppend, FileCall::kAppend, FileCall::kSyncFile,
                                  FileCall::kSyncFile, FileCall::kSyncDirectory, FileCall::kRename,
                                  FileCall::kCreateFile, FileCall::kRead, FileCall::kOpenFile,
                                  FileCall::kRemove, FileCall::kLink, FileCall::kStore});
    fail_one_in_ = random_.Pick<uint64_t>({1, 3, 10});
  }
}

void FaultInjector::LimitDisk(uint64_t room) {
  files_->SetCapacity(files_->UsedBytes() + room);
  is_disk_small_ = true;
  if (trace_ != nullptr) *trace_ << "the disk has room for " << room << " bytes\n";
}

void FaultInjector::Heal() {
  if (trace_ != nullptr) *trace_ << "faults end\n";
  fail_one_in_ = 0;
  unreadable_.reset();
  is_memory_short_ = false;
  files_->SetCapacity(SimFileSystem::kUnlimited);
  has_failed_ |= std::exchange(is_disk_small_, false);
}

void FaultInjector::Crash() {
  changes_until_crash_ = 0;
  has_failed_for_good_ = true;
  ++faults_;
  const bool is_kill = random_.OneIn(3);
  if (trace_ != nullptr) *trace_ << (is_kill ? "KILL\n" : "POWER LOSS\n");
  if (is_kill) return files_->Kill();
  lost_power_ = true;
  const Survival survival = random_.OneIn(6) ? Survival::kNothing : Survival::kRandom;
  files_->LosePower(random_.Next(), survival);
}

void FaultInjector::CrashSoon() {
  const auto most_changes = random_.Pick<uint64_t>({12, 30, 100});
  if (changes_until_crash_ == 0) changes_until_crash_ = random_.Between(1, most_changes);
}

std::optional<Fault> FaultInjector::OnCall(const FileCall& call) {
  for (const uint64_t part : {static_cast<uint64_t>(call.kind), call.offset, call.bytes,
                              uint64_t{std::hash<std::string_view>()(call.path)}}) {
    digest_ = SimRandom(digest_ ^ part).Next();
  }
  // It is taken out while it runs, since it makes calls too.
  if (auto between_calls = std::exchange(between_calls_, nullptr)) {
    between_calls();
    between_calls_ = std::move(between_calls);
  }
  // A log's header comes before the manifest that lists it, and is not a record.
  const bool is_of_record =
      call.kind == FileCall::kStore ||
      (call.kind == FileCall::kAppend && call.path.ends_with(".log") && call.offset > 0);
  ring_stores_ += call.kind == FileCall::kStore;
  if (is_of_record && during_log_append_) {
    std::exchange(during_log_append_, nullptr)();
  }
  if (trace_ != nullptr && ChangesTheDisk(call)) {
    *trace_ << "    " << NameOf(call.kind) << " " << call.path << " " << call.bytes << "\n";
  }
  if (truces_ > 0) return std::nullopt;
  if (changes_until_crash_ != 0 && ChangesTheDisk(call) && --changes_until_crash_ == 0) {
    Crash();
    return std::nullopt;
  }
  const bool is_unreadable =
      call.kind == FileCall::kRead && unreadable_ && call.path.ends_with(*unreadable_);
  const bool may_fail =
      fail_one_in_ != 0 && (failing_kind_ == FileCall::kAny || failing_kind_ == call.kind);
  if (!is_unreadable && !(may_fail && random_.OneIn(fail_one_in_))) return std::nullopt;
  const Fault fault = ChooseFault(call);
  ++faults_;
  has_failed_ = true;
  has_failed_for_good_ |= IsForGood(call, fault);
  if (trace_ != nullptr) {
    *trace_ << "    FAULT " << FileError(call.path, NameOf(call.kind), fault.error_number) << "\n";
  }
  return fault;
}

Fault FaultInjector::ChooseFault(const FileCall& call) {
  Fault fault;
  if (random_.OneIn(2)) {
    const bool opens = call.kind == FileCall::kOpenFile || call.kind == FileCall::kOpenDirectory;
    if (ChangesTheDisk(call)) fault.error_number = ENOSPC;
    if (opens) fault.error_number = EMFILE;
  }
  const uint64_t some_bytes = random_.Between(0, call.bytes);
  fault.bytes_written = random_.Pick({uint64_t{0}, some_bytes, some_bytes, call.bytes});
  fault.renames_anyway = fault.error_number == EIO && random_.OneIn(2);
  return fault;
}

}  // namespace winnow::test
