#include "db/base/environment.h"

#include <sys/random.h>

#include <algorithm>

#include "util/descriptor_pool.h"
#include "util/hash.h"

namespace winnow {

Tuning Tuning::WithDefaults(const Options& options) const {
  Tuning tuning = *this;
  if (table_bytes == 0) tuning.table_bytes = options.write_buffer_size / 4;
  if (base_level_bytes == 0) tuning.base_level_bytes = 3 * options.write_buffer_size;
  return tuning;
}

uint64_t Environment::ChooseSeed() const {
  if (seed) return *seed;
  // If the kernel has no randomness to give yet, the time still tells stores apart.
  auto random = static_cast<uint64_t>(absl::GetCurrentTimeNanos());
  return getrandom(&random, sizeof random, GRND_NONBLOCK) > 0 ? random : Mix(random);
}

std::shared_ptr<FileSystem> Environment::LimitedFiles(const Options& options) const {
  const uint64_t limit = options.max_open_files > 0
                             ? static_cast<uint64_t>(options.max_open_files)
                             : std::max(files->DescriptorLimit() / 2, uint64_t{1});
  // A reader's tables may be removed by the writer; a writer's, only by mistake.
  return LimitDescriptors(
      files, limit,
      options.read_only ? absl::StatusCode::kUnavailable : absl::StatusCode::kDataLoss);
}

}  // namespace winnow
