// The C API's kinds of options.
#include <cstddef>
#include <cstdint>
#include <string>

#include "bindings/c/boundary.h"
#include "bindings/c/handles.h"

namespace winnow::c {
namespace {

template <typename Handle>
winnow_code NewOptions(Handle** options) {
  return Guard([&] {
    auto& result = RESULT(options);
    result = new Handle();
  });
}

template <typename Handle, typename Struct, typename Field, typename Value>
winnow_code SetField(Handle* options, Field Struct::*field, const Value& value) {
  return Guard([&] { REQUIRED(options).value.*field = value; });
}

template <typename Field>
winnow_code SetFilter(winnow_options* options, Field FilterOptions::*field, const Field& value) {
  return Guard([&] { REQUIRED(options).value.filter.*field = value; });
}

// The enumerations are narrower than an int, so a bad number has to be refused before the cast.
template <typename Enum>
Enum EnumOf(int number, Enum last, const char* what) {
  if (number < 0 || number > static_cast<int>(last)) {
    Check(absl::InvalidArgumentError(std::to_string(number) + " is not " + what));
  }
  return static_cast<Enum>(number);
}

}  // namespace

// A function that has C linkage is the same one in whatever namespace it is defined.
extern "C" {

winnow_code winnow_options_new(winnow_options** options) { return NewOptions(options); }

void winnow_options_free(winnow_options* options) { delete options; }

winnow_code winnow_options_set_create_if_missing(winnow_options* options, bool create) {
  return SetField(options, &Options::create_if_missing, create);
}

winnow_code winnow_options_set_read_only(winnow_options* options, bool read_only) {
  return SetField(options, &Options::read_only, read_only);
}

winnow_code winnow_options_set_write_buffer_size(winnow_options* options, size_t bytes) {
  return SetField(options, &Options::write_buffer_size, bytes);
}

winnow_code winnow_options_set_block_cache_size(winnow_options* options, size_t bytes) {
  return SetField(options, &Options::block_cache_size, bytes);
}

winnow_code winnow_options_set_compression(winnow_options* options, int compression) {
  return Guard([&] {
    REQUIRED(options).value.compression = EnumOf(compression, Compression::kZstd, "a compression");
  });
}

winnow_code winnow_options_set_filter_kind(winnow_options* options, int kind) {
  return Guard([&] {
    REQUIRED(options).value.filter.kind = EnumOf(kind, FilterKind::kNone, "a kind of table filter");
  });
}

winnow_code winnow_options_set_filter_bits_per_key(winnow_options* options, double bits) {
  return SetFilter(options, &FilterOptions::bits_per_key, bits);
}

winnow_code winnow_options_set_filter_memory_limit(winnow_options* options, size_t bytes) {
  return SetFilter(options, &FilterOptions::memory_limit, bytes);
}

winnow_code winnow_options_set_filter_range_bits_per_key(winnow_options* options, double bits) {
  return SetFilter(options, &FilterOptions::range_bits_per_key, bits);
}

winnow_code winnow_options_set_filter_prefix_length(winnow_options* options, uint32_t bytes) {
  return SetFilter(options, &FilterOptions::prefix, PrefixRule::FixedLength(bytes));
}

winnow_code winnow_options_set_filter_prefix_delimiter(winnow_options* options, char delimiter,
                                                       uint32_t occurrence) {
  return SetFilter(options, &FilterOptions::prefix, PrefixRule::Delimited(delimiter, occurrence));
}

winnow_code winnow_options_set_max_open_files(winnow_options* options, int files) {
  return SetField(options, &Options::max_open_files, files);
}

winnow_code winnow_options_set_background_threads(winnow_options* options, int threads) {
  return SetField(options, &Options::background_threads, threads);
}

winnow_code winnow_options_set_rewind_time(winnow_options* options, bool rewind) {
  return SetField(options, &Options::rewind_time, rewind);
}

winnow_code winnow_options_set_lock_timeout(winnow_options* options, int64_t micros) {
  return SetField(options, &Options::lock_timeout, DurationOf(micros));
}

winnow_code winnow_options_set_memory_budget(winnow_options* options, size_t bytes) {
  return SetField(options, &Options::memory_budget, bytes);
}

winnow_code winnow_options_set_large_value_bytes(winnow_options* options, size_t bytes) {
  return SetField(options, &Options::large_value_bytes, bytes);
}

winnow_code winnow_options_set_map_files(winnow_options* options, bool map) {
  return SetField(options, &Options::map_files, map);
}

winnow_code winnow_options_set_shared(winnow_options* options, bool shared) {
  return SetField(options, &Options::shared, shared);
}

winnow_code winnow_write_options_new(winnow_write_options** options) { return NewOptions(options); }

void winnow_write_options_free(winnow_write_options* options) { delete options; }

winnow_code winnow_write_options_set_sync(winnow_write_options* options, bool sync) {
  return SetField(options, &WriteOptions::sync, sync);
}

winnow_code winnow_write_options_set_ttl(winnow_write_options* options, int64_t micros) {
  return Guard([&] {
    auto& ttl = REQUIRED(options).value.ttl;
    ttl = absl::Microseconds(micros);
    if (micros == WINNOW_FOREVER) ttl.reset();
  });
}

winnow_code winnow_write_options_set_keep_ttl(winnow_write_options* options, bool keep) {
  return SetField(options, &WriteOptions::keep_ttl, keep);
}

winnow_code winnow_read_options_new(winnow_read_options** options) { return NewOptions(options); }

void winnow_read_options_free(winnow_read_options* options) { delete options; }

winnow_code winnow_read_options_set_snapshot(winnow_read_options* options,
                                             const winnow_snapshot* snapshot) {
  return Guard([&] {
    REQUIRED(options).snapshot = snapshot == nullptr ? nullptr : snapshot->value;
    options->value.snapshot = options->snapshot.get();
  });
}

winnow_code winnow_read_options_set_lower_bound(winnow_read_options* options, const void* key,
                                                size_t key_size) {
  return Guard([&] { REQUIRED(options).value.lower_bound = BYTES(key, key_size); });
}

winnow_code winnow_read_options_set_upper_bound(winnow_read_options* options, const void* key,
                                                size_t key_size) {
  return Guard([&] { REQUIRED(options).value.upper_bound = BYTES(key, key_size); });
}

winnow_code winnow_read_options_set_prefix(winnow_read_options* options, const void* prefix,
                                           size_t prefix_size) {
  return Guard([&] { REQUIRED(options).value.prefix = BYTES(prefix, prefix_size); });
}

winnow_code winnow_read_options_set_keys_only(winnow_read_options* options, bool keys_only) {
  return SetField(options, &IteratorOptions::keys_only, keys_only);
}

winnow_code winnow_set_options_new(winnow_set_options** options) { return NewOptions(options); }

void winnow_set_options_free(winnow_set_options* options) { delete options; }

winnow_code winnow_set_options_set_ttl(winnow_set_options* options, int64_t micros) {
  return SetField(options, &SetOptions::ttl, DurationOf(micros));
}

winnow_code winnow_set_options_set_key_columns(winnow_set_options* options,
                                               const winnow_bytes* columns, size_t count) {
  return Guard([&] {
    const auto views = ViewsOf(ARRAY(columns, count), count);
    REQUIRED(options).value.key_rule.columns.emplace(views.begin(), views.end());
  });
}

winnow_code winnow_set_options_set_normalize(winnow_set_options* options, bool url,
                                             bool letter_case, bool space) {
  return Guard([&] { REQUIRED(options).value.key_rule.normalize = {url, letter_case, space}; });
}

winnow_code winnow_set_options_set_hash(winnow_set_options* options, bool hash) {
  return Guard([&] { REQUIRED(options).value.key_rule.hash = hash; });
}

winnow_code winnow_set_options_set_threshold(winnow_set_options* options, double threshold) {
  return Guard([&] { REQUIRED(options).value.key_rule.near = threshold; });
}

winnow_code winnow_set_options_set_rekey(winnow_set_options* options, bool rekey) {
  return SetField(options, &SetOptions::rekey, rekey);
}

winnow_code winnow_set_options_set_sync(winnow_set_options* options, bool sync) {
  return SetField(options, &SetOptions::sync, sync);
}

winnow_code winnow_set_options_set_create_if_missing(winnow_set_options* options, bool create) {
  return SetField(options, &SetOptions::create_if_missing, create);
}

}  // extern "C"
}  // namespace winnow::c
