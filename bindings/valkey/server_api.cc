#include "bindings/valkey/server_api.h"

#include <array>
#include <cstdio>
#include <new>

#include "absl/cleanup/cleanup.h"
#include "bindings/valkey/store/error.h"

namespace winnow::valkey {
namespace {

const char* MessageOf(const std::exception& error) {
  const bool is_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  return is_memory ? "RESOURCE_EXHAUSTED: out of memory" : error.what();
}

}  // namespace

const char* FindServerCalls(Context* context) {
  // A context starts with the function that finds all the others.
  const auto find = *reinterpret_cast<int (**)(const char* name, void* result)>(context);
  const char* missing = nullptr;
#define WINNOW_FIND_CALL(name, ...) \
  if (find("RedisModule_" #name, &server.name) != kOk) missing = #name;
  WINNOW_SERVER_CALLS(WINNOW_FIND_CALL)
#undef WINNOW_FIND_CALL
  find("RedisModule_SetCommandACLCategories", &server.SetCommandACLCategories);
  find("RedisModule_ClusterCanAccessKeysInSlot", &server.ClusterCanAccessKeysInSlot);
  find("RedisModule_CommandFilterGetClientId", &server.CommandFilterGetClientId);
  find("RedisModule_ClusterKeySlot", &server.ClusterKeySlot);
  void* under_its_own_name = nullptr;
  server.is_valkey = find("ValkeyModule_GetContextFlags", &under_its_own_name) == kOk;
  return missing;
}

std::string_view BytesOf(const String* string) {
  size_t size = 0;
  const char* const bytes = server.StringPtrLen(string, &size);
  return {bytes, size};
}

OwnedString NewString(std::string_view bytes) {
  return OwnedString(server.CreateString(nullptr, bytes.data(), bytes.size()));
}

std::string InfoField(const char* section, const char* field) {
  ServerInfo* const info = server.GetServerInfo(nullptr, section);
  const absl::Cleanup free_info = [&] { server.FreeServerInfo(nullptr, info); };
  const char* const value = server.ServerInfoGetFieldC(info, field);
  return value == nullptr ? "" : value;
}

void ReplyWithBytes(Context* context, std::string_view bytes) {
  server.ReplyWithStringBuffer(context, bytes.data(), bytes.size());
}

void LogError(const char* what_failed, const std::exception& error) noexcept {
  server.Log(nullptr, "warning", "winnow: %s: %s", what_failed, MessageOf(error));
}

void ReplyWithError(Context* context, const std::exception& error) noexcept {
  const auto* const own = dynamic_cast<const Error*>(&error);
  std::array<char, 1024> reply;
  std::snprintf(reply.data(), reply.size(), "%s %s", own != nullptr ? own->code() : "ERR",
                MessageOf(error));
  server.ReplyWithError(context, reply.data());
}

}  // namespace winnow::valkey
