#include "db/base/environment.h"

#include <algorithm>

#include "util/descriptor_pool.h"
#include "util/random.h"

namespace winnow {

Tuning Tuning::WithDefaults(const Options& options) const {
  Tuning tuning = *this;
  if (table_bytes == 0) tuning.table_bytes = options.write_buffer_size / 4;
  if (slice_bytes == 0) tuning.slice_bytes = 4 * options.write_buffer_size;
  if (value_file_bytes == 0) tuning.value_file_bytes = options.write_buffer_size;
  return tuning;
}

uint64_t Environment::ChooseSeed() const { return seed ? *seed : RandomSeed(); }

std::shared_ptr<FileSystem> Environment::LimitedFiles(const Options& options) const {
  return LimitDescriptors(
      files, static_cast<size_t>(options.max_open_files),
      options.read_only || options.shared ? Removal::kIsExpected : Removal::kIsAMistake);
}

}  // namespace winnow
