#include <random>

#include "absl/strings/str_replace.h"
#include "tests/support/test_util.h"
#include "tests/winnow/read_rows.h"
#include "tools/common/text.h"

namespace winnow::test {
namespace {

using tools::Format;
using tools::Quotes;
using tools::RowReadOptions;
using tools::TextEncoding;

const RowReadOptions kByName = {.key_columns = {"id"}, .value_column = "note"};

void ExpectRows(const std::string& name, const std::string& text, const RowReadOptions& options,
                const Rows& expected) {
  SCOPED_TRACE(Cat(name, ": ", tools::Escape(text)));
  ASSERT_OK_AND_ASSIGN(const Rows rows, ReadRows(name, text, options));
  EXPECT_EQ(rows, expected);
}

void ExpectRefusal(const std::string& name, const std::string& text, const RowReadOptions& options,
                   std::string_view words) {
  EXPECT_ERROR(ReadRows(name, text, options), kInvalidArgument, words)
      << tools::Escape(text.substr(0, 200));
}

// `text` as it is, and in every mix of the encodings and line endings that people save.
std::vector<std::string> SavedForms(const std::string& text) {
  std::vector<std::string> forms;
  for (const char* line_break : {"\n", "\r\n", "\r"}) {
    const std::string utf8 = absl::StrReplaceAll(text, {{"\n", line_break}});
    std::string little = "\xff\xfe", big = "\xfe\xff";
    for (std::string_view rest = utf8; !rest.empty();) {
      const size_t length = tools::Utf8CharacterBytes(rest);
      const char32_t unit = tools::CodePointOf(rest.substr(0, length));
      little += {static_cast<char>(unit), static_cast<char>(unit >> 8)};
      big += {static_cast<char>(unit >> 8), static_cast<char>(unit)};
      rest.remove_prefix(length);
    }
    forms.insert(forms.end(), {utf8, Cat(tools::kByteOrderMark, utf8), little, big});
  }
  return forms;
}

const Rows kStaff = {{"007", "two\nlines"}, {"1.50", "say \"hé\""}, {"x", "C:\\temp"}};

TEST(CsvAndTsv, ReadTheSameHoweverTheyWereSaved) {
  // ~ stands for the delimiter.
  const std::string rows = "007~a~\"two\nlines\"\n1.50~b~\"say \"\"hé\"\"\"\nx~c~C:\\temp\n";
  const std::string tables[] = {
      "id~name~note\n" + rows,
      "ID~Name~NOTE\n" + rows,
      " Id ~Name~Note \n" + rows,
      "Staff list\n\nid~name~note\n" + rows,
      "Staff, by id~~\nExported~2024-01-31~\n~~\nid~name~note\n" + rows,
      "\"Q3\" staff\nid~name~note\n" + rows,
      "\n\nid~name~note\n~~\n  \n" + rows + "~~\n\n\x1a",
      "sep=~\nid~name~note\n" + rows,
      "id~name~note\n" + rows + "id~name~note\n",
      "id~ name~ note\n007~ a~ \"two\nlines\"\n1.50~ b~ say \"hé\"\nx~ c~ C:\\temp",
      "\"id\"~\"note\"\n\"007\"~\"two\nlines\"\n\"1.50\"~\"say \"\"hé\"\"\"\n\"x\"~\"C:\\temp\"\n",
      "note~id~\n\"two\nlines\"~007~\nsay \"hé\"~1.50~\nC:\\temp~x\n",
  };
  for (const std::string& table : tables) {
    for (const auto& [name, delimiter] : {std::pair("t.csv", ","),
                                          {"t.csv", ";"},
                                          {"t.csv", "\t"},
                                          {"t.csv", "|"},
                                          {"t.tsv", "\t"},
                                          {"t.tsv", ";"},
                                          {"piped", ";"}}) {
      for (const std::string& form : SavedForms(absl::StrReplaceAll(table, {{"~", delimiter}}))) {
        ExpectRows(name, form, kByName, kStaff);
      }
    }
  }
}

TEST(JsonLines, ReadTheSameHoweverTheyWereSaved) {
  const std::string text = R"({"ID":"007","Note":"two\nlines"}

  { "Note" : "say \"h\u00e9\"" , "ID" : 1.50, "more": [{"id": 2}] }
{"ID":"x","Note":"C:\\temp"}
)";
  for (const std::string& form : SavedForms(text)) {
    ExpectRows("t.jsonl", form, kByName, kStaff);
    ExpectRows("piped", form, kByName, kStaff);
  }
}

TEST(PlainLines, ReadTheSameHoweverTheyWereSaved) {
  for (const std::string& form : SavedForms("007\n\n é\\n \n\"x\"\n")) {
    ExpectRows("words.txt", form, {}, {{"007"}, {" é\\n "}, {"\"x\""}});
  }
}

TEST(Csv, TakesColumnsByNumberWithOrWithoutAHeader) {
  const Rows rows = {{"b", "a"}};
  ExpectRows("t.csv", "a,b,c\n", {.key_columns = {"2"}, .value_column = "1"}, rows);
  const RowReadOptions options = {.key_columns = {"2"}, .value_column = "1", .header = true};
  ExpectRows("t.csv", "x,y,z\na,b,c\n", options, rows);
  ExpectRows("t.csv", "Title,,\n\nx,y,z\na,b,c\n", options, rows);
  ExpectRows("t.csv", ",y\na,b\n", options, rows);
  ExpectRows("t.csv", "x,y\nb,a\n", {.header = true}, rows);
  ExpectRows("t.csv", "Value,z,Key\na,,b\n", {.header = true}, rows);
  ExpectRows("t.csv", "Title\nÜBER ID\nb\n", {.key_columns = {"über_id"}}, {{"b"}});
  ExpectRows("t.csv", "\n", kByName, {});
}

TEST(Csv, TellsALineBreakInACellFromTheEndOfARow) {
  ExpectRows("t.csv", "id,note\ra,\"x\ny\"\rb,2\rc,3\r", kByName,
             {{"a", "x\ny"}, {"b", "2"}, {"c", "3"}});
  ExpectRows("t.csv", "a,\"x\ry\rz\"\n", {}, {{"a", "x\ny\nz"}});
  ExpectRows("t.csv", "a,1\rb,2\r\nc,3\n", {}, {{"a", "1"}, {"b", "2"}, {"c", "3"}});
}

TEST(Csv, IsNotMisledByOtherDelimitersInTheText) {
  ExpectRows("t.csv", "id\na;b\nc;d\n", {.key_columns = {"id"}}, {{"a;b"}, {"c;d"}});
  ExpectRows("t.csv", "a;1,5\nb;2\n", {}, {{"a", "1,5"}, {"b", "2"}});
  ExpectRows("t.csv", "id;note\na;1,5\n", kByName, {{"a", "1,5"}});
}

TEST(Load, NamesTheFlagThatSettlesAnAmbiguity) {
  ExpectRefusal("t.csv", "a;1,5\n", {}, "--delimiter");
  ExpectRows("t.csv", "a;1,5\n", {.delimiter = ';'}, {{"a", "1,5"}});

  ExpectRows("t.tsv", "a\t\"b\"\n", {}, {{"a", "b"}});
  ExpectRows("t.tsv", "a\t\"b\"\n", {.quotes = Quotes::kKeep}, {{"a", "\"b\""}});
  ExpectRows("t.tsv", "a\t\"b\"\n", {.quotes = Quotes::kStrip}, {{"a", "b"}});

  ExpectRefusal("piped", "title\na,b\n", {}, "--format csv or --format lines");
  ExpectRefusal("piped", "title\na\tb\n", {}, "piped:2: this line has a tab");
  ExpectRows("piped", "a,b\tc\n", {.format = Format::kLines}, {{"a,b\tc"}});

  ExpectRefusal("t.csv", "a,\xe9\x80\n", {}, "--encoding windows-1252");
  ExpectRows("t.csv", "a,\xe9\x80\x81\n", {.encoding = TextEncoding::kWindows1252},
             {{"a", "é€\u0081"}});
  ExpectRows("t.csv", "a,\xe9\x80\n", {.encoding = TextEncoding::kBytes}, {{"a", "\xe9\x80"}});

  const std::string titled = "Exported,today,\nx,y,z\na,b,c\n";
  ExpectRefusal("t.csv", titled, {.key_columns = {"1"}, .header = true}, "--skip-lines");
  ExpectRows("t.csv", titled, {.key_columns = {"1"}, .header = true, .skip_lines = 1}, {{"a"}});

  ExpectRefusal("t.csv", "x,y,z\n", {.header = true}, "--key and --value");
  ExpectRefusal("t.csv", "id,name,note\n", {}, "--key and --value");
  ExpectRefusal("t.tsv", "a\tC:\\Users\n", {}, "--key and --value");
  ExpectRefusal("t.csv", "ID,Id,note\n", kByName, "columns 1 and 2");
  ExpectRefusal("t.jsonl", R"({"key":"a","value":"b","c":1})", {}, "--key and --value");
}

TEST(Csv, NamesTheLineOfABadRow) {
  const std::string start = "id,note\n1,\"two\nlines\"\n\n";
  ExpectRefusal("t.csv", start + "2,Smith, John\n", kByName,
                "t.csv:5: split at \",\" the row has 3 fields");
  ExpectRefusal("t.csv", start + "2,\"open\n3,x\n", kByName, "t.csv:5: a quote is never closed");
  ExpectRefusal("t.csv", start + "2,\"a\"b\n", kByName, "t.csv:5: text follows a closing quote");
  ExpectRefusal("t.csv", "Title\nid,name\n", kByName,
                R"(t.csv:2: no column is named "note"; this row has "id", "name")");
  ExpectRefusal("t.csv", "a,b\n", {.key_columns = {"3"}}, "t.csv:1: there is no column 3");
  ExpectRefusal("t.csv", "a,b\n", {.key_columns = {"0"}}, "numbered from 1");
}

TEST(Load, BoundsWhatOneRowMayCost) {
  const RowReadOptions small = {.max_row_bytes = 100};
  ExpectRefusal("t.tsv", "a\tb\nc\t" + std::string(200, 'x'), small, "t.tsv:2: the line is longer");
  ExpectRefusal("t.csv", "a,\"" + std::string(200, '\n'), small, "t.csv:1: a quote is still open");
  ExpectRefusal("t.csv", std::string(70'000, ','), {}, "more than 65,536 fields");
  ExpectRefusal("t.jsonl", "{\"id\":" + std::string(100'000, '[') + "}", kByName,
                "more than 100 deep");
}

TEST(JsonLines, KeepValuesAsTheyWereTyped) {
  for (const std::string value : {"1.50", "-0e+3", "123456789012345678901234567890", "1e999",
                                  "true", "null", R"({"b": [1.0, "\u00e9"], "a": {}})"}) {
    ExpectRows("t.jsonl", R"({"id":"\ud83d\ude42","note":)" + value + " }", kByName,
               {{"🙂", value}});
  }
}

TEST(JsonLines, SpellAFieldOneWayForTheWholeFile) {
  const std::string both = "{\"_id\":1,\"id\":2,\"note\":3}\n";
  const std::string underscored = "{\"_id\":4,\"note\":5}\n";
  ExpectRows("t.jsonl", both + both, kByName, {{"2", "3"}, {"2", "3"}});
  ExpectRows("t.jsonl", underscored + underscored, kByName, {{"4", "5"}, {"4", "5"}});
  ExpectRefusal("t.jsonl", both + underscored, kByName,
                R"(t.jsonl:2: this object has "_id" where the first has "id")");
  ExpectRefusal("t.jsonl", underscored + both, kByName,
                R"(t.jsonl:2: this object has "id" where the first has "_id")");
  ExpectRefusal("t.jsonl", both + R"({"id":1,"_note":2})", kByName, R"(has "_note" where)");
}

TEST(JsonLines, KeepBytesThatAreNotUtf8OnRequest) {
  RowReadOptions options = kByName;
  options.encoding = TextEncoding::kBytes;
  ExpectRows("t.jsonl", "{\"id\":\"\xe9\\u00e9\",\"note\":[\"\xff\"]}", options,
             {{"\xe9é", "[\"\xff\"]"}});
  ExpectRefusal("t.jsonl", "{\"id\":1,\"note\":\xff}", options, "bad JSON");
}

TEST(JsonLines, RefuseWhatIsNotOneObjectOnALine) {
  for (const std::string value :
       {"1e", "-", "+1", "tru", "'a'", "[1,]", "[1 2]", "{1:2}", "1,", R"("\x")", R"("\ud83d")",
        R"("\udc00")", R"("\u12")", "[tru]", "[1}", "{", "\"\t\"", "1} {"}) {
    ExpectRefusal("t.jsonl", R"({"id":"a","note":)" + value + "}", kByName, "t.jsonl:1: bad JSON");
  }
  ExpectRefusal("t.jsonl", R"({"key":null,"value":1})", {}, "the key is null");
  ExpectRefusal("t.jsonl", R"({"id":1,"id":2,"note":1})", kByName, "more than one field");
  ExpectRefusal("t.jsonl", "{\"id\":1,\"note\":1}\n{\"id\":2}", kByName, "t.jsonl:2: no field");
}

TEST(Ldb, ChecksTheCountThatEndsADump) {
  const std::string rows = "0x ==> 0xFF\n0x61 ==> 0x\n";
  ExpectRows("piped", rows + "Keys in range: 2\n", {}, {{"", "\xff"}, {"a", ""}});
  ExpectRefusal("piped", rows + "Keys in range: 3\n", {}, "piped:3: ldb counted");
  ExpectRefusal("piped", rows + "0x62 ==> 0x6", {}, "piped:3: ");
  ExpectRefusal("piped", "a ==> b\n", {}, "without --hex");
}

TEST(Dump, IsReadBackExactlyWhateverItHolds) {
  const std::string pieces[] = {"",
                                ",",
                                ";",
                                "|",
                                "\t",
                                "\n",
                                "\r",
                                "\"",
                                "'",
                                "\\",
                                " ",
                                "=",
                                "{",
                                "sep=",
                                "\\x",
                                "\\x5c",
                                "\\x00",
                                "0x",
                                "a",
                                "00",
                                "é",
                                "\xff",
                                "\xc3",
                                "\x1a",
                                "[",
                                " ==> ",
                                "key",
                                "value",
                                std::string(1, '\0'),
                                std::string(tools::kByteOrderMark)};
  const uint64_t seed = TestSeed();
  SCOPED_TRACE(Cat("seed ", seed));
  std::mt19937_64 random(seed);
  const auto text = [&] {
    std::string bytes;
    for (uint64_t count = random() % 4; count > 0; --count) {
      bytes += pieces[random() % std::size(pieces)];
    }
    return bytes;
  };
  for (int trial = 0; trial < 2000; ++trial) {
    Rows rows(1 + random() % 3);
    for (OwnedRow& row : rows) {
      row = {text(), text()};
      if (random() % 4 == 0) row.expiry = absl::FromUnixMicros(static_cast<int64_t>(random() >> 2));
    }
    for (const tools::RowWriteOptions& style : DumpStyles()) {
      const absl::StatusOr<Rows> read = DumpAndRead(rows, style);
      ASSERT_OK(read) << WriteRows(rows, style);
      ASSERT_EQ(*read, rows) << WriteRows(rows, style);
      ASSERT_TRUE(tools::IsUtf8(WriteRows(rows, style)));
    }
  }
}

TEST(Dump, KeepsCellsTextInASpreadsheetOnRequest) {
  const Rows rows = {{"=1+1", "007"}, {"@x", "-2"}, {"MAR1", "true"}, {"plain", "a;=b"}};
  EXPECT_EQ(WriteRows(rows, {.format = Format::kCsv, .spreadsheet = true}),
            "'=1+1,'007\n'@x,'-2\n'MAR1,'true\nplain,\"a;=b\"\n");
  EXPECT_EQ(WriteRows({{"=1+1", "C:\\temp\\x64"}}, {.format = Format::kCsv}),
            "=1+1,C:\\temp\\x64\n");
}

}  // namespace
}  // namespace winnow::test
