#include "db/values/value_record.h"

#include "db/format/log.h"
#include "util/coding.h"

namespace winnow {

void AppendValueRecord(std::string& out, const ValueRecord& record, uint64_t identity,
                       uint64_t offset) {
  const Entry& entry = record.entry;
  const size_t start = out.size();
  out.append(kRecordHeaderBytes, '\0');
  AppendVarint(out, TagOf(entry));
  if (IsExpiring(entry.kind)) AppendFixed(out, entry.expiry);
  if (entry.claim != 0) AppendVarint(out, entry.claim);
  AppendSized(out, entry.key);
  AppendFixed(out, record.value.compression);
  out.append(record.value.bytes);
  SealRecord(std::span(out).subspan(start), identity, offset);
}

std::optional<ValueRecord> ParseValueRecord(std::string_view bytes, uint64_t identity,
                                            uint64_t offset) {
  const std::optional<std::string_view> body = RecordBody(bytes, identity, offset);
  if (!body || kRecordHeaderBytes + body->size() != bytes.size()) return std::nullopt;

  Decoder in(*body);
  const uint64_t tag = in.Varint();
  Entry entry = {.sequence = TagSequence(tag), .kind = TagKind(tag)};
  if (IsExpiring(entry.kind)) entry.expiry = in.Fixed<Micros>();
  if ((tag & kClaimedBit) != 0) entry.claim = DecodeClaim(in, entry.kind);
  entry.key = in.Sized();
  const PackedBytes value = {in.Fixed<Compression>(), in.rest()};
  if (!in.ok() || !IsLarge(entry.kind) || entry.sequence == 0 ||
      entry.key.size() > kMaxStoredKeyBytes || !IsKnownCompression(value.compression)) {
    return std::nullopt;
  }
  return ValueRecord{entry, value};
}

}  // namespace winnow
