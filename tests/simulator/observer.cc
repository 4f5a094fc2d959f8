#include "tests/simulator/observer.h"

#include <algorithm>
#include <vector>

#include "util/status.h"

namespace winnow::test {
namespace {

constexpr std::string_view kCheckpointPath = "/data/checkpoint";

}  // namespace

std::unique_ptr<DB> Observer::OpenOther(std::string_view path, bool read_only) {
  Options options = store_.workload.StoreOptions();
  options.create_if_missing = false;
  options.read_only = read_only;
  options.max_open_files = 0;
  return Need(OpenIn(store_.NewEnvironment(), path, options));
}

void Observer::DisturbReader() {
  store_.Write();
  if (store_.random.OneIn(2)) store_.Maintain();
  while (!store_.random.OneIn(3)) store_.executor->RunOne();
}

void Observer::OpenReader() {
  store_.Note("open a reader");
  reader_.reset();
  std::vector<History> moments = {store_.history};
  const uint64_t one_in = store_.random.Pick<uint64_t>({2, 6, 30});
  {
    const FaultInjector::Truce truce(store_.faults, [&] {
      if (moments.size() > 3 || store_.faults.may_fail() || !store_.random.OneIn(one_in)) return;
      DisturbReader();
      moments.push_back(store_.history);
    });
    reader_ = OpenOther(SimulatedStore::kPath, true);
  }
  const FaultInjector::Truce truce(store_.faults);
  reader_contents_ = Need(ScanAll(*reader_));
  std::optional<std::string> problem;
  for (History& moment : moments) {
    problem = moment.Recover(reader_contents_, store_.clock->highest(), false);
    if (!problem) return;
  }
  throw Violation(Cat("a reader shows no moment since its start: ", *problem));
}

void Observer::UseReader() {
  // A reader has its own idea of the time while the clock is behind.
  if (reader_ == nullptr || store_.clock->is_behind()) return;
  store_.Note("use the reader");
  const FaultInjector::Truce truce(store_.faults);
  const Expectation expected = {*reader_, nullptr, reader_contents_, store_.clock->highest()};
  CheckLookups(expected, store_.workload, store_.random);
  CheckedIterator(expected, store_.workload.Limits()).ScanToTheEnd(store_.random.OneIn(2));
}

void Observer::TakeCheckpoint() {
  CheckCheckpoint();
  const bool of_reader = reader_ != nullptr && store_.random.OneIn(2);
  store_.Note(of_reader ? "checkpoint the reader" : "checkpoint");
  const absl::Status status = (of_reader ? reader_ : store_.db)->Checkpoint(kCheckpointPath);
  checkpoint_ = {of_reader ? reader_contents_ : store_.history.latest(), store_.Succeeded(status)};
  // Told that descriptors ran out, a reader gives up its own, and with them its picture.
  if (of_reader && store_.faults.may_fail()) CloseReader();
}

void Observer::CheckCheckpoint() {
  const std::optional<Checkpoint> checkpoint = std::exchange(checkpoint_, std::nullopt);
  if (checkpoint && (checkpoint->acknowledged || store_.files->Exists(kCheckpointPath))) {
    store_.Note("open the checkpoint");
    Verify(kCheckpointPath);
    const FaultInjector::Truce truce(store_.faults);
    const Contents found = Need(ScanAll(*OpenOther(kCheckpointPath, store_.random.OneIn(2))));
    if (const auto problem = FindDifference(checkpoint->contents, found, store_.clock->highest())) {
      throw Violation(Cat("in a checkpoint, ", *problem));
    }
  }
  store_.files->Erase(kCheckpointPath);
}

void Observer::Verify(std::string_view path) {
  const FaultInjector::Truce truce(store_.faults);
  const VerifyReport report = Need(VerifyIn(store_.NewEnvironment(), path));
  for (const Damage& damage : report.damage) {
    // A power loss may keep a later page of the open log, and lose an earlier one.
    const bool is_gap = damage.file.ends_with(".log") &&
                        damage.message.find("intact ones follow") != std::string::npos;
    if (!is_gap || !store_.faults.has_lost_power()) {
      throw Violation(Cat("Verify found: ", damage.message));
    }
  }
}

void Observer::CheckForDeadFiles() {
  Need(store_.db->WaitForCompaction());
  store_.executor->RunDue();
  ptrdiff_t live_tables = 0;
  for (const LevelStats& level : store_.db->GetStats().levels) {
    live_tables += static_cast<ptrdiff_t>(level.tables);
  }
  const auto names = Need(store_.files->List(std::string(SimulatedStore::kPath)));
  const auto count = [&](std::string_view ending) {
    return std::count_if(names.begin(), names.end(),
                         [&](const std::string& name) { return name.ends_with(ending); });
  };
  if (count(".sst") != live_tables || count(".log") > 1) {
    throw Violation(Cat(count(".sst"), " tables and ", count(".log"), " logs are on disk, but ",
                        live_tables, " tables are live"));
  }
}

}  // namespace winnow::test
