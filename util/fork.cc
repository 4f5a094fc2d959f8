#include "util/fork.h"

#include <pthread.h>
#include <sys/stat.h>

#include <new>

namespace winnow {
namespace {

std::atomic<uint64_t> all_forks = 0;
std::atomic<uint64_t> forks_among_threads = 0;
std::atomic<bool> had_other_threads = false;

// The folder has a link for each thread, beside the two that any folder has.
void NoteThreads() {
  struct stat tasks {};
  had_other_threads = stat("/proc/self/task", &tasks) != 0 || tasks.st_nlink != 3;
}

void CountFork() {
  ++all_forks;
  if (had_other_threads) ++forks_among_threads;
}

void Register(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  if (pthread_atfork(before, in_parent, in_child) != 0) throw std::bad_alloc();
}

void StartCounting() {
  [[maybe_unused]] static const bool started = (Register(NoteThreads, nullptr, CountFork), true);
}

}  // namespace

ForkWatch::ForkWatch(Forks forks)
    : count_(forks == Forks::kAll ? &all_forks : &forks_among_threads), count_at_start_(*count_) {
  StartCounting();
}

// A child's handlers run in the order in which they were registered.
void HandleForks(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  StartCounting();
  Register(before, in_parent, in_child);
}

}  // namespace winnow
