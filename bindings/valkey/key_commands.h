// Which keys the server's own commands may have renamed, moved, made or given an expiry.
//
// Keyspace notifications tell just that, but Valkey cannot be asked for them: once a module
// listens, COPY and MOVE leave their client in the other database, whatever the type of the key
// (valkey-io/valkey, pull request 4024). So there the module reads each command before it runs.
#pragma once

#include <string>
#include <vector>

#include "bindings/valkey/server_api.h"

namespace winnow::valkey {

struct TouchedKeys {
  std::vector<std::string> names;
  std::vector<int> databases;  // Those that the commands name, beside their clients' own.
};

void WatchKeyCommands(Context* context);
// Those of the commands that have run since the last call. Call it between commands.
TouchedKeys TakeTouchedKeys();
void ForgetTransactionOf(unsigned long long client);

}  // namespace winnow::valkey
