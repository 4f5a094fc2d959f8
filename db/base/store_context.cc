#include "db/base/store_context.h"

#include <sys/random.h>

#include <algorithm>
#include <utility>

#include "util/descriptor_pool.h"
#include "util/hash.h"
#include "util/status.h"

namespace winnow {
namespace {

uint64_t RandomSeed() {
  // If the kernel has no randomness to give yet, the time still tells stores apart.
  auto seed = static_cast<uint64_t>(absl::GetCurrentTimeNanos());
  return getrandom(&seed, sizeof seed, GRND_NONBLOCK) > 0 ? seed : Mix(seed);
}

Tuning WithDefaults(Tuning tuning, const Options& options) {
  if (tuning.table_bytes == 0) tuning.table_bytes = options.write_buffer_size / 4;
  if (tuning.base_level_bytes == 0) tuning.base_level_bytes = 3 * options.write_buffer_size;
  return tuning;
}

std::shared_ptr<FileSystem> LimitedFiles(const Environment& environment, const Options& options) {
  const uint64_t limit = options.max_open_files > 0
                             ? static_cast<uint64_t>(options.max_open_files)
                             : std::max(environment.files->DescriptorLimit() / 2, uint64_t{1});
  // A reader's tables may be removed by the writer; a writer's, only by mistake.
  return LimitDescriptors(
      environment.files, limit,
      options.read_only ? absl::StatusCode::kUnavailable : absl::StatusCode::kDataLoss);
}

}  // namespace

StoreContext::StoreContext(const Environment& environment, std::string_view path,
                           const Options& options)
    : directory(path),
      options(options),
      tuning(WithDefaults(environment.tuning, options)),
      files(LimitedFiles(environment, options)),
      reaper(std::make_shared<FileReaper>(files)),
      file_ids(environment.seed ? *environment.seed : RandomSeed()),
      clock(environment.clock) {
  if (options.read_only) reaper->Stop();
}

void StoreContext::Report(Event::Kind kind, std::string message, const absl::Status& status) const {
  if (options.on_event) options.on_event({kind, std::move(message), status});
}

void StoreContext::ReportError(Event::Kind kind, const absl::Status& error) const {
  Report(kind, std::string(MessageOf(error)), error);
}

absl::Status StoreContext::ClosedError() const {
  return absl::FailedPreconditionError(Cat(directory, ": the store is closed"));
}

}  // namespace winnow
