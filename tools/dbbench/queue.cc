#include "tools/dbbench/queue.h"

#include <array>
#include <memory>
#include <optional>
#include <utility>

#include "tools/common/progress.h"
#include "tools/common/text.h"
#include "util/status.h"

namespace winnow::tools::bench {
namespace {

constexpr size_t kQueueKeyDigits = 12;
constexpr uint64_t kPopsBetweenClockReads = 64;

}  // namespace

WorkQueue::WorkQueue(const Contents& contents)
    : contents_(contents),
      prefix_(Cat(contents.keys.Key((contents.keys.count() - 1) / 2, KeyRole::kAbsent), "/")),
      key_(prefix_ + std::string(kQueueKeyDigits, '0')) {}

absl::Status WorkQueue::WarmUp(const Step& step, Engine& engine) {
  {
    const std::unique_ptr<Session> session = engine.NewSession({});
    while (tail_ - head_ < kLiveEntries) WINNOW_RETURN_IF_ERROR(Push(*session));
    for (uint64_t pop = 0; pop < step.warmup; ++pop) WINNOW_RETURN_IF_ERROR(Pop(*session));
  }
  return engine.Settle();
}

absl::StatusOr<Pass> WorkQueue::RunTimed(const Step& step, Engine& engine) {
  const std::unique_ptr<Session> session = engine.NewSession({.sync = step.sync});
  const bool for_duration = step.duration_seconds > 0;
  Progress progress(step.label, for_duration ? std::nullopt : std::optional(step.pops), "pops");
  Pass pass = {.latencies = step.histogram ? std::make_unique<Histogram>() : nullptr};
  pass.start = pass.end = Stopwatch::now();
  uint64_t pops = 0;
  while (for_duration ? SecondsBetween(pass.start, pass.end) < step.duration_seconds
                      : pops < step.pops) {
    WINNOW_RETURN_IF_ERROR(Pop(*session));
    if (++pops % kPopsBetweenClockReads == 0) {
      progress.Update(pops, pops);
    } else if (!step.histogram) {
      continue;
    }
    const Stopwatch::time_point start = std::exchange(pass.end, Stopwatch::now());
    if (step.histogram) {
      pass.latencies->Add(static_cast<uint64_t>((pass.end - start) / std::chrono::nanoseconds{1}));
    }
  }
  pass.end = Stopwatch::now();
  const uint64_t entry_bytes = key_.size() + contents_.values.value_size();
  pass.tally = {.operations = pops,
                .lookups = pops,
                .found = pops,
                .bytes_read = pops * entry_bytes,
                .bytes_written = pops * (entry_bytes + key_.size())};
  return pass;
}

absl::Status WorkQueue::Drain(Engine& engine) {
  {
    const std::unique_ptr<Session> session = engine.NewSession({});
    while (head_ < tail_) WINNOW_RETURN_IF_ERROR(DeleteHead(*session));
  }
  return engine.Settle();
}

absl::Status WorkQueue::Pop(Session& session) {
  WINNOW_RETURN_IF_ERROR(Push(session));
  bool is_right = false;
  WINNOW_RETURN_IF_ERROR(
      session.Walk(prefix_, false, [&](std::string_view key, std::string_view value) {
        is_right = key == Key(head_) && value == Value(head_);
        return false;
      }));
  if (is_right) return DeleteHead(session);
  return absl::DataLossError(Cat("wrong answer: the queue does not start with the key ",
                                 Quoted(Key(head_)), " and its value"));
}

absl::Status WorkQueue::Push(Session& session) {
  const uint64_t number = tail_++;
  return session.Put(Key(number), Value(number));
}

absl::Status WorkQueue::DeleteHead(Session& session) {
  return session.Write(std::array{Change{Key(head_++), std::nullopt}});
}

std::string_view WorkQueue::Key(uint64_t number) {
  for (size_t at = key_.size(); at > prefix_.size(); number /= 10) {
    key_[--at] = static_cast<char>('0' + number % 10);
  }
  return key_;
}

std::string_view WorkQueue::Value(uint64_t number) const {
  const ValuePool& values = contents_.values;
  return values.At(values.Offset({}, static_cast<Slot>(number), contents_.newest));
}

}  // namespace winnow::tools::bench
