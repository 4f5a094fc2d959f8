#pragma once

#include <string>
#include <string_view>

#include "util/status.h"

namespace winnow::tools {

// Buffered writing to a descriptor, for one thread. After a write fails, the rest is dropped. A
// reader that has gone (`| head`) is no error, but a long loop should stop once good() is false.
class Output {
 public:
  explicit Output(int descriptor);
  Output(const Output&) = delete;

  void Write(std::string_view bytes) {
    buffer_.append(bytes);
    if (buffer_.size() >= kBufferBytes) Drain();
  }
  // Writes the pieces, as Cat joins them, and a line break.
  template <typename... Pieces>
  void Line(const Pieces&... pieces) {
    Write(Cat(pieces..., "\n"));
  }
  // Writes bytes as they are into a pipe or file, and escaped to a terminal.
  void WriteRaw(std::string_view bytes);

  // Returns the first error so far, other than a closed pipe.
  absl::Status Flush();
  // Whether all that has left the buffer was delivered.
  bool good() const { return good_; }
  bool is_terminal() const { return is_terminal_; }
  // A regular file, so neither the terminal nor a program that may be drawing on it.
  bool is_file() const;

 private:
  static constexpr size_t kBufferBytes = size_t{64} << 10;

  void Drain();

  int descriptor_;
  bool is_terminal_;
  bool good_ = true;
  std::string buffer_;
  absl::Status error_;
};

// Standard output. CommandLine::Run flushes it, and reports its error.
Output& Stdout();

}  // namespace winnow::tools
