#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>

namespace winnow::test {

// Checks, as they return, that calls which overlap could each have happened at one instant between
// its start and its end. It keeps every way in which they might have.
class Linearizer {
 public:
  using State = std::map<std::string, std::string>;
  using CallId = uint64_t;

  struct Effect {
    // Makes the call on a model, and returns its answer.
    std::function<std::string(State&)> apply;
    bool is_read = false;
    bool always_writes = false;
    bool is_durable = false;  // Whether it survives a power loss once it returns, with all before.
  };

  CallId Begin(Effect effect);
  // Throws a Violation if no order of the calls gives this answer.
  void Return(CallId call, const std::string& answer);
  // For a call that was refused. Throws a Violation if it must have taken effect.
  void Refuse(CallId call);
  // For a call that failed, or whose process died. It may take effect until a later call writes.
  void Abandon(CallId call);
  // Ends every call, and leaves any state that there has been since the last durable one.
  void LosePower();

 private:
  struct Pending {
    Effect effect;
    uint64_t abandoned_at = UINT64_MAX;
    std::set<State> later_states = {};  // Only for a durable one.
  };
  // A state, and the answers of the pending writes that it includes.
  using Outcome = std::pair<State, std::map<CallId, std::string>>;
  // What the pending reads may have answered on the way to an outcome.
  using Readings = std::set<std::pair<CallId, std::string>>;

  // Adds all that can come of the outcomes by pending writes, but does not go on past `last`.
  void Extend(CallId last);
  void Forget(CallId call);

  uint64_t time_ = 0;  // A call's id is the time of its start.
  std::map<CallId, Pending> pending_;
  std::map<Outcome, Readings> outcomes_ = {{Outcome(), Readings()}};
  std::set<State> since_durable_ = {State()};
};

}  // namespace winnow::test
