#include "tests/simulator/simulated_store.h"

#include <algorithm>
#include <list>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "db/spaces.h"
#include "tests/simulator/frontier_checks.h"
#include "tests/simulator/set_checks.h"
#include "util/status.h"

namespace winnow::test {

namespace {

// What a group may hold under the smallest write buffer.
constexpr size_t kLeastGroupBytes = 2048;

}  // namespace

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
  filter_memory_limit_ = options.filter.memory_limit;
  absl::StatusOr<std::unique_ptr<DB>> opened;
  faults.Expose([&] { opened = OpenIn(environment, kPath, options); });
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
  const Picture found = TakePicture(*db);
  for (const auto& [of, contents] :
       {std::tie(history, found.keys), std::tie(set_history, found.sets)}) {
    if (const auto problem = of.Recover(contents, clock->highest(), lost_power)) {
      throw Violation(Cat("after reopening, ", *problem));
    }
    if (!faults.may_fail()) of.ForgetFailedWrites();
    // Only Close promises to save the store's time, and only while some key can expire.
    for (const auto& [key, stored] : contents) {
      const bool only_notes_a_time = &of == &set_history && IsTimeOfFrontier(key);
      if (closed_cleanly_ && stored.expiry <= clock->highest() && !only_notes_a_time) {
        throw Violation(Cat(Show(key), " has come back to life"));
      }
    }
  }
  recovery_is_durable_ = lost_power || !faults.may_fail();
  if (recovery_is_durable_) MarkDurable();
  if (!closed_cleanly_ || !db->GetStats().time) clock->Move(clock->highest() - clock->Now());
  closed_cleanly_ = false;
}

void SimulatedStore::Close() {
  Note("close");
  if (filter_memory_limit_ != 0 && db->GetStats().filter_memory_bytes > filter_memory_limit_) {
    throw Violation("the filters are over their memory limit");
  }
  absl::Status status;
  faults.Expose([&] { status = db->Close(); });
  if (Succeeded(status)) {
    if (recovery_is_durable_) MarkDurable();
    closed_cleanly_ = !faults.may_fail();
  }
  db.reset();
}

WriteOptions SimulatedStore::DrawOptions() {
  return {random.OneIn(sync_one_in_), workload.Ttl(), random.OneIn(10)};
}

WriteCall SimulatedStore::DrawCall() {
  return WriteCall::Draw(workload, random, history.latest(), DrawOptions(), clock->highest());
}

void SimulatedStore::Write() { Perform(DrawCall()); }
void SimulatedStore::WriteBulk() { Perform(WriteCall::DrawBulk(workload)); }

void SimulatedStore::Load() {
  Note("load");
  const std::optional<absl::Duration> usual_ttl = workload.Ttl();
  const bool gives_up = random.OneIn(10);
  std::vector<std::string> keys = workload.has_many_keys() && random.OneIn(2)
                                      ? workload.ManyKeys()
                                      : std::vector<std::string>();
  for (uint64_t left = random.Below(random.OneIn(4) ? 300 : 12); left > 0; --left)
    keys.push_back(workload.Key());
  const bool has_writes_beside = random.OneIn(2);
  ChangeList puts;
  const auto source = [&](Loader& loader) -> absl::Status {
    for (const std::string& key : keys) {
      std::optional<absl::Duration> ttl;
      {
        const SparedAllocations spared;
        if (random.OneIn(keys.size()) && !files->is_down() && has_writes_beside) Write();
        ttl = workload.Ttl();
        const absl::Duration life = ttl.value_or(usual_ttl.value_or(absl::InfiniteDuration()));
        puts.push_back({.key = key,
                        .stored = {workload.Value().substr(0, keys.size() > 1000 ? 8 : SIZE_MAX),
                                   clock->highest() + life}});
      }
      const Stored& stored = puts.back().stored;
      WINNOW_RETURN_IF_ERROR(random.OneIn(8) ? loader.PutUntil(key, stored.value, stored.expiry)
                                             : loader.Put(key, stored.value, ttl));
    }
    return gives_up ? absl::Status(absl::StatusCode::kCancelled, {}) : absl::OkStatus();
  };
  absl::Status status;
  // Those writes would meet the failing allocations of the load.
  const auto load = [&] { status = db->Load(source, usual_ttl); };
  has_writes_beside ? load() : faults.Expose(load);
  if (gives_up && status.ok()) throw Violation("Load did not return its source's error");
  if (absl::IsCancelled(status) || keys.empty()) return;
  loads += status.ok();
  Record(history, Succeeded(status), std::move(puts), /*sync=*/true);
}

void SimulatedStore::Perform(const WriteCall& call) {
  WriteCall::Effect effect = call.Predict(history, {}, clock->highest());
  WriteCall::Answer answer;
  faults.Expose([&] { answer = call.perform(*db); });
  Record(history, CheckAnswer(answer, effect), std::move(effect.changes),
         call.options.sync && answer.ok());
}

void SimulatedStore::WriteInAGroup() {
  struct Member {
    WriteCall call;
    WriteCall::Effect alone = {};  // By what it reads before it queues.
    WriteCall::Answer answer = std::vector<int64_t>();
    std::atomic<bool> has_returned = false;
    bool has_queued = false;
    std::jthread thread;
  };
  // The first write after Open may put a record of its own in the log.
  if (!Spaces(*db).has_written_own_keys()) return Write();
  const WriteCall first = DrawCall();
  WriteCall::Effect first_effect = first.Predict(history, {}, clock->highest());
  std::list<Member> members;
  size_t bytes = 0;
  // A writer that does not sync leads none that does.
  const bool all_sync = random.OneIn(3);
  for (uint64_t left = random.Between(2, 8); left > 0; --left) {
    WriteOptions options = DrawOptions();
    options.sync = all_sync;
    WriteCall call = WriteCall::Draw(workload, random, history.latest(), options, clock->highest());
    if (bytes + call.bytes() > kLeastGroupBytes) continue;
    bytes += call.bytes();
    Member& member = members.emplace_back();
    member.alone = call.Predict(history, {}, clock->highest());
    member.call = std::move(call);
  }

  // One at a time, so that their order is known. Only the group's leader then touches the machine.
  faults.DuringNextLogAppend([&] {
    for (Member& member : members) {
      const uint64_t waits = clock->waits();
      member.thread = std::jthread([&] {
        member.answer = member.call.perform(*db);
        member.has_returned = true;
      });
      while (!member.has_returned && clock->waits() == waits) std::this_thread::yield();
      member.has_queued = !member.has_returned;
    }
  });
  const WriteCall::Answer first_answer = first.perform(*db);
  std::erase_if(members, [](const Member& member) { return !member.thread.joinable(); });
  for (Member& member : members) member.thread.join();
  faults.DuringNextLogAppend(nullptr);
  Record(history, CheckAnswer(first_answer, first_effect), std::move(first_effect.changes),
         first.options.sync && first_answer.ok());

  const bool is_committed = std::ranges::any_of(
      members, [](const Member& member) { return member.has_queued && member.answer.ok(); });
  ChangeList group;
  bool succeeded = true;
  bool sync = false;
  for (const Member& member : members) {
    const WriteCall::Effect effect =
        member.alone.is_idle ? member.alone : member.call.Predict(history, group, clock->highest());
    const bool went_through = CheckAnswer(member.answer, effect);
    // A member whose own read fails is left out, and its group goes on.
    if (!member.has_queued || (is_committed && !went_through)) continue;
    succeeded &= went_through;
    sync |= member.call.options.sync;
    group.insert(group.end(), effect.changes.begin(), effect.changes.end());
    ++grouped_writes;
  }
  Record(history, succeeded, std::move(group), sync);
}

void SimulatedStore::Transact() {
  Note("transact");
  const WriteOptions options = DrawOptions();
  const uint64_t disturbed_runs = random.Pick<uint64_t>({0, 0, 1, 2, 12});
  const bool gives_up = random.OneIn(10);
  WriteCall call;
  uint64_t runs = 0;
  absl::Status body_status;
  const absl::Status status = db->Transact(
      [&](Transaction& transaction) {
        call = {.options = options, .returns = WriteCall::Returns::kVerdict};
        body_status = RunBody(transaction, call);
        for (int i = runs++ < disturbed_runs ? 3 : 0; i > 0 && !files->is_down(); --i) Write();
        if (gives_up) body_status.Update(absl::CancelledError("the body gives up"));
        return body_status;
      },
      options);
  conflicts += runs - std::min<uint64_t>(runs, 1);
  if (!body_status.ok()) {
    if (status != body_status) throw Violation("Transact did not return its body's error");
    return;
  }
  // One that only reads takes its place at its own moment.
  if (call.steps.empty()) call.expectations.clear();
  WriteCall::Effect effect = call.Predict(history, {}, clock->highest());
  const WriteCall::Answer answer =
      status.ok() ? WriteCall::Answer(std::vector<int64_t>{1}) : status;
  Record(history, CheckAnswer(answer, effect), std::move(effect.changes),
         options.sync && status.ok());
}

absl::Status SimulatedStore::RunBody(Transaction& transaction, WriteCall& call) {
  const absl::Time now = clock->highest();
  std::set<std::string> overwritten;
  for (uint64_t left = random.Below(8); left > 0; --left) {
    const uint64_t choice = random.Below(8);
    const std::string key = choice == 0 || random.OneIn(4) ? workload.CounterKey() : workload.Key();
    if (choice == 0) {
      call.AddDelta(key, workload.Delta(), now);
      transaction.Add(key, call.steps.back().delta);
    } else if (choice == 1) {
      call.steps.push_back({{Change::Kind::kDelete, key}});
      transaction.Delete(key);
    } else if (choice == 2) {
      call.AddPut(key, workload.Value(), now);
      transaction.Put(key, call.steps.back().change.stored.value);
    } else {
      WINNOW_RETURN_IF_ERROR(CheckTransactionRead(transaction, key, call));
      const Stored* stored = FindLive(history.latest(), key, now);
      if (!overwritten.contains(key)) {
        call.expectations.emplace_back(
            key, stored != nullptr ? std::optional(stored->value) : std::nullopt);
      }
    }
    if (choice == 1 || choice == 2) overwritten.insert(key);
  }
  return absl::OkStatus();
}

absl::Status SimulatedStore::CheckTransactionRead(Transaction& transaction, const std::string& key,
                                                  WriteCall own) {
  std::erase_if(own.steps, [&](const WriteCall::Step& step) { return step.change.key != key; });
  const WriteCall::Effect effect = own.Predict(history, {}, clock->highest());
  const DB::GetResult value = transaction.Get(key);
  // A sum that cannot be made fails the transaction, here or at its commit.
  if (!effect.answer.ok()) {
    return value.ok() ? absl::CancelledError("a sum will fail") : value.status();
  }
  if (!Succeeded(value.status())) return value.status();
  Contents seen;
  if (const Stored* stored = FindLive(history.latest(), key, clock->highest())) seen[key] = *stored;
  Apply(effect.changes, seen);
  if ((seen.empty() ? value->has_value() : *value != seen[key].value) ||
      Need(transaction.Contains(key)) == seen.empty()) {
    throw Violation(Cat("a transaction misread ", Show(key)));
  }
  return absl::OkStatus();
}

bool SimulatedStore::CheckAnswer(const WriteCall::Answer& answer,
                                 const WriteCall::Effect& effect) const {
  if (!effect.answer.ok() && answer.status().code() == effect.answer.status().code()) return true;
  if (!Succeeded(answer.status())) return false;
  if (answer != effect.answer) {
    throw Violation(Cat("a write answered {", absl::StrJoin(*answer, ", "), "}, not ",
                        effect.answer.ok() ? Cat("{", absl::StrJoin(*effect.answer, ", "), "}")
                                           : effect.answer.status().ToString()));
  }
  return true;
}

void SimulatedStore::MarkDurable() {
  history.MarkDurable();
  set_history.MarkDurable();
}

void SimulatedStore::Record(History& of, bool succeeded, ChangeList changes, bool sync) {
  if (trace != nullptr) *trace << (sync ? "sync write" : "write") << Show(changes) << "\n";
  if (!succeeded) return of.Fail(std::move(changes));
  recovery_is_durable_ |= !HasNoEffect(changes);
  of.Acknowledge(std::move(changes));
  if (sync) MarkDurable();
}

void SimulatedStore::FillTheDiskAndComeBack(uint64_t room) {
  const FaultInjector::Truce truce(faults);
  faults.LimitDisk(room);
  const auto write = [&](Change change) {
    const absl::Status status =
        change.kind == Change::Kind::kPut      ? db->Put(change.key, change.stored.value)
        : change.kind == Change::Kind::kDelete ? db->Delete(change.key)
                                               : db->DeleteRange(change.key, change.end);
    Record(history, Succeeded(status), {std::move(change)}, /*sync=*/false);
    if (random.OneIn(4)) executor->RunOne();
    return status.ok();
  };
  const auto put = [&](uint64_t number) {
    std::string noise(random.Between(1000, 6000), '\0');
    for (char& byte : noise) byte = static_cast<char>(random.Next());
    return write({.key = Cat("fill/", number), .stored = {std::move(noise)}});
  };
  uint64_t count = 0;
  while (put(count)) ++count;

  bool has_deleted = true;
  if (random.OneIn(2)) {
    has_deleted = write({.kind = Change::Kind::kDeleteRange, .key = "fill/", .end = "fill0"});
  } else {
    for (uint64_t i = 0; i < count; ++i)
      has_deleted &= write({Change::Kind::kDelete, Cat("fill/", i)});
  }
  if (!has_deleted) throw Violation("a store that has filled its disk takes no deletes");
  executor->RunFor(absl::Seconds(10));
  if (!put(0) || !write({Change::Kind::kDelete, "fill/0"})) throw Violation("the disk stays full");
  faults.Heal();
}

void SimulatedStore::Flush() {
  Note("flush");
  absl::Status status;
  faults.Expose([&] { status = db->Flush(); });
  if (Succeeded(status)) MarkDurable();
}

void SimulatedStore::Maintain() {
  const uint64_t choice = random.Below(12);
  if (choice < 8) return Flush();
  absl::Status status;
  if (choice == 8) {
    Note("compact");
    faults.Expose([&] { status = db->Compact(); });
  } else {
    std::string begin = workload.Probe();
    std::string end = workload.Probe();
    if (end < begin) std::swap(begin, end);
    Note(Cat("compact ", Show(begin), " to ", Show(end)));
    faults.Expose([&] { status = db->Compact(begin, end); });
  }
  if (Succeeded(status)) MarkDurable();
}

}  // namespace winnow::test
