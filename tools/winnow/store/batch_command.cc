#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_split.h"
#include "tools/common/json.h"
#include "tools/common/units.h"
#include "tools/winnow/commands.h"
#include "tools/winnow/input/unpacked_input.h"
#include "tools/winnow/rows/row.h"
#include "tools/winnow/rows/text_source.h"
#include "tools/winnow/store_flags.h"

namespace winnow::tools {
namespace {

enum class Verb { kPut, kDelete, kDeleteRange, kDeletePrefix, kAdd, kExpect, kExpectAbsent };
constexpr std::string_view kVerbNames[] = {"put", "delete", "delete-range", "delete-prefix",
                                           "add", "expect", "expect-absent"};
constexpr std::string_view kVerbArguments[] = {"KEY VALUE",  "KEY",       "FROM TO", "PREFIX",
                                               "KEY NUMBER", "KEY VALUE", "KEY"};

// Splits at each tab, or in a line that has none, at spaces outside of quotes.
absl::StatusOr<std::vector<std::string_view>> SplitWords(std::string_view line) {
  std::vector<std::string_view> words;
  if (line.find('\t') != std::string_view::npos) {
    for (const absl::string_view word : absl::StrSplit(ToAbsl(line), '\t')) {
      words.emplace_back(word.data(), word == "\"\"" ? 0 : word.size());
    }
    return words;
  }
  for (size_t start; (start = line.find_first_not_of(' ')) != std::string_view::npos;) {
    const bool quoted = line[start] == '"';
    line.remove_prefix(start + (quoted ? 1 : 0));
    words.push_back(line.substr(0, line.find(quoted ? '"' : ' ')));
    line.remove_prefix(words.back().size());
    if (!quoted) continue;
    if (line != "\"" && !line.starts_with("\" ")) {
      return BadInput("a word in quotes must end with one; inside it, write a quote as \\x22");
    }
    line.remove_prefix(1);
  }
  return words;
}

absl::Status AddCommandTo(WriteBatch& batch, std::string_view line, bool hex) {
  WINNOW_ASSIGN_OR_RETURN(const std::vector<std::string_view> words, SplitWords(line));
  WINNOW_ASSIGN_OR_RETURN(const size_t place, FindWord(words.front(), kVerbNames));
  const auto verb = static_cast<Verb>(place);
  const bool takes_two = kVerbArguments[place].find(' ') != std::string_view::npos;
  if (words.size() != (takes_two ? 3 : 2)) {
    return BadInput("expected `", words.front(), " ", kVerbArguments[place], "`, but the line has ",
                    CountOf(words.size(), "word"), "; put one that has spaces in double quotes");
  }
  const auto decode = hex ? DecodeHex : Unescape;
  std::string key;
  std::string second;
  WINNOW_RETURN_IF_ERROR(decode(words[1], &key));
  if (takes_two && verb != Verb::kAdd) WINNOW_RETURN_IF_ERROR(decode(words[2], &second));
  WINNOW_RETURN_IF_ERROR(CheckRowSize({key, second}));

  switch (verb) {
    case Verb::kPut:
      batch.Put(key, second);
      break;
    case Verb::kDelete:
      batch.Delete(key);
      break;
    case Verb::kDeleteRange:
      if (key > second) return BadInput("the range's start is after its end");
      batch.DeleteRange(key, second);
      break;
    case Verb::kDeletePrefix:
      if (key.empty()) {
        return BadInput("the prefix is empty; `winnow delete --all` deletes every key");
      }
      batch.DeletePrefix(key);
      break;
    case Verb::kAdd: {
      int64_t delta = 0;
      WINNOW_RETURN_IF_ERROR(ParseArgument(words[2], &delta));
      batch.Add(key, delta);
      break;
    }
    case Verb::kExpect:
      batch.Expect(key, second);
      break;
    case Verb::kExpectAbsent:
      batch.Expect(key, std::nullopt);
      break;
  }
  if (batch.size_bytes() <= kMaxBatchBytes) return absl::OkStatus();
  return BadInput("a batch can have at most ", FormatSize(kMaxBatchBytes));
}

absl::StatusOr<WriteBatch> ReadBatch(bool hex) {
  WINNOW_ASSIGN_OR_RETURN(std::unique_ptr<Input> input, OpenUnpacked("-"));
  LineReader lines(std::move(input), {.max_line_bytes = kMaxValueBytes});
  WriteBatch batch;
  for (std::string_view line; lines.Next(&line);) {
    if (IsBlank(line) || line.starts_with('#')) continue;
    const absl::Status added = AddCommandTo(batch, line, hex);
    if (!added.ok()) return lines.Error(Cat(MessageOf(added), ". Nothing was written"));
  }
  WINNOW_RETURN_IF_ERROR(lines.status());
  return batch;
}

absl::StatusOr<ExitCode> RunBatch(const StoreFlags& flags) {
  WINNOW_ASSIGN_OR_RETURN(const WriteBatch batch, ReadBatch(flags.hex));
  WINNOW_ASSIGN_OR_RETURN(OpenedSet opened, flags.OpenSet(Access::kCreate));
  WINNOW_ASSIGN_OR_RETURN(const bool written, WriteBatchTo(opened, batch, flags));
  WINNOW_RETURN_IF_ERROR(SettleIfLargeAndClose(*opened.db));
  if (flags.json) {
    Json().Field("written", written).Field("changes", written ? batch.count() : 0).Print();
  } else if (!written) {
    PrintMessage("an expectation did not hold, so nothing was written");
  }
  return written ? ExitCode::kSuccess : ExitCode::kAbsent;
}

}  // namespace

void AddBatchCommand(Command& program) {
  Command batch = program.AddCommand("batch", "Apply all the input's commands, or none of them");
  StoreFlags& flags = BindAction(batch, RunBatch);
  flags.AddWithHexTo(batch);
  flags.AddTtlTo(batch, "For the keys that it puts");
  flags.AddWriterFlagsTo(batch);
  std::vector<std::string> examples = {
      R"(printf 'expect owner ann\nput owner "bo b"\nadd moves 1\n' | winnow batch db)",
      "winnow batch store < commands.txt", "# Each line of the input is one of these:"};
  for (size_t i = 0; i < std::size(kVerbNames); ++i) {
    examples.push_back(Cat("#   ", kVerbNames[i], " ", kVerbArguments[i]));
  }
  batch.Examples(examples);
}

}  // namespace winnow::tools
