// The groups of commands that make up `winnow`. Each is one file, and one line in main.cc.
//
// A group keeps its flags in a shared_ptr that the action given to Command::OnRun captures.
#pragma once

#include "tools/common/command_line.h"

namespace winnow::tools {

void AddKeyCommands(Command& program);  // put, get, delete

}  // namespace winnow::tools
