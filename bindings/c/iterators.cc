// The C API's snapshots and iterators.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "bindings/c/boundary.h"
#include "bindings/c/handles.h"
#include "bindings/common/check_open.h"

namespace winnow::c {
namespace {

template <typename Step>
winnow_code MoveIterator(winnow_iterator* iterator, const Step& step) {
  return Guard([&] {
    step(*REQUIRED(iterator).value);
    if (!iterator->value->Valid()) Check(iterator->value->status());
  });
}

template <typename Keys>
winnow_iterator* NewIteratorOf(const Keys& keys, const winnow_read_options* options) {
  auto made = keys.NewIterator(options ? options->value : IteratorOptions());
  Check(made->status());
  return new winnow_iterator{std::move(made)};
}

winnow_bytes BytesOf(std::string_view view) {
  return {view.empty() ? "" : view.data(), view.size()};
}

}  // namespace

extern "C" {

winnow_code winnow_snapshot_new(const winnow_db* db, winnow_snapshot** snapshot) {
  return Guard([&] {
    RESULT(snapshot);
    Check(bindings::CheckOpen(*REQUIRED(db).value));
    *snapshot = new winnow_snapshot{std::make_shared<Snapshot>(db->value->GetSnapshot())};
  });
}

void winnow_snapshot_free(winnow_snapshot* snapshot) { delete snapshot; }

winnow_code winnow_iterator_new(const winnow_db* db, const winnow_read_options* options,
                                winnow_iterator** iterator) {
  return Guard([&] {
    RESULT(iterator);
    *iterator = NewIteratorOf(*REQUIRED(db).value, options);
  });
}

winnow_code winnow_set_iterator_new(const winnow_set* set, const winnow_read_options* options,
                                    winnow_iterator** iterator) {
  return Guard([&] {
    RESULT(iterator);
    *iterator = NewIteratorOf(REQUIRED(set).value, options);
  });
}

void winnow_iterator_free(winnow_iterator* iterator) { delete iterator; }

winnow_code winnow_iterator_seek(winnow_iterator* iterator, const void* key, size_t key_size) {
  return MoveIterator(iterator, [&](Iterator& moved) { moved.Seek(BYTES(key, key_size)); });
}

winnow_code winnow_iterator_seek_for_prev(winnow_iterator* iterator, const void* key,
                                          size_t key_size) {
  return MoveIterator(iterator, [&](Iterator& moved) { moved.SeekForPrev(BYTES(key, key_size)); });
}

winnow_code winnow_iterator_seek_to_first(winnow_iterator* iterator) {
  return MoveIterator(iterator, [](Iterator& moved) { moved.SeekToFirst(); });
}

winnow_code winnow_iterator_seek_to_last(winnow_iterator* iterator) {
  return MoveIterator(iterator, [](Iterator& moved) { moved.SeekToLast(); });
}

winnow_code winnow_iterator_next(winnow_iterator* iterator) {
  return MoveIterator(iterator, [](Iterator& moved) { moved.Next(); });
}

winnow_code winnow_iterator_prev(winnow_iterator* iterator) {
  return MoveIterator(iterator, [](Iterator& moved) { moved.Prev(); });
}

bool winnow_iterator_valid(const winnow_iterator* iterator) {
  return iterator != nullptr && iterator->value->Valid();
}

winnow_code winnow_iterator_status(const winnow_iterator* iterator) {
  return Guard([&] { Check(REQUIRED(iterator).value->status()); });
}

winnow_bytes winnow_iterator_key(const winnow_iterator* iterator) {
  return BytesOf(iterator == nullptr ? "" : iterator->value->key());
}

winnow_bytes winnow_iterator_value(const winnow_iterator* iterator) {
  return BytesOf(iterator == nullptr ? "" : iterator->value->value());
}

int64_t winnow_iterator_expiry(const winnow_iterator* iterator) {
  if (!winnow_iterator_valid(iterator)) return 0;
  return absl::ToUnixMicros(iterator->value->expiry().value_or(absl::InfiniteFuture()));
}

}  // extern "C"
}  // namespace winnow::c
