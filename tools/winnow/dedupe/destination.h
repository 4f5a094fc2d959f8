#pragma once

#include <cstdio>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "tools/winnow/dedupe/unfinished_file.h"

namespace winnow::tools {

// Where standard output leads, and whether the rows have arrived there.
class Destination {
 public:
  struct Choice {
    std::optional<std::string> file;
    bool overwrite = false;
    std::optional<std::string> command;
  };

  explicit Destination(Choice choice) : choice_(std::move(choice)) {}
  Destination(const Destination&) = delete;
  // Removes a file that is not finished, or waits for the command.
  ~Destination();

  // Points standard output at the file or the command, if there is one.
  absl::Status Open();
  // Whether rows count as arrived only after Finish.
  bool is_all_or_nothing() const { return choice_.file || choice_.command; }
  // Flushes standard output, and waits until all of it is on the disk, or has been taken by a
  // reader that wants more. False if the reader has gone instead.
  absl::StatusOr<bool> Deliver();
  // Puts the file in place, or waits for the command to succeed.
  absl::Status Finish();

 private:
  absl::Status AwaitCommand();

  Choice choice_;
  std::optional<UnfinishedFile> file_;
  FILE* command_ = nullptr;
};

}  // namespace winnow::tools
