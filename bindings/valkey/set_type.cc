#include "bindings/valkey/set_type.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "bindings/valkey/keyspace.h"
#include "bindings/valkey/node.h"
#include "bindings/valkey/restart.h"
#include "bindings/valkey/store/chunk.h"
#include "bindings/valkey/store/error.h"
#include "bindings/valkey/store/fork_feed.h"
#include "bindings/valkey/store/packing.h"

namespace winnow::valkey {
namespace {

// In an RDB file or a dump, a set is its pieces, each after the number of its kind, and then kEnd.
// Encoding 1 had only members, and they had no values.
constexpr int kEncoding = 2;
constexpr uint64_t kEnd = 0;
constexpr uint64_t kPacked = 16;  // Added to the kind of a piece that is.

// The server's value is a SharedSet.
StoredSet& SetOf(const void* value) { return **static_cast<const SharedSet*>(value); }
void* ValueOf(SharedSet set) { return std::make_unique<SharedSet>(std::move(set)).release(); }

void ReadWholeSet(const void* value, absl::FunctionRef<void(Piece, std::string_view)> use) {
  const StoredSet& set = SetOf(value);
  set.CheckComplete();
  bool is_empty = true;
  const auto read = [&](Piece kind) {
    ReadChunksInAnyProcess(set.id, kind, [&](std::string_view chunk) {
      is_empty = false;
      use(kind, chunk);
    });
  };
  if (set.members) read(Piece::kMembers);
  if (!set.claims.empty()) read(Piece::kHeld);
  if (set.frontier) read(Piece::kTasks);
  if (set.reservation != Reservation()) use(Piece::kReservation, set.reservation.Encode());
  if (is_empty && set.is_transient) {
    // An item that has expired makes the copy transient too.
    const auto use_chunk = [&](std::string_view chunk) { use(Piece::kMembers, chunk); };
    ChunkWriter writer(use_chunk);
    writer.Add({.expiry = TimeOf(1)});
    writer.Finish();
  }
}

// The API has no call that fails a save, and a file that lacks items must not replace a good one.
// But a command that the server does not know puts any Io in error, as a failed write does. And
// with no kEnd, what was written can never be loaded.
void FailSave(Io* io, const std::exception& cause) {
  LogError("cannot save a set", cause);
  server.EmitAOF(io, "(none: the save has failed)", "");
}

void SaveSet(Io* io, void* value) try {
  ReadWholeSet(value, [&](Piece kind, std::string_view bytes) {
    const std::optional<std::string> packed = Pack(bytes);
    if (packed) bytes = *packed;
    server.SaveUnsigned(io, static_cast<uint64_t>(kind) + (packed ? kPacked : 0));
    server.SaveStringBuffer(io, bytes.data(), bytes.size());
  });
  server.SaveUnsigned(io, kEnd);
} catch (const std::exception& error) {
  FailSave(io, error);
}

void RewriteSet(Io* io, String* key, void* value) try {
  const auto emit = [&](Piece kind, std::string_view bytes) {
    server.EmitAOF(io, "SEEN.LOAD", "sbl", key, bytes.data(), bytes.size(),
                   static_cast<long long>(kind));
  };
  emit(Piece::kMembers, "");  // A set may have no items.
  ReadWholeSet(value, emit);
} catch (const std::exception& error) {
  FailSave(io, error);
}

// As MustObey, for a callback that is not told who sent the command.
bool MustFill(const String* key) {
  const int flags = server.GetContextFlags(nullptr);
  if ((flags & (kIsReplica | kIsLoading | kIsLoadingAside)) != 0) return true;
  // Redis goes on with an import after an error. Until its end, no client can reach the slot.
  return server.ClusterCanAccessKeysInSlot != nullptr &&
         !server.ClusterCanAccessKeysInSlot(static_cast<int>(server.ClusterKeySlot(key)));
}

// Runs a step that fills a new set.
void Fill(StoredSet& set, const String* key, absl::FunctionRef<void()> step) {
  try {
    if (!set.is_incomplete) step();
  } catch (const std::exception& error) {
    if (!MustFill(key)) throw;
    MarkIncomplete(set, error);
  }
}

// A full sync has just let go of every set, and no timer runs until its end.
void MakeRoomForLoad() try {
  if ((server.GetContextFlags(nullptr) & kIsLoading) == 0) return;
  node->store.CollectReleased();
  while (node->store.RemoveOneReleased()) {
  }
} catch (const std::exception&) {
  return;  // The load may still fit.
}

void LoadPiece(StoredSet& set, uint64_t tag, std::string_view bytes) {
  const uint64_t kind = tag >= kPacked ? tag - kPacked : tag;
  if (kind == kEnd || kind > static_cast<uint64_t>(kLastPiece)) throw Error("it is damaged");
  const std::string unpacked = tag >= kPacked ? Unpack(bytes) : "";
  node->store.PutPiece(set, static_cast<Piece>(kind), tag >= kPacked ? unpacked : bytes,
                       IfPresent::kKeep);
}

void* LoadSet(Io* io, int encoding) try {
  if (encoding > kEncoding) throw Error("a later version of this module wrote it");
  MakeRoomForLoad();
  const String* const key = server.GetKeyNameFromIO(io);
  SharedSet set = node->store.NewSet();
  set->database = server.GetDbIdFromIO(io);
  set->name = BytesOf(key);
  node->store.NoteRecord(*set);
  uint64_t kind = kEnd;
  while ((kind = server.LoadUnsigned(io)) != kEnd) {
    size_t size = 0;
    const std::unique_ptr<char, void (*)(void*)> bytes(server.LoadStringBuffer(io, &size),
                                                       server.Free);
    if (bytes == nullptr) break;
    const std::string_view piece(bytes.get(), size);
    if (NeedsLoadedPiece(set->name, piece)) Fill(*set, key, [&] { LoadPiece(*set, kind, piece); });
  }
  if (server.IsIOError(io) || kind != kEnd) throw Error("it is damaged or cut short");
  return ValueOf(std::move(set));
} catch (const std::exception& error) {
  LogError("cannot load a set", error);
  return nullptr;
}

// The copy has the members, and nothing of what claims hold.
void* CopySet(String* /*from*/, String* to, const void* value) try {
  SharedSet copy = node->store.NewSet();
  Fill(*copy, to, [&] {
    ReadWholeSet(value, [&](Piece kind, std::string_view bytes) {
      if (kind != Piece::kHeld) node->store.PutPiece(*copy, kind, bytes, IfPresent::kKeep);
    });
  });
  return ValueOf(std::move(copy));
} catch (const std::exception& error) {
  LogError("cannot copy a set", error);
  return nullptr;
}

void FreeSet(void* value) {
  std::unique_ptr<SharedSet>(static_cast<SharedSet*>(value)).reset();
  NoteSetFreed();
}

// Equal sets have equal pieces.
void DigestSet(Digest* digest, void* value) {
  const auto add = [&](std::string_view bytes) {
    server.DigestAddStringBuffer(digest, bytes.data(), bytes.size());
  };
  try {
    ReadWholeSet(value, [&](Piece /*kind*/, std::string_view bytes) { add(bytes); });
  } catch (const std::exception& error) {
    LogError("cannot digest a set", error);
    add(error.what());
  }
  server.DigestEndSequence(digest);
}

}  // namespace

Type* CreateSetType(Context* context) {
  TypeMethods methods = {
      .rdb_load = LoadSet,
      .rdb_save = SaveSet,
      .aof_rewrite = RewriteSet,
      .mem_usage = [](const void* /*value*/) { return sizeof(StoredSet); },
      .digest = DigestSet,
      .free = FreeSet,
      .aux_load = LoadFileLabel,
      .aux_save = SaveFileLabel,
      .aux_save_triggers = kBeforeKeys,
      .unlink = [](String* /*key*/, const void* value) { NoteSetLeavesKey(SetOf(value)); },
      .copy = CopySet,
  };
  return server.CreateDataType(context, "winnowset", kEncoding, &methods);
}

StoredSet* SetIn(Key* key) {
  if (server.KeyType(key) == kNoSuchKey || server.ModuleTypeGetType(key) != node->set_type) {
    return nullptr;
  }
  return &SetOf(server.ModuleTypeGetValue(key));
}

void PutSetIn(Key* key, SharedSet set) {
  server.ModuleTypeSetValue(key, node->set_type, ValueOf(std::move(set)));
}

bool MustObey(Context* context) {
  const int any = kFromPrimary | kIsLoading | (server.is_valkey ? kFromSlotImport : 0);
  return (server.GetContextFlags(context) & any) != 0;
}

void MarkIncomplete(StoredSet& set, const std::exception& cause) {
  if (!set.is_incomplete) LogError("a set is incomplete, and gives errors from now on", cause);
  node->store.MarkIncomplete(set);
}

SetKey::SetKey(Context* context, String* name, int mode)
    : context_(context),
      name_(name),
      key_(server.OpenKey(context, name, mode)),
      set_(SetIn(key_.get())) {
  if (set_ == nullptr && server.KeyType(key_.get()) != kNoSuchKey) {
    throw Error("Operation against a key holding the wrong kind of value", "WRONGTYPE");
  }
}

StoredSet* SetKey::Find() const {
  if (set_ != nullptr) set_->CheckComplete();
  return set_;
}

StoredSet& SetKey::FindOrMake() {
  if (Find() != nullptr) return *set_;
  MakeSet();
  node->store.WriteRecords();  // No add is answered unless a restart would find it.
  return *set_;
}

void SetKey::MakeSet() {
  new_set_ = node->store.NewSet();
  set_ = new_set_.get();
  set_->database = server.GetSelectedDb(context_);
  set_->name = BytesOf(name_);
  set_->has_key = true;
  node->store.NoteRecord(*set_);
}

void SetKey::Keep() {
  if (new_set_ != nullptr) PutSetIn(key_.get(), std::move(new_set_));
}

void SetKey::NoteChange(const char* event) {
  Keep();
  node->store.WriteOrDoubtRecords();
  server.SignalModifiedKey(context_, name_);
  server.NotifyKeyspaceEvent(context_, kModuleNotification, event, name_);
}

void SetKey::NoteMissedChange(const std::exception& cause) {
  if (set_ == nullptr) MakeSet();
  Keep();
  MarkIncomplete(*set_, cause);
}

SetKey::~SetKey() {
  if (new_set_ == nullptr) return;
  new_set_.reset();
  NoteSetFreed();
}

}  // namespace winnow::valkey
