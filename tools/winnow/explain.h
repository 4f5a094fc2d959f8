// How `winnow get --explain` shows a lookup.
#pragma once

#include "tools/common/json_writer.h"
#include "winnow/stats.h"

namespace winnow::tools {

// A table with a row for each step, and a line that sums them up.
void PrintExplanation(const Explanation& explanation);
// Adds a "steps" field to the open object.
void AddExplanation(const Explanation& explanation, JsonWriter* json);

}  // namespace winnow::tools
