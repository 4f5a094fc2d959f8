#include "tests/peers/linearizer.h"

#include <vector>

#include "tests/simulator/read_checks.h"
#include "util/status.h"

namespace winnow::test {

Linearizer::CallId Linearizer::Begin(Effect effect) {
  pending_.emplace(++time_, Pending{std::move(effect)});
  return time_;
}

void Linearizer::Extend(CallId last) {
  std::vector<decltype(outcomes_)::value_type*> left;
  for (auto& each : outcomes_) left.push_back(&each);
  while (!left.empty()) {
    auto& [outcome, readings] = *left.back();
    left.pop_back();
    State state = outcome.first;
    since_durable_.insert(state);
    for (auto& [id, call] : pending_) {
      if (call.effect.is_read) readings.emplace(id, call.effect.apply(state));
      if (call.effect.is_durable && (call.effect.is_read || outcome.second.contains(id)))
        call.later_states.insert(state);
    }
    if (outcome.second.contains(last)) continue;
    for (const auto& [id, call] : pending_) {
      if (call.effect.is_read || outcome.second.contains(id)) continue;
      Outcome next = outcome;
      next.second[id] = call.effect.apply(next.first);
      const auto [place, is_new] = outcomes_.try_emplace(std::move(next));
      const size_t known = place->second.size();
      place->second.insert(readings.begin(), readings.end());
      if (is_new || place->second.size() > known) left.push_back(&*place);
    }
  }
}

void Linearizer::Return(CallId call, const std::string& answer) {
  if (!pending_.contains(call)) return;  // The power has gone.
  Extend(call);
  std::set<std::string> possible;
  std::erase_if(outcomes_, [&](const auto& each) {
    Readings answers = each.second;
    answers.insert(each.first.second.begin(), each.first.second.end());
    for (const auto& [id, given] : answers) {
      if (id == call) possible.insert(given);
    }
    return !answers.contains({call, answer});
  });
  if (outcomes_.empty()) {
    std::string message = Cat("the answer was '", answer, "', and not");
    for (const std::string& each : possible) message += Cat(" '", each, "'");
    throw Violation(message);
  }
  Pending& done = pending_.at(call);
  if (done.effect.is_durable) since_durable_ = std::move(done.later_states);
  std::vector<CallId> over = {call};
  for (const auto& [id, other] : pending_) {
    if (done.effect.always_writes && other.abandoned_at < call) over.push_back(id);
  }
  for (const CallId id : over) Forget(id);
}

void Linearizer::Refuse(CallId call) {
  std::erase_if(outcomes_, [&](const auto& each) { return each.first.second.contains(call); });
  if (outcomes_.empty()) throw Violation("a call that was refused has taken effect");
  Forget(call);
}

void Linearizer::Abandon(CallId call) {
  const auto found = pending_.find(call);
  if (found == pending_.end()) return;
  found->second.abandoned_at = ++time_;
  if (found->second.effect.is_read) Forget(call);
}

void Linearizer::Forget(CallId call) {
  pending_.erase(call);
  for (auto& [before, readings] : std::exchange(outcomes_, {})) {
    Outcome outcome = before;
    outcome.second.erase(call);
    std::erase_if(readings, [&](const auto& reading) { return reading.first == call; });
    outcomes_[std::move(outcome)].merge(readings);
  }
}

void Linearizer::LosePower() {
  Extend(0);
  pending_.clear();
  outcomes_.clear();
  for (const State& state : since_durable_) outcomes_.try_emplace({state, {}});
}

}  // namespace winnow::test
