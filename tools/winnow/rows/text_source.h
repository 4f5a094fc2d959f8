#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tools/common/line_reader.h"
#include "tools/winnow/rows/read_options.h"
#include "tools/winnow/rows/row.h"

namespace winnow::tools {

// Lines that can be read again, even from a pipe. That lets a reader try out formats, delimiters
// and quotes before it commits to one. They are in the file's encoding, since only some of a row's
// cells need decoding.
class TextSource {
 public:
  static constexpr size_t kSampleLines = 100;

  TextSource(LineReader* lines, const RowReadOptions& options)
      : lines_(lines), encoding_(options.encoding) {}

  // False at the end, at the end of a sample, and after an error. `*line` lasts until the next
  // call.
  bool Next(std::string_view* line);
  // The next line that holds more than white space.
  bool NextFilled(std::string_view* line);
  absl::Status status() const;
  uint64_t line_number() const { return line_number_; }
  // What ended the line that Next gave last.
  std::string_view line_break() const { return line_break_; }
  // Ends the lines, after an error that leaves unknown where the next row starts.
  absl::Status Abandon(absl::Status error) { return status_ = std::move(error); }
  LineReader& lines() { return *lines_; }

  // Makes `*text` UTF-8, in `*storage` if it has to change. An error if it is not text.
  absl::Status Decode(std::string_view* text, std::string* storage) const;
  TextEncoding encoding() const { return encoding_; }

  // Goes back to the first line that is not yet consumed. Until Consume, lines are kept, and Next
  // stops after `most_lines` of them.
  void StartSample(size_t most_lines = kSampleLines);
  bool is_sampling() const { return sample_lines_ > 0; }
  // Ends sampling. Next goes on after line `last_consumed`, and keeps no more lines.
  void Consume(uint64_t last_consumed = 0);
  // The lines that Next gives between these two calls are given again if `goes_back`.
  void StartLookingAhead();
  void StopLookingAhead(bool goes_back);

  absl::Status ErrorAt(uint64_t line_number, std::string_view message) const {
    return lines_->ErrorAt(line_number, message);
  }
  absl::Status Error(std::string_view message) const { return ErrorAt(line_number_, message); }

  // Something that the user should know, but that does not stop the load.
  void Note(uint64_t line_number, std::string_view message) {
    notes_.emplace_back(MessageOf(ErrorAt(line_number, message)));
  }
  std::vector<std::string> TakeNotes() { return std::exchange(notes_, {}); }

 private:
  struct KeptLine {
    uint64_t number;
    std::string text;
    std::string_view line_break;
  };

  LineReader* lines_;
  TextEncoding encoding_;
  std::deque<KeptLine> kept_;
  size_t kept_bytes_ = 0;
  size_t next_kept_ = 0;
  size_t sample_lines_ = 0;                              // Zero unless sampling.
  std::optional<std::pair<size_t, uint64_t>> way_back_;  // To `next_kept_` and `line_number_`.
  uint64_t line_number_ = 0;
  std::string_view line_break_;
  absl::Status status_;
  std::vector<std::string> notes_;
};

// Whether `text` is only white space, or the Ctrl-Z with which some Windows programs end a file.
bool IsBlank(std::string_view text);

}  // namespace winnow::tools
