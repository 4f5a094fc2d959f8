#include "tests/simulator/damaged_copy.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "table/file_header.h"
#include "util/status.h"

namespace winnow::test {
namespace {

constexpr std::string_view kPath = "/data/damaged";

// Returns the file's name, or nothing.
std::string CopyAndDamage(SimulatedStore& store) {
  std::map<std::string, std::string> image =
      store.files->ContentsOfDirectory(SimulatedStore::kPath);
  const std::string_view ending = store.random.OneIn(3) ? ".sst" : ".val";
  std::vector<std::string> names;
  for (const auto& [name, bytes] : image) {
    if (name.ends_with(ending) && bytes.size() > kFileHeaderBytes) names.push_back(name);
  }
  if (names.empty()) return "";
  std::string name = names[store.random.Below(names.size())];
  std::string& bytes = image.at(name);
  char& byte = bytes[store.random.Between(kFileHeaderBytes, bytes.size() - 1)];
  byte = static_cast<char>(byte ^ (1 << store.random.Below(8)));
  for (auto& [each, contents] : image)
    store.files->SetContents(PathIn(kPath, each), std::move(contents));
  return name;
}

absl::StatusOr<std::unique_ptr<DB>> OpenCopy(SimulatedStore& store) {
  Options options = store.workload.StoreOptions();
  options.read_only = store.random.OneIn(2);
  return OpenIn(store.NewEnvironment(), kPath, options);
}

std::optional<std::string> RightValue(const SimulatedStore& store, const std::string& key) {
  const Stored* stored = FindLive(store.history.latest(), key, store.clock->highest());
  return stored == nullptr ? std::nullopt : std::optional(stored->value);
}

// Those whose reads fail.
std::set<std::string> UnreadableKeys(SimulatedStore& store, bool is_table) {
  const std::vector<std::string>& keys = store.workload.keys();
  const auto db = OpenCopy(store);
  if (is_table && absl::IsDataLoss(db.status())) return {keys.begin(), keys.end()};
  Need(db.status());
  std::set<std::string> unreadable;
  for (const std::string& key : keys) {
    const DB::GetResult value = (*db)->Get(key);
    if (absl::IsDataLoss(value.status())) {
      unreadable.insert(key);
    } else if (Need(value) != RightValue(store, key)) {
      throw Violation(Cat("damage gave ", Show(key), " a wrong value"));
    }
  }
  if (!is_table && unreadable.size() > 1) throw Violation("one bad value cost several keys");
  return unreadable;
}

}  // namespace

bool DamageAndRepairACopy(SimulatedStore& store) {
  const FaultInjector::Truce truce(store.faults);
  const std::string name = CopyAndDamage(store);
  if (name.empty()) return false;
  store.Note(Cat("damage ", name, " in a copy"));
  const bool is_table = name.ends_with(".sst");
  const std::set<std::string> unreadable = UnreadableKeys(store, is_table);

  const RepairReport report = Need(RepairIn(store.NewEnvironment(), kPath));
  if (!Need(VerifyIn(store.NewEnvironment(), kPath)).ok()) throw Violation("Repair left damage");
  std::unique_ptr<DB> db = Need(OpenCopy(store));
  for (const std::string& key : store.workload.keys()) {
    const std::optional<std::string> value = Need(db->Get(key));
    if (value == RightValue(store, key)) continue;
    const auto holds_it = [&](const LostRange& lost) {
      return lost.begin <= key && (!lost.end || key < *lost.end);
    };
    // Only a table's lost block can uncover an older value.
    if (!unreadable.contains(key) || std::ranges::none_of(report.lost, holds_it) ||
        (value && !is_table)) {
      throw Violation(Cat("Repair of ", name, " gave ", Show(key), " a wrong value"));
    }
  }
  db.reset();
  store.files->Erase(kPath);
  return true;
}

}  // namespace winnow::test
