#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "tools/common/units.h"
#include "tools/dbbench/output.h"

namespace winnow::tools::bench {
namespace {

// An engine's name is also the CSS class that gives it its colour.
constexpr std::string_view kPageStart = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>dbbench report</title>
<style>
:root { color-scheme: light dark; --faint: #8884; }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 72em; margin: 2em auto; padding: 0 1em; }
h2 { margin: 1.6em 0 0; }
h2 + p { margin: .2em 0 1em; opacity: .75; }
pre { overflow-x: auto; }
.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(20em, 1fr)); gap: 1em; }
figure { margin: 0; padding: .7em 1em; border: 1px solid var(--faint); border-radius: 6px; }
figcaption { font-weight: 600; margin-bottom: .4em; overflow-wrap: anywhere; }
.bar { display: grid; grid-template-columns: 4.5em 1fr 6em; gap: .5em; align-items: center; }
.bar i { height: 1em; min-width: 1px; background: var(--colour); }
.bar :last-child { text-align: right; font-variant-numeric: tabular-nums; }
.key span { border-left: 1em solid var(--colour); padding: 0 1em 0 .4em; white-space: nowrap; }
svg text { font-size: 11px; fill: currentColor; }
svg line { stroke: var(--faint); }
svg polyline { fill: none; stroke: var(--colour); stroke-width: 2; }
svg circle { fill: var(--colour); }
.winnow { --colour: #0072b2; } .rocksdb { --colour: #e69f00; }
.leveldb { --colour: #009e73; } .lmdb { --colour: #cc79a7; }
</style>
<h1>dbbench report</h1>
)";

std::string Html(std::string_view text) {
  return absl::StrReplaceAll(ToAbsl(text), {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
}

std::string Figure(std::string_view caption, std::string_view plot) {
  if (plot.empty()) return "";
  return Cat("<figure><figcaption>", Html(caption), "</figcaption>\n", plot, "</figure>\n");
}

std::string Section(std::string_view title, std::string_view note, std::string_view figures) {
  if (figures.empty()) return "";
  return Cat("<h2>", title, "</h2>\n<p>", note, "</p>\n<div class=\"plots\">\n", figures,
             "</div>\n");
}

struct Bar {
  double length = 0;
  std::string label = {};
};
using BarFor = absl::FunctionRef<std::optional<Bar>(const EngineResults&)>;

// One bar for each engine that has the figure.
std::string Bars(const Run& run, BarFor bar_for) {
  double longest = 0;
  for (const EngineResults& engine : run.engines) {
    longest = std::max(longest, bar_for(engine).value_or(Bar{}).length);
  }
  std::string html;
  for (const EngineResults& engine : run.engines) {
    const std::optional<Bar> bar = bar_for(engine);
    if (!bar) continue;
    absl::StrAppendFormat(&html,
                          "<div class=\"bar %1$s\"><span>%1$s</span><i style=\"width:%2$.1f%%\">"
                          "</i><span>%3$s</span></div>\n",
                          ToAbsl(engine.engine->name),
                          longest > 0 ? 100 * bar->length / longest : 0, bar->label);
  }
  return html;
}

std::string BarsForEachStep(const Run& run, std::optional<Bar> (*bar_for)(const Result&)) {
  std::string html;
  for (size_t step = 0; step < run.settings.steps.size(); ++step) {
    const auto of_step = [&](const EngineResults& engine) { return bar_for(engine.results[step]); };
    html += Figure(run.settings.steps[step].label, Bars(run, of_step));
  }
  return html;
}

Bar NumberBar(double number) { return {number, absl::StrFormat("%.2f", number)}; }
Bar SizeBar(uint64_t bytes) { return {static_cast<double>(bytes), FormatSize(bytes)}; }

std::optional<Bar> ThroughputBar(const Result& result) {
  const Benchmark& benchmark = *result.step->benchmark;
  if (!benchmark.reads() && !benchmark.writes()) return std::nullopt;
  const double rate = result.figures.OperationsPerSecond();
  return Bar{rate, FormatCount(static_cast<uint64_t>(rate))};
}

std::optional<Bar> FalseReadsBar(const Result& result) {
  const std::optional<CountedReads>& reads = result.figures.reads;
  if (!reads || !result.step->benchmark->looks_up()) return std::nullopt;
  return NumberBar(reads->false_reads);
}

std::optional<Bar> AmplificationBar(const Result& result) {
  const std::optional<double>& amplification = result.figures.write_amplification;
  return amplification ? std::optional(NumberBar(*amplification)) : std::nullopt;
}

// 10 to the power `decade`, in microseconds, with a unit that suits it.
std::string DecadeLabel(int decade) {
  constexpr const char* kUnits[] = {"ns", "µs", "ms", "s"};
  const int unit = std::clamp((decade + 3) / 3, 0, 3);
  return absl::StrFormat("%g %s", std::pow(10, decade + 3 - 3 * unit), kUnits[unit]);
}

// Percentiles across, and time up a logarithmic axis.
std::string LatencyPlot(const Run& run, size_t step) {
  const auto decades = [](double micros) { return std::log10(std::max(micros, 0.001)); };
  int lowest = 100;
  int highest = -100;
  for (const EngineResults& engine : run.engines) {
    const auto& micros = engine.results[step].figures.latency_micros;
    if (!micros) return "";
    lowest = std::min(lowest, static_cast<int>(std::floor(decades(micros->front()))));
    highest = std::max(highest, static_cast<int>(std::floor(decades(micros->back()))) + 1);
  }
  const auto x = [](size_t percentile) { return 60 + 48 * percentile; };
  const auto y = [&](double decade) { return 150 - 140 * (decade - lowest) / (highest - lowest); };

  std::string svg = "<svg viewBox=\"0 0 320 172\" role=\"img\" aria-label=\"Latencies\">\n";
  for (int decade = lowest; decade <= highest; ++decade) {
    absl::StrAppendFormat(&svg,
                          R"(<line x1="48" x2="312" y1="%1$.1f" y2="%1$.1f"/>)"
                          R"(<text x="42" y="%1$.1f" dy="4" text-anchor="end">%2$s</text>)",
                          y(decade), DecadeLabel(decade));
  }
  for (size_t i = 0; i < kPercentiles.size(); ++i) {
    absl::StrAppendFormat(&svg, R"(<text x="%d" y="167" text-anchor="middle">%s</text>)", x(i),
                          ToAbsl(kPercentiles[i].name));
  }
  for (const EngineResults& engine : run.engines) {
    std::string points;
    svg += Cat("\n<g class=\"", engine.engine->name, "\">");
    for (size_t i = 0; i < kPercentiles.size(); ++i) {
      const double micros = (*engine.results[step].figures.latency_micros)[i];
      absl::StrAppendFormat(&points, "%d,%.1f ", x(i), y(decades(micros)));
      absl::StrAppendFormat(&svg,
                            R"(<circle cx="%d" cy="%.1f" r="3"><title>%.2f µs</title></circle>)",
                            x(i), y(decades(micros)), micros);
    }
    svg += Cat("<polyline points=\"", points, "\"/></g>");
  }
  return svg + "</svg>\n";
}

std::string FootprintFigures(const Run& run) {
  const auto memory = [](const EngineResults& all) { return SizeBar(all.PeakMemory().measured); };
  const auto disk = [](const EngineResults& all) {
    return SizeBar(all.results.back().figures.disk_bytes);
  };
  return Figure("peak memory", Bars(run, memory)) + Figure("on disk at the end", Bars(run, disk));
}

}  // namespace

std::string RunAsHtml(const Run& run) {
  std::string key;
  std::string text;
  std::string warnings;
  for (const EngineResults& engine : run.engines) {
    const std::string_view name = engine.engine->name;
    key += Cat("<span class=\"", name, "\">", name, " ", engine.engine->version(), "</span> ");
    text += EngineHeading(*engine.engine);
    for (const Result& result : engine.results) {
      text += ResultText(result);
      const std::string warning = WarningFor(result);
      if (!warning.empty()) {
        warnings += Cat("<p><b>Warning:</b> ", name, ", ", Html(warning), "</p>\n");
      }
    }
    text += MemoryText(engine);
  }
  std::string latencies;
  for (size_t step = 0; step < run.settings.steps.size(); ++step) {
    latencies += Figure(run.settings.steps[step].label, LatencyPlot(run, step));
  }

  std::string page = Cat(kPageStart, "<pre>", Html(SettingsText(run)), "</pre>\n<p class=\"key\">",
                         key, "</p>\n", warnings);
  page += Section("Throughput", "Operations a second. More is better.",
                  BarsForEachStep(run, ThroughputBar));
  page += Section("Latency", "Of one call, which may be a batch. Lower is better.", latencies);
  page +=
      Section("False reads",
              "Tables searched for a key that they lacked, per 1,000 operations. Fewer is better.",
              BarsForEachStep(run, FalseReadsBar));
  page += Section("Write amplification",
                  "Bytes written to files, log included, for each byte put. Less is better.",
                  BarsForEachStep(run, AmplificationBar));
  page += Section("Footprint", "Memory leaves out mapped files. Less is better.",
                  FootprintFigures(run));
  return Cat(page, "<h2>All figures</h2>\n<pre>", Html(text), "</pre>\n</html>\n");
}

}  // namespace winnow::tools::bench
