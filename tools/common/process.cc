#include "tools/common/process.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <exception>
#include <mutex>
#include <system_error>
#include <utility>

#include "tools/common/errors.h"

namespace winnow::tools {
namespace {

constexpr std::string_view kOutOfMemory = "out of memory";

std::terminate_handler usual_handler = nullptr;
std::mutex cleanup_mutex;
std::function<void()> last_cleanup;

// Why the process is terminating, or nothing if it is not for lack of memory.
std::string_view Shortage() {
  // There may have been no memory even for the exception.
  if (std::current_exception() == nullptr) return errno == ENOMEM ? kOutOfMemory : "";
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return kOutOfMemory;
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::resource_unavailable_try_again) return "";
    return "cannot start a thread: out of memory, or at the limit on processes";
  } catch (...) {
    return "";
  }
}

void Terminate() {
  const std::string_view shortage = Shortage();
  if (shortage.empty()) return usual_handler();
  cleanup_mutex.lock();  // For good, so that a second thread that fails says nothing.
  if (last_cleanup) last_cleanup();
  PrintFixedMessage(shortage);
  _exit(static_cast<int>(ExitCode::kError));
}

}  // namespace

void ReserveStandardDescriptors() {
  for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; ++descriptor) {
    // This takes the lowest free number. An O_PATH descriptor can be neither read nor written.
    if (fcntl(descriptor, F_GETFD) < 0) open("/", O_PATH);
  }
}

void ExitWhenOutOfMemory() {
  if (usual_handler == nullptr) usual_handler = std::set_terminate(Terminate);
}

void SetOutOfMemoryCleanup(std::function<void()> cleanup) {
  const std::lock_guard lock(cleanup_mutex);
  last_cleanup = std::move(cleanup);
}

}  // namespace winnow::tools
