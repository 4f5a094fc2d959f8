// Every entry as it is stored, with old versions and tombstones.
#include <vector>

#include "table/table_check.h"
#include "tools/common/output.h"
#include "tools/sstdump/command.h"
#include "tools/sstdump/describe.h"

namespace winnow::tools::sstdump {
namespace {

bool BeforeEnd(const Request& request, std::string_view key) {
  return !request.end || key < *request.end;
}

class Scan final : public Command {
 public:
  using Command::Command;

  absl::Status Visit(const Table& table) override {
    headed_ = request_.paths.size() == 1;
    GatherTombstones(table);
    const auto visit = [&](const Entry& entry) {
      if (!BeforeEnd(request_, entry.key)) return false;
      PrintTombstones(table, &entry);
      const absl::StatusOr<WholeEntry> whole = values_.Read(table, entry);
      whole.ok() ? Print(table, *whole) : NoteDamage({whole.status(), RangeOfKey(entry.key)});
      return !done();
    };
    WINNOW_RETURN_IF_ERROR(VisitReadableEntries(
        table, request_.begin, visit, [this](const TableDamage& damage) { NoteDamage(damage); }));
    PrintTombstones(table, nullptr);
    return absl::OkStatus();
  }

  void VisitUnopened(const std::string& /*path*/, const absl::Status& error) override {
    stopped_ = !request_.skip_damage && request_.paths.size() > 1;
    Note(stopped_ ? WithAdvice(error) : error);
  }

  bool done() const override {
    return stopped_ || printed_ >= request_.most_entries || Command::done();
  }

 private:
  static absl::Status WithAdvice(const absl::Status& error) {
    return {error.code(), Cat(MessageOf(error), "; --skip_damage goes on past it")};
  }

  // Keeps those that reach into the scan's range, the first last.
  void GatherTombstones(const Table& table) {
    tombstones_.clear();
    for (const RangeTombstone& tombstone : table.range_tombstones()) {
      const std::string& start = std::max(tombstone.range.begin, request_.begin);
      if (start < tombstone.range.end && BeforeEnd(request_, start)) {
        tombstones_.push_back(AsEntry(tombstone));
      }
    }
    std::sort(tombstones_.rbegin(), tombstones_.rend(), SortsBefore);
  }

  // Those that come before `next`; with none, all that are left.
  void PrintTombstones(const Table& table, const Entry* next) {
    while (!tombstones_.empty() && (next == nullptr || SortsBefore(tombstones_.back(), *next))) {
      Print(table, {tombstones_.back()});
      tombstones_.pop_back();
    }
  }

  void Print(const Table& table, const WholeEntry& entry) {
    if (done()) return;
    ++printed_;
    if (request_.json) {
      Json json;
      AddEntryFields(entry, request_.hex, json.Bytes("file", table.path()));
      return json.Print();
    }
    if (!std::exchange(headed_, true)) PrintHeading(table);
    Stdout().Line(EntryText(entry, request_.hex));
  }

  void NoteDamage(const TableDamage& damage) {
    const KeyRange lost = damage.unreadable.value_or(KeyRange{});
    if (done() || !BeforeEnd(request_, lost.begin)) return;
    stopped_ = !request_.skip_damage;
    if (stopped_) return Note(WithAdvice(damage.error));
    Note({damage.error.code(),
          Cat(MessageOf(damage.error), "; skipped the keys ", RangeText(lost, request_.hex))});
  }

  std::vector<Entry> tombstones_;
  uint64_t printed_ = 0;
  bool headed_ = false;
  bool stopped_ = false;
};

// Reads what a scan would, and prints only what goes wrong.
class CheckEntries final : public Command {
 public:
  using Command::Command;

  absl::Status Visit(const Table& table) override {
    const uint64_t read_before = read_;
    bool whole = request_.begin.empty();
    const auto visit = [&](const Entry& entry) {
      const bool is_wanted = BeforeEnd(request_, entry.key);
      if (is_wanted) Note(values_.Read(table, entry).status());
      const bool goes_on = is_wanted && ++read_ < request_.most_entries;
      whole &= goes_on;
      return goes_on;
    };
    const auto note = [&](const TableDamage& damage) {
      whole = false;
      if (BeforeEnd(request_, damage.unreadable.value_or(KeyRange{}).begin)) Note(damage.error);
    };
    WINNOW_RETURN_IF_ERROR(VisitReadableEntries(table, request_.begin, visit, note));
    const uint64_t stated = table.properties().entries;
    if (!whole || read_ - read_before == stated) return absl::OkStatus();
    return DamageError(table.path(), "the properties give ", stated,
                       " as the number of entries, which is ", read_ - read_before);
  }

  bool done() const override { return read_ >= request_.most_entries; }

 private:
  uint64_t read_ = 0;
};

}  // namespace

ExitCode RunScan(const Request& request) { return Scan(request).Run(); }
ExitCode RunCheck(const Request& request) { return CheckEntries(request).Run(); }

}  // namespace winnow::tools::sstdump
