// A table's filter: what each width that a store could load it at would cost, and would buy.
#include <vector>

#include "absl/strings/str_format.h"
#include "table/prefix_rule.h"
#include "tools/common/output.h"
#include "tools/common/text.h"
#include "tools/common/units.h"
#include "tools/sstdump/command.h"
#include "tools/sstdump/describe.h"
#include "util/hash.h"

namespace winnow::sstdump {
namespace {

constexpr uint64_t kSampleProbes = 500'000;

struct Width {
  int columns = 0;
  size_t memory_bytes = 0;
  double bits_per_key = 0;
  double predicted_rate = 0;
  double sampled_rate = 0;
};

// A random hash is a stored key's too seldom to matter, so each "maybe" is a false positive.
double SampleRate(const TableFilter& filter) {
  uint64_t maybes = 0;
  for (uint64_t probe = 1; probe <= kSampleProbes; ++probe) {
    maybes += filter.MayContain(Mix(probe)) ? 1U : 0U;
  }
  return static_cast<double>(maybes) / kSampleProbes;
}

// The stored width, and every second one below it.
absl::StatusOr<std::vector<Width>> MeasureWidths(const Table& table, const StoredFilter& stored) {
  const auto keys = static_cast<double>(std::max<uint64_t>(1, table.properties().keys));
  std::vector<Width> widths;
  for (int columns = stored.info.stored_columns; columns > 0; columns -= 2) {
    const absl::StatusOr<TableFilter> filter = TableFilter::Load(stored.block, columns);
    if (!filter.ok()) return WithContext(table.path(), filter.status());
    const size_t memory_bytes = stored.info.MemoryBytes(columns);
    widths.push_back({columns, memory_bytes, 8 * static_cast<double>(memory_bytes) / keys,
                      stored.info.FalsePositiveRate(columns), SampleRate(*filter)});
  }
  return widths;
}

std::string_view KindOf(const TableFilterInfo& info) {
  return info.kind == TableFilterKind::kRibbon ? "ribbon" : "bloom";
}

void PrintFilterText(const StoredFilter& stored, const std::vector<Width>& widths) {
  tools::Output& out = tools::Stdout();
  const TableFilterInfo& info = stored.info;
  const bool prefixes = info.prefix.kind != PrefixRule::Kind::kNone;
  out.Line("  ", stored.Describe(), "; ", tools::FormatSize(stored.block.size()), " for ",
           tools::CountOf(info.hash_count, "key"), prefixes ? " and prefixes" : "");
  if (prefixes) out.Line("  prefixes: ", tools::Printable(DescribePrefixRule(info.prefix)));
  out.Line("\n  columns      memory  bits per key  false positives: predicted     sampled");
  for (const Width& width : widths) {
    const bool ribbon = info.kind == TableFilterKind::kRibbon;
    out.Line(absl::StrFormat("  %7s %11s %13.2f %27s %11s", ribbon ? Cat(width.columns) : "-",
                             tools::FormatSize(width.memory_bytes), width.bits_per_key,
                             tools::FormatPercent(width.predicted_rate),
                             tools::FormatPercent(width.sampled_rate)));
  }
}

void AddFilterFields(const StoredFilter& stored, const std::vector<Width>& widths,
                     tools::Json& json) {
  json.Field("hashes", stored.info.hash_count)
      .Field("stored_bytes", stored.block.size())
      .Field("prefix_rule", DescribePrefixRule(stored.info.prefix))
      .Field("sampled_probes", kSampleProbes);
  std::vector<tools::Json> array;
  for (const Width& width : widths) {
    array.emplace_back()
        .Field("columns", width.columns)
        .Field("memory_bytes", width.memory_bytes)
        .Field("bits_per_key", width.bits_per_key)
        .Field("predicted_rate", width.predicted_rate)
        .Field("sampled_rate", width.sampled_rate);
  }
  json.Field("widths", array);
}

class Filter final : public Command {
 public:
  using Command::Command;

  absl::Status Visit(const Table& table) override {
    WINNOW_ASSIGN_OR_RETURN(const std::optional<StoredFilter> stored, StoredFilter::Read(table));
    std::vector<Width> widths;
    if (stored) {
      WINNOW_ASSIGN_OR_RETURN(widths, MeasureWidths(table, *stored));
    }
    if (request_.json) {
      tools::Json json;
      json.Bytes("file", table.path());
      json.Field("kind", stored ? KindOf(stored->info) : "none");
      if (stored) AddFilterFields(*stored, widths, json);
      tools::Stdout().Line(json.Text());
    } else {
      PrintHeading(table);
      stored ? PrintFilterText(*stored, widths) : tools::Stdout().Line("  no filter");
    }
    return absl::OkStatus();
  }
};

}  // namespace

std::unique_ptr<Command> MakeFilter(const Request& request, Faults& faults) {
  return std::make_unique<Filter>(request, faults);
}

}  // namespace winnow::sstdump
