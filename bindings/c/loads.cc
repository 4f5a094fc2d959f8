// The C API's bulk loads.
#include <cstddef>
#include <cstdint>

#include "bindings/c/boundary.h"
#include "bindings/c/handles.h"

namespace winnow::c {
namespace {

// Calls `load(LoadSource)`.
template <typename Load>
winnow_code LoadFrom(winnow_load_source source, void* context, const Load& load) {
  winnow_code source_code = WINNOW_OK;
  const winnow_code code = Guard([&] {
    if (source == nullptr) FailOnNull("source");
    const absl::Status status = load([&](Loader& loader) {
      winnow_loader handle = {loader};
      Report(WINNOW_OK, "the load's source gave up");  // Unless a call in it says more.
      source_code = source(&handle, context);
      return source_code == WINNOW_OK ? absl::OkStatus() : absl::CancelledError();
    });
    if (source_code == WINNOW_OK) Check(status);
  });
  return source_code == WINNOW_OK ? code : source_code;
}

}  // namespace

extern "C" {

winnow_code winnow_load(winnow_db* db, const winnow_write_options* options,
                        winnow_load_source source, void* context) {
  return LoadFrom(source, context, [&](LoadSource puts) {
    return REQUIRED(db).value->Load(puts, OptionsOf(options).ttl);
  });
}

winnow_code winnow_set_load(winnow_set* set, int64_t ttl, winnow_load_source source,
                            void* context) {
  return LoadFrom(source, context, [&](LoadSource puts) {
    return REQUIRED(set).value.Load(puts, AddOptionsOf(ttl));
  });
}

winnow_code winnow_loader_put(winnow_loader* loader, const void* key, size_t key_size,
                              const void* value, size_t value_size) {
  return Guard(
      [&] { Check(REQUIRED(loader).value.Put(BYTES(key, key_size), BYTES(value, value_size))); });
}

}  // extern "C"
}  // namespace winnow::c
