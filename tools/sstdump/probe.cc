// Looks for one key in each table, by the steps that a store takes.
#include <deque>
#include <functional>
#include <vector>

#include "table/table_check.h"
#include "tools/common/output.h"
#include "tools/common/text.h"
#include "tools/sstdump/command.h"
#include "tools/sstdump/describe.h"
#include "util/hash.h"

namespace winnow::tools::sstdump {
namespace {

struct Outcome {
  std::string_view name;
  std::string_view sentence;
};
constexpr Outcome kOutOfRange = {"out_of_range", "outside its key range"};
constexpr Outcome kFilteredOut = {"filtered_out", "the filter says absent, so no block is read"};
constexpr Outcome kFalsePositive = {"false_positive", "the filter says maybe, but it is not there"};
constexpr Outcome kNotThere = {"absent", "there is no filter to ask, and it is not there"};
constexpr Outcome kFound = {"found", "found"};

class Probe final : public Command {
 public:
  using Command::Command;

  absl::Status Visit(const Table& table) override {
    entries_.clear();
    kept_bytes_.clear();
    WINNOW_ASSIGN_OR_RETURN(Outcome outcome, Search(table));
    // No filter knows of range tombstones.
    for (const RangeTombstone& tombstone : table.range_tombstones()) {
      if (tombstone.range.Contains(request_.probe)) Keep({AsEntry(tombstone)});
    }
    std::ranges::sort(entries_, std::greater(), &Entry::sequence);
    if (!entries_.empty()) outcome = kFound;
    found_ |= !entries_.empty();
    Print(table, outcome);
    return absl::OkStatus();
  }

  bool done() const override { return found_ && Command::done(); }

  void Finish() override {
    if (!found_) Raise(ExitCode::kAbsent);
  }

 private:
  // Keeps the key's entries, and returns the outcome for there being none.
  absl::StatusOr<Outcome> Search(const Table& table) {
    const std::string& key = request_.probe;
    if (!table.range().Contains(key)) return kOutOfRange;
    const absl::StatusOr<std::optional<bool>> maybe = AskFilter(table);
    Note(maybe.status());
    const bool answered = maybe.ok() && maybe->has_value();
    if (answered && !**maybe) return kFilteredOut;

    absl::Status error;
    const auto visit = [&](const Entry& entry) {
      if (entry.key != key) return false;
      const absl::StatusOr<WholeEntry> whole = values_.Read(table, entry);
      if (whole.ok()) Keep(*whole);
      error.Update(whole.status());
      return whole.ok();
    };
    WINNOW_RETURN_IF_ERROR(VisitReadableEntries(table, key, visit, [&](const TableDamage& damage) {
      if (!damage.unreadable || damage.unreadable->Contains(key)) error = damage.error;
    }));
    WINNOW_RETURN_IF_ERROR(error);
    return answered ? kFalsePositive : kNotThere;
  }

  // At its full stored width. None if there is no filter.
  absl::StatusOr<std::optional<bool>> AskFilter(const Table& table) const {
    WINNOW_ASSIGN_OR_RETURN(const std::optional<StoredFilter> stored, StoredFilter::Read(table));
    if (!stored) return std::nullopt;
    const auto filter = TableFilter::Load(stored->block, stored->info.stored_columns);
    if (!filter.ok()) return InFile(table.path(), filter.status());
    return std::optional(filter->MayContain(HashKey(request_.probe)));
  }

  void Keep(WholeEntry entry) {
    entry.key = kept_bytes_.emplace_back(entry.key);
    entry.value = kept_bytes_.emplace_back(entry.value);
    entries_.push_back(std::move(entry));
  }

  void Print(const Table& table, const Outcome& outcome) const {
    if (!request_.json) {
      Stdout().Line(Printable(table.path()), ": ", outcome.sentence);
      for (const Entry& entry : entries_) Stdout().Line("  ", EntryText(entry, request_.hex));
      return;
    }
    Json json;
    json.Bytes("file", table.path()).Field("outcome", outcome.name);
    std::vector<Json> entries;
    for (const WholeEntry& entry : entries_) {
      AddEntryFields(entry, request_.hex, entries.emplace_back());
    }
    json.Field("entries", entries).Print();
  }

  std::vector<WholeEntry> entries_;     // Of the current table.
  std::deque<std::string> kept_bytes_;  // What they point to.
  bool found_ = false;
};

}  // namespace

ExitCode RunProbe(const Request& request) { return Probe(request).Run(); }

}  // namespace winnow::tools::sstdump
