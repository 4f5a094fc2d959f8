#include "db/store_context.h"

#include <sys/random.h>

#include <algorithm>
#include <utility>

#include "util/descriptor_pool.h"
#include "util/hash.h"
#include "util/status.h"

namespace winnow {
namespace {

template <typename Number>
absl::Status CheckOptionRange(std::string_view name, Number value, Number least, Number most) {
  if (value >= least && value <= most) return absl::OkStatus();
  return absl::InvalidArgumentError(
      Cat("option ", name, " is ", value, ", but must be from ", least, " to ", most));
}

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

absl::Status CheckOptions(const Options& options) {
  const FilterOptions& filter = options.filter;
  absl::Status status = CheckOptionRange("write_buffer_size", options.write_buffer_size,
                                         size_t{16} << 10, size_t{4} << 30);
  status.Update(
      CheckOptionRange("block_cache_size", options.block_cache_size, size_t{0}, size_t{1} << 43));
  status.Update(CheckOptionRange("compression", static_cast<int>(options.compression), 0,
                                 static_cast<int>(Compression::kZstd)));
  status.Update(CheckOptionRange("filter.kind", static_cast<int>(filter.kind), 0,
                                 static_cast<int>(FilterKind::kNone)));
  status.Update(CheckOptionRange("filter.bits_per_key", filter.bits_per_key, 0.0, 64.0));
  status.Update(CheckOptionRange("filter.prefix.kind", static_cast<int>(filter.prefix.kind), 0,
                                 static_cast<int>(PrefixRule::Kind::kDelimited)));
  if (filter.prefix.kind != PrefixRule::Kind::kNone) {
    status.Update(
        CheckOptionRange<size_t>("filter.prefix.count", filter.prefix.count, 1, kMaxKeyBytes));
  }
  status.Update(CheckOptionRange("max_open_files", options.max_open_files, 0, INT32_MAX));
  status.Update(CheckOptionRange("background_threads", options.background_threads, 1, 64));
  return status;
}

FileIdSource::FileIdSource(uint64_t seed) : seed_(seed), store_id_(Mix(~seed)) {}

void FileIdSource::Resume(uint64_t store_id, uint64_t next_number) {
  store_id_ = store_id;
  next_number_ = next_number;
}

FileId FileIdSource::Next() {
  const uint64_t number = next_number_++;
  return {store_id_, number, Mix(seed_ + Mix(number))};
}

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
