// The C API's calls that open a store, keep it up, and read single keys.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "bindings/c/boundary.h"
#include "bindings/c/handles.h"
#include "bindings/common/check_open.h"

namespace winnow::c {
extern "C" {

winnow_code winnow_open(const char* path, const winnow_options* options, winnow_db** db) {
  return Guard([&] {
    auto& result = RESULT(db);
    result = new winnow_db{Check(DB::Open(&REQUIRED(path), options ? options->value : Options()))};
  });
}

winnow_code winnow_close(winnow_db* db) {
  return Guard([&] { Check(REQUIRED(db).value->Close()); });
}

void winnow_db_free(winnow_db* db) { delete db; }

winnow_code winnow_get(const winnow_db* db, const winnow_read_options* options, const void* key,
                       size_t key_size, char** value, size_t* value_size) {
  return Guard([&] {
    RESULT(value);
    RESULT(value_size);
    const auto copy = [&](std::string_view found) {
      *value = CopyOut(found);
      *value_size = found.size();
    };
    Check(REQUIRED(db).value->Read(BYTES(key, key_size), copy, OptionsOf(options)));
  });
}

winnow_code winnow_contains(const winnow_db* db, const winnow_read_options* options,
                            const void* key, size_t key_size, bool* found) {
  return Guard([&] {
    RESULT(found);
    *found = Check(REQUIRED(db).value->Contains(BYTES(key, key_size), OptionsOf(options)));
  });
}

winnow_code winnow_multi_get(const winnow_db* db, const winnow_read_options* options,
                             const winnow_bytes* keys, size_t count, char** values,
                             size_t* value_sizes) {
  return Guard([&] {
    std::fill_n(ARRAY(values, count), count, nullptr);
    std::fill_n(ARRAY(value_sizes, count), count, 0);
    std::vector<std::optional<std::string>> found;
    for (DB::GetResult& result :
         REQUIRED(db).value->MultiGet(ViewsOf(ARRAY(keys, count), count), OptionsOf(options))) {
      Check(result.status());
      found.push_back(*std::move(result));
    }
    CopyAllOut(found, values, value_sizes);
  });
}

winnow_code winnow_multi_contains(const winnow_db* db, const winnow_read_options* options,
                                  const winnow_bytes* keys, size_t count, bool* found) {
  return Guard([&] {
    ARRAY(found, count);
    const auto views = ViewsOf(ARRAY(keys, count), count);
    const auto flags = Check(REQUIRED(db).value->MultiContains(views, OptionsOf(options)));
    std::copy(flags.begin(), flags.end(), found);
  });
}

winnow_code winnow_get_expiry(const winnow_db* db, const winnow_read_options* options,
                              const void* key, size_t key_size, bool* found, int64_t* expiry) {
  return Guard([&] {
    RESULT(found);
    RESULT(expiry);
    const std::optional<absl::Time> time =
        Check(REQUIRED(db).value->GetExpiry(BYTES(key, key_size), OptionsOf(options)));
    *found = time.has_value();
    if (time) *expiry = absl::ToUnixMicros(*time);  // Saturates at WINNOW_FOREVER.
  });
}

winnow_code winnow_flush(winnow_db* db) {
  return Guard([&] { Check(REQUIRED(db).value->Flush()); });
}

winnow_code winnow_compact(winnow_db* db) {
  return Guard([&] { Check(REQUIRED(db).value->Compact()); });
}

winnow_code winnow_compact_range(winnow_db* db, const void* begin, size_t begin_size,
                                 const void* end, size_t end_size) {
  return Guard(
      [&] { Check(REQUIRED(db).value->Compact(BYTES(begin, begin_size), BYTES(end, end_size))); });
}

winnow_code winnow_wait_for_compaction(winnow_db* db) {
  return Guard([&] { Check(REQUIRED(db).value->WaitForCompaction()); });
}

winnow_code winnow_refresh(winnow_db* db) {
  return Guard([&] { Check(REQUIRED(db).value->Refresh()); });
}

winnow_code winnow_checkpoint(const winnow_db* db, const char* directory) {
  return Guard([&] { Check(REQUIRED(db).value->Checkpoint(&REQUIRED(directory))); });
}

winnow_code winnow_backup(const winnow_db* db, const char* repository, uint64_t* id) {
  return Guard([&] {
    RESULT(id);
    *id = Check(Backup(*REQUIRED(db).value, &REQUIRED(repository))).backup.id;
  });
}

winnow_code winnow_restore(const char* repository, const char* directory, uint64_t id) {
  return Guard([&] {
    const auto chosen = id == 0 ? std::nullopt : std::optional(id);
    Check(Restore(&REQUIRED(repository), &REQUIRED(directory), chosen));
  });
}

winnow_code winnow_estimate_range(const winnow_db* db, const void* begin, size_t begin_size,
                                  const void* end, size_t end_size, uint64_t* keys,
                                  uint64_t* bytes) {
  return Guard([&] {
    RESULT(keys);
    RESULT(bytes);
    const RangeEstimate estimate =
        Check(REQUIRED(db).value->EstimateRange(BYTES(begin, begin_size), BYTES(end, end_size)));
    *keys = estimate.keys;
    *bytes = estimate.bytes;
  });
}

winnow_code winnow_statistics(const winnow_db* db, winnow_statistic_visitor visit, void* context) {
  return Guard([&] {
    if (visit == nullptr) FailOnNull("visit");
    Check(bindings::CheckOpen(*REQUIRED(db).value));
    const auto visit_all = [&](const auto& numbers, int run) {
      for (const Statistic& each : StatisticsOf(numbers)) {
        const auto as_double = [](auto number) { return static_cast<double>(number); };
        visit(each.name.data(), run, std::visit(as_double, each.value), context);
      }
    };
    const Stats stats = db->value->GetStats();
    visit_all(stats, -1);
    for (const LevelStats& run : stats.levels) visit_all(run, run.level);
  });
}

winnow_code winnow_metrics(const winnow_db* db, char** text) {
  return Guard([&] {
    RESULT(text);
    Check(bindings::CheckOpen(*REQUIRED(db).value));
    *text = CopyOut(ToPrometheus(db->value->GetStats()));
  });
}

}  // extern "C"
}  // namespace winnow::c
