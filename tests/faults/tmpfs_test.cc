// A real file system that is small, or read-only. Each test mounts its own, where only its child
// process sees it, and is skipped if that is not allowed.
#include <sched.h>
#include <sys/mount.h>

#include <filesystem>
#include <fstream>
#include <iostream>

#include "tests/faults/child_process.h"
#include "tests/fixture/store_fixture.h"

namespace winnow::test {
namespace {

bool EnterPrivateMountNamespace() {
  if (unshare(CLONE_NEWNS) != 0) {
    const std::string user = Cat("0 ", getuid(), " 1");
    const std::string group = Cat("0 ", getgid(), " 1");
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) return false;
    std::ofstream("/proc/self/setgroups") << "deny";
    if (!(std::ofstream("/proc/self/uid_map") << user << std::flush)) return false;
    if (!(std::ofstream("/proc/self/gid_map") << group << std::flush)) return false;
  }
  return mount("none", "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0;
}

void RunOnTmpfs(void (*body)(const std::string& root)) {
  const TempDirectory directory;
  ChildProcess child([&](auto&) {
    if (!EnterPrivateMountNamespace() ||
        mount("tmpfs", directory.path().c_str(), "tmpfs", 0, "size=8m") != 0) {
      GTEST_SKIP();
    }
    body(directory.path());
  });
  if (child.Wait() == ChildProcess::kSkipped) GTEST_SKIP() << "cannot mount a tmpfs";
  EXPECT_EQ(child.Wait(), 0);
}

absl::Status PutNext(DB& db, Contents& acknowledged) {
  const std::string key = Cat(SimRandom(acknowledged.size()).Next());
  const std::string value = key + std::string(500, 'v');
  WINNOW_RETURN_IF_ERROR(db.Put(key, value));
  acknowledged[key] = {value};
  return absl::OkStatus();
}

void FillUpAndMakeRoom(const std::string& root) {
  const Options options = {.write_buffer_size = 64 << 10, .compression = Compression::kNone};
  ASSERT_OK(WriteSyncedFile(*PosixFileSystem(), root + "/ballast", std::string(7 << 20, 'x')));
  ASSERT_OK_AND_ASSIGN(auto db, DB::Open(root + "/store", options));
  Contents acknowledged;
  for (int failures = 0; failures < 200;) {
    const absl::Status status = PutNext(*db, acknowledged);
    if (status.ok()) continue;
    ++failures;
    ASSERT_TRUE(IsError(status, absl::StatusCode::kResourceExhausted, root));
    absl::SleepFor(absl::Milliseconds(1));
  }
  EXPECT_GT(acknowledged.size(), 500);
  EXPECT_TRUE(Holds(*db, acknowledged));

  std::filesystem::remove(root + "/ballast");
  const absl::Time space_returned = absl::Now();
  for (const size_t goal = acknowledged.size() + 500; acknowledged.size() < goal;) {
    if (PutNext(*db, acknowledged).ok()) continue;
    ASSERT_LT(absl::Now() - space_returned, absl::Seconds(10));
    absl::SleepFor(absl::Milliseconds(1));
  }
  std::cout << "500 more writes were done " << absl::Now() - space_returned
            << " after space returned" << std::endl;
  ASSERT_OK(db->Close());
  ASSERT_OK_AND_ASSIGN(db, DB::Open(root + "/store", options));
  EXPECT_TRUE(Holds(*db, acknowledged));
}

TEST(Tmpfs, WhenItFillsReadsGoOnAndWritesResumeWithNothingLost) { RunOnTmpfs(FillUpAndMakeRoom); }

void ReadAfterRemountingReadOnly(const std::string& root) {
  Contents acknowledged;
  {
    ASSERT_OK_AND_ASSIGN(const auto db, DB::Open(root, {.write_buffer_size = 64 << 10}));
    while (acknowledged.size() < 500) ASSERT_OK(PutNext(*db, acknowledged));
  }
  ASSERT_EQ(mount("tmpfs", root.c_str(), "tmpfs", MS_REMOUNT | MS_RDONLY, nullptr), 0);
  EXPECT_ERROR(DB::Open(root), kPermissionDenied, root);
  ASSERT_OK_AND_ASSIGN(const auto db, DB::Open(root, {.read_only = true}));
  EXPECT_TRUE(Holds(*db, acknowledged));

  // Hard links cannot cross file systems, so this copies.
  const TempDirectory elsewhere;
  ASSERT_OK(db->Checkpoint(elsewhere / "backup"));
  ASSERT_OK_AND_ASSIGN(const auto backup, DB::Open(elsewhere / "backup"));
  EXPECT_TRUE(Holds(*backup, acknowledged));
}

TEST(Tmpfs, WhenItIsReadOnlyAStoreCanBeReadAndCopied) { RunOnTmpfs(ReadAfterRemountingReadOnly); }

}  // namespace
}  // namespace winnow::test
