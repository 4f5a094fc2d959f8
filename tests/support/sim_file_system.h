// A file system in memory that can count calls, fail them, fill up, and crash.
//
//   files->FailNth(FileCall::kSyncFile, 1, {.error_number = EIO}, ".log");
//   ...
//   files->LosePower(seed);  // Or Kill(). Every call now fails, so the store can be destroyed
//   db.reset();              // without touching the disk.
//   files->Restart();
#pragma once

#include <cerrno>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tests/support/sim_disk.h"
#include "util/file_system.h"

namespace winnow::test {

struct FileCall {
  enum Kind {
    kOpenFile,
    kCreateFile,
    kOpenDirectory,
    kCreateDirectory,
    kList,
    kRemove,
    kRename,
    kLink,
    kRead,
    kSize,
    kAppend,
    kSyncFile,
    kSyncDirectory,
    kLock,
    kStore,  // Through a mapping, which is no system call. After one fails, so do all of that
             // mapping.
    kAny,    // Only for choosing calls.
  };

  Kind kind = kAny;
  std::string_view path = {};  // The new name for a rename or link; as opened for an open file.
  uint64_t offset = 0;         // Of a read, an append or a store.
  uint64_t bytes = 0;          // Likewise.
};

// The name of a kind of call, as in "cannot sync".
std::string_view NameOf(FileCall::Kind kind);

// How a call fails. After a failed sync of a file its unsynced bytes stay readable, but never reach
// the disk.
struct Fault {
  int error_number = EIO;
  // How much of an append is written first.
  uint64_t bytes_written = 0;
  // Whether a rename happens although it reports the error.
  bool renames_anyway = false;
};

struct TracedRead {
  std::string path;
  uint64_t offset = 0;
  uint64_t bytes = 0;
};

// Thread-safe. It starts with an empty root, where relative paths begin too. Open files may
// outlive it.
class SimFileSystem final : public FileSystem {
 public:
  // Runs before each call and under no lock, so it may crash the file system, use it, or block.
  using Hook = std::function<std::optional<Fault>(const FileCall&)>;
  static constexpr uint64_t kUnlimited = std::numeric_limits<uint64_t>::max();

  SimFileSystem();
  // The same machine as another process has it, which can be killed by itself. `wait` is called in
  // place of each wait on shared memory.
  std::shared_ptr<SimFileSystem> NewProcess(std::function<void(absl::Duration)> wait);

  absl::StatusOr<std::unique_ptr<ReadableFile>> OpenFile(const Path& path) override;
  absl::StatusOr<std::unique_ptr<NewFile>> CreateFile(const Path& path) override;
  absl::StatusOr<std::unique_ptr<NewFile>> ReopenFile(const Path& path) override;
  absl::StatusOr<std::unique_ptr<SharedFile>> OpenShared(const Path& path, uint64_t bytes) override;
  absl::StatusOr<std::unique_ptr<Directory>> OpenDirectory(const Path& path) override;
  absl::Status CreateDirectory(const Path& path) override;
  absl::StatusOr<std::vector<std::string>> List(const Path& path) override;
  absl::Status Remove(const Path& path) override;
  absl::Status Rename(const Path& from, const Path& to) override;
  absl::Status Link(const Path& from, const Path& to) override;
  absl::StatusOr<std::unique_ptr<FileLock>> Lock(const Path& path, LockMode mode) override;
  absl::Status Allocate(const Path& path, uint64_t bytes) override;
  // These three are no calls.
  absl::StatusOr<uint64_t> FreeBytes(Directory& directory) override;
  absl::StatusOr<mode_t> Permissions(const Path& /*path*/) override { return kAllPermissions; }
  uint64_t BootId() override;
  uint64_t DescriptorLimit() override;

  // The process dies, and all that it wrote is kept. Its locks are released, its open files fail
  // for ever, and every other call fails until Restart. The machine's first process takes all the
  // others with it, and only it can restart.
  void Kill();
  // Kill, and then only synced data is sure to be left: unsynced pages, file lengths and directory
  // entries each survive or not. A rename is atomic.
  void LosePower(uint64_t seed, Survival survival = Survival::kRandom);
  void Restart();
  bool is_down() const;

  // There is one hook at a time: each of these replaces the last. FailNth fails only the nth call
  // from now (1 is the next) of that kind whose path holds `path_part`; FailAll fails every one.
  void SetHook(Hook hook);
  void FailNth(FileCall::Kind kind, uint64_t nth, Fault fault = {}, std::string path_part = "");
  void FailAll(FileCall::Kind kind, Fault fault = {}, std::string path_part = "");
  void ClearFaults() { SetHook(nullptr); }

  // Limits the bytes in all files, counting removed ones that are still open.
  void SetCapacity(uint64_t bytes);
  void SetDescriptorLimit(uint64_t descriptors);
  // Makes every change fail with EROFS.
  void SetReadOnly(bool read_only);

  // Until this is called no file can be mapped, so that every read is a call.
  void AllowMappings();
  // Turns those mappings to zeros from `offset` on, as a fault or a cut does. The files stay whole.
  void ZeroMappings(std::string_view path_ending, uint64_t offset = 0);

  uint64_t UsedBytes() const;
  uint64_t OpenDescriptors() const;
  // Calls so far, failed ones included.
  uint64_t Count(FileCall::Kind kind) const;
  // Hints are no calls: they cannot fail, and do nothing.
  uint64_t ReadHints() const;
  // Starts a trace of reads; TakeReads returns those since then, or since it was last called.
  void TraceReads();
  std::vector<TracedRead> TakeReads();

  // The rest goes round hooks, counts, limits and crashes, and its changes are durable at once.
  bool Exists(std::string_view path) const;
  // Throws std::runtime_error if there is no such file.
  std::string Contents(std::string_view path) const;
  // The contents of each file in a directory, by name.
  std::map<std::string, std::string> ContentsOfDirectory(std::string_view path) const;
  // Changes a file in place, as its open readers see, or creates it and its directories.
  void SetContents(std::string_view path, std::string contents);
  // Removes a file or a whole directory, if it is there.
  void Erase(std::string_view path);

  struct Machine;

 private:
  std::shared_ptr<Machine> machine_;
  std::optional<uint64_t> process_;  // None for the machine's first, which changes as it restarts.
  std::function<void(absl::Duration)> wait_;
};

}  // namespace winnow::test
