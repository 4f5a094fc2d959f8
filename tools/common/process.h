// Guards a tool against a process that was started with too little: descriptors or memory.
#pragma once

#include <functional>

namespace winnow::tools {

// Fills whichever of descriptors 0 to 2 are closed, so that no file that is opened later receives
// printed text. Reading and writing them still fails.
void ReserveStandardDescriptors();

// From now on, a thread that cannot allocate or cannot start another, and does not catch that, ends
// the process with a message and ExitCode::kError. No destructor runs, since one might wait for a
// lock or a thread that the failure left stuck. To a store this is a crash, which it survives.
void ExitWhenOutOfMemory();

// Sets what to do just before such an exit, or with null, nothing. It must not allocate.
void SetOutOfMemoryCleanup(std::function<void()> cleanup);

}  // namespace winnow::tools
