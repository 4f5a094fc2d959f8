#include "tests/peers/calls.h"

#include <utility>

#include "tests/simulator/read_checks.h"
#include "tests/support/sim_random.h"

namespace winnow::test {
namespace {

using State = Linearizer::State;
using Answer = absl::StatusOr<std::string>;

// The model has the store's keys as they are, and the rest under these. A held item has the name of
// its claim, and counts only while that is open.
constexpr char kMember[] = "~member ";
constexpr char kHeld[] = "~~held ";
constexpr char kOpen[] = "~~open ";

std::string Expanded(const Padded& value) {
  std::string bytes = Cat(value.token, " ");
  for (SimRandom random(std::hash<std::string>()(value.token)); bytes.size() < value.bytes;)
    bytes += static_cast<char>(random.Next());
  return bytes;
}

std::string TokenOf(std::string_view value) {
  std::string token(value.substr(0, value.find(' ')));
  if (token != value && Expanded({token, value.size()}) != value)
    throw Violation(Cat("the value of ", token, " is garbled"));
  return token;
}

std::string TokenIn(const State& state, const std::string& key) {
  return state.contains(key) ? state.at(key) : "none";
}

std::string TokenOf(const std::optional<std::string>& value) {
  return value ? TokenOf(std::string_view{*value}) : "none";
}

Answer Done(const absl::Status& status) { return status.ok() ? Answer("") : status; }

template <typename Value>
Answer Told(const absl::StatusOr<Value>& result) {
  return result.ok() ? Answer(Cat(*result)) : result.status();
}

// For a call that answers nothing.
Linearizer::Effect WriteOf(const std::function<void(State&)>& change, bool sync = false) {
  return {.apply = [=](State& state) { return change(state), ""; },
          .always_writes = true,
          .is_durable = sync};
}

bool IsTaken(const State& state, const std::string& item) {
  return state.contains(kMember + item) || state.contains(kOpen + TokenIn(state, kHeld + item));
}

absl::Status AppendEntries(Iterator& entries, std::string_view prefix, std::string& text) {
  for (entries.SeekToFirst(); entries.Valid(); entries.Next())
    text += Cat(prefix, entries.key(), "=", TokenOf(entries.value()), " ");
  return entries.status();
}

}  // namespace

Call PutCall(const std::string& key, const Padded& value, bool sync) {
  return {Cat("put ", key, " ", value.token, " of ", value.bytes, sync ? " and sync" : ""),
          WriteOf([=](State& state) { state[key] = value.token; }, sync),
          [=](Peer& peer) { return Done(peer.db->Put(key, Expanded(value), {sync})); }};
}

Call DeleteCall(const std::string& key) {
  return {Cat("delete ", key), WriteOf([=](State& state) { state.erase(key); }),
          [=](Peer& peer) { return Done(peer.db->Delete(key)); }};
}

Call BatchCall(const std::string& begin, const std::string& end, const std::string& key,
               const Padded& value) {
  return {Cat("delete from ", begin, " to ", end, " and put ", key, " ", value.token),
          WriteOf([=](State& state) {
            state.erase(state.lower_bound(begin), state.lower_bound(end));
            state[key] = value.token;
          }),
          [=](Peer& peer) {
            WriteBatch batch;
            batch.DeleteRange(begin, end);
            batch.Put(key, Expanded(value));
            return Done(peer.db->Write(batch));
          }};
}

Call PutIfAbsentCall(const std::string& key, const Padded& value, bool sync) {
  return {Cat("put ", key, " ", value.token, " if absent", sync ? " and sync" : ""),
          {.apply = [=](State& state) { return Cat(state.emplace(key, value.token).second); },
           .is_durable = sync},
          [=](Peer& peer) { return Told(peer.db->PutIfAbsent(key, Expanded(value), {sync})); }};
}

Call IncrementCall(const std::string& key) {
  const auto apply = [=](State& state) {
    return state[key] = Cat(std::stoll("0" + state[key]) + 1);
  };
  return {Cat("increment ", key), {.apply = apply, .always_writes = true}, [=](Peer& peer) {
            return Told(peer.db->Increment(key, 1));
          }};
}

Call SwapCall(const std::string& key, const std::string& other) {
  const auto apply = [=](State& state) {
    const std::string first = TokenIn(state, key);
    const std::string second = TokenIn(state, other);
    for (const auto& [name, token] : {std::pair(key, second), {other, first}}) {
      state[name] = token;
      if (token == "none") state.erase(name);
    }
    return Cat(first, " ", second);
  };
  const auto make = [=](Peer& peer) -> Answer {
    std::string answer;
    WINNOW_RETURN_IF_ERROR(peer.db->Transact([&](Transaction& transaction) -> absl::Status {
      WINNOW_ASSIGN_OR_RETURN(const auto first, transaction.Get(key));
      peer.machine.clock->Sleep(absl::ZeroDuration());
      WINNOW_ASSIGN_OR_RETURN(const auto second, transaction.Get(other));
      second ? transaction.Put(key, *second) : transaction.Delete(key);
      first ? transaction.Put(other, *first) : transaction.Delete(other);
      answer = Cat(TokenOf(first), " ", TokenOf(second));
      return absl::OkStatus();
    }));
    return answer;
  };
  return {Cat("swap ", key, " and ", other), {.apply = apply, .always_writes = true}, make};
}

Call LoadCall(const std::vector<std::string>& keys, const Padded& value) {
  const auto load = [=](State& state) {
    for (const std::string& key : keys) state[key] = value.token;
  };
  return {Cat("load ", value.token), WriteOf(load, /*sync=*/true), [=](Peer& peer) {
            return Done(peer.db->Load([&](Loader& loader) {
              for (const std::string& key : keys)
                WINNOW_RETURN_IF_ERROR(loader.Put(key, Expanded(value)));
              return absl::OkStatus();
            }));
          }};
}

Call FlushCall() {
  return {"flush",
          {.apply = [](State&) { return ""; }, .is_read = true, .is_durable = true},
          [](Peer& peer) { return Done(peer.db->Flush()); }};
}

Call CompactCall() {
  return {"compact", FlushCall().effect, [](Peer& peer) { return Done(peer.db->Compact()); }};
}

Call GetCall(const std::string& key) {
  return {Cat("get ", key),
          {.apply = [=](State& state) { return TokenIn(state, key); }, .is_read = true},
          [=](Peer& peer) -> Answer {
            WINNOW_ASSIGN_OR_RETURN(const auto value, peer.db->Get(key));
            return TokenOf(value);
          }};
}

Call ScanCall(const std::function<void(Peer&)>& meanwhile) {
  const auto apply = [](State& state) {
    std::string text;
    for (const auto& [key, token] : state) {
      if (!key.starts_with("~~")) text += Cat(key, "=", token, " ");
    }
    return text;
  };
  const auto make = [=](Peer& peer) -> Answer {
    const Snapshot snapshot = peer.db->GetSnapshot();
    if (meanwhile) meanwhile(peer);
    std::string text;
    WINNOW_RETURN_IF_ERROR(AppendEntries(*peer.db->NewIterator({&snapshot}), "", text));
    WINNOW_RETURN_IF_ERROR(AppendEntries(*peer.set->NewIterator({&snapshot}), kMember, text));
    return text;
  };
  return {"scan", {.apply = apply, .is_read = true}, make};
}

Call AddCall(const std::string& item) {
  const auto apply = [=](State& state) {
    return Cat(!IsTaken(state, item) && state.emplace(kMember + item, "").second);
  };
  return {Cat("add ", item), {apply}, [=](Peer& peer) { return Told(peer.set->Add(item)); }};
}

Call DiscardCall(const std::string& item) {
  return {Cat("discard ", item),
          {[=](State& state) { return Cat(state.erase(kMember + item)); }},
          [=](Peer& peer) { return Told(peer.set->Discard(item)); }};
}

Call ContainsCall(const std::string& item) {
  return {
      Cat("look for ", item),
      {.apply = [=](State& state) { return Cat(state.contains(kMember + item)); }, .is_read = true},
      [=](Peer& peer) { return Told(peer.set->Contains(item)); }};
}

Call CountCall() {
  const auto apply = [](State& state) {
    return Cat(std::distance(state.lower_bound(kMember), state.lower_bound("~~")));
  };
  return {"count", {.apply = apply, .is_read = true}, [](Peer& peer) {
            return Told(peer.set->Count());
          }};
}

void BeginClaim(Peer& peer) {
  peer.claim = peer.set->NewClaim();
  peer.claim_name = Cat("claim", ++peer.machine.last_number);
  Linearizer& history = peer.machine.history;
  const auto open = [name = peer.claim_name](State& state) { return state[kOpen + name]; };
  history.Return(history.Begin({open}), "");
}

Call ClaimCall(const Peer& peer, const std::string& item) {
  const auto apply = [=, claim = peer.claim_name](State& state) {
    const bool is_new = !IsTaken(state, item);
    if (is_new) state[kHeld + item] = claim;
    return Cat(is_new);
  };
  return {Cat("claim ", item), {apply}, [=](Peer& owner) { return Told(owner.claim->Add(item)); }};
}

Call CommitCall(const Peer& peer) {
  const auto apply = [claim = peer.claim_name](State& state) {
    for (const auto& [key, holder] : State(state)) {
      if (!key.starts_with(kHeld) || holder != claim) continue;
      state.erase(key);
      state[kMember + key.substr(sizeof kHeld - 1)] = "";
    }
    return "";
  };
  return {"commit", {apply}, [](Peer& owner) { return Done(owner.claim->Commit()); }};
}

Linearizer::Effect ReleaseOf(const std::string& claim) {
  return {[=](State& state) { return state.erase(kOpen + claim), ""; }};
}

}  // namespace winnow::test
