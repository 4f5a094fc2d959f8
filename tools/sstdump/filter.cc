// A table's filters: what each width that a store could load would cost, and would buy.
#include <algorithm>
#include <vector>

#include "absl/strings/str_format.h"
#include "table/prefix_rule.h"
#include "tools/common/output.h"
#include "tools/common/text.h"
#include "tools/common/units.h"
#include "tools/sstdump/command.h"
#include "tools/sstdump/describe.h"
#include "util/hash.h"

namespace winnow::tools::sstdump {
namespace {

constexpr uint64_t kSampleProbes = 500'000;

// A random hash is a stored key's too seldom to matter, so each "maybe" is a false positive.
double SampleRate(const TableFilter& filter) {
  uint64_t maybes = 0;
  for (uint64_t probe = 1; probe <= kSampleProbes; ++probe) {
    maybes += filter.MayContain(Mix(probe)) ? 1U : 0U;
  }
  return static_cast<double>(maybes) / kSampleProbes;
}

// Measures the stored width and every second one below it. Returns the figures as text, and adds
// them to `json`.
absl::StatusOr<std::string> Describe(const Table& table, const StoredFilter& stored, Json& json) {
  const TableFilterInfo& info = stored.info;
  const bool ribbon = info.kind == TableFilterKind::kRibbon;
  const std::string prefix_rule = DescribePrefixRule(info.prefix);
  std::string text = Cat("  ", stored.Describe(), "; ", FormatSize(stored.block.size()), " for ",
                         CountOf(info.hash_count, "key"));
  if (info.prefix.kind != PrefixRule::Kind::kNone) {
    text += Cat(" and prefixes\n  prefixes: ", Printable(prefix_rule));
  }
  text += "\n\n  columns      memory  bits per key  false positives: predicted     sampled";
  std::vector<Json> widths;
  for (int columns = info.stored_columns; columns > 0; columns -= 2) {
    const absl::StatusOr<TableFilter> filter = TableFilter::Load(stored.block, columns);
    if (!filter.ok()) return InFile(table.path(), filter.status());
    const size_t bytes = info.MemoryBytes(columns);
    const double bits_per_key = Ratio(8 * bytes, std::max<uint64_t>(1, table.properties().keys));
    const double predicted = info.FalsePositiveRate(columns);
    const double sampled = SampleRate(*filter);
    absl::StrAppendFormat(&text, "\n  %7s %11s %13.2f %27s %11s", ribbon ? Cat(columns) : "-",
                          FormatSize(bytes), bits_per_key, FormatPercent(predicted),
                          FormatPercent(sampled));
    widths.emplace_back()
        .Field("columns", columns)
        .Field("memory_bytes", bytes)
        .Field("bits_per_key", bits_per_key)
        .Field("predicted_rate", predicted)
        .Field("sampled_rate", sampled);
  }
  json.Field("kind", ribbon ? "ribbon" : "bloom")
      .Field("hashes", info.hash_count)
      .Field("stored_bytes", stored.block.size())
      .Field("prefix_rule", prefix_rule)
      .Field("sampled_probes", kSampleProbes)
      .Field("widths", widths);
  return text;
}

// Its rate depends on where the ranges lie, so none is sampled.
std::string Describe(const Table& table, const StoredRangeFilter& stored, Json& json) {
  const RangeFilterInfo& info = stored.info;
  const double bits_per_key =
      Ratio(8 * info.memory_bytes, std::max<uint64_t>(1, table.properties().keys));
  json.Field("range_filter", Json()
                                 .Field("built_for_bits_per_key", info.bits_per_key)
                                 .Field("segments", info.segments)
                                 .Field("stored_bytes", stored.stored_bytes)
                                 .Field("memory_bytes", info.memory_bytes)
                                 .Field("bits_per_key", bits_per_key));
  return absl::StrFormat(
      "\n\n  range filter, built for %g bits per key; %s\n  %s of memory, %.2f bits per key",
      info.bits_per_key, CountOf(info.segments, "segment"), FormatSize(info.memory_bytes),
      bits_per_key);
}

class Filter final : public Command {
 public:
  using Command::Command;

  absl::Status Visit(const Table& table) override {
    WINNOW_ASSIGN_OR_RETURN(const std::optional<StoredFilter> stored, StoredFilter::Read(table));
    Json json;
    json.Bytes("file", table.path());
    std::string text = "  no filter";
    if (stored) {
      WINNOW_ASSIGN_OR_RETURN(text, Describe(table, *stored, json));
    } else {
      json.Field("kind", "none");
    }
    const absl::StatusOr<std::optional<StoredRangeFilter>> ranges = StoredRangeFilter::Read(table);
    if (ranges.ok() && *ranges) text += Describe(table, **ranges, json);
    if (!request_.json) PrintHeading(table);
    Stdout().Line(request_.json ? json.Text() : text);
    return ranges.status();
  }
};

}  // namespace

ExitCode RunFilter(const Request& request) { return Filter(request).Run(); }

}  // namespace winnow::tools::sstdump
