#pragma once

#include <memory>

#include "db/spaces.h"
#include "winnow/iterator.h"

namespace winnow {

// An iterator over a space that shows each long item in place of its stand-in.
std::unique_ptr<Iterator> NewItemIterator(const Spaces& store, const KeySpace& space,
                                          const IteratorOptions& options);

}  // namespace winnow
