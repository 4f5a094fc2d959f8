#include "tests/support/sim_file_system.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <set>
#include <span>
#include <stdexcept>
#include <utility>

#include "tests/support/allocation_faults.h"
#include "util/status.h"

namespace winnow::test {

struct SimFileSystem::Machine {
  // A call that has been counted and shown to the hook, and now has the machine to itself.
  struct Turn {
    absl::Status Fail(int error_number) const {
      return FileError(call.path, NameOf(call.kind), error_number);
    }

    FileCall call;
    std::unique_lock<std::mutex> lock;
    std::optional<Fault> fault;  // Only the hook's.
    absl::Status status;         // Not OK if the call must fail.
    uint64_t process = 0;
    SparedAllocations spared = {};
  };

  bool Lives(uint64_t some_process) const {
    return some_process == process || later_processes.contains(some_process);
  }
  void EndProcess(uint64_t ended) {
    later_processes.erase(ended);
    locks.EndProcess(ended);
    for (const auto& [view, owner] : views) {
      if (owner == ended) view->Detach();
    }
    const auto is_its = [&](const auto& open) { return open.second == ended; };
    std::erase_if(open_nodes, is_its);
    std::erase_if(held_nodes, is_its);
  }

  // `caller` is the process that opened the file, for a call on an open file.
  Turn Begin(const FileCall& call, std::optional<uint64_t> caller = {}) {
    Turn turn{call, std::unique_lock(mutex), {}, {}};
    const uint64_t calling_process = caller.value_or(process);
    turn.process = calling_process;
    const auto is_alive = [&] { return !down && Lives(calling_process); };
    ++counts[call.kind];
    ++counts[FileCall::kAny];
    if (const std::shared_ptr<const Hook> current = hook; current != nullptr && is_alive()) {
      turn.lock.unlock();
      turn.fault = (*current)(call);
      turn.lock.lock();
    }
    if (!is_alive()) {
      turn.fault.reset();
      turn.status = turn.Fail(ESRCH);
    } else if (turn.fault) {
      turn.status = turn.Fail(turn.fault->error_number);
    }
    return turn;
  }

  // These return an errno value, or 0.
  int CheckExists(const SimDisk::Place& place) const {
    if (place.error_number != 0) return place.error_number;
    return place.node == nullptr ? ENOENT : 0;
  }
  int CheckDirectory(const SimDisk::Place& place) const {
    if (const int error = CheckDescriptors()) return error;
    if (const int error = CheckExists(place)) return error;
    return place.node->is_directory ? 0 : ENOTDIR;
  }
  int CheckCanCreate(const SimDisk::Place& place) const {
    if (place.error_number != 0) return place.error_number;
    if (place.node != nullptr) return EEXIST;
    return read_only ? EROFS : 0;
  }
  int CheckDescriptors() const { return open_nodes.size() >= descriptor_limit ? EMFILE : 0; }

  uint64_t UsedBytes() const {
    std::set<const SimNode*> files;
    for (const auto& [node, owner] : open_nodes) files.insert(node);
    for (const auto& [node, owner] : held_nodes) files.insert(node);
    for (const SimNode* file : disk.Files()) files.insert(file);
    uint64_t bytes = 0;
    for (const SimNode* file : files) bytes += file->bytes.size();
    return bytes;
  }
  uint64_t FreeBytes() const {
    return capacity == kUnlimited ? kUnlimited : capacity - std::min(capacity, UsedBytes());
  }

  std::mutex mutex;
  SimDisk disk;
  uint64_t process = 0;
  uint64_t process_count = 1;
  std::set<uint64_t> later_processes;  // Those that live.
  uint64_t boot = 1;
  bool down = false;
  bool read_only = false;
  uint64_t capacity = kUnlimited;
  uint64_t descriptor_limit = 1 << 20;
  // Each with its process.
  std::multiset<std::pair<const SimNode*, uint64_t>> open_nodes;
  std::multiset<std::pair<const SimNode*, uint64_t>> held_nodes;
  std::map<const SimPages::View*, uint64_t> views;
  SimLocks locks;
  std::shared_ptr<const Hook> hook;
  std::array<uint64_t, FileCall::kAny + 1> counts = {};
  std::optional<std::vector<TracedRead>> reads;
  std::atomic<uint64_t> read_hints = 0;

  struct Mapping {
    std::string path;
    const SimNode* node;
    std::weak_ptr<std::string> bytes;  // A copy, which SetContents keeps up to date.
  };
  bool can_map = false;
  std::vector<Mapping> mappings;
};

namespace {

using Machine = SimFileSystem::Machine;

// One descriptor, or a file that is held with none. It is made while the machine is locked.
class SimDescriptor {
 public:
  SimDescriptor(std::shared_ptr<Machine> machine, std::shared_ptr<SimNode> node, std::string path,
                uint64_t process, bool is_held = false)
      : machine_(std::move(machine)),
        node_(std::move(node)),
        path_(std::move(path)),
        process_(process),
        is_held_(is_held) {
    (is_held_ ? machine_->held_nodes : machine_->open_nodes).emplace(node_.get(), process_);
  }
  SimDescriptor(const SimDescriptor&) = delete;
  ~SimDescriptor() {
    const std::lock_guard lock(machine_->mutex);
    if (!machine_->Lives(process_)) return;
    auto& nodes = is_held_ ? machine_->held_nodes : machine_->open_nodes;
    nodes.erase(nodes.find({node_.get(), process_}));
    machine_->locks.UnlockAllOf(this);
  }

 protected:
  Machine::Turn Begin(FileCall::Kind kind, uint64_t offset = 0, uint64_t bytes = 0) const {
    return machine_->Begin({kind, path_, offset, bytes}, process_);
  }

  absl::Status Read(uint64_t offset, std::span<char> buffer) const {
    const auto turn = Begin(FileCall::kRead, offset, buffer.size());
    if (machine_->reads) machine_->reads->push_back({path_, offset, buffer.size()});
    if (!turn.status.ok() || buffer.empty()) return turn.status;
    if (node_->is_directory) return turn.Fail(EISDIR);
    const uint64_t size = node_->bytes.size();
    if (offset > size || buffer.size() > size - offset) {
      return CutShortError(path_, std::max(offset, size));
    }
    node_->bytes.copy(buffer.data(), buffer.size(), offset);
    return absl::OkStatus();
  }

  const std::shared_ptr<Machine> machine_;
  const std::shared_ptr<SimNode> node_;
  const std::string path_;
  const uint64_t process_;
  const bool is_held_;
};

class SimReadableFile final : public ReadableFile, SimDescriptor {
 public:
  using SimDescriptor::SimDescriptor;

  absl::Status ReadAt(uint64_t offset, std::span<char> buffer) const override {
    return Read(offset, buffer);
  }

  absl::StatusOr<uint64_t> Size() const override {
    const auto turn = Begin(FileCall::kSize);
    WINNOW_RETURN_IF_ERROR(turn.status);
    if (node_->is_directory) return turn.Fail(EISDIR);
    return node_->bytes.size();
  }

  void WillRead(uint64_t /*offset*/, uint64_t /*bytes*/) const override { ++machine_->read_hints; }

  std::shared_ptr<const char> Map(uint64_t bytes, Inheritance) const override {
    const SparedAllocations spared;
    const std::lock_guard lock(machine_->mutex);
    if (!machine_->can_map || bytes > node_->bytes.size()) return nullptr;
    const auto copy = std::make_shared<std::string>(node_->bytes, 0, bytes);
    std::erase_if(machine_->mappings, [](const auto& each) { return each.bytes.expired(); });
    machine_->mappings.push_back({path_, node_.get(), copy});
    return {copy, copy->data()};
  }

  std::unique_ptr<ReadableFile> Hold() const override {
    const SparedAllocations spared;
    const std::lock_guard lock(machine_->mutex);
    if (!machine_->Lives(process_)) return nullptr;
    return std::make_unique<SimReadableFile>(machine_, node_, path_, process_, /*is_held=*/true);
  }
};

class SimMapping final : public WritableMapping, SimDescriptor {
 public:
  using SimDescriptor::SimDescriptor;

  bool Store(uint64_t offset, std::string_view bytes) override {
    if (has_faulted_) return false;
    const auto turn = Begin(FileCall::kStore, offset, bytes.size());
    has_faulted_ = !turn.status.ok() || offset + bytes.size() > node_->bytes.size();
    if (has_faulted_) {
      const bool is_word = offset % sizeof(uint64_t) == 0 && bytes.size() == sizeof(uint64_t);
      if (!turn.fault || is_word || offset + bytes.size() > node_->bytes.size()) return false;
      bytes = bytes.substr(0, turn.fault->bytes_written);
    }
    node_->overwrites.push_back({offset, node_->bytes.substr(offset, bytes.size())});
    node_->bytes.replace(offset, bytes.size(), bytes);
    return !has_faulted_;
  }

  bool StoreWord(uint64_t offset, uint64_t word) override {
    return Store(offset, {reinterpret_cast<const char*>(&word), sizeof word});
  }

  bool Load(uint64_t offset, std::span<char> bytes) const override {
    const std::lock_guard lock(machine_->mutex);
    std::ranges::fill(bytes, '\0');
    if (!has_faulted_ && offset <= node_->bytes.size())
      node_->bytes.copy(bytes.data(), bytes.size(), offset);
    return true;
  }

 private:
  bool has_faulted_ = false;
};

class SimWritableFile final : public NewFile, SimDescriptor {
 public:
  using SimDescriptor::SimDescriptor;

  absl::Status Append(std::string_view bytes) override {
    const auto turn = Begin(FileCall::kAppend, appended_bytes_, bytes.size());
    appended_bytes_ += bytes.size();
    if (!turn.status.ok() && !turn.fault) return turn.status;
    if (has_sought_) SkipWhatIsThere(appended_bytes_ - bytes.size(), bytes);
    if (machine_->read_only) return turn.Fail(EROFS);
    const uint64_t room = std::min<uint64_t>(machine_->FreeBytes(), bytes.size());
    node_->bytes += bytes.substr(0, turn.fault ? std::min(room, turn.fault->bytes_written) : room);
    return turn.status.ok() && room < bytes.size() ? turn.Fail(ENOSPC) : turn.status;
  }

  absl::Status Sync() override {
    const auto turn = Begin(FileCall::kSyncFile);
    if (turn.fault) node_->never_stored.emplace_back(node_->synced_bytes, node_->bytes.size());
    if (!turn.status.ok()) return turn.status;
    node_->synced_bytes = node_->bytes.size();
    node_->overwrites.clear();
    return absl::OkStatus();
  }

  absl::Status ReadAt(uint64_t offset, std::span<char> buffer) const override {
    return Read(offset, buffer);
  }

  void Seek(uint64_t offset) override {
    appended_bytes_ = offset;
    has_sought_ = true;
  }

  std::unique_ptr<WritableMapping> Map() override {
    const SparedAllocations spared;
    const std::lock_guard lock(machine_->mutex);
    if (!machine_->can_map || !machine_->Lives(process_)) return nullptr;
    return std::make_unique<SimMapping>(machine_, node_, path_, process_, /*is_held=*/true);
  }

  void StartWriteBack(uint64_t /*offset*/, uint64_t /*bytes*/) override {}

 private:
  // A writer may repeat what another has written, but never changes it, and leaves no hole.
  void SkipWhatIsThere(uint64_t offset, std::string_view& bytes) const {
    const std::string_view there = std::string_view{node_->bytes}.substr(offset, bytes.size());
    if (!bytes.starts_with(there)) throw std::runtime_error(Cat(path_, " is overwritten"));
    bytes.remove_prefix(there.size());
  }

  bool has_sought_ = false;
  uint64_t appended_bytes_ = 0;
};

class SimDirectory final : public Directory, SimDescriptor {
 public:
  using SimDescriptor::SimDescriptor;

  const std::string& path() const override { return path_; }
  const std::shared_ptr<SimNode>& node() const { return node_; }
  uint64_t process() const { return process_; }

  absl::Status Sync() override {
    const auto turn = Begin(FileCall::kSyncDirectory);
    if (turn.status.ok()) machine_->disk.SyncDirectory(*node_);
    return turn.status;
  }
};

class SimFileLock final : public FileLock, SimDescriptor {
 public:
  SimFileLock(const std::shared_ptr<Machine>& machine, const SimDisk::Place& place,
              const std::string& path, uint64_t process, LockMode mode)
      : SimDescriptor(machine, place.node, path, process) {
    for (const SimNode* node : {place.directory.get(), place.node.get()})
      machine_->locks.Take(
          {node, SimLocks::kWholeFile, mode, static_cast<SimDescriptor*>(this), process});
  }

  void Record(std::string_view text) override {
    const auto turn = Begin(FileCall::kAppend, 0, text.size());
    if (turn.status.ok() && !machine_->read_only && machine_->FreeBytes() >= text.size()) {
      node_->bytes = text;
      node_->synced_bytes = 0;
    }
  }
};

// Each store and each lock is a call, but only a kill makes it fail.
class SimSharedFile final : public SharedFile, SimDescriptor {
 public:
  SimSharedFile(const std::shared_ptr<Machine>& machine, const std::shared_ptr<SimNode>& node,
                const std::string& path, uint64_t process, std::function<void(absl::Duration)> wait)
      : SimDescriptor(machine, node, path, process), view_(*node->pages), wait_(std::move(wait)) {
    machine_->views.emplace(&view_, process);
  }
  ~SimSharedFile() override {
    const std::lock_guard lock(machine_->mutex);
    machine_->views.erase(&view_);
  }

  char* memory() const override { return view_.start(); }
  bool is_whole() const override { return true; }
  void Store(std::atomic<uint64_t>& word, uint64_t value) override {
    Begin(FileCall::kStore, reinterpret_cast<char*>(&word) - memory(), sizeof word);
    word = value;
  }
  void Wait(std::atomic<uint32_t>& word, uint32_t seen, absl::Duration timeout) override {
    if (word == seen) wait_(timeout);
  }
  void Wake(std::atomic<uint32_t>& /*word*/) override {}

  absl::StatusOr<bool> TryLock(uint64_t byte, LockMode mode) override {
    const auto turn = Begin(FileCall::kLock, byte);
    if (!turn.fault) WINNOW_RETURN_IF_ERROR(turn.status);
    return machine_->locks.Take({node_.get(), byte, mode, holder(), process_});
  }
  void Unlock(uint64_t first_byte, uint64_t bytes) override {
    const auto turn = Begin(FileCall::kLock, first_byte);
    machine_->locks.Unlock(holder(), first_byte, bytes);
  }
  bool IsLockedByAnother(uint64_t first_byte, uint64_t bytes) const override {
    const std::lock_guard lock(machine_->mutex);
    return machine_->Lives(process_) &&
           machine_->locks.IsLockedByAnother(node_.get(), holder(), first_byte, bytes);
  }
  void Close() override {
    const std::lock_guard lock(machine_->mutex);
    machine_->locks.UnlockAllOf(holder());
  }

 private:
  const SimDescriptor* holder() const { return this; }

  const SimPages::View view_;
  const std::function<void(absl::Duration)> wait_;
};

Machine::Turn BeginAt(Machine& machine, std::optional<uint64_t> process, FileCall::Kind kind,
                      const Path& path) {
  const auto* base = static_cast<const SimDirectory*>(path.base());
  return machine.Begin({kind, path.text()}, base != nullptr ? base->process() : process);
}

SimDisk::Place Find(const Machine& machine, const Path& path) {
  const auto* base = static_cast<const SimDirectory*>(path.base());
  return machine.disk.Find(path.from_base(), base != nullptr ? base->node() : nullptr);
}

std::shared_ptr<SimNode> NewNode(bool is_directory) {
  auto node = std::make_shared<SimNode>();
  node->is_directory = is_directory;
  return node;
}

// Finds `path`, or durably creates it and the directories above it.
std::shared_ptr<SimNode> FindOrPlant(SimDisk& disk, std::string_view path, bool is_directory) {
  if (disk.Find(path).error_number == ENOENT) FindOrPlant(disk, ParentDirectory(path), true);
  SimDisk::Place place = disk.Find(path);
  if (place.error_number != 0) throw std::runtime_error(Cat("cannot create ", path));
  if (place.node == nullptr) {
    place.node = NewNode(is_directory);
    disk.Set(place, place.node);
    disk.SyncDirectory(*place.directory);
  }
  return place.node;
}

bool Matches(const FileCall& call, FileCall::Kind kind, std::string_view path_part) {
  return (kind == FileCall::kAny || kind == call.kind) &&
         call.path.find(path_part) != std::string_view::npos;
}

}  // namespace

std::string_view NameOf(FileCall::Kind kind) {
  constexpr std::array<std::string_view, FileCall::kAny + 1> kNames = {"open",
                                                                       "create",
                                                                       "open the folder",
                                                                       "create the folder",
                                                                       "list",
                                                                       "remove",
                                                                       "rename into place",
                                                                       "link",
                                                                       "read",
                                                                       "stat",
                                                                       "write",
                                                                       "sync",
                                                                       "sync the folder",
                                                                       "lock",
                                                                       "store",
                                                                       "use"};
  return kNames[kind];
}

SimFileSystem::SimFileSystem() : machine_(std::make_shared<Machine>()) {}

std::shared_ptr<SimFileSystem> SimFileSystem::NewProcess(std::function<void(absl::Duration)> wait) {
  auto other = std::make_shared<SimFileSystem>(*this);
  const std::lock_guard lock(machine_->mutex);
  other->process_ = machine_->process_count++;
  other->wait_ = std::move(wait);
  machine_->later_processes.insert(*other->process_);
  return other;
}

absl::StatusOr<std::unique_ptr<ReadableFile>> SimFileSystem::OpenFile(const Path& path) {
  const auto turn = BeginAt(*machine_, process_, FileCall::kOpenFile, path);
  WINNOW_RETURN_IF_ERROR(turn.status);
  const SimDisk::Place place = Find(*machine_, path);
  if (const int error = machine_->CheckDescriptors()) return turn.Fail(error);
  if (const int error = machine_->CheckExists(place)) return turn.Fail(error);
  return std::make_unique<SimReadableFile>(machine_, place.node, path.text(), turn.process);
}

absl::StatusOr<std::unique_ptr<NewFile>> SimFileSystem::CreateFile(const Path& path) {
  const auto turn = BeginAt(*machine_, process_, FileCall::kCreateFile, path);
  WINNOW_RETURN_IF_ERROR(turn.status);
  const SimDisk::Place place = Find(*machine_, path);
  if (const int error = machine_->CheckDescriptors()) return turn.Fail(error);
  if (const int error = machine_->CheckCanCreate(place)) return turn.Fail(error);
  const std::shared_ptr<SimNode> file = NewNode(false);
  machine_->disk.Set(place, file);
  return std::make_unique<SimWritableFile>(machine_, file, path.text(), turn.process);
}

absl::StatusOr<std::unique_ptr<NewFile>> SimFileSystem::ReopenFile(const Path& path) {
  const auto turn = BeginAt(*machine_, process_, FileCall::kOpenFile, path);
  WINNOW_RETURN_IF_ERROR(turn.status);
  const SimDisk::Place place = Find(*machine_, path);
  if (const int error = machine_->CheckDescriptors()) return turn.Fail(error);
  if (const int error = machine_->CheckExists(place)) return turn.Fail(error);
  return std::make_unique<SimWritableFile>(machine_, place.node, path.text(), turn.process);
}

absl::StatusOr<std::unique_ptr<SharedFile>> SimFileSystem::OpenShared(const Path& path,
                                                                      uint64_t bytes) {
  const auto turn = BeginAt(*machine_, process_, FileCall::kCreateFile, path);
  WINNOW_RETURN_IF_ERROR(turn.status);
  SimDisk::Place place = Find(*machine_, path);
  if (const int error = machine_->CheckDescriptors()) return turn.Fail(error);
  if (place.node == nullptr) machine_->disk.Set(place, place.node = NewNode(false));
  if (place.node->pages == nullptr) place.node->pages = std::make_shared<SimPages>(bytes);
  return std::make_unique<SimSharedFile>(machine_, place.node, path.text(), turn.process, wait_);
}

absl::StatusOr<std::unique_ptr<Directory>> SimFileSystem::OpenDirectory(const Path& path) {
  const auto turn = BeginAt(*machine_, process_, FileCall::kOpenDirectory, path);
  WINNOW_RETURN_IF_ERROR(turn.status);
  const SimDisk::Place place = Find(*machine_, path);
  if (const int error = machine_->CheckDirectory(place)) return turn.Fail(error);
  return std::make_unique<SimDirectory>(machine_, place.node, path.text(), turn.process);
}

absl::Status SimFileSystem::CreateDirectory(const Path& path) {
  const auto turn = BeginAt(*machine_, process_, FileCall::kCreateDirectory, path);
  WINNOW_RETURN_IF_ERROR(turn.status);
  const SimDisk::Place place = Find(*machine_, path);
  if (const int error = machine_->CheckCanCreate(place)) return turn.Fail(error);
  machine_->disk.Set(place, NewNode(true));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> SimFileSystem::List(const Path& path) {
  const auto turn = BeginAt(*machine_, process_, FileCall::kList, path);
  WINNOW_RETURN_IF_ERROR(turn.status);
  const SimDisk::Place place = Find(*machine_, path);
  if (const int error = machine_->CheckDirectory(place)) return turn.Fail(error);
  std::vector<std::string> names;
  for (const auto& [name, node] : place.node->entries) names.push_back(name);
  return names;
}

absl::Status SimFileSystem::Remove(const Path& path) {
  const auto turn = BeginAt(*machine_, process_, FileCall::kRemove, path);
  WINNOW_RETURN_IF_ERROR(turn.status);
  const SimDisk::Place place = Find(*machine_, path);
  if (machine_->read_only) return turn.Fail(EROFS);
  if (const int error = machine_->CheckExists(place)) return turn.Fail(error);
  if (place.directory == nullptr) return turn.Fail(EBUSY);
  if (!place.node->entries.empty()) return turn.Fail(ENOTEMPTY);
  machine_->disk.Set(place, nullptr);
  return absl::OkStatus();
}

absl::Status SimFileSystem::Rename(const Path& from, const Path& to) {
  const auto turn = BeginAt(*machine_, process_, FileCall::kRename, to);
  if (!turn.fault || !turn.fault->renames_anyway) WINNOW_RETURN_IF_ERROR(turn.status);
  const SimDisk::Place source = Find(*machine_, from);
  const SimDisk::Place target = Find(*machine_, to);
  if (machine_->read_only) return turn.Fail(EROFS);
  if (const int error = machine_->CheckExists(source)) return turn.Fail(error);
  if (target.error_number != 0) return turn.Fail(target.error_number);
  if (source.directory == nullptr || target.directory == nullptr) return turn.Fail(EBUSY);
  if (source.node == target.node) return turn.status;
  if (target.node != nullptr) {
    if (source.node->is_directory != target.node->is_directory) {
      return turn.Fail(source.node->is_directory ? ENOTDIR : EISDIR);
    }
    if (!target.node->entries.empty()) return turn.Fail(ENOTEMPTY);
  }
  machine_->disk.Move(source, target);
  return turn.status;
}

absl::Status SimFileSystem::Link(const Path& from, const Path& to) {
  const auto turn = BeginAt(*machine_, process_, FileCall::kLink, to);
  WINNOW_RETURN_IF_ERROR(turn.status);
  const SimDisk::Place source = Find(*machine_, from);
  const SimDisk::Place target = Find(*machine_, to);
  if (const int error = machine_->CheckExists(source)) return FileError(from.text(), "link", error);
  if (const int error = machine_->CheckCanCreate(target)) return turn.Fail(error);
  if (source.node->is_directory) return turn.Fail(EPERM);
  machine_->disk.Set(target, source.node);
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<FileLock>> SimFileSystem::Lock(const Path& path, LockMode mode) {
  const auto turn = BeginAt(*machine_, process_, FileCall::kLock, path);
  WINNOW_RETURN_IF_ERROR(turn.status);
  SimDisk::Place place = Find(*machine_, path);
  for (const SimNode* node : {place.directory.get(), place.node.get()}) {
    if (machine_->locks.IsInTheWay({node, SimLocks::kWholeFile, mode, nullptr, 0}))
      return turn.Fail(EWOULDBLOCK);
  }
  if (const int error = machine_->CheckDescriptors()) return turn.Fail(error);
  if (place.node == nullptr) {
    place.node = NewNode(false);
    if (!machine_->read_only) machine_->disk.Set(place, place.node);
  }
  return std::make_unique<SimFileLock>(machine_, place, path.text(), turn.process, mode);
}

absl::Status SimFileSystem::Allocate(const Path& path, uint64_t bytes) {
  const auto turn = BeginAt(*machine_, process_, FileCall::kCreateFile, path);
  WINNOW_RETURN_IF_ERROR(turn.status);
  if (machine_->read_only) return turn.Fail(EROFS);
  SimDisk::Place place = Find(*machine_, path);
  if (place.node == nullptr) machine_->disk.Set(place, place.node = NewNode(false));
  SimNode& file = *place.node;
  file.bytes.resize(std::min(bytes, file.bytes.size() + std::min(bytes, machine_->FreeBytes())));
  file.synced_bytes = std::min(file.synced_bytes, file.bytes.size());
  return file.bytes.size() == bytes ? absl::OkStatus() : turn.Fail(ENOSPC);
}

absl::StatusOr<uint64_t> SimFileSystem::FreeBytes(Directory& /*directory*/) {
  const SparedAllocations spared;
  const std::lock_guard lock(machine_->mutex);
  return machine_->FreeBytes();
}

uint64_t SimFileSystem::BootId() {
  const std::lock_guard lock(machine_->mutex);
  return machine_->boot;
}

uint64_t SimFileSystem::ReadHints() const { return machine_->read_hints; }
uint64_t SimFileSystem::DescriptorLimit() {
  const std::lock_guard lock(machine_->mutex);
  return machine_->descriptor_limit;
}

void SimFileSystem::Kill() {
  const SparedAllocations spared;
  const std::lock_guard lock(machine_->mutex);
  if (process_) return machine_->EndProcess(*process_);
  while (!machine_->later_processes.empty())
    machine_->EndProcess(*machine_->later_processes.begin());
  machine_->EndProcess(std::exchange(machine_->process, machine_->process_count++));
  machine_->down = true;
}

void SimFileSystem::LosePower(uint64_t seed, Survival survival) {
  Kill();
  const std::lock_guard lock(machine_->mutex);
  ++machine_->boot;
  SimRandom random(seed);
  machine_->disk.LosePower(random, survival);
}

void SimFileSystem::Restart() {
  const std::lock_guard lock(machine_->mutex);
  machine_->down = false;
}

bool SimFileSystem::is_down() const {
  const std::lock_guard lock(machine_->mutex);
  return machine_->down || (process_ && !machine_->Lives(*process_));
}

void SimFileSystem::SetHook(Hook hook) {
  auto shared = hook ? std::make_shared<const Hook>(std::move(hook)) : nullptr;
  const std::lock_guard lock(machine_->mutex);
  machine_->hook.swap(shared);
}

void SimFileSystem::FailNth(FileCall::Kind kind, uint64_t nth, Fault fault, std::string path_part) {
  SetHook([=, part = std::move(path_part),
           seen = std::make_shared<std::atomic<uint64_t>>(0)](const FileCall& call) {
    return Matches(call, kind, part) && ++*seen == nth ? std::optional(fault) : std::nullopt;
  });
}

void SimFileSystem::FailAll(FileCall::Kind kind, Fault fault, std::string path_part) {
  SetHook([=, part = std::move(path_part)](const FileCall& call) {
    return Matches(call, kind, part) ? std::optional(fault) : std::nullopt;
  });
}

void SimFileSystem::SetCapacity(uint64_t bytes) {
  const std::lock_guard lock(machine_->mutex);
  machine_->capacity = bytes;
}

void SimFileSystem::SetDescriptorLimit(uint64_t descriptors) {
  const std::lock_guard lock(machine_->mutex);
  machine_->descriptor_limit = descriptors;
}

void SimFileSystem::SetReadOnly(bool read_only) {
  const std::lock_guard lock(machine_->mutex);
  machine_->read_only = read_only;
}

uint64_t SimFileSystem::UsedBytes() const {
  const std::lock_guard lock(machine_->mutex);
  return machine_->UsedBytes();
}

uint64_t SimFileSystem::OpenDescriptors() const {
  const std::lock_guard lock(machine_->mutex);
  return machine_->open_nodes.size();
}

uint64_t SimFileSystem::Count(FileCall::Kind kind) const {
  const std::lock_guard lock(machine_->mutex);
  return machine_->counts[kind];
}

void SimFileSystem::TraceReads() {
  const std::lock_guard lock(machine_->mutex);
  machine_->reads.emplace();
}

std::vector<TracedRead> SimFileSystem::TakeReads() {
  const std::lock_guard lock(machine_->mutex);
  return std::exchange(machine_->reads.value(), {});
}

bool SimFileSystem::Exists(std::string_view path) const {
  const std::lock_guard lock(machine_->mutex);
  return machine_->disk.Find(path).node != nullptr;
}

std::string SimFileSystem::Contents(std::string_view path) const {
  const std::lock_guard lock(machine_->mutex);
  const std::shared_ptr<SimNode> file = machine_->disk.Find(path).node;
  if (file == nullptr || file->is_directory) throw std::runtime_error(Cat("no file ", path));
  return file->bytes;
}

std::map<std::string, std::string> SimFileSystem::ContentsOfDirectory(std::string_view path) const {
  const std::lock_guard lock(machine_->mutex);
  std::map<std::string, std::string> contents;
  if (const std::shared_ptr<SimNode> directory = machine_->disk.Find(path).node) {
    for (const auto& [name, node] : directory->entries) {
      if (!node->is_directory) contents[name] = node->bytes;
    }
  }
  return contents;
}

void SimFileSystem::SetContents(std::string_view path, std::string contents) {
  const std::lock_guard lock(machine_->mutex);
  const std::shared_ptr<SimNode> file = FindOrPlant(machine_->disk, path, false);
  file->bytes = std::move(contents);
  file->synced_bytes = file->bytes.size();
  file->never_stored.clear();
  file->overwrites.clear();
  for (const Machine::Mapping& mapping : machine_->mappings) {
    const auto bytes = mapping.bytes.lock();
    if (bytes == nullptr || mapping.node != file.get()) continue;
    std::ranges::fill(*bytes, '\0');
    file->bytes.copy(bytes->data(), bytes->size());
  }
}

void SimFileSystem::AllowMappings() {
  const std::lock_guard lock(machine_->mutex);
  machine_->can_map = true;
}

void SimFileSystem::ZeroMappings(std::string_view path_ending, uint64_t offset) {
  const std::lock_guard lock(machine_->mutex);
  for (const Machine::Mapping& mapping : machine_->mappings) {
    const auto bytes = mapping.bytes.lock();
    if (bytes == nullptr || !mapping.path.ends_with(path_ending)) continue;
    std::ranges::fill(std::span(*bytes).subspan(std::min(offset, bytes->size())), '\0');
  }
}

void SimFileSystem::Erase(std::string_view path) {
  const std::lock_guard lock(machine_->mutex);
  const SimDisk::Place place = machine_->disk.Find(path);
  if (place.node == nullptr || place.directory == nullptr) return;
  machine_->disk.Set(place, nullptr);
  machine_->disk.SyncDirectory(*place.directory);
}

}  // namespace winnow::test
