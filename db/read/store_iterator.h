#pragma once

#include <memory>

#include "absl/status/status.h"
#include "db/read/lookup.h"
#include "winnow/iterator.h"
#include "winnow/options.h"

namespace winnow {

class Reader;

// An iterator over those of the map's keys that are live in `scope`. It keeps the scope's view
// alive.
std::unique_ptr<Iterator> NewStoreIterator(std::shared_ptr<Reader> reader, const ReadScope& scope,
                                           const KeyMap& map, const IteratorOptions& options);

// An iterator that is never valid, and has this status.
std::unique_ptr<Iterator> NewFailedIterator(absl::Status error);

}  // namespace winnow
