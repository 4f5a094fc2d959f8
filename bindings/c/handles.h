// What the C API's opaque handles hold.
#pragma once

#include <cstdint>
#include <memory>

#include "bindings/c/boundary.h"
#include "winnow/c.h"
#include "winnow/db.h"
#include "winnow/frontier.h"
#include "winnow/near_set.h"
#include "winnow/set.h"

struct winnow_db {
  std::unique_ptr<winnow::DB> value;
};

struct winnow_options {
  winnow::Options value;
};

struct winnow_write_options {
  winnow::WriteOptions value;
};

struct winnow_snapshot {
  std::shared_ptr<const winnow::Snapshot> value;
};

struct winnow_read_options {
  winnow::IteratorOptions value;
  std::shared_ptr<const winnow::Snapshot> snapshot;  // What `value.snapshot` points to.
};

struct winnow_batch {
  winnow::WriteBatch value;
};

struct winnow_transaction {
  winnow::Transaction& value;
};

struct winnow_loader {
  winnow::Loader& value;
};

struct winnow_iterator {
  std::unique_ptr<winnow::Iterator> value;
};

struct winnow_filter {
  winnow::AnyFilter value;
};

struct winnow_set_options {
  winnow::SetOptions value;
};

struct winnow_set {
  winnow::Set value;
};

struct winnow_near_set {
  winnow::NearSet value;
};

struct winnow_claim {
  winnow::Claim value;
};

struct winnow_frontier_options {
  winnow::FrontierOptions value;
};

struct winnow_frontier {
  winnow::Frontier value;
};

struct winnow_task {
  winnow::Task value;
  winnow::Frontier frontier;
};

namespace winnow::c {

inline WriteOptions OptionsOf(const winnow_write_options* options) {
  return options == nullptr ? WriteOptions() : options->value;
}

inline ReadOptions OptionsOf(const winnow_read_options* options) {
  return {.snapshot = options == nullptr ? nullptr : options->value.snapshot};
}

inline AddOptions AddOptionsOf(int64_t ttl) {
  return ttl == WINNOW_TTL_OF_SET ? AddOptions() : AddOptions{DurationOf(ttl)};
}

}  // namespace winnow::c
