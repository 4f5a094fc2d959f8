#pragma once

#include <string>
#include <string_view>

#include "util/status.h"

namespace winnow::tools {

// Buffered output, for one thread. After a write fails, the rest is dropped. A
// reader that has gone (`| head`) is no error, but a long loop should stop once good() is false.
class Output {
 public:
  // `name` is for errors.
  Output(int descriptor, std::string name);
  Output(const Output&) = delete;

  void Write(std::string_view bytes) {
    buffer_.append(bytes);
    if (buffer_.size() >= kBufferBytes) Flush(/*kept_bytes=*/1).IgnoreError();
  }
  // Writes the pieces, as Cat joins them, and a line break.
  template <typename... Pieces>
  void Line(const Pieces&... pieces) {
    Write(Cat(pieces..., "\n"));
  }

  // Returns the first error so far, other than a closed pipe. The last `kept_bytes` stay in the
  // buffer. Write always keeps one, with which a caller can find out whether a reader wants more.
  absl::Status Flush(size_t kept_bytes = 0);
  bool is_flushed() const { return buffer_.empty(); }
  // Makes a copy of `descriptor` this output's own.
  absl::Status RedirectTo(int descriptor);
  // Whether all that has left the buffer was delivered.
  bool good() const { return good_; }
  bool is_terminal() const { return is_terminal_; }
  // A file, or a device such as /dev/null, so neither the terminal nor a program that may be
  // drawing on it.
  bool is_file() const;

 private:
  static constexpr size_t kBufferBytes = size_t{64} << 10;

  const int descriptor_;
  const std::string name_;
  bool is_terminal_;
  bool good_ = true;
  std::string buffer_;
  absl::Status error_;
};

// Standard output. CommandLine::Run flushes it, and reports its error.
Output& Stdout();

// Creates or replaces a file.
absl::Status WriteFile(const std::string& path, std::string_view bytes);

}  // namespace winnow::tools
