// Bulk loads from Python's iterables.
#pragma once

#include "bindings/python/native/convert.h"
#include "winnow/db.h"
#include "winnow/set.h"

namespace winnow::python {

void LoadPairs(DB& db, py::handle pairs, Seconds ttl);
// An array is read at once, and any other iterable a part at a time.
void LoadItems(Set& set, py::handle items, bool is_array, Seconds ttl);

}  // namespace winnow::python
