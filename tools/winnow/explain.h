// How `winnow get --explain` shows a lookup.
#pragma once

#include "tools/common/json.h"
#include "winnow/stats.h"

namespace winnow::tools {

// A table with a row for each step, and a line that sums them up.
void PrintExplanation(const Explanation& explanation);
// Adds a "steps" field.
void AddExplanation(const Explanation& explanation, Json* json);

}  // namespace winnow::tools
