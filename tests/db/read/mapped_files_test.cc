#include <atomic>
#include <string>
#include <thread>
#include <utility>

#include "table/file_header.h"
#include "tests/db/format/padded_log.h"
#include "tests/fixture/store_fixture.h"
#include "winnow/verify.h"

namespace winnow::test {
namespace {

class MappedFiles : public StoreFixture {
 protected:
  MappedFiles() { files_->AllowMappings(); }
};

TEST_F(MappedFiles, ALookupMakesNoCallToTheFileSystem) {
  Open();
  Need(FillTable(0, 1000));
  const uint64_t calls = files_->Count(FileCall::kAny);
  for (const auto& [key, stored] : acknowledged_) ASSERT_EQ(Get(key), stored.value);
  EXPECT_EQ(files_->Count(FileCall::kAny), calls);
}

TEST_F(MappedFiles, ChecksumsAreStillVerified) {
  Open();
  Need(FillTable(0, 1000));
  db_.reset();
  FlipBit(NamesEndingIn(".sst").front(), kFileHeaderBytes + 10);
  Open();
  EXPECT_ERROR(db_->Get(NumberedKey(0)), kDataLoss, ".sst");
}

TEST_F(MappedFiles, ZerosInAMappingAreNoAnswer) {
  Open();
  Need(FillTable(0, 2000));
  for (const uint64_t offset : {3000, 0}) {
    files_->ZeroMappings(".sst", offset);
    EXPECT_TRUE(HoldsAcknowledged());
  }
  files_->FailAll(FileCall::kRead);
  EXPECT_ERROR(db_->Get(NumberedKey(7)), kInternal, "Input/output error");
}

TEST_F(MappedFiles, AreNotUsedIfTheOptionsSaySo) {
  options_.map_files = false;
  Open();
  Need(FillTable(0, 10));
  const uint64_t reads = files_->Count(FileCall::kRead);
  EXPECT_NE(Get(NumberedKey(7)), kAbsent);
  EXPECT_EQ(files_->Count(FileCall::kRead), reads + 1);
}

TEST_F(MappedFiles, PaddingIsNoLossToOpenVerifyOrRepair) {
  Open();
  Need(Fill(0, 100));
  Kill();
  const std::string log = PathOf(NamesEndingIn(".log").back());
  files_->SetContents(
      log, Padded(files_->Contents(log), UncheckedFileId(files_->Contents(log)).identity));
  const Image image = TakeImage();
  EXPECT_TRUE(Need(VerifyIn(NewEnvironment(), kStore)).ok());
  Open();
  EXPECT_TRUE(HoldsAcknowledged());
  EXPECT_THAT(EventsOf(Event::Kind::kRecoveryLoss), testing::IsEmpty());

  Restore(image);
  files_->Erase(PathOf("MANIFEST"));
  for (const auto& loss : Need(RepairIn(NewEnvironment(), kStore)).lost) {
    EXPECT_THAT(loss.reason, testing::Not(testing::HasSubstr(".log")));
  }
  Open();
  EXPECT_TRUE(HoldsAcknowledged());
}

TEST_F(MappedFiles, AReaderTakesNoRecordThatIsNewerThanItsPictureOfTheValueFile) {
  options_.large_value_bytes = 100;
  Open();
  Need(Fill(0, 3, 200, {.sync = true}));
  const Contents before = acknowledged_;
  bool has_value_file = false;
  bool has_written = false;
  files_->SetHook([&](const FileCall& call) {
    has_value_file |= call.kind == FileCall::kOpenFile && call.path.ends_with(".val");
    if (has_value_file && call.kind == FileCall::kRead && call.path.ends_with(".log") &&
        !std::exchange(has_written, true)) {
      Need(Fill(3, 6, 200, {.sync = true}));
    }
    return std::nullopt;
  });
  const auto reader = OpenIn({.files = files_, .clock = clock_}, kStore, {.read_only = true});
  files_->ClearFaults();
  ASSERT_OK(reader);
  EXPECT_TRUE(has_written);
  EXPECT_TRUE(Holds(**reader, before));
  ASSERT_OK((*reader)->Refresh());
  EXPECT_TRUE(Holds(**reader, acknowledged_));
}

TEST(RealMappedFiles, ConcurrentReadersSeeAPrefixOfTheWritesAndNoDamage) {
  constexpr uint64_t kKeys = 6000;
  const TempDirectory folder;
  const auto value_of = [](uint64_t i) { return Noise(i, i % 50 == 0 ? 5000 : i % 200); };
  const auto writer = Need(DB::Open(folder.path(), {.write_buffer_size = 512 << 10}));
  std::atomic<uint64_t> written = 0;
  const std::jthread writing([&] {
    for (; written < kKeys; ++written) {
      EXPECT_OK(writer->Put(NumberKey(written), value_of(written), {.sync = written % 199 == 0}));
    }
  });
  const auto on_event = [](const Event& event) { EXPECT_OK(event.status); };
  const auto reader = Need(DB::Open(folder.path(), {.read_only = true, .on_event = on_event}));
  for (uint64_t seen = 0; seen < kKeys;) {
    const uint64_t least = written;
    ASSERT_OK(reader->Refresh());
    const auto at = reader->NewIterator();
    for (at->Seek(NumberKey(seen)); at->Valid(); at->Next(), ++seen) {
      ASSERT_EQ(at->key(), NumberKey(seen));
      ASSERT_EQ(at->value(), value_of(seen));
    }
    ASSERT_OK(at->status());
    ASSERT_GE(seen, least);
  }
  EXPECT_TRUE(Need(Verify(folder.path())).ok());
}

}  // namespace
}  // namespace winnow::test
