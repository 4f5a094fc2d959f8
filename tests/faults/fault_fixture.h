#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "db/base/environment.h"
#include "tests/simulator/read_checks.h"
#include "tests/support/sim_executor.h"
#include "tests/support/sim_file_system.h"
#include "tests/support/test_util.h"
#include "winnow/db.h"

namespace winnow::test {

inline std::string NumberedKey(int number) { return absl::StrFormat("key%07d", number); }

// Whether a scan and a lookup of each key give exactly `wanted`.
inline testing::AssertionResult Holds(const DB& db, const Contents& wanted) {
  const absl::StatusOr<Contents> found = ScanAll(db);
  if (!found.ok()) return IsOk(found.status());
  if (const auto difference = FindDifference(wanted, *found, absl::UnixEpoch())) {
    return testing::AssertionFailure() << *difference;
  }
  CheckEveryKey({db, nullptr, wanted, absl::UnixEpoch()});
  return testing::AssertionSuccess();
}

inline uint64_t TableCount(const DB& db) {
  uint64_t tables = 0;
  for (const LevelStats& level : db.GetStats().levels) tables += level.tables;
  return tables;
}

// A store on a simulated machine, and the writes that it has acknowledged.
class FaultFixture : public testing::Test {
 protected:
  using Image = std::map<std::string, std::string>;
  static constexpr std::string_view kStore = "/store";

  FaultFixture() {
    options_.write_buffer_size = 16 << 10;
    options_.compression = Compression::kNone;
    options_.on_event = [this](const Event& event) { events_.push_back(event); };
  }

  Environment NewEnvironment() {
    executor_ = std::make_shared<SimExecutor>(clock_, ++opens_);
    return {files_, clock_, executor_, opens_, tuning_};
  }

  absl::Status Open() {
    db_.reset();
    WINNOW_ASSIGN_OR_RETURN(db_, OpenIn(NewEnvironment(), kStore, options_));
    return absl::OkStatus();
  }

  absl::Status Put(const std::string& key, const std::string& value, WriteOptions options = {}) {
    WINNOW_RETURN_IF_ERROR(db_->Put(key, value, options));
    acknowledged_[key] = {value};
    return absl::OkStatus();
  }

  // Gives keys [first, last) new values.
  absl::Status Fill(int first, int last, size_t value_bytes = 20, WriteOptions options = {}) {
    for (int number = first; number < last; ++number) {
      std::string value = Cat(++values_);
      value.resize(value_bytes, '.');
      WINNOW_RETURN_IF_ERROR(Put(NumberedKey(number), value, options));
    }
    return absl::OkStatus();
  }

  absl::Status FillTable(int first, int last) {
    WINNOW_RETURN_IF_ERROR(Fill(first, last));
    return db_->Flush();
  }

  testing::AssertionResult HoldsAcknowledged() const { return Holds(*db_, acknowledged_); }

  void Kill() {
    files_->Kill();
    Restart();
  }
  void LosePower(uint64_t seed, Survival survival = Survival::kRandom) {
    files_->LosePower(seed, survival);
    Restart();
  }
  void Restart() {
    db_.reset();
    files_->ClearFaults();
    files_->Restart();
  }

  static std::string PathOf(std::string_view name) { return Cat(kStore, "/", name); }
  Image TakeImage() const { return files_->ContentsOfDirectory(kStore); }
  void Restore(const Image& image) {
    Kill();
    files_->Erase(kStore);
    for (const auto& [name, bytes] : image) files_->SetContents(PathOf(name), bytes);
    events_.clear();
  }
  void StartAfresh() {
    Restore({});
    acknowledged_.clear();
  }

  // Oldest first.
  std::vector<std::string> NamesEndingIn(std::string_view ending) const {
    std::vector<std::string> names = *files_->List(std::string(kStore));
    std::erase_if(names, [&](const std::string& name) { return !name.ends_with(ending); });
    return names;
  }

  void FlipBit(std::string_view name, size_t offset, size_t bit = 0) {
    std::string bytes = files_->Contents(PathOf(name));
    bytes.at(offset) = static_cast<char>(bytes.at(offset) ^ (1 << (bit % 8)));
    files_->SetContents(PathOf(name), std::move(bytes));
  }

  std::vector<Event> EventsOf(Event::Kind kind) const {
    std::vector<Event> events = events_;
    std::erase_if(events, [&](const Event& event) { return event.kind != kind; });
    return events;
  }

  const std::shared_ptr<SimFileSystem> files_ = std::make_shared<SimFileSystem>();
  const std::shared_ptr<SimClock> clock_ = std::make_shared<SimClock>();
  std::shared_ptr<SimExecutor> executor_;
  Options options_;
  Tuning tuning_;
  std::vector<Event> events_;
  Contents acknowledged_;
  std::unique_ptr<DB> db_;

 private:
  uint64_t opens_ = 0;
  uint64_t values_ = 0;
};

}  // namespace winnow::test
