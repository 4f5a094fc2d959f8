// Reading a column through Arrow's C data interface, which needs no Arrow library.
#pragma once

#include "bindings/python/native/convert.h"
#include "bindings/python/native/view_list.h"

namespace winnow::python {

// These take what `__arrow_c_array__` and `__arrow_c_stream__` return, and read it without the GIL.
// Text and bytes are not copied. A table must have just one column. A null, or a type that no item
// can have, raises TypeError.
void ReadArrowArray(py::handle schema_capsule, py::handle array_capsule, ViewList& items);
void ReadArrowStream(py::handle stream_capsule, ViewList& items);

}  // namespace winnow::python
