// The C API's frontiers and their tasks.
#include "winnow/frontier.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bindings/c/boundary.h"
#include "bindings/c/handles.h"

namespace winnow::c {
namespace {

template <typename Field>
winnow_code SetFrontierOption(winnow_frontier_options* options, Field FrontierOptions::*field,
                              Field value) {
  return Guard([&] { REQUIRED(options).value.*field = value; });
}

NewTask NewTaskOf(const winnow_new_task& task) {
  return {BYTES(task.key.data, task.key.size), BYTES(task.payload.data, task.payload.size),
          task.priority, BYTES(task.group.data, task.group.size)};
}

// The handle is made first, since a lease whose task could not be handed over would be stuck.
template <typename Lend>
winnow_code LendTask(winnow_frontier* frontier, winnow_task** task, const Lend& lend) {
  return Guard([&] {
    RESULT(task);
    auto handle = std::make_unique<winnow_task>(winnow_task{{}, REQUIRED(frontier).value});
    if (std::optional<Task> leased = Check(lend(handle->frontier))) {
      handle->value = *std::move(leased);
      *task = handle.release();
    }
  });
}

winnow_code UseLease(winnow_task* task, absl::Status (Frontier::*use)(const Lease&)) {
  return Guard([&] {
    auto& [value, frontier] = REQUIRED(task);
    Check((frontier.*use)(value.lease));
  });
}

winnow_bytes PartOfTask(const winnow_task* task, std::string Task::*part) {
  if (task == nullptr) return {"", 0};
  return {(task->value.*part).c_str(), (task->value.*part).size()};
}

Setback SetbackOf(const char* reason) { return {reason == nullptr ? "" : reason}; }

}  // namespace

extern "C" {

winnow_code winnow_frontier_options_new(winnow_frontier_options** options) {
  return Guard([&] {
    RESULT(options);
    *options = new winnow_frontier_options();
  });
}

void winnow_frontier_options_free(winnow_frontier_options* options) { delete options; }

winnow_code winnow_frontier_options_set_lease(winnow_frontier_options* options, int64_t micros) {
  return SetFrontierOption(options, &FrontierOptions::lease, DurationOf(micros));
}

winnow_code winnow_frontier_options_set_attempts(winnow_frontier_options* options,
                                                 uint64_t attempts) {
  return SetFrontierOption(options, &FrontierOptions::attempts, attempts);
}

winnow_code winnow_frontier_options_set_revisit(winnow_frontier_options* options, int64_t micros) {
  return SetFrontierOption(options, &FrontierOptions::revisit, DurationOf(micros));
}

winnow_code winnow_frontier_options_set_delay(winnow_frontier_options* options, int64_t micros) {
  return SetFrontierOption(options, &FrontierOptions::delay, DurationOf(micros));
}

winnow_code winnow_frontier_options_set_sync(winnow_frontier_options* options, bool sync) {
  return SetFrontierOption(options, &FrontierOptions::sync, sync);
}

winnow_code winnow_frontier_options_set_create_if_missing(winnow_frontier_options* options,
                                                          bool create) {
  return SetFrontierOption(options, &FrontierOptions::create_if_missing, create);
}

winnow_code winnow_frontier_open(winnow_db* db, const void* name, size_t name_size,
                                 const winnow_frontier_options* options,
                                 winnow_frontier** frontier) {
  return Guard([&] {
    RESULT(frontier);
    *frontier =
        new winnow_frontier{Check(Frontier::Open(*REQUIRED(db).value, BYTES(name, name_size),
                                                 options ? options->value : FrontierOptions()))};
  });
}

winnow_code winnow_frontier_close(winnow_frontier* frontier) {
  return Guard([&] { Check(REQUIRED(frontier).value.Close()); });
}

void winnow_frontier_free(winnow_frontier* frontier) { delete frontier; }

winnow_code winnow_list_frontiers(const winnow_db* db, winnow_name_visitor visit, void* context) {
  return Guard([&] {
    if (visit == nullptr) FailOnNull("visit");
    for (const std::string& name : Check(Frontier::List(*REQUIRED(db).value)))
      visit(name.c_str(), name.size(), context);
  });
}

winnow_code winnow_frontier_push(winnow_frontier* frontier, const winnow_new_task* task,
                                 bool* was_queued) {
  return Guard([&] {
    RESULT(was_queued);
    *was_queued = Check(REQUIRED(frontier).value.Push(NewTaskOf(REQUIRED(task))));
  });
}

winnow_code winnow_frontier_push_many(winnow_frontier* frontier, const winnow_new_task* tasks,
                                      size_t count, bool* was_queued) {
  return Guard([&] {
    ARRAY(was_queued, count);
    ARRAY(tasks, count);
    std::vector<NewTask> all(count);
    std::transform(tasks, tasks + count, all.begin(), NewTaskOf);
    std::ranges::copy(Check(REQUIRED(frontier).value.PushMany(all)), was_queued);
  });
}

winnow_code winnow_frontier_pop(winnow_frontier* frontier, winnow_task** task) {
  return LendTask(frontier, task, [](Frontier& from) { return from.Pop(); });
}

winnow_code winnow_frontier_take(winnow_frontier* frontier, const winnow_new_task* new_task,
                                 winnow_task** task) {
  return LendTask(frontier, task,
                  [&](Frontier& from) { return from.Take(NewTaskOf(REQUIRED(new_task))); });
}

winnow_code winnow_frontier_next_due(winnow_frontier* frontier, int64_t* micros) {
  return Guard([&] {
    RESULT(micros);
    *micros = absl::ToInt64Microseconds(Check(REQUIRED(frontier).value.Peek()).wait);
  });
}

winnow_code winnow_frontier_contains(const winnow_frontier* frontier, const void* key,
                                     size_t key_size, bool* is_known) {
  return Guard([&] {
    RESULT(is_known);
    *is_known = Check(REQUIRED(frontier).value.Contains(BYTES(key, key_size)));
  });
}

winnow_code winnow_frontier_counts(const winnow_frontier* frontier, uint64_t* queued,
                                   uint64_t* leased, uint64_t* done, uint64_t* failed) {
  return Guard([&] {
    RESULT(queued);
    RESULT(leased);
    RESULT(done);
    RESULT(failed);
    const FrontierCounts counts = Check(REQUIRED(frontier).value.Counts());
    *queued = counts.queued;
    *leased = counts.leased;
    *done = counts.done;
    *failed = counts.failed;
  });
}

winnow_code winnow_frontier_failed(const winnow_frontier* frontier, winnow_task_visitor visit,
                                   void* context) {
  return Guard([&] {
    if (visit == nullptr) FailOnNull("visit");
    winnow_task failure = {{}, REQUIRED(frontier).value};
    Check(failure.frontier.ForEachFailure([&](const Task& task) {
      failure.value = task;
      visit(&failure, context);
      return true;
    }));
  });
}

winnow_code winnow_frontier_retry_failed(winnow_frontier* frontier, uint64_t* count) {
  return Guard([&] {
    RESULT(count);
    *count = Check(REQUIRED(frontier).value.RetryFailed());
  });
}

void winnow_task_free(winnow_task* task) { delete task; }

winnow_bytes winnow_task_key(const winnow_task* task) { return PartOfTask(task, &Task::key); }

winnow_bytes winnow_task_payload(const winnow_task* task) {
  return PartOfTask(task, &Task::payload);
}

winnow_bytes winnow_task_group(const winnow_task* task) { return PartOfTask(task, &Task::group); }

winnow_bytes winnow_task_reason(const winnow_task* task) { return PartOfTask(task, &Task::reason); }

int64_t winnow_task_priority(const winnow_task* task) { return task ? task->value.priority : 0; }

uint64_t winnow_task_attempt(const winnow_task* task) { return task ? task->value.attempt : 0; }

winnow_code winnow_task_done(winnow_task* task) { return UseLease(task, &Frontier::Done); }

winnow_code winnow_task_retry(winnow_task* task, int64_t after_micros, const char* reason) {
  return Guard([&] {
    auto& [value, frontier] = REQUIRED(task);
    Check(frontier.Retry(value.lease, DurationOf(after_micros), SetbackOf(reason)));
  });
}

winnow_code winnow_task_fail(winnow_task* task, const char* reason) {
  return Guard([&] {
    auto& [value, frontier] = REQUIRED(task);
    Check(frontier.Fail(value.lease, SetbackOf(reason)));
  });
}

winnow_code winnow_task_extend(winnow_task* task) { return UseLease(task, &Frontier::Extend); }

winnow_code winnow_task_release(winnow_task* task) { return UseLease(task, &Frontier::Release); }

winnow_code winnow_task_forget(winnow_task* task) { return UseLease(task, &Frontier::Forget); }

}  // extern "C"
}  // namespace winnow::c
