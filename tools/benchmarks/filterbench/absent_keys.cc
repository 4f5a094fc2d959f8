#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "db/base/environment.h"
#include "tools/benchmarks/filterbench/jobs.h"
#include "tools/common/errors.h"
#include "tools/common/output.h"
#include "tools/common/units.h"
#include "util/coding.h"
#include "util/hash.h"

namespace winnow::tools::filterbench {
namespace {

constexpr uint64_t kRowsPerPhase = 5;

struct Phase {
  const char* name;
  std::optional<uint64_t> hot_percentile;  // Where the tenth starts that gets 90% of the lookups.
};

std::string StoredKey(uint64_t number) { return Cat(absl::Dec(number, absl::kZeroPad16)); }

// No two serials give the same key.
std::string AbsentKey(const Phase& phase, uint64_t keys, uint64_t serial) {
  const uint64_t random = Mix(serial + 1);
  uint64_t number = Reduce(random, keys);
  if (phase.hot_percentile) {
    const uint64_t offset = Mix(random) % 10 != 0 ? Reduce(random, keys / 10)
                                                  : keys / 10 + Reduce(random, keys - keys / 10);
    number = (keys * *phase.hot_percentile / 100 + offset) % keys;
  }
  return Cat(StoredKey(number), "-", serial);
}

// The values are 100 bytes that compress to about half.
absl::Status Fill(DB& db, uint64_t keys) {
  WriteBatch batch;
  for (uint64_t number = 0; number < keys; ++number) {
    std::string value;
    for (uint64_t word = 0; word < 6; ++word) AppendFixed(value, Mix(6 * number + word));
    value.resize(100);
    batch.Put(StoredKey(number), value);
    if (number % 1000 != 0 && number + 1 < keys) continue;
    WINNOW_RETURN_IF_ERROR(db.Write(batch));
    batch.Clear();
  }
  return db.Compact();
}

// For each 1,000 lookups.
absl::StatusOr<double> FalseReads(const DB& db, const Phase& phase, uint64_t keys, uint64_t first,
                                  uint64_t lookups) {
  const uint64_t before = BlocksTouched(db);
  for (uint64_t serial = first; serial < first + lookups; ++serial) {
    const std::string key = AbsentKey(phase, keys, serial);
    WINNOW_ASSIGN_OR_RETURN(const bool found, db.Contains(key));
    if (found) return absl::DataLossError(Cat("wrong answer: found ", key));
  }
  return 1000 * Ratio(BlocksTouched(db) - before, lookups);
}

}  // namespace

absl::Status CountAbsentKeys(const std::string& folder, uint64_t keys, uint64_t lookups) {
  if (keys < 10 || lookups == 0) return BadInput("--num must be 10 or more, and --reads 1 or more");
  WINNOW_ASSIGN_OR_RETURN(const std::unique_ptr<DB> db, DB::Open(folder));
  WINNOW_RETURN_IF_ERROR(Fill(*db, keys));
  // The same files, in a store that never reconsiders its widths.
  WINNOW_ASSIGN_OR_RETURN(
      const std::unique_ptr<DB> fixed,
      OpenIn({.tuning = {.false_reads_per_revision = INT64_MAX}}, folder, {.read_only = true}));

  Stdout().Line(CountOf(keys, "key"), " in ", CountOf(db->GetStats().tables, "table"),
                "; false reads per 1,000, in rows of ", CountOf(lookups, "absent key"), "\n");
  Stdout().Line("absent keys           equal widths  by default  ratio  bits per key");
  const Phase uniform = {"uniform", std::nullopt};
  uint64_t serial = 0;
  for (const Phase& phase : {uniform, {"90% in a tenth", 23}, {"in another tenth", 71}, uniform}) {
    for (uint64_t row = 0; row < kRowsPerPhase; ++row, serial += lookups) {
      WINNOW_ASSIGN_OR_RETURN(const double equal, FalseReads(*fixed, phase, keys, serial, lookups));
      WINNOW_ASSIGN_OR_RETURN(const double tuned, FalseReads(*db, phase, keys, serial, lookups));
      Stdout().Line(absl::StrFormat("%-20s %13.3f %11.3f %6.2f %13.2f", row == 0 ? phase.name : "",
                                    equal, tuned, Ratio(tuned, equal),
                                    db->GetStats().filter_bits_per_key));
    }
  }
  for (const char* name : {"new keys", "the same again"}) {
    WINNOW_ASSIGN_OR_RETURN(const double reads, FalseReads(*db, uniform, keys, serial, lookups));
    Stdout().Line(absl::StrFormat("%-34s %11.3f", name, reads));
  }
  return absl::OkStatus();
}

}  // namespace winnow::tools::filterbench
