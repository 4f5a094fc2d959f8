// The part of the module API that this module uses, declared from the API's reference. The server
// hands out each call by name when it loads the module. Valkey answers to Redis's names too.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <string_view>

namespace winnow::valkey {

// The server's own objects.
struct BlockedClient;
struct CallReply;
struct CommandEntry;
struct CommandFilter;
struct Context;
struct Digest;
struct FilteredCommand;
struct InfoContext;
struct Io;
struct Key;
struct ServerInfo;
struct String;
struct Type;

inline constexpr int kOk = 0;
inline constexpr int kFailed = 1;

// For OpenKey, and from KeyType.
inline constexpr int kRead = 1;
inline constexpr int kWrite = 2;
// It is no access, miss or statistic, and no time to expire. Redis 7.0 knows only the first.
inline constexpr int kWithoutEffects = 0b1111 << 16;
inline constexpr int kNoSuchKey = 0;

inline constexpr long long kKeyNeverExpires = -1;

// From GetContextFlags.
inline constexpr int kInScript = 1 << 0;
inline constexpr int kInMulti = 1 << 1;
inline constexpr int kIsReplica = 1 << 3;
inline constexpr int kHasAof = 1 << 6;
inline constexpr int kFromPrimary = 1 << 12;
inline constexpr int kIsLoading = 1 << 13;
inline constexpr int kMustNotBlock = 1 << 21;
inline constexpr int kIsLoadingAside = 1 << 23;
inline constexpr int kFromSlotImport = 1 << 25;  // Only in Valkey. Redis has another use for it.

inline constexpr size_t kNodeIdBytes = 40;
inline constexpr int kNodeIsReplica = 1 << 2;  // From GetClusterNodeInfo.

// For SetModuleOptions. A server ignores those that it does not know.
inline constexpr int kHandlesIoErrors = 1 << 0;
inline constexpr int kSignalsChangesItself = 1 << 1;
inline constexpr int kHandlesLoadingAside = 1 << 2;
inline constexpr int kHandlesAtomicSlotMigration = 1 << 5;

inline constexpr int kErrorReply = 1;  // From CallReplyType.

// Classes of keyspace notifications.
inline constexpr int kGenericNotification = 1 << 2;
inline constexpr int kModuleNotification = 1 << 13;

struct ServerEvent {
  uint64_t id;
  uint64_t data_version;
};
// Each event is followed by the steps and the data that come with it.
inline constexpr ServerEvent kPersistence = {1, 1};
inline constexpr uint64_t kSaveEnded = 3;

inline constexpr ServerEvent kFlush = {2, 1};
inline constexpr uint64_t kFlushBegins = 0;
struct FlushInfo {
  uint64_t version;
  int32_t is_synchronous;
  int32_t database;  // -1 is all.
};

inline constexpr ServerEvent kLoading = {3, 1};
inline constexpr uint64_t kLoadEnded = 3;  // The steps before it each begin a load.
inline constexpr uint64_t kLoadFailed = 4;

inline constexpr ServerEvent kClientChange = {4, 1};
inline constexpr uint64_t kClientLeft = 1;
struct ClientInfo {
  uint64_t version;
  uint64_t flags;
  uint64_t id;
};

inline constexpr ServerEvent kCronLoop = {8, 1};

inline constexpr ServerEvent kSwap = {11, 1};
struct SwapInfo {
  uint64_t version;
  int32_t first_database;
  int32_t second_database;
};

inline constexpr ServerEvent kEventLoop = {15, 1};
inline constexpr uint64_t kBeforeSleep = 0;

inline constexpr int kBeforeKeys = 1 << 0;  // For TypeMethods::aux_save_triggers.

// Version 3 of the callbacks of a data type.
struct TypeMethods {
  uint64_t version = 3;
  void* (*rdb_load)(Io*, int encoding) = nullptr;
  void (*rdb_save)(Io*, void* value) = nullptr;
  void (*aof_rewrite)(Io*, String* key, void* value) = nullptr;
  size_t (*mem_usage)(const void* value) = nullptr;
  void (*digest)(Digest*, void* value) = nullptr;
  void (*free)(void* value) = nullptr;
  int (*aux_load)(Io*, int encoding, int when) = nullptr;
  void (*aux_save)(Io*, int when) = nullptr;
  int aux_save_triggers = 0;
  void* free_effort = nullptr;
  void (*unlink)(String* key, const void* value) = nullptr;
  void* (*copy)(String* from, String* to, const void* value) = nullptr;
  void* defrag = nullptr;
};

// What a command does with the key at one place among its arguments.
struct KeySpec {
  static constexpr uint64_t kReadsKey = 1 << 0 | 1 << 4;  // RO and ACCESS.
  static constexpr int kByIndex = 2;

  const char* notes = nullptr;
  uint64_t flags = 0;
  int search = 0;  // 0 ends a list of them.
  struct alignas(void*) {
    int index = 0;
    int unused[3] = {};
  } place = {};
  int further_keys[4] = {};  // None.
};

struct CommandInfo {
  struct Version {
    int number = 1;
    size_t history_entry_bytes = 0;
    size_t key_spec_bytes = sizeof(KeySpec);
    size_t argument_bytes = 0;
  };

  const Version* version = nullptr;
  const void* documentation[5] = {};
  int arity = 0;  // 0 leaves the check to the command.
  const KeySpec* key_specs = nullptr;
  const void* arguments = nullptr;
};

using CommandFunction = int (*)(Context*, String** arguments, int count);
using KeyspaceListener = int (*)(Context*, int type, const char* event, String* key);

// clang-format off
#define WINNOW_SERVER_CALLS(CALL)                                                                 \
  CALL(BlockClient, BlockedClient*(Context*, CommandFunction reply, CommandFunction on_timeout,   \
                                   void (*free_data)(Context*, void*), long long timeout_ms))     \
  CALL(UnblockClient, int(BlockedClient*, void* data))                                            \
  CALL(GetBlockedClientPrivateData, void*(Context*))                                              \
  CALL(Call, CallReply*(Context*, const char* command, const char* format, ...))                  \
  CALL(CallReplyArrayElement, CallReply*(CallReply*, size_t index))                               \
  CALL(CallReplyInteger, long long(CallReply*))                                                   \
  CALL(CallReplyLength, size_t(CallReply*))                                                       \
  CALL(CallReplyType, int(CallReply*))                                                            \
  CALL(FreeCallReply, void(CallReply*))                                                           \
  CALL(IsModuleNameBusy, int(const char* name))                                                   \
  CALL(SetModuleAttribs, void(Context*, const char* name, int version, int api_version))          \
  CALL(SetModuleOptions, void(Context*, int options))                                             \
  CALL(CreateCommand, int(Context*, const char* name, CommandFunction, const char* flags,         \
                          int first_key, int last_key, int key_step))                             \
  CALL(GetCommand, CommandEntry*(Context*, const char* name))                                     \
  CALL(SetCommandInfo, int(CommandEntry*, const CommandInfo*))                                    \
  CALL(CreateDataType, Type*(Context*, const char* name, int encoding, TypeMethods*))             \
  CALL(SubscribeToServerEvent, int(Context*, ServerEvent,                                         \
                                   void (*)(Context*, ServerEvent, uint64_t, void*)))             \
  CALL(SubscribeToKeyspaceEvents, int(Context*, int types, KeyspaceListener))                     \
  CALL(RegisterCommandFilter, CommandFilter*(Context*, void (*)(FilteredCommand*), int flags))    \
  CALL(CommandFilterArgsCount, int(FilteredCommand*))                                             \
  CALL(CommandFilterArgGet, String*(FilteredCommand*, int place))                                 \
  CALL(CommandFilterArgReplace, int(FilteredCommand*, int place, String*))                        \
  CALL(GetServerInfo, ServerInfo*(Context*, const char* section))                                 \
  CALL(ServerInfoGetFieldC, const char*(ServerInfo*, const char* field))                          \
  CALL(FreeServerInfo, void(Context*, ServerInfo*))                                               \
  CALL(GetMyClusterID, const char*())                                                             \
  CALL(GetClusterNodeInfo, int(Context*, const char* id, char* ip, char* primary_id, int* port,   \
                               int* flags))                                                       \
  CALL(GetClientId, unsigned long long(Context*))                                                 \
  CALL(GetSelectedDb, int(Context*))                                                              \
  CALL(SelectDb, int(Context*, int database))                                                     \
  CALL(GetContextFlags, int(Context*))                                                            \
  CALL(GetServerVersion, int())                                                                   \
  CALL(AvoidReplicaTraffic, int())                                                                \
  CALL(Log, void(Context*, const char* level, const char* format, ...))                           \
  CALL(Free, void(void*))                                                                         \
  CALL(CreateString, String*(Context*, const char* bytes, size_t size))                           \
  CALL(FreeString, void(Context*, String*))                                                       \
  CALL(StringPtrLen, const char*(const String*, size_t* size))                                    \
  CALL(OpenKey, Key*(Context*, String* name, int mode))                                           \
  CALL(CloseKey, void(Key*))                                                                      \
  CALL(DeleteKey, int(Key*))                                                                      \
  CALL(GetAbsExpire, long long(Key*))                                                             \
  CALL(SetAbsExpire, int(Key*, long long unix_ms))                                                \
  CALL(KeyType, int(Key*))                                                                        \
  CALL(ModuleTypeGetType, Type*(Key*))                                                            \
  CALL(ModuleTypeGetValue, void*(Key*))                                                           \
  CALL(ModuleTypeSetValue, int(Key*, Type*, void* value))                                         \
  CALL(SignalModifiedKey, int(Context*, String* name))                                            \
  CALL(NotifyKeyspaceEvent, int(Context*, int type, const char* event, String* name))             \
  CALL(Replicate, int(Context*, const char* command, const char* format, ...))                    \
  CALL(ReplicateVerbatim, int(Context*))                                                          \
  CALL(WrongArity, int(Context*))                                                                 \
  CALL(ReplyWithArray, int(Context*, long length))                                                \
  CALL(ReplyWithCallReply, int(Context*, CallReply*))                                             \
  CALL(ReplyWithError, int(Context*, const char* code_and_message))                               \
  CALL(ReplyWithLongLong, int(Context*, long long))                                               \
  CALL(ReplyWithMap, int(Context*, long pairs))                                                   \
  CALL(ReplyWithNull, int(Context*))                                                              \
  CALL(ReplyWithSimpleString, int(Context*, const char*))                                         \
  CALL(ReplyWithStringBuffer, int(Context*, const char* bytes, size_t size))                      \
  CALL(GetKeyNameFromIO, const String*(Io*))                                                      \
  CALL(GetDbIdFromIO, int(Io*))                                                                   \
  CALL(IsIOError, int(Io*))                                                                       \
  CALL(LoadStringBuffer, char*(Io*, size_t* size))                                                \
  CALL(LoadUnsigned, uint64_t(Io*))                                                               \
  CALL(SaveStringBuffer, void(Io*, const char* bytes, size_t size))                               \
  CALL(SaveUnsigned, void(Io*, uint64_t))                                                         \
  CALL(EmitAOF, void(Io*, const char* command, const char* format, ...))                          \
  CALL(DigestAddStringBuffer, void(Digest*, const char* bytes, size_t size))                      \
  CALL(DigestEndSequence, void(Digest*))                                                          \
  CALL(RegisterInfoFunc, int(Context*, void (*)(InfoContext*, int for_crash_report)))             \
  CALL(InfoAddSection, int(InfoContext*, const char* name))                                       \
  CALL(InfoAddFieldDouble, int(InfoContext*, const char* name, double))                           \
  CALL(InfoAddFieldULongLong, int(InfoContext*, const char* name, unsigned long long))
// clang-format on

struct ServerApi {
  template <typename Signature>
  using Pointer = Signature*;

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a name.
#define WINNOW_DECLARE_CALL(name, ...) Pointer<__VA_ARGS__> name = nullptr;
  WINNOW_SERVER_CALLS(WINNOW_DECLARE_CALL)
#undef WINNOW_DECLARE_CALL

  // Null before Redis 7.2.
  int (*SetCommandACLCategories)(CommandEntry*, const char* categories) = nullptr;
  unsigned long long (*CommandFilterGetClientId)(FilteredCommand*) = nullptr;
  // Null but in Redis from 8.4 on, which imports slots.
  int (*ClusterCanAccessKeysInSlot)(int slot) = nullptr;
  unsigned (*ClusterKeySlot)(const String* key) = nullptr;

  bool is_valkey = false;
};

inline ServerApi server;

// Fills `server`, and returns the name of a call that the server lacks, or null.
const char* FindServerCalls(Context* context);

std::string_view BytesOf(const String* string);

struct StringFreer {
  void operator()(String* string) const { server.FreeString(nullptr, string); }
};
using OwnedString = std::unique_ptr<String, StringFreer>;
OwnedString NewString(std::string_view bytes);

struct KeyCloser {
  void operator()(Key* key) const { server.CloseKey(key); }
};
using OpenedKey = std::unique_ptr<Key, KeyCloser>;

struct ReplyFreer {
  void operator()(CallReply* reply) const { server.FreeCallReply(reply); }
};
using OwnedReply = std::unique_ptr<CallReply, ReplyFreer>;

// A field of INFO, or "" if there is none.
std::string InfoField(const char* section, const char* field);

void ReplyWithBytes(Context* context, std::string_view bytes);

// Any thread may log.
void LogError(const char* what_failed, const std::exception& error) noexcept;
void ReplyWithError(Context* context, const std::exception& error) noexcept;

}  // namespace winnow::valkey
