#include "tools/common/text.h"

#include <cmath>
#include <random>

#include "tests/support/test_util.h"
#include "tools/common/json.h"

namespace winnow::tools {
namespace {

using namespace std::string_view_literals;

TEST(Escape, LeavesTextAloneAndSpellsOutTheRest) {
  EXPECT_EQ(Escape("Zoë 🙂 \"x\""), "Zoë 🙂 \"x\"");
  EXPECT_EQ(Escape("a\tb\n\r\\\0\x1b[2J\x7f"sv), R"(a\tb\n\r\\\x00\x1b[2J\x7f)");
  EXPECT_EQ(Escape("\xc2\x9b"), R"(\xc2\x9b)") << "the one-character form of ESC [";
  EXPECT_EQ(Escape("\xe2\x80\xa8\xef\xbb\xbf"), R"(\xe2\x80\xa8\xef\xbb\xbf)");
  EXPECT_EQ(Printable("C:\\temp\n"), R"(C:\temp\n)");
}

TEST(Escape, RoundTripsAnyBytesThroughValidText) {
  const uint64_t seed = test::TestSeed();
  SCOPED_TRACE(Cat("seed ", seed));
  std::mt19937_64 random(seed);
  std::string bytes, restored;
  for (int trial = 0; trial < 5000; ++trial) {
    bytes.resize(random() % 12);
    for (char& byte : bytes) {
      byte = random() % 3 == 0 ? "\\xtn0"[random() % 5] : static_cast<char>(random());
    }
    ASSERT_TRUE(IsUtf8(Escape(bytes)));
    ASSERT_OK(Unescape(Escape(bytes), &restored));
    ASSERT_EQ(restored, bytes);
    ASSERT_OK(DecodeHex(Hex(bytes), &restored));
    ASSERT_EQ(restored, bytes);
  }
}

TEST(Unescape, RefusesWhatEscapeNeverWrites) {
  std::string bytes;
  for (const char* text : {R"(C:\Users)", R"(end\)", R"(\x4)", R"(\xzz)"}) {
    EXPECT_ERROR(Unescape(text, &bytes), kInvalidArgument, "not an escape") << text;
  }
}

TEST(Utf8, RefusesOverlongSurrogateTruncatedAndTooLarge) {
  for (const char* text : {"\xc0\xaf", "\xe0\x9f\xbf", "\xed\xa0\x80", "\xe2\x82", "\x80",
                           "\xf4\x90\x80\x80", "\xc3("}) {
    EXPECT_FALSE(IsUtf8(text)) << Escape(text);
  }
}

TEST(Utf8, ReadsCharactersOfEveryLength) {
  const std::pair<std::string_view, char32_t> characters[] = {
      {"\x7f", 0x7f},     {"\u0080", 0x80},        {"\u07ff", 0x7ff},       {"\u0800", 0x800},
      {"\uffff", 0xffff}, {"\U00010000", 0x10000}, {"\U0010ffff", 0x10ffff}};
  for (const auto& [text, code_point] : characters) {
    EXPECT_EQ(Utf8CharacterBytes(text), text.size());
    EXPECT_EQ(CodePointOf(text), code_point);
  }
}

TEST(DecodeHex, TakesEitherCaseAndAPrefixButNotHalfAByte) {
  std::string bytes;
  ASSERT_OK(DecodeHex("0xFf00", &bytes));
  EXPECT_EQ(bytes, "\xff\0"sv);
  EXPECT_ERROR(DecodeHex("abc", &bytes), kInvalidArgument, "hex digits");
  EXPECT_ERROR(DecodeHex("zz", &bytes), kInvalidArgument, "hex digits");
}

TEST(Quoted, CutsLongTextBetweenCharacters) {
  EXPECT_EQ(Quoted(std::string(39, 'a') + "ééé"), "\"" + std::string(39, 'a') + "é...\"");
}

TEST(Json, KeepsItsFieldsInOrder) {
  std::vector<Json> array(2);
  array[0].Field("z", false).Null("y");
  EXPECT_EQ(Json().Field("b", array).Field("a", Json().Field("text", "x")).Text(),
            R"({"b":[{"z":false,"y":null},{}],"a":{"text":"x"}})");
}

TEST(Json, WritesNumbersExactlyAndWholeOnesWithoutAFraction) {
  Json json;
  json.Field("a", UINT64_MAX).Field("b", -1).Field("c", 10.0).Field("d", 0.25).Field("e", HUGE_VAL);
  EXPECT_EQ(json.Text(), R"({"a":18446744073709551615,"b":-1,"c":10,"d":0.25,"e":null})");
}

TEST(Json, EscapesControlsAndMovesOtherBytesToHex) {
  Json json;
  json.Bytes("text", "é\"\\\n\x1b\x7f\xc2\x9b").Bytes("data", "\xff").Field("message", "\xff");
  EXPECT_EQ(json.Text(), R"({"text":"é\"\\\n\u001b\u007f\u009b","data_hex":"ff","message":"�"})");
}

}  // namespace
}  // namespace winnow::tools
