#include "tests/simulator/simulation.h"

#include <algorithm>
#include <future>
#include <list>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "db/db_parts.h"
#include "table/table_builder.h"
#include "tests/simulator/damaged_copy.h"
#include "tests/simulator/observer.h"
#include "tests/simulator/simulated_frontier.h"
#include "tests/simulator/simulated_sets.h"
#include "tests/simulator/simulated_store.h"
#include "util/status.h"

namespace winnow::test {
namespace {

class Simulation {
 public:
  explicit Simulation(const SimulationPlan& plan) : plan_(plan), store_(plan.seed, plan.trace) {
    // A seed with few writes of the store's own is one in which the set "" keeps its count.
    Offer(&Simulation::Write, random_.OneIn(6) ? 1 : 60);
    OfferSometimes(&Simulation::ChangeASet, 10);
    OfferSometimes(&Simulation::UseAClaim, 14);
    OfferSometimes(&Simulation::UseTheFrontier, 8);
    Offer(&Simulation::Read<&Simulation::ReadASet>, 3);
    Offer(&Simulation::Read<&Simulation::LookUp>, 12);
    Offer(&Simulation::Read<&Simulation::Scan>, 3);
    Offer(&Simulation::Maintain, 2);
    OfferSometimes(&Simulation::WriteInAGroup, 2);
    OfferSometimes(&Simulation::Transact, 4);
    OfferSometimes(&Simulation::Load, 1);
    OfferSometimes(&Simulation::TendTheLog, 6);
    if (store_.workload.has_many_keys()) Offer(&Simulation::WriteBulk, 2);
    OfferSometimes(&Simulation::Maintain, 4);
    OfferSometimes(&Simulation::RunTask, 20);
    OfferSometimes(&Simulation::WaitForCompaction, 1);
    OfferSometimes(&Simulation::Read<&Simulation::UseIterator>, 8);
    OfferSometimes(&Simulation::TakeOrDropSnapshot, 4);
    OfferSometimes(&Simulation::PassTime, 4);
    OfferSometimes(&Simulation::Observe, 2);
    OfferSometimes(&Simulation::TendBackups, 1);
    OfferSometimes(&Simulation::ReopenNowAndThen, 1);
    if (plan.crashes == 0) return;
    Offer(&Simulation::Crash, 2);
    OfferSometimes(&Simulation::Crash, 2);
    OfferSometimes(&Simulation::StartTrouble, 2);
    OfferSometimes(&Simulation::EndTrouble, 4);
    OfferSometimes(&Simulation::LoseATableForAWhile, 1);
    OfferSometimes(&Simulation::DamageACopy, 1);
    OfferSometimes(&Simulation::FillTheDisk, 1);
  }

  void Run() {
    Reopen();
    while (report_.steps < plan_.steps || report_.crashes < plan_.crashes) Step();
    Finish();
  }

  const SimulationReport& report() const { return report_; }

 private:
  using Action = void (Simulation::*)();

  struct HeldSnapshot {
    Snapshot snapshot;
    Contents contents;
    absl::Time time;
  };

  void Offer(Action action, size_t weight) { lottery_.insert(lottery_.end(), weight, action); }
  // Each seed leaves some actions out and stresses others.
  void OfferSometimes(Action action, size_t weight) {
    Offer(action, weight * random_.Pick<size_t>({0, 1, 1, 1, 3}));
  }

  void Step() {
    ++report_.steps;
    (this->*lottery_[random_.Below(lottery_.size())])();
    if (store_.files->is_down()) Reopen();
  }

  // A read may fail only if a file-system call failed during it.
  template <Action kRead>
  void Read() {
    const uint64_t faults_before = faults_.faults();
    try {
      (this->*kRead)();
    } catch (const CallFailed&) {
      if (faults_.faults() == faults_before) throw;
      iterators_.clear();  // One of them may have failed, and would stay so.
    }
  }

  // Opening and closing.

  void Reopen() {
    if (store_.db != nullptr) Close();
    for (bool in_open = false;; in_open = true) {
      if (store_.files->is_down()) Restart(in_open);
      if (plan_.crashes > 0) {
        if (random_.OneIn(2)) faults_.Heal();
        if (random_.OneIn(8)) faults_.StartTrouble();
        if (random_.OneIn(6)) faults_.CrashSoon();
      }
      if (store_.Open()) break;
    }
    // Iterators and snapshots may outlive their store, even into the time of the next.
    iterators_.clear();
    snapshots_.clear();
    sets_.ForgetHandles();
    frontier_.ForgetHandles();
    if (random_.OneIn(4)) CheckWholeStore();
  }

  void Close() {
    const Stats stats = store_.db->GetStats();
    report_.compactions += stats.compactions;
    report_.value_reads += stats.value_reads;
    report_.range_filter_skips += stats.range_filter_skips;
    report_.remembered_false_positives += stats.remembered_false_positives;
    report_.row_cache_hits += stats.row_cache_hits;
    report_.most_runs = std::max(report_.most_runs, stats.sorted_runs);
    report_.quarantines += stats.quarantined_tables > 0;
    report_.shared_budgets +=
        std::ranges::count_if(stats.levels, [](const LevelStats& level) {
          return level.filter_memory_bytes > 0 && level.keys >= kLeastRibbonKeys * level.tables;
        }) > 1;
    if (random_.OneIn(2)) iterators_.clear();
    store_.Close();
  }

  void Restart(bool in_open) {
    ++report_.crashes;
    report_.crashes_in_open += in_open ? 1 : 0;
    iterators_.clear();
    observer_.CloseReader();
    store_.files->Restart();
    observer_.NoteRestart();
    if (random_.OneIn(4) && store_.files->Exists(Cat(SimulatedStore::kPath, "/MANIFEST"))) {
      observer_.Verify(SimulatedStore::kPath);
    }
    observer_.CheckCheckpoint();
  }

  void Finish() {
    const FaultInjector::Truce truce(faults_);
    faults_.Heal();
    Close();
    iterators_.clear();
    snapshots_.clear();
    observer_.CloseReader();
    observer_.CheckCheckpoint();
    if (!store_.Open()) throw Violation("the store does not open at the end");
    CheckWholeStore();
    observer_.CheckForDeadFiles();
    Close();
    sets_.ForgetHandles();
    frontier_.ForgetHandles();
    if (store_.files->OpenDescriptors() != 0) throw Violation("a descriptor outlived its store");
    observer_.Verify(SimulatedStore::kPath);
    report_.failed_calls = faults_.faults() - report_.crashes;
    report_.memory_faults = faults_.memory_faults();
    report_.grouped_writes = store_.grouped_writes;
    report_.conflicts = store_.conflicts;
    report_.loads = store_.loads;
    report_.ring_stores = faults_.ring_stores();
    report_.commits = sets_.commits();
    report_.claims_ended_by_reopening = sets_.ended_by_reopening();
    report_.tasks_done = frontier_.tasks_done();
    report_.leases_taken_back = frontier_.leases_taken_back();
    report_.digest = faults_.digest();
    for (const auto& [name, bytes] : store_.files->ContentsOfDirectory(SimulatedStore::kPath)) {
      if (name != "LOCK") report_.digest ^= std::hash<std::string>()(bytes);
    }
  }

  void CheckWholeStore() {
    const FaultInjector::Truce truce(faults_);
    CheckEveryKey(store_.Latest());
    CheckedIterator(store_.Latest(), {}).ScanToTheEnd(random_.OneIn(2));
  }

  // Actions.

  void Write() { store_.Write(); }
  void WriteBulk() { store_.WriteBulk(); }
  void WriteInAGroup() { store_.WriteInAGroup(); }
  void Transact() { store_.Transact(); }
  void Load() { store_.Load(); }
  void ChangeASet() { sets_.ChangeASet(); }
  void UseAClaim() { sets_.UseAClaim(); }
  void UseTheFrontier() { frontier_.Use(); }
  void ReadASet() { sets_.Read(); }
  void Maintain() { store_.Maintain(); }
  void RunTask() {
    store_.Note("run a task");
    faults_.Expose([&] { store_.executor->RunOne(); });
  }
  void TendTheLog() {
    store_.Note("run a task of the log");
    faults_.Expose([&] { store_.executor->RunOne(Executor::Lane::kLog); });
  }

  void WaitForCompaction() {
    store_.Note("wait for compaction");
    absl::Status status;
    faults_.Expose([&] { status = store_.db->WaitForCompaction(); });
    store_.Succeeded(status);
  }

  Expectation AnyMoment() {
    if (snapshots_.empty() || random_.OneIn(2)) return store_.Latest();
    const HeldSnapshot& held = *AnyOf(snapshots_);
    return {*store_.db, &held.snapshot, held.contents, held.time};
  }

  template <typename Item>
  typename std::list<Item>::iterator AnyOf(std::list<Item>& items) {
    return std::next(items.begin(), static_cast<ptrdiff_t>(random_.Below(items.size())));
  }

  void LookUp() { CheckLookups(AnyMoment(), store_.workload, random_); }

  void Scan() {
    CheckedIterator iterator(AnyMoment(), store_.workload.Limits());
    iterator.ScanToTheEnd(random_.OneIn(2));
  }

  void UseIterator() {
    if (iterators_.size() < 3 && (iterators_.empty() || random_.OneIn(4))) {
      iterators_.emplace_back(AnyMoment(), store_.workload.Limits());
    }
    const auto iterator = AnyOf(iterators_);
    for (uint64_t moves = random_.Below(12); moves > 0; --moves) {
      iterator->MoveAtRandom(store_.workload, random_);
    }
    if (random_.OneIn(5)) iterators_.erase(iterator);
  }

  void TakeOrDropSnapshot() {
    if (random_.Below(5) < snapshots_.size()) {
      store_.Note("drop a snapshot");
      snapshots_.erase(AnyOf(snapshots_));
    } else {
      store_.Note("take a snapshot");
      snapshots_.push_back({store_.db->GetSnapshot(), store_.history.latest(), clock_.highest()});
    }
  }

  void PassTime() {
    absl::Duration change = store_.workload.Pause();
    if (random_.OneIn(4) && store_.db->GetStats().time) {
      // The store keeps only a time that it has acted on, and a snapshot does.
      store_.db->GetSnapshot();
      change = -change;
    }
    clock_.Move(change);
    store_.Note(Cat("the clock moves to ", absl::ToUnixMicros(clock_.Now())));
    if (change > absl::ZeroDuration()) clock_.delays()->Advance(change);
  }

  void Observe() {
    const uint64_t choice = random_.Below(7);
    if (choice >= 4) return observer_.RefreshReader();
    if (choice == 0) return observer_.TakeCheckpoint();
    if (choice == 1) return observer_.OpenReader();
    observer_.UseReader();
  }

  void TendBackups() { observer_.TendBackups(); }

  void ReopenNowAndThen() {
    if (plan_.crashes > 0 || random_.OneIn(2)) Reopen();
  }

  void Crash() { random_.OneIn(4) ? faults_.Crash() : faults_.CrashSoon(); }
  void StartTrouble() { faults_.StartTrouble(); }

  // For long enough that compaction may quarantine it. It can be read again afterwards, so the
  // model still knows every answer.
  void LoseATableForAWhile() {
    std::vector<std::string> tables;
    for (const auto& [name, bytes] : store_.files->ContentsOfDirectory(SimulatedStore::kPath)) {
      if (name.ends_with(".sst")) tables.push_back(name);
    }
    if (tables.empty()) return;
    faults_.Heal();
    faults_.MakeUnreadable(tables[random_.Below(tables.size())]);
    for (int round = 0; round < 4 && !store_.files->is_down(); ++round) {
      Write();
      if (!store_.files->is_down()) store_.Flush();
      store_.executor->RunFor(absl::Seconds(5));
    }
    faults_.Heal();
  }

  // Once in a run, since it is slow. Iterators and the reader would keep dead files.
  void FillTheDisk() {
    const bool tends_itself = PartsOf(*store_.db)->tuning.automatic_compaction;
    if (report_.full_disks > 0 || faults_.may_fail() || !tends_itself) return;
    ++report_.full_disks;
    iterators_.clear();
    observer_.CloseReader();
    uint64_t bytes = 0;
    // A long key that is still in a log will be in a table's index and properties too.
    for (const auto& [name, contents] : store_.files->ContentsOfDirectory(SimulatedStore::kPath))
      bytes += contents.size() * (name.ends_with(".log") ? 4 : 1);
    // Tables that were written with zstd may be merged with no compression.
    uint64_t raw_bytes = 0;
    for (const auto& [key, stored] : store_.history.latest())
      raw_bytes += key.size() + stored.value.size();
    bytes = std::max(bytes, raw_bytes);
    store_.FillTheDiskAndComeBack(3 * bytes + random_.Between(50'000, 200'000));
  }

  // A copy has its own idea of the time while the clock is behind.
  void DamageACopy() {
    if (!faults_.may_fail() && !clock_.is_behind()) report_.repairs += DamageAndRepairACopy(store_);
  }

  // Ten seconds after a passing fault, no call may fail any more.
  void EndTrouble() {
    faults_.Heal();
    if (!faults_.may_fail() || random_.OneIn(2)) return;
    store_.executor->RunFor(absl::Seconds(10));
    faults_.ExpectRecovery();
  }

  const SimulationPlan plan_;
  SimulatedStore store_;
  SimRandom& random_ = store_.random;
  FaultInjector& faults_ = store_.faults;
  SteppedClock& clock_ = *store_.clock;
  Observer observer_{store_};
  SimulatedSets sets_{store_};
  SimulatedFrontier frontier_{store_};
  std::vector<Action> lottery_;
  std::list<HeldSnapshot> snapshots_;
  std::list<CheckedIterator> iterators_;
  SimulationReport report_;
};

}  // namespace

absl::StatusOr<SimulationReport> Simulate(const SimulationPlan& plan) {
  // What a process allocates only once must not shift which allocation a seed fails.
  [[maybe_unused]] static const bool is_warm = [] {
    const auto db = Need(OpenIn({.files = std::make_shared<SimFileSystem>()}, "/warm",
                                {.write_buffer_size = 64 << 10}));
    return db->Put("key", "value").ok() && db->Flush().ok();
  }();
  Simulation simulation(plan);
  try {
    // On a thread of its own, since a thread remembers which reader slot it last had.
    std::async(std::launch::async, [&] { simulation.Run(); }).get();
  } catch (const std::runtime_error& error) {
    return absl::InternalError(
        Cat("seed ", plan.seed, ", step ", simulation.report().steps, ": ", error.what()));
  }
  return simulation.report();
}

}  // namespace winnow::test
