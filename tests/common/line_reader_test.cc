#include "tools/common/line_reader.h"

#include "tests/support/string_input.h"
#include "tests/support/test_util.h"

namespace winnow::tools {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

// The lines, and then the error if there was one.
std::vector<std::string> LinesOf(const std::string& bytes, const LineOptions& options = {},
                                 size_t piece_bytes = SIZE_MAX) {
  LineReader reader(std::make_unique<test::StringInput>(bytes, "input", piece_bytes), options);
  std::vector<std::string> lines;
  for (std::string_view line; reader.Next(&line);) lines.emplace_back(line);
  if (!reader.status().ok()) lines.emplace_back(MessageOf(reader.status()));
  return lines;
}

std::string Utf16Bytes(std::u16string_view text, bool little_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes.push_back(static_cast<char>(little_endian ? unit : unit >> 8));
    bytes.push_back(static_cast<char>(little_endian ? unit >> 8 : unit));
  }
  return bytes;
}

TEST(LineReader, ReadsEveryEncodingAndLineEndingAlikeInPiecesOfAnySize) {
  const std::string forms[] = {"first\n\né🙂\n",
                               "first\n\né🙂",
                               "first\r\n\r\né🙂\r\n",
                               "first\r\ré🙂\r",
                               "\ufefffirst\r\n\né🙂",
                               Utf16Bytes(u"\ufefffirst\r\n\r\né🙂\r\n", true),
                               Utf16Bytes(u"\ufefffirst\n\né🙂", false),
                               "first\r\r\né🙂\n"};
  for (const std::string& form : forms) {
    for (size_t piece = 1; piece <= form.size(); ++piece) {
      EXPECT_THAT(LinesOf(form, {}, piece), ElementsAre("first", "", "é🙂"))
          << testing::PrintToString(form) << " in pieces of " << piece;
    }
  }
}

TEST(LineReader, KeepsEveryByteWhenNotReadingText) {
  EXPECT_THAT(LinesOf("\xff\xfe\r\n\0\rb"s, {.text = false}), ElementsAre("\xff\xfe\r", "\0\rb"s));
}

TEST(LineReader, FindsNoLineInAnEmptyFile) {
  for (const char* bytes : {"", "\xef\xbb\xbf", "\xff\xfe"}) {
    EXPECT_THAT(LinesOf(bytes), ElementsAre());
  }
}

TEST(LineReader, NamesTheLineOfBrokenUtf16) {
  const char* error = "input:2: the UTF-16 text has half of a character";
  std::u16string lone = u"\ufeffa\nb?c\nd\n";
  lone[4] = 0xd800;
  EXPECT_THAT(LinesOf(Utf16Bytes(lone, true)), ElementsAre("a", error));
  EXPECT_THAT(LinesOf(Utf16Bytes(u"\ufeffa\nb", true) + "c"), ElementsAre("a", error));
}

TEST(LineReader, JoinsSurrogatesWhereverALongLineSplitsThem) {
  std::u16string units = u"\ufeff";
  std::string text;
  for (int i = 0; i < 30'000; ++i) {
    units += u"a🙂";
    text += "a🙂";
  }
  EXPECT_TRUE(LinesOf(Utf16Bytes(units, true)) == std::vector{text});
}

TEST(LineReader, RefusesALongLineWithoutReadingItAll) {
  EXPECT_THAT(LinesOf("1234\r\n12345\n", {.max_line_bytes = 4}),
              ElementsAre("1234", "input:2: the line is longer than 4 B"));
  LineReader reader(std::make_unique<test::StringInput>(std::string(4 << 20, 'x')),
                    {.max_line_bytes = 100'000});
  std::string_view line;
  EXPECT_FALSE(reader.Next(&line));
  EXPECT_ERROR(reader.status(), kOutOfRange, "longer than");
  EXPECT_LT(reader.bytes_read(), 200'000);
}

TEST(LineReader, StartsAgainAfterRewind) {
  LineReader reader(std::make_unique<test::StringInput>(Utf16Bytes(u"\ufeffa\nb\n", true)));
  std::string_view line;
  while (reader.Next(&line)) continue;
  ASSERT_OK(reader.Rewind());
  ASSERT_TRUE(reader.Next(&line));
  EXPECT_EQ(line, "a");
  EXPECT_EQ(reader.line_number(), 1);
}

}  // namespace
}  // namespace winnow::tools
