#include "bindings/valkey/restart.h"

#include <unistd.h>

#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bindings/valkey/keyspace.h"
#include "bindings/valkey/node.h"
#include "bindings/valkey/set_type.h"
#include "bindings/valkey/settings.h"
#include "bindings/valkey/store/error.h"
#include "bindings/valkey/store/fork_feed.h"

namespace winnow::valkey {
namespace {

struct FileLoad {
  uint64_t stamp() const { return label ? label->stamp : digest | 1; }

  std::optional<FileLabel> label;
  uint64_t digest = 0;  // Of its sets, which names a file that has no label.
  bool has_ended = false;
  bool has_failed = false;
};

struct {
  bool is_starting = true;
  bool is_replica = false;
  bool has_doubts = false;
  std::vector<SharedSet> recovered;
  std::optional<FileLoad> load;
  uint64_t stamp_being_saved = 0;  // 0 unless the file is for the disk.
  std::optional<std::string> stream_of_file;
} files;

bool IsReplicaAtStart(Context* context) {
  if ((server.GetContextFlags(context) & kIsReplica) != 0) return true;
  // A node of a cluster does not act on its role until later.
  const char* const id = server.GetMyClusterID();
  if (id == nullptr) return false;
  const std::string own_id(id, kNodeIdBytes);  // Redis 7.0 looks for its end, and it has none.
  int flags = 0;
  server.GetClusterNodeInfo(context, own_id.c_str(), nullptr, nullptr, nullptr, &flags);
  return (flags & kNodeIsReplica) != 0;
}

bool IsStoreAsSaved(const FileLoad& load) {
  return load.label && load.label->epoch == node->store.history().epoch() && !files.has_doubts;
}

bool KeepsStoreOver(const FileLoad& load) {
  return files.is_starting && node->store.history().IsLatest(load.stamp()) &&
         (!files.is_replica || IsStoreAsSaved(load));
}

void MakeRecoveredKeys(Context* context) {
  for (const SharedSet& set : files.recovered) {
    const OpenedKey key = OpenKeyOf(context, *set, kWrite);
    PutSetIn(key.get(), set);
    if (set->key_expiry != kKeyNeverExpires) server.SetAbsExpire(key.get(), set->key_expiry);
  }
}

void DeleteKeysOfAllSets(Context* context) {
  node->store.ForEach([&](const StoredSet& set) {
    const OpenedKey key = OpenKeyOf(context, set, kWrite);
    if (SetIn(key.get()) == &set) server.DeleteKey(key.get());
  });
}

// The server lets a replica that stands where the file does go on from there, and it would never
// get the store's later changes. So a request to go on in that stream becomes one for a full sync.
const std::string& StreamOfFile() {
  if (!files.stream_of_file) files.stream_of_file = InfoField("replication", "master_replid2");
  return *files.stream_of_file;
}

void RefuseStreamOfFile(FilteredCommand* command) try {
  if (server.CommandFilterArgsCount(command) < 2 ||
      !IsWord(BytesOf(server.CommandFilterArgGet(command, 0)), "psync")) {
    return;
  }
  if (BytesOf(server.CommandFilterArgGet(command, 1)) != StreamOfFile()) return;
  server.CommandFilterArgReplace(command, 1, NewString("?").release());
} catch (const std::exception& error) {
  LogError("cannot check a replica's request", error);
}

void ChooseStoreOrFile(Context* context, const FileLoad& load) {
  if (KeepsStoreOver(load)) {
    DeleteKeysOfAllSets(context);
    MakeRecoveredKeys(context);
    server.Log(context, "notice", "winnow: the store is kept, with %zu sets",
               files.recovered.size());
    if (!IsStoreAsSaved(load)) server.RegisterCommandFilter(context, RefuseStreamOfFile, 0);
  } else if (!files.recovered.empty()) {
    server.Log(context, "notice", "winnow: the sets of the file replace those of the store");
  }
}

void OnLoading(Context* context, ServerEvent /*event*/, uint64_t step, void* /*data*/) try {
  if (step < kLoadEnded) {
    files.load.emplace();
    if (files.is_starting) return DeleteKeysOfAllSets(context);
    return node->store.history().NoteLoadBegun();
  }
  if (!files.load) return;
  files.load->has_ended = true;
  files.load->has_failed = step == kLoadFailed;
  // A cluster checks its keys against its slots next.
  if (files.is_starting && step == kLoadEnded) ChooseStoreOrFile(context, *files.load);
} catch (const std::exception& error) {
  LogError("cannot note a load", error);
}

void OnPersistence(Context* /*context*/, ServerEvent /*event*/, uint64_t step, void* /*data*/) {
  const uint64_t stamp = std::exchange(files.stamp_being_saved, 0);
  if (step == kSaveEnded && stamp != 0) NoteSaveInAnyProcess(SaveStep::kOnDisk, stamp);
}

}  // namespace

void BeginStart(Context* context) {
  files.is_replica = IsReplicaAtStart(context);
  files.has_doubts = !node->folder.doubts().empty();
  std::vector<SharedSet> recovered = node->store.Recover();
  if (files.has_doubts) {
    server.Log(context, "warning",
               "winnow: sets whose last change could not be stored are left out of the store");
  }
  if (!recovered.empty() && InfoField("clients", "connected_clients") != "0") {
    throw Error(
        "the folder has sets, which the server can take on only as it starts; "
        "use `loadmodule` in place of MODULE LOAD");
  }
  for (const SharedSet& set : recovered) {
    if (server.SelectDb(context, set->database) == kOk) continue;
    throw Error(absl::StrCat("the store has a set in database ", set->database,
                             ", which this server lacks; raise `databases`"));
  }
  files.recovered = std::move(recovered);
  node->store.set_records_frozen(!files.recovered.empty());
  MakeRecoveredKeys(context);  // If there is no file, no event says so.
  server.SubscribeToServerEvent(context, kLoading, OnLoading);
  server.SubscribeToServerEvent(context, kPersistence, OnPersistence);
}

void FinishStartOrLoad(Context* context) {
  if (files.load ? !files.load->has_ended : !files.is_starting) return;
  const std::optional<FileLoad> load = std::exchange(files.load, std::nullopt);
  const bool is_store_kept = !load || KeepsStoreOver(*load);
  const bool is_start = std::exchange(files.is_starting, false);
  files.recovered = {};
  node->store.set_records_frozen(false);
  if (is_start) StreamOfFile();
  CheckAllKeys(context);

  FileHistory& history = node->store.history();
  if (!load) return;
  if (!is_start) return history.NoteLoaded(load->has_failed ? 0 : load->stamp());
  if (!is_store_kept) history.BeforeChange();
  history.NoteOnDisk(load->stamp());
}

void SaveFileLabel(Io* io, int /*when*/) {
  FileHistory& history = node->store.history();
  const FileLabel label = {FileHistory::NewStamp(), history.epoch()};
  history.EndEpoch();
  server.SaveUnsigned(io, label.stamp);
  server.SaveUnsigned(io, label.epoch);
  // The API does not tell a save to the disk from one to a socket, which may become somebody's
  // backup. But the server writes the first kind under this name, and renames it at the end.
  if (access(absl::StrCat("temp-", getpid(), ".rdb").c_str(), F_OK) != 0) return;
  files.stamp_being_saved = label.stamp;
  NoteSaveInAnyProcess(SaveStep::kBegun, label.stamp);
}

int LoadFileLabel(Io* io, int /*encoding*/, int /*when*/) {
  const FileLabel label = {server.LoadUnsigned(io), server.LoadUnsigned(io)};
  if (files.load) files.load->label = label;
  return server.IsIOError(io) ? kFailed : kOk;
}

bool NeedsLoadedPiece(std::string_view key, std::string_view piece) {
  if (!files.load || files.load->has_ended) return true;
  if (files.load->label) return !KeepsStoreOver(*files.load);
  const std::hash<std::string_view> hash;
  files.load->digest = (files.load->digest * 31 + hash(key)) * 31 + hash(piece);
  return true;
}

}  // namespace winnow::valkey
