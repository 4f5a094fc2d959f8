// A log is either refused, or gives records that a memtable takes and finds again.
#include <cstdlib>

#include "db/format/log.h"
#include "db/memtable/memtable.h"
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
  return {body.append(BatchAccess::ChangesOf(batch).encoded)};
}

// Each piece of the input makes one record, which is sealed unless it is chosen to be torn.
std::string MakeLog(Decoder input) {
  static const std::vector<std::string> bodies = ValidBodies();
  const uint32_t version = 1 + input.Fixed<uint8_t>() % 2;
  std::string log = EncodeFileHeader(FileType::kLog, kLogId, 0, version);
  while (!input.empty()) {
    const bool torn = input.Fixed<uint8_t>() % 8 == 7;
    const size_t size = input.Fixed<uint8_t>();
    const size_t offset = log.size();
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
  if (end + contents->dropped_bytes != log.size()) std::abort();
  return 0;
}
