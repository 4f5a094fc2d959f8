#include "tests/simulator/simulated_store.h"

#include <string>
#include <utility>

#include "util/status.h"

namespace winnow::test {

SimulatedStore::SimulatedStore(uint64_t seed, std::ostream* trace)
    : random(seed),
      trace(trace),
      workload(random.Next()),
      faults(files, random.Next(), trace),
      sync_one_in_(random.Pick<uint64_t>({2, 8, 50})) {}

Environment SimulatedStore::NewEnvironment() {
  return {.files = files,
          .clock = clock,
          .executor = std::make_shared<SimExecutor>(clock->delays(), random.Next()),
          .seed = random.Next(),
          .tuning = workload.StoreTuning()};
}

bool SimulatedStore::Succeeded(const absl::Status& status) const {
  if (trace != nullptr && !status.ok()) *trace << "  -> " << status << "\n";
  // No file is ever damaged here, so nothing explains a report that one is.
  if (!status.ok() && (!faults.may_fail() || (absl::IsDataLoss(status) && !files->is_down()))) {
    throw Violation(Cat("no fault explains ", status.ToString()));
  }
  return status.ok();
}

bool SimulatedStore::Open() {
  Note("open");
  faults.ForgetFaults();
  const uint64_t faults_before = faults.faults();
  const Environment environment = NewEnvironment();
  Options options = workload.StoreOptions();
  options.create_if_missing = !exists_ || random.OneIn(2);
  absl::StatusOr<std::unique_ptr<DB>> opened = OpenIn(environment, kPath, options);
  if (!opened.ok() && exists_ && faults.faults() == faults_before) {
    throw Violation(Cat("the store does not open: ", opened.status().ToString()));
  }
  if (!Succeeded(opened.status()) || files->is_down()) return false;
  db = *std::move(opened);
  executor = std::static_pointer_cast<SimExecutor>(environment.executor);
  exists_ = true;
  CheckRecovery();
  return true;
}

void SimulatedStore::CheckRecovery() {
  const FaultInjector::Truce truce(faults);
  const bool lost_power = faults.TakePowerLoss();
  const Contents found = Need(ScanAll(*db));
  if (const auto problem = history.Recover(found, clock->highest(), lost_power)) {
    throw Violation(Cat("after reopening, ", *problem));
  }
  recovery_is_durable_ = lost_power || !faults.may_fail();
  if (recovery_is_durable_) history.MarkDurable();
  if (!faults.may_fail()) history.ForgetFailedWrites();
  // Only Close promises to save the store's time, and only while some key can expire.
  for (const auto& [key, stored] : found) {
    if (closed_cleanly_ && stored.expiry <= clock->highest())
      throw Violation(Cat(Show(key), " has come back to life"));
  }
  if (!closed_cleanly_ || !db->GetStats().time) clock->Move(clock->highest() - clock->Now());
  closed_cleanly_ = false;
}

void SimulatedStore::Close() {
  Note("close");
  if (Succeeded(db->Close())) {
    if (recovery_is_durable_) history.MarkDurable();
    closed_cleanly_ = !faults.may_fail();
  }
  db.reset();
}

void SimulatedStore::Write() {
  const WriteOptions options = {.sync = random.OneIn(sync_one_in_), .ttl = workload.Ttl()};
  const uint64_t choice = random.Below(10);
  if (choice < 5) return WriteOne(options);
  if (choice < 8) return WriteSeveral(options);
  WriteIf(options);
}

void SimulatedStore::WriteOne(const WriteOptions& options) {
  Change change = workload.AnyChange();
  change.stored.expiry = ExpiryAfter(options.ttl);
  const absl::Status status =
      change.kind == Change::Kind::kPut      ? db->Put(change.key, change.stored.value, options)
      : change.kind == Change::Kind::kDelete ? db->Delete(change.key, options)
                                             : db->DeleteRange(change.key, change.end, options);
  Record(status, {std::move(change)}, options);
}

void SimulatedStore::WriteSeveral(const WriteOptions& options) {
  ChangeList changes(random.Below(random.OneIn(10) ? 60 : 8));
  WriteBatch batch;
  for (Change& change : changes) {
    change = workload.AnyChange();
    const std::optional<absl::Duration> ttl = workload.Ttl();
    if (change.kind == Change::Kind::kDelete) {
      batch.Delete(change.key);
    } else if (change.kind == Change::Kind::kDeleteRange) {
      batch.DeleteRange(change.key, change.end);
    } else if (ttl && random.OneIn(3)) {
      change.stored.expiry = clock->highest() + *ttl * random.Pick({-1, 0, 1, 1});
      batch.PutUntil(change.key, change.stored.value, change.stored.expiry);
    } else {
      change.stored.expiry = ExpiryAfter(ttl ? ttl : options.ttl);
      batch.Put(change.key, change.stored.value, ttl);
    }
  }
  Record(db->Write(batch, options), std::move(changes), options);
}

void SimulatedStore::WriteIf(const WriteOptions& options) {
  Change change = {.key = workload.Key(), .stored = {workload.Value(), ExpiryAfter(options.ttl)}};
  std::optional<std::string> current;
  if (const Stored* stored = FindLive(history.latest(), change.key, clock->highest())) {
    current = stored->value;
  }
  std::optional<std::string> expected;
  absl::StatusOr<bool> wrote;
  if (random.OneIn(2)) {
    wrote = db->PutIfAbsent(change.key, change.stored.value, options);
  } else {
    expected = random.Pick<std::optional<std::string>>({current, current, std::nullopt, "", "v"});
    std::optional<std::string_view> desired = change.stored.value;
    if (random.OneIn(4)) desired.reset();
    if (!desired) change.kind = Change::Kind::kDelete;
    wrote = db->CompareAndSwap(change.key, expected, desired, options);
  }
  if (wrote.ok() && *wrote != (expected == current)) {
    throw Violation(Cat("a conditional write to ", Show(change.key), " gave the wrong verdict"));
  }
  Record(wrote.status(), expected == current ? ChangeList{std::move(change)} : ChangeList{},
         options);
}

absl::Time SimulatedStore::ExpiryAfter(std::optional<absl::Duration> ttl) const {
  return clock->highest() + ttl.value_or(absl::InfiniteDuration());
}

void SimulatedStore::Record(const absl::Status& status, ChangeList changes,
                            const WriteOptions& options) {
  if (trace != nullptr) *trace << (options.sync ? "sync write" : "write") << Show(changes) << "\n";
  if (!Succeeded(status)) return history.Fail(std::move(changes));
  recovery_is_durable_ |= !HasNoEffect(changes);
  history.Acknowledge(std::move(changes));
  if (options.sync) history.MarkDurable();
}

void SimulatedStore::Maintain() {
  const uint64_t choice = random.Below(12);
  absl::Status status;
  if (choice < 8) {
    Note("flush");
    status = db->Flush();
  } else if (choice == 8) {
    Note("compact");
    status = db->Compact();
  } else {
    std::string begin = workload.Probe();
    std::string end = workload.Probe();
    if (end < begin) std::swap(begin, end);
    Note(Cat("compact ", Show(begin), " to ", Show(end)));
    status = db->Compact(begin, end);
  }
  if (Succeeded(status)) history.MarkDurable();
}

}  // namespace winnow::test
