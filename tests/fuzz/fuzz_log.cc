// A log is either refused, or gives records that a memtable takes and finds again.
#include <cstdlib>

#include "db/format/log.h"
#include "db/format/log_padding.h"
#include "db/memtable/memtable.h"
#include "table/value_address.h"
#include "tests/fuzz/edit_bytes.h"

namespace winnow {
namespace {

constexpr FileId kLogId = {1, 2, 3};

std::vector<std::string> ValidBodies() {
  WriteBatch batch;
  batch.Put("key", "value");
  batch.Delete("");
  batch.PutUntil("expiring", "", absl::FromUnixSeconds(1));
  batch.DeleteRange("a", "z");
  std::string body;
  AppendVarint(body, kFileHeaderBytes);
  AppendVarint(body, 1);
  std::string large = body;
  const std::string address = ValueAddress{kLogId.number, kFileHeaderBytes, 5000}.Encode();
  AppendChange(large, {"large", address, 0, EntryKind::kLargePut});
  AppendChange(large, {"expiring", address, 0, EntryKind::kExpiringLargePut, 1'000'000});
  Entry claimed = PutExpiringAt("claimed", "", 1'000'000);
  claimed.claim = 1;
  AppendChange(large, claimed);
  return {body.append(BatchAccess::ChangesOf(batch).encoded), large};
}

std::string PaddingAt(size_t offset, size_t size) {
  std::string padding(size + 8 - (offset + size) % 8, '\0');
  FillWithPadding(padding, kLogId.identity, offset);
  return padding.substr(0, size);
}

// Each piece of the input makes a sealed record, a torn one, or some padding.
std::string MakeLog(Decoder input) {
  static const std::vector<std::string> bodies = ValidBodies();
  const uint32_t version = 1 + input.Fixed<uint8_t>() % kFormatVersion;
  std::string log = EncodeFileHeader(FileType::kLog, kLogId, version);
  while (!input.empty()) {
    const int choice = input.Fixed<uint8_t>() % 8;
    const size_t size = input.Fixed<uint8_t>();
    const size_t offset = log.size();
    if (choice == 6) {
      log += PaddingAt(offset, size);
      continue;
    }
    const bool torn = choice == 7;
    if (!torn) log.append(kRecordHeaderBytes, '\0');
    log += test::EditedBytes(bodies, Decoder(input.Bytes(std::min(size, input.remaining()))));
    if (!torn) SealRecord(std::span(log).subspan(offset), kLogId.identity, offset);
  }
  return log;
}

void Replay(const LogRecord& record) {
  const auto memtable = Memtable::Create(0, Memtable::RoomFor(record.changes)).value();
  memtable->Apply(record.changes, record.first_sequence);
  ForEachChange(record.changes.encoded, record.first_sequence, [&](const Entry& change) {
    if (change.kind == EntryKind::kRangeDelete) return;
    Entry found;
    if (memtable->Find(change.key, change.sequence, found) != Match::kFound ||
        found.value != change.value || found.kind != change.kind) {
      std::abort();
    }
  });
}

}  // namespace
}  // namespace winnow

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  winnow::Decoder input({reinterpret_cast<const char*>(data), size});
  const auto closed_bytes = input.Fixed<uint16_t>();
  const std::string log = winnow::MakeLog(input);
  winnow::ParseLog(log, winnow::kLogId, closed_bytes, closed_bytes % 2 == 0).IgnoreError();
  const auto contents = winnow::ParseLog(log, winnow::kLogId, std::nullopt, true);
  if (!contents.ok()) return 0;
  uint64_t end = winnow::kFileHeaderBytes;
  for (const winnow::LogRecord& record : contents->records) {
    if (std::exchange(end, record.end) != record.offset) std::abort();
    winnow::Replay(record);
  }
  const std::string tail = log.substr(end);
  const bool is_padding = tail == winnow::PaddingAt(end, tail.size());
  if (contents->dropped_bytes != (is_padding ? 0 : tail.size())) std::abort();
  return 0;
}
