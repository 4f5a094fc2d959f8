#include "tests/simulator/write_call.h"

#include "absl/strings/numbers.h"
#include "tests/support/allocation_faults.h"

namespace winnow::test {
namespace {

using Answer = WriteCall::Answer;
using Kind = WriteCall::Step::Kind;

Answer AnswerOf(const absl::Status& status) {
  return status.ok() ? Answer(std::vector<int64_t>()) : Answer(status);
}

template <typename Value>
Answer AnswerOf(const absl::StatusOr<Value>& result) {
  if (!result.ok()) return result.status();
  const SparedAllocations spared;
  if constexpr (std::is_integral_v<Value>) {
    return std::vector<int64_t>{*result};
  } else {
    return std::vector<int64_t>(result->begin(), result->end());
  }
}

absl::Time ExpiryAfter(std::optional<absl::Duration> ttl, absl::Time now) {
  return now + ttl.value_or(absl::InfiniteDuration());
}

std::optional<Stored> Current(const Contents& contents, const ChangeList& changes,
                              const std::string& key, absl::Time now) {
  Contents one;
  if (const auto stored = contents.find(key); stored != contents.end()) one.insert(*stored);
  Apply(changes, one);
  const Stored* live = FindLive(one, key, now);
  return live != nullptr ? std::optional(*live) : std::nullopt;
}

absl::StatusOr<int64_t> Sum(const std::optional<Stored>& counter, int64_t delta) {
  int64_t number = 0;
  if (counter && !absl::SimpleAtoi(counter->value, &number)) {
    return absl::FailedPreconditionError("not a number");
  }
  const __int128_t sum = __int128_t{number} + delta;
  if (sum != static_cast<int64_t>(sum)) return absl::OutOfRangeError("overflow");
  return static_cast<int64_t>(sum);
}

class Drawer {
 public:
  Drawer(Workload& workload, SimRandom& random, const Contents& contents,
         const WriteOptions& options, absl::Time now)
      : workload_(workload), random_(random), contents_(contents), now_(now), call_({options}) {}

  WriteCall Draw() && {
    const auto fill = random_.Pick({&Drawer::One, &Drawer::One, &Drawer::One, &Drawer::One,
                                    &Drawer::One, &Drawer::Batch, &Drawer::Batch, &Drawer::Batch,
                                    &Drawer::Swap, &Drawer::PutOneAbsent, &Drawer::Increment,
                                    &Drawer::PutAbsent, &Drawer::SetExpiry});
    (this->*fill)();
    return std::move(call_);
  }

 private:
  void AddChange(Change change) {
    if (change.kind == Change::Kind::kPut) {
      return call_.AddPut(change.key, change.stored.value, now_);
    }
    call_.steps.push_back({std::move(change)});
  }

  // Most are right.
  std::optional<std::string> Expect(const std::string& key) {
    const Stored* stored = FindLive(contents_, key, now_);
    const auto current = stored != nullptr ? std::optional(stored->value) : std::nullopt;
    return call_.expectations
        .emplace_back(key, random_.Pick<std::optional<std::string>>(
                               {current, current, current, current, std::nullopt, "", "v"}))
        .second;
  }

  void One() {
    AddChange(workload_.AnyChange());
    call_.perform = [change = call_.steps[0].change, options = call_.options](DB& db) {
      return AnswerOf(
          change.kind == Change::Kind::kPut      ? db.Put(change.key, change.stored.value, options)
          : change.kind == Change::Kind::kDelete ? db.Delete(change.key, options)
                                                 : db.DeleteRange(change.key, change.end, options));
    };
  }

  void Batch() {
    WriteBatch batch;
    const bool has_counters = random_.OneIn(3);
    for (uint64_t left = random_.Below(random_.OneIn(10) ? 60 : 8); left > 0; --left) {
      if (has_counters && random_.OneIn(3)) {
        call_.AddDelta(workload_.CounterKey(), workload_.Delta(), now_);
        batch.Add(call_.steps.back().change.key, call_.steps.back().delta);
      } else {
        AddToBatch(workload_.AnyChange(), batch);
      }
    }
    if (random_.OneIn(3)) call_.returns = WriteCall::Returns::kVerdict;
    for (uint64_t left = call_.returns == WriteCall::Returns::kVerdict ? random_.Below(4) : 0;
         left > 0; --left) {
      const std::string key = workload_.Key();
      batch.Expect(key, Expect(key));
    }
    call_.perform = [batch, options = call_.options, returns = call_.returns](DB& db) {
      return returns == WriteCall::Returns::kVerdict ? AnswerOf(db.WriteIf(batch, options))
                                                     : AnswerOf(db.Write(batch, options));
    };
  }

  void AddToBatch(Change change, WriteBatch& batch) {
    const std::optional<absl::Duration> ttl = workload_.Ttl();
    if (change.kind == Change::Kind::kDelete) {
      batch.Delete(change.key);
    } else if (change.kind == Change::Kind::kDeleteRange && random_.OneIn(6)) {
      batch.DeletePrefix(change.key);
      change.kind = Change::Kind::kDeletePrefix;
    } else if (change.kind == Change::Kind::kDeleteRange) {
      batch.DeleteRange(change.key, change.end);
    } else if (!ttl) {
      batch.Put(change.key, change.stored.value);
      return AddChange(std::move(change));
    } else if (random_.OneIn(3)) {
      change.stored.expiry = now_ + *ttl * random_.Pick({-1, 0, 1, 1});
      batch.PutUntil(change.key, change.stored.value, change.stored.expiry);
    } else {
      change.stored.expiry = now_ + *ttl;
      batch.Put(change.key, change.stored.value, ttl);
    }
    call_.steps.push_back({std::move(change)});
  }

  void Swap() {
    const std::string key = workload_.Key();
    const std::optional<std::string> expected = Expect(key);
    const auto desired = random_.OneIn(4) ? std::nullopt : std::optional(workload_.Value());
    AddChange(
        {desired ? Change::Kind::kPut : Change::Kind::kDelete, key, "", {desired.value_or("")}});
    call_.returns = WriteCall::Returns::kVerdict;
    call_.perform = [=, options = call_.options](DB& db) {
      return AnswerOf(db.CompareAndSwap(key, expected, desired, options));
    };
  }

  void PutOneAbsent() {
    const Change put = {.key = workload_.Key(),
                        .stored = {workload_.Value(), ExpiryAfter(call_.options.ttl, now_)}};
    call_.steps.push_back({put, Kind::kPutIfAbsent});
    call_.returns = WriteCall::Returns::kEachStep;
    call_.perform = [put, options = call_.options](DB& db) {
      return AnswerOf(db.PutIfAbsent(put.key, put.stored.value, options));
    };
  }

  void Increment() {
    call_.AddDelta(workload_.CounterKey(), workload_.Delta(), now_);
    call_.returns = WriteCall::Returns::kEachStep;
    call_.perform = [step = call_.steps[0], options = call_.options](DB& db) {
      return AnswerOf(db.Increment(step.change.key, step.delta, options));
    };
  }

  void PutAbsent() {
    std::vector<std::string> keys(random_.Below(random_.OneIn(4) ? 30 : 4));
    const Stored stored = {workload_.Value(), ExpiryAfter(call_.options.ttl, now_)};
    for (std::string& key : keys) {
      key = workload_.Key();
      call_.steps.push_back({{.key = key, .stored = stored}, Kind::kPutIfAbsent});
    }
    call_.returns = WriteCall::Returns::kEachStep;
    call_.perform = [keys, stored, options = call_.options](DB& db) {
      return AnswerOf(db.MultiPutIfAbsent(keys, stored.value, options));
    };
  }

  void SetExpiry() {
    const std::string key = workload_.Key();
    const std::optional<absl::Duration> ttl = workload_.Ttl();
    call_.steps.push_back({{.key = key, .stored = {"", ExpiryAfter(ttl, now_)}}, Kind::kSetExpiry});
    call_.returns = WriteCall::Returns::kEachStep;
    call_.perform = [=, options = call_.options](DB& db) {
      return AnswerOf(db.SetExpiry(key, ttl, options));
    };
  }

  Workload& workload_;
  SimRandom& random_;
  const Contents& contents_;
  const absl::Time now_;
  WriteCall call_;
};

}  // namespace

WriteCall WriteCall::Draw(Workload& workload, SimRandom& random, const Contents& contents,
                          const WriteOptions& options, absl::Time now) {
  return Drawer(workload, random, contents, options, now).Draw();
}

WriteCall WriteCall::DrawBulk(Workload& workload) {
  WriteCall call;
  WriteBatch batch;
  for (const std::string& key : workload.ManyKeys()) {
    call.steps.push_back({{.key = key, .stored = {workload.Value().substr(0, 8)}}});
    batch.Put(key, call.steps.back().change.stored.value);
  }
  call.perform = [batch](DB& db) { return AnswerOf(db.Write(batch)); };
  return call;
}

void WriteCall::AddPut(std::string key, std::string value, absl::Time now) {
  steps.push_back(
      {{.key = std::move(key), .stored = {std::move(value), ExpiryAfter(options.ttl, now)}},
       options.keep_ttl ? Kind::kPutKeepingExpiry : Kind::kPlain});
}

void WriteCall::AddDelta(std::string key, int64_t delta, absl::Time now) {
  steps.push_back(
      {{.key = std::move(key), .stored = {"", ExpiryAfter(options.ttl, now)}}, Kind::kAdd, delta});
}

WriteCall::Effect WriteCall::Predict(const History& history, const ChangeList& earlier,
                                     absl::Time now) const {
  const Contents& contents = history.latest();
  for (const auto& [key, value] : expectations) {
    const std::optional<Stored> current = Current(contents, earlier, key, now);
    if (current ? value != current->value : value.has_value()) {
      return {std::vector<int64_t>{0}, {}, true};
    }
  }
  ChangeList changes = earlier;
  std::vector<int64_t> answers;
  for (const Step& step : steps) {
    Change change = step.change;
    const auto current =
        step.kind == Kind::kPlain ? std::nullopt : Current(contents, changes, change.key, now);
    answers.push_back(current ? step.kind != Kind::kPutIfAbsent : step.kind != Kind::kSetExpiry);
    if (step.kind == Kind::kPutIfAbsent && history.FindHeld(change.key, changes))
      answers.back() = 0;
    if (answers.back() == 0) continue;
    if (step.kind == Kind::kSetExpiry) {
      change.stored.value = current->value;
    } else if (current) {
      change.stored.expiry = current->expiry;
    }
    if (step.kind == Kind::kAdd) {
      const absl::StatusOr<int64_t> sum = Sum(current, step.delta);
      if (!sum.ok()) return {sum.status()};
      change.stored.value = Cat(answers.back() = *sum);
    }
    changes.push_back(std::move(change));
  }
  changes.erase(changes.begin(), changes.begin() + std::ssize(earlier));
  if (returns != Returns::kEachStep) answers.assign(returns == Returns::kVerdict ? 1 : 0, 1);
  const bool is_idle = HasNoEffect(changes);
  return {std::move(answers), std::move(changes), is_idle};
}

size_t WriteCall::bytes() const {
  size_t bytes = 0;
  for (const Step& step : steps) {
    const Change& change = step.change;
    // A prefix's range may end in the longest key there is.
    const size_t end_bytes =
        change.kind == Change::Kind::kDeletePrefix ? kMaxKeyBytes : change.end.size();
    bytes += change.key.size() + end_bytes + change.stored.value.size() + 32;
  }
  return bytes;
}

}  // namespace winnow::test
