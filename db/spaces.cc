#include "db/spaces.h"

#include <utility>

#include "db/db_parts.h"

namespace winnow {

Spaces::Spaces(const DB& db) : parts_(PartsOf(db)) {}

Spaces::~Spaces() {
  if (is_inherited()) Abandon(std::move(parts_));
}

const std::string& Spaces::path() const { return parts_->folder.path(); }
bool Spaces::is_read_only() const { return parts_->options.read_only; }
bool Spaces::is_inherited() const { return parts_->reader->is_inherited(); }

absl::Status Spaces::Find(const KeySpace& space, std::span<const std::string_view> keys,
                          size_t first_with_value, const ReadOptions& options,
                          OnFound on_found) const {
  const auto wants_value = [&](size_t index) { return index >= first_with_value; };
  const auto answer = [&](size_t index, const Lookup& lookup) {
    if (lookup.found()) on_found(index, lookup.value());
  };
  Reader& reader = *parts_->reader;
  if (keys.size() != 1) return reader.FindAll(&space, keys, options.snapshot, wants_value, answer);
  return reader.Find(space, keys.front(), options.snapshot, wants_value(0),
                     [&](const Lookup& lookup) { answer(0, lookup); });
}

std::unique_ptr<Iterator> Spaces::NewIterator(const KeySpace& space,
                                              const IteratorOptions& options) const {
  return parts_->reader->NewIterator(space, options);
}

absl::StatusOr<RangeEstimate> Spaces::EstimateRange(const KeySpace& space,
                                                    const KeyRange& range) const {
  return parts_->reader->EstimateRange(space, range);
}

absl::StatusOr<Explanation> Spaces::Explain(const KeySpace& space, std::string_view key,
                                            const ReadOptions& options) const {
  return parts_->reader->Explain(space, key, options.snapshot);
}

Snapshot Spaces::GetSnapshot() const { return SnapshotOf(*parts_); }

KeyMap Spaces::MapOf(const KeySpace& space) const {
  return {parts_->write_side->writer.reserved(), space};
}

absl::Status Spaces::Apply(const UpdateRequest& request, Update::Decide decide) const {
  return WithWriter(*parts_, [&](Writer& writer) { return writer.Apply(request, decide); });
}

absl::Status Spaces::Commit(ClaimId claim, const UpdateRequest& request,
                            Update::Decide decide) const {
  return WithWriter(*parts_, [&](Writer& writer) { return writer.Commit(claim, request, decide); });
}

absl::Status Spaces::Load(const LoadRequest& request) const {
  return WithWriter(*parts_, [&](Writer& writer) { return writer.Load(request); });
}

absl::Status Spaces::Write(const Changes& changes, bool sync) const {
  return WithWriter(*parts_,
                    [&](Writer&) { return parts_->write_side->queue.Write(changes, sync); });
}

absl::StatusOr<bool> Spaces::WriteIf(const KeySpace& space, const WriteBatch& batch,
                                     const WriteOptions& options) const {
  return WithWriter(*parts_, [&](Writer& writer) -> absl::StatusOr<bool> {
    WINNOW_ASSIGN_OR_RETURN(const auto outcome, writer.WriteIf(space, batch, options));
    return outcome.held;
  });
}

absl::Status Spaces::RunAlone(absl::FunctionRef<absl::Status()> action) const {
  return WithWriter(*parts_, [&](Writer& writer) { return writer.RunAlone(action); });
}

Sequence Spaces::last_sequence() const { return parts_->state->last_visible; }

bool Spaces::has_written_own_keys() const {
  return parts_->write_side && parts_->write_side->writer.has_written_own_keys();
}

bool Spaces::keeps_time() const { return parts_->state->clock.is_running(); }

Micros Spaces::Now() const {
  StoreClock& clock = parts_->state->clock;
  if (!clock.is_running()) clock.Start();
  return clock.Now();
}

OpenClaims& Spaces::claims() const { return *parts_->state->claims; }

}  // namespace winnow
