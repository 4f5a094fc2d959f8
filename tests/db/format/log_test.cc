#include "db/format/log.h"
#include "db/format/file_names.h"
#include "db/format/log_padding.h"
#include "db/log/log_writer.h"
#include "tests/db/format/padded_log.h"
#include "tests/support/sim_file_system.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

TEST(LogReading, TellsATornTailFromDamage) {
  const auto files = std::make_shared<SimFileSystem>();
  const FileId id = {1, 2, 3};
  ASSERT_OK_AND_ASSIGN(const auto log, LogWriter::Create(Folder::Open(files, "/").value(), id));
  WriteBatch batch;
  batch.Put("key", "value");
  const Changes changes[] = {BatchAccess::ChangesOf(batch)};
  std::vector<uint64_t> starts;
  for (Sequence sequence = 1; sequence <= 4; ++sequence) {
    starts.push_back(log->size());
    ASSERT_OK(log->Append(sequence, changes));
    if (sequence == 2) ASSERT_OK(log->Sync());
  }
  const auto parse_with_damage = [&](size_t record, std::optional<uint64_t> closed_bytes) {
    std::string bytes = files->Contents(LogName(id.number));
    bytes[starts[record] + 5] ^= 1;
    return ParseLog(bytes, id, closed_bytes, /*is_newest=*/true);
  };
  EXPECT_ERROR(parse_with_damage(1, {}), kDataLoss, Cat("offset ", starts[1]));
  EXPECT_EQ(parse_with_damage(2, {})->records.size(), 2);
  EXPECT_TRUE(parse_with_damage(2, {})->dropped_records);
  EXPECT_FALSE(parse_with_damage(3, {})->dropped_records);
  EXPECT_ERROR(parse_with_damage(3, log->size()), kDataLoss, Cat("offset ", starts[3]));
}

// One record in 256 ends in the byte that it replaced.
TEST(LogReading, LeavesOutPaddingButNoByteOfARecord) {
  const auto files = std::make_shared<SimFileSystem>();
  const Folder folder = Folder::Open(files, "/").value();
  const FileId id = {1, 2, 3};
  ASSERT_OK_AND_ASSIGN(const auto log, LogWriter::Create(folder, id));
  for (Sequence sequence = 1; sequence <= 300; ++sequence) {
    std::string value(sequence % 100 == 0 ? 20'000 : sequence % 23, 'v');
    WriteBatch batch;
    batch.Put("key", value);
    // Where the record ends if its header has these sizes, which it has for the first hundred.
    const uint64_t end = log->size() + kRecordHeaderBytes + 2 + batch.size_bytes();
    std::string padding(end + 8 - end % 8, '\0');
    FillWithPadding(padding, id.identity, 0);
    const size_t same = std::min<size_t>(value.size(), 7);
    batch.Clear();
    batch.Put("key", value.replace(value.size() - same, same, padding, end - same, same));
    ASSERT_OK(log->Append(sequence, std::array{BatchAccess::ChangesOf(batch)}));

    const std::string padded = Padded(files->Contents(LogName(id.number)), id.identity);
    files->SetContents(LogName(9), padded);
    ASSERT_OK_AND_ASSIGN(const OpenedLog opened, OpenedLog::Open(folder, {9, id.identity}));
    ASSERT_GE(opened.size(), log->size());
    ASSERT_LT(opened.size(), log->size() + 16);
    for (const std::string& bytes : {*opened.ReadFrom(0), padded}) {
      ASSERT_OK_AND_ASSIGN(const LogContents contents, ParseLog(bytes, id, {}, true));
      ASSERT_EQ(contents.records.size(), sequence);
      ASSERT_EQ(contents.dropped_bytes, 0);
    }
  }
}

TEST(LogReading, DropsAllOfATailUnlessAllOfItIsPadding) {
  const FileId id = {1, 2, 3};
  std::string padding(24, '\0');
  FillWithPadding(padding, id.identity, kFileHeaderBytes);
  for (size_t size = 1; size <= padding.size(); ++size) {
    const std::string padded = EncodeFileHeader(FileType::kLog, id) + padding.substr(0, size);
    EXPECT_EQ(ParseLog(padded, id, {}, true).value().dropped_bytes, 0) << size;
    for (size_t at = kFileHeaderBytes; at < padded.size(); ++at) {
      std::string torn = padded;
      torn[at] ^= 1;
      EXPECT_EQ(ParseLog(torn, id, {}, true).value().dropped_bytes, size) << at;
    }
  }
}

TEST(LogReading, CallsItDamageIfASyncedRecordIsPaddingAgain) {
  const auto files = std::make_shared<SimFileSystem>();
  const FileId id = {1, 2, 3};
  ASSERT_OK_AND_ASSIGN(const auto log, LogWriter::Create(Folder::Open(files, "/").value(), id));
  WriteBatch batch;
  batch.Put("key", std::string(100, 'v'));
  for (Sequence sequence = 1; sequence <= 2; ++sequence) {
    ASSERT_OK(log->Append(sequence, std::array{BatchAccess::ChangesOf(batch)}));
    ASSERT_OK(log->Sync());
  }
  std::string bytes = files->Contents(LogName(id.number));
  FillWithPadding(std::span(bytes).subspan(kFileHeaderBytes, 64), id.identity, kFileHeaderBytes);
  EXPECT_ERROR(ParseLog(bytes, id, {}, true), kDataLoss, Cat("offset ", kFileHeaderBytes));
}

TEST(LogReading, RefusesARecordWhoseSequenceIsZero) {
  const auto files = std::make_shared<SimFileSystem>();
  const FileId id = {1, 2, 3};
  ASSERT_OK_AND_ASSIGN(const auto log, LogWriter::Create(Folder::Open(files, "/").value(), id));
  WriteBatch batch;
  batch.Put("key", "value");
  const Changes changes[] = {BatchAccess::ChangesOf(batch)};
  ASSERT_OK(log->Append(0, changes));
  EXPECT_ERROR(ParseLog(files->Contents(LogName(id.number)), id, log->size(), /*is_newest=*/true),
               kDataLoss, Cat("offset ", kFileHeaderBytes));
}

TEST(LogReading, FindsAGapOrARepeatInTheSequences) {
  const auto record = [](Sequence first) {
    return LogRecord{.offset = 100 * first, .first_sequence = first, .changes = {.count = 2}};
  };
  EXPECT_OK(CheckSequences(std::vector{record(5), record(7)}, 4));
  EXPECT_ERROR(CheckSequences(std::vector{record(5), record(7)}, 3), kDataLoss, "offset 500");
  EXPECT_ERROR(CheckSequences(std::vector{record(5), record(6)}, 4), kDataLoss, "offset 600");
}

}  // namespace
}  // namespace winnow::test
