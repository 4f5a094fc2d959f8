#include "db/base/file_reaper.h"
#include "table/table_builder.h"
#include "tests/support/sim_file_system.h"
#include "tests/support/test_util.h"

namespace winnow::test {
namespace {

class Reaping : public testing::Test {
 protected:
  std::shared_ptr<const Table> NewTable(uint64_t number, bool is_listed) {
    TableBuilder builder(folder_.CreateFile(TableName(number)).value(), {1, number, 3}, {});
    EXPECT_OK(builder.Add({.key = "key", .sequence = 1}));
    EXPECT_OK(builder.Finish());
    return reaper_->Track(Table::Open(*files_, TableName(number)).value(),
                          {FileType::kTable, number}, is_listed);
  }

  const std::shared_ptr<SimFileSystem> files_ = std::make_shared<SimFileSystem>();
  const Folder folder_ = Folder::Open(files_, "/").value();
  const std::shared_ptr<FileReaper> reaper_ =
      std::make_shared<FileReaper>(folder_, std::make_shared<Bell>());
};

TEST_F(Reaping, AFileGoesAfterItsLastUserUnlessItIsListed) {
  NewTable(1, true);
  NewTable(2, false);
  reaper_->SetListed(NewTable(3, false).get(), true);
  std::shared_ptr<const Table> in_use = NewTable(4, true);
  reaper_->SetListed(in_use.get(), false);
  reaper_->RemoveDeadFiles();
  EXPECT_THAT(*folder_.List(), testing::ElementsAre(TableName(1), TableName(3), TableName(4)));
  in_use.reset();
  EXPECT_TRUE(files_->Exists(TableName(4)));
  reaper_->RemoveDeadFiles();
  EXPECT_FALSE(files_->Exists(TableName(4)));
}

TEST_F(Reaping, NothingGoesAfterStop) {
  std::shared_ptr<const Table> in_use = NewTable(1, false);
  reaper_->Stop();
  in_use.reset();
  reaper_->RemoveDeadFiles();
  EXPECT_TRUE(files_->Exists(TableName(1)));
}

}  // namespace
}  // namespace winnow::test
