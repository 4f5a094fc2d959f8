#include "db/compaction/claim_fates.h"

#include <algorithm>
#include <set>
#include <utility>

#include "db/tree/commits.h"

namespace winnow {
namespace {

std::set<ClaimId> ClaimsOf(const Version& version) {
  std::set<ClaimId> claims;
  const auto add = [&](SortedRun tables) {
    for (const TableRef& table : tables) {
      for (const auto& [claim, entries] : table->properties().claims) claims.insert(claim);
    }
  };
  for (const Run& run : version.runs) add(run.tables);
  add(version.quarantine);
  return claims;
}

}  // namespace

// A claim that began in these memtables, with no snapshot before its commit, leaves no trace.
ClaimRules ClaimFates::ForFlush(const ReadView& view, const Horizon& horizon) {
  Sequence durable = view.flushed_sequence;
  for (const auto& memtable : view.sealed_memtables())
    durable = std::max(durable, memtable->last_sequence());
  return Rules(view, durable,
               [flushed = view.flushed_sequence, horizon](ClaimId claim, Sequence commit) {
                 return claim > flushed && horizon.StripeOf(claim).sequence >= commit;
               });
}

// A claim's entries come before its commit, so once that is in a table, all of them are.
ClaimRules ClaimFates::ForCompaction(const ReadView& view) {
  return Rules(view, view.flushed_sequence,
               [needed = ClaimsOf(view.tree->version())](ClaimId claim, Sequence) {
                 return !needed.contains(claim);
               });
}

ClaimRules ClaimFates::Rules(const ReadView& view, Sequence durable,
                             std::function<bool(ClaimId, Sequence commit)> is_spent) {
  const auto is_spent_commit = [prefix = KeyMap(view.reserved, KeySpace::Commits()).Stored(""),
                                is_spent = std::move(is_spent)](const Entry& entry) {
    return entry.key.starts_with(prefix) &&
           is_spent(ParseOrderedNumber(entry.key.substr(prefix.size())), entry.sequence);
  };
  return {[this](ClaimId claim) { return FateOf(claim); }, durable, is_spent_commit};
}

ClaimFate ClaimFates::FateOf(ClaimId claim) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = ended_.find(claim); known != ended_.end()) return known->second;
  }
  // In this order: a claim is still open when its commit appears.
  const bool may_commit = readers_.claims->MayYetCommit(claim);
  if (!readers_.CatchUp().ok()) return {};
  const std::shared_ptr<const ReadView> view = readers_.views.Current();
  if (view == nullptr) return {};
  const absl::StatusOr<Sequence> commit = FindCommit(*view, claim);
  if (!commit.ok() || (*commit == 0 && may_commit)) return {};
  const ClaimFate fate = {.is_abandoned = *commit == 0, .commit = *commit};
  const std::lock_guard lock(mutex_);
  ended_.emplace(claim, fate);
  return fate;
}

void ClaimFates::ForgetAllBut(const Version& version) {
  const std::set<ClaimId> claims = ClaimsOf(version);
  const std::lock_guard lock(mutex_);
  std::erase_if(ended_, [&](const auto& known) { return !claims.contains(known.first); });
}

}  // namespace winnow
