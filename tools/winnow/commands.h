// The groups of commands that make up `winnow`. Each is one file, and one line in main.cc.
#pragma once

#include "tools/common/command_line.h"

namespace winnow::tools {

void AddKeyCommands(Command& program);  // put, get
void AddDeleteCommand(Command& program);
void AddBatchCommand(Command& program);
void AddScanCommands(Command& program);     // scan, count, dump
void AddCompareCommands(Command& program);  // diff, intersect
void AddLoadCommand(Command& program);
void AddDedupeCommands(Command& program);  // dedupe, query
void AddSetsCommand(Command& program);
void AddFrontierCommand(Command& program);
void AddStatsCommand(Command& program);
void AddCompactCommand(Command& program);
void AddBackupCommands(Command& program);  // backup, restore
void AddRescueCommands(Command& program);  // verify, repair
void AddImportCommand(Command& program);
void AddFilterCommands(Command& program);      // filter size, query, info; it calls the next
void AddFilterWriteCommands(Command& filter);  // build, add, remove, union, intersect
void AddExportFilterCommand(Command& program);

}  // namespace winnow::tools
