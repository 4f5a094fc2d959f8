// The three forms of dbbench's results.
#pragma once

#include <string>
#include <vector>

#include "tools/dbbench/contents.h"
#include "tools/dbbench/result.h"

namespace winnow::tools::bench {

// A whole run.
struct Run {
  const Settings& settings;
  const Contents& contents;
  std::vector<EngineResults> engines = {};
};

// Text comes piece by piece, as whole lines.
std::string SettingsText(const Run& run);
std::string EngineHeading(const EngineType& engine);
std::string ResultText(const Result& result);
std::string MemoryText(const EngineResults& engine);
// Empty unless the figures would mislead.
std::string WarningFor(const Result& result);

std::string RunAsJson(const Run& run);

// One page that loads nothing and has no script.
std::string RunAsHtml(const Run& run);

}  // namespace winnow::tools::bench
