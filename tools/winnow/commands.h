// The groups of commands that make up `winnow`. Each is one file, and one line in main.cc.
#pragma once

#include "tools/common/command_line.h"

namespace winnow::tools {

void AddKeyCommands(Command& program);   // put, get, delete
void AddScanCommands(Command& program);  // scan, dump
void AddLoadCommand(Command& program);
void AddDedupeCommand(Command& program);
void AddStatsCommand(Command& program);
void AddUpkeepCommands(Command& program);  // compact, backup
void AddRescueCommands(Command& program);  // verify, repair
void AddImportCommand(Command& program);
void AddFilterCommands(Command& program);      // filter size, query, info; it calls the next
void AddFilterWriteCommands(Command& filter);  // build, add, remove, union, intersect
void AddExportFilterCommand(Command& program);

}  // namespace winnow::tools
