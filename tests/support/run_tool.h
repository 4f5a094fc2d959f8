// Running a program as a user would.
#pragma once

#include <sys/types.h>

#include <ostream>
#include <string>
#include <string_view>
#include <vector>

namespace winnow::test {

struct ToolResult {
  int exit_code = -1;  // As a shell gives it: 128 + N after signal N, and 127 for no such program.
  std::string out;
  std::string err;
};

std::ostream& operator<<(std::ostream& stream, const ToolResult& result);

// A running program whose three standard streams are pipes. It is killed if it is not finished.
class ToolProcess {
 public:
  // `command` is the program, which is looked for in $PATH, and its arguments.
  explicit ToolProcess(const std::vector<std::string>& command);
  ToolProcess(const ToolProcess&) = delete;
  ~ToolProcess();

  // Returns once the pipe has taken all of `input`, or the program has closed it.
  void Write(std::string_view input);
  // Returns the output so far, once it holds `text` or has ended.
  const std::string& AwaitOutput(std::string_view text);
  // Stops reading the output, as `| head` does.
  void CloseOutput();
  void Signal(int number) const;
  // Waits for the program to end. Finish ends its input first.
  ToolResult Wait();
  ToolResult Finish();

 private:
  // Waits until a stream is ready, and moves what it can.
  void Pump(std::string_view* input);

  pid_t id_ = -1;
  int streams_[3] = {-1, -1, -1};
  ToolResult result_;
};

// Runs `command` to its end, with `input` coming down a pipe.
ToolResult RunTool(const std::vector<std::string>& command, std::string_view input = {});

}  // namespace winnow::test
