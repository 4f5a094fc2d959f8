#include <vector>

#include "absl/container/flat_hash_set.h"
#include "tools/common/interrupt.h"
#include "tools/common/json.h"
#include "tools/common/line_reader.h"
#include "tools/common/output.h"
#include "tools/winnow/commands.h"
#include "tools/winnow/store_flags.h"
#include "util/hash.h"

namespace winnow::tools {
namespace {

// Prints the new lines of each group, and only then records them.
class Deduplicator {
 public:
  Deduplicator(DB* db, const StoreFlags* flags) : db_(db), flags_(flags) {}

  // `line` must last until Commit.
  absl::Status Add(std::string_view line) {
    constexpr size_t kGroupLines = 1024;
    if (line.size() >= kMaxKeyBytes) {
      WINNOW_RETURN_IF_ERROR(Commit());
      return AddLong(line);
    }
    if (in_group_.insert(line).second) group_.push_back(line);
    return group_.size() < kGroupLines ? absl::OkStatus() : Commit();
  }

  absl::Status Commit() {
    const std::vector<DB::GetResult> seen = db_->MultiGet(group_);
    for (size_t i = 0; i < group_.size(); ++i) {
      WINNOW_RETURN_IF_ERROR(seen[i].status());
      if (seen[i]->has_value()) continue;
      EchoLine(group_[i], flags_->json);
      batch_.Put(group_[i], "");
    }
    group_.clear();
    in_group_.clear();
    return Record();
  }

 private:
  // A line too long for a key is the value of a key of the greatest length, which no short line
  // can equal: its start, then its hash. Lines whose keys collide take the next free hash.
  absl::Status AddLong(std::string_view line) {
    constexpr size_t kHashDigits = 16;
    for (uint64_t hash = HashKey(line);; ++hash) {
      const std::string key =
          Cat(line.substr(0, kMaxKeyBytes - kHashDigits), absl::Hex(hash, absl::kZeroPad16));
      WINNOW_ASSIGN_OR_RETURN(const std::optional<std::string> held, db_->Get(key));
      if (held == line) return absl::OkStatus();
      if (held) continue;
      EchoLine(line, flags_->json);
      batch_.Put(key, line);
      return Record();
    }
  }

  absl::Status Record() {
    WINNOW_RETURN_IF_ERROR(Stdout().Flush());
    if (Stdout().good() && batch_.count() > 0) {
      WINNOW_RETURN_IF_ERROR(db_->Write(batch_, {.ttl = flags_->ttl}));
    }
    batch_.Clear();
    return absl::OkStatus();
  }

  DB* db_;
  const StoreFlags* flags_;
  std::vector<std::string_view> group_;
  absl::flat_hash_set<std::string_view> in_group_;
  WriteBatch batch_;
};

absl::StatusOr<ExitCode> RunDedupe(const StoreFlags& flags) {
  // Logs that are this small replay in a moment, and are not worth a table.
  constexpr uint64_t kSettleBytes = uint64_t{4} << 20;
  WINNOW_ASSIGN_OR_RETURN(LineReader lines,
                          LineReader::Open("-", {.text = false, .max_line_bytes = kMaxValueBytes}));
  WINNOW_ASSIGN_OR_RETURN(const std::unique_ptr<DB> db, flags.Open(Access::kCreate));
  CatchInterrupts();
  Deduplicator deduplicator(db.get(), &flags);
  for (std::string_view line; Stdout().good() && lines.Next(&line);) {
    WINNOW_RETURN_IF_ERROR(deduplicator.Add(line));
    // Before any wait for input, so that a slow stream is answered line by line.
    if (!lines.HasBufferedLine()) WINNOW_RETURN_IF_ERROR(deduplicator.Commit());
  }
  // Only a line that is too long can end the loop with a group still open.
  if (Stdout().good()) WINNOW_RETURN_IF_ERROR(deduplicator.Commit());
  WINNOW_RETURN_IF_ERROR(lines.status());
  const bool settle = db->GetStats().log_bytes_written >= kSettleBytes;
  WINNOW_RETURN_IF_ERROR(settle ? SettleAndClose(*db) : db->Close());
  return ExitCode::kSuccess;
}

}  // namespace

void AddDedupeCommand(Command& program) {
  Command dedupe = program.AddCommand("dedupe", "Print each input line that was never seen before");
  StoreFlags& flags = BindAction(dedupe, RunDedupe);
  flags.AddTo(dedupe);
  dedupe.Add("--ttl TIME", &flags.ttl, "Forget a line after this long: 90s, 1h, 7d");
  flags.AddTuningTo(dedupe);
  dedupe.Examples({"winnow dedupe seen < urls.txt > new-urls.txt",
                   "tail -f errors.log | winnow dedupe alerted --ttl 1h"});
}

}  // namespace winnow::tools
