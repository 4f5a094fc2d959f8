#include "table/cell.h"

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "table/cell_builder.h"
#include "tests/fixture/store_fixture.h"
#include "tests/support/sim_random.h"

namespace winnow::test {
namespace {

class Cells : public testing::Test {
 protected:
  // Made of a few pieces, so that symbols pay, and of bytes that have none.
  std::string RandomKey() {
    std::string key;
    for (uint64_t left = random_.Below(6); left > 0; --left) {
      key += random_.Pick<std::string>({"https://", "index.html", {"\0\0", 2}, "\xff", "a", "ab"});
      if (random_.OneIn(9)) key += static_cast<char>(random_.Next());
      if (random_.OneIn(90)) key.append(250, 'a');
    }
    return key;
  }

  std::vector<std::string> SortedKeys(size_t count) {
    std::set<std::string> keys;
    while (keys.size() < count) keys.insert(RandomKey());
    return {keys.begin(), keys.end()};
  }

  Entry RandomEntry(std::string_view key, Sequence sequence) {
    Entry entry = {key, random_.Pick<std::string_view>({"", "", "value"}), sequence};
    if (random_.OneIn(9)) entry.kind = EntryKind::kExpiringPut;
    if (IsExpiring(entry.kind)) entry.expiry = random_.Pick<Micros>({-1, 7, kNever - 1, kNever});
    if (random_.OneIn(9)) entry.claim = random_.Pick<ClaimId>({1, kMaxSequence});
    return random_.OneIn(9) ? Entry{key, {}, sequence, EntryKind::kDelete} : entry;
  }

  static auto FieldsOf(const Entry& entry) {
    return std::tuple(entry.key, entry.value, entry.sequence, entry.kind, entry.expiry,
                      entry.claim);
  }

  const uint64_t seed_ = TestSeed();
  const testing::ScopedTrace trace_{__FILE__, __LINE__, Cat("WINNOW_SEED=", seed_)};
  SimRandom random_{seed_};
};

TEST_F(Cells, AColumnGivesBackIntegersOfAnyWidth) {
  for (int bits = 0; bits <= 64; ++bits) {
    std::vector<uint64_t> values(random_.Between(1, 32));
    const uint64_t least = bits == 64 ? 0 : random_.Below(1000);
    for (uint64_t& value : values) value = least + (bits == 0 ? 0 : random_.Next() >> (64 - bits));
    std::string bytes(Column::MostBytes(values.size()) + 8, '\xff');
    Decoder in({bytes.data(), Column::Store(values, bytes.data())});
    const Column column(in, values.size());
    ASSERT_TRUE(in.finished()) << bits;
    for (size_t i = 0; i < values.size(); ++i) ASSERT_EQ(column[i], values[i]) << bits;
  }
}

TEST_F(Cells, CodedTextDecodesAndComparesAsItself) {
  const auto coder = SymbolCoder::Train({SortedKeys(300)});
  ASSERT_NE(coder, nullptr);
  const Symbols symbols = Symbols::Parse(coder->symbols().Encode()).value();
  for (int round = 0; round < 5000; ++round) {
    const std::string text = RandomKey();
    std::string codes(2 * text.size() + 1, '\0');
    codes.resize(coder->Code(text, 0, codes.data()) - codes.data());
    std::string decoded(Symbols::kMostBytes * codes.size(), '\0');
    decoded.resize(symbols.Decode(codes, decoded.data()) - decoded.data());
    ASSERT_EQ(decoded, text);

    const std::string other = text.substr(0, random_.Below(text.size() + 1)) + RandomKey();
    size_t matched = 0;
    const int order = symbols.Compare(codes, other, matched);
    ASSERT_EQ(order <=> 0, text <=> other);
    ASSERT_EQ(matched, SharedLength(text, other));
  }
}

TEST_F(Cells, KeysThatDoNotRepeatGetNoSymbols) {
  KeySample sample(100);
  for (auto& keys : sample) {
    for (int i = 0; i < 16; ++i) {
      std::ranges::generate(keys.emplace_back(32, '\0'),
                            [&] { return static_cast<char>(random_.Next()); });
    }
    std::ranges::sort(keys);
  }
  EXPECT_EQ(SymbolCoder::Train(sample), nullptr);
}

TEST_F(Cells, DecodeAndSearchLikeTheStandardLibraryWithEitherInstructionSet) {
  const auto trained = SymbolCoder::Train({SortedKeys(300)});
  for (int round = 0; round < 1500; ++round) {
    const SymbolCoder* const coder = round % 2 == 0 ? trained.get() : nullptr;
    const std::vector<std::string> keys = SortedKeys(random_.Between(1, kGroupEntries));
    std::vector<Entry> entries;
    CellBuilder builder(coder);
    for (const std::string& key : keys) {
      Sequence sequence = random_.Pick<Sequence>({40, 41, kMaxSequence});
      for (bool is_new = true; entries.size() < kGroupEntries && (is_new || random_.OneIn(4));
           is_new = false) {
        const size_t shared = entries.empty() ? 0 : SharedLength(entries.back().key, key);
        builder.Add(entries.emplace_back(RandomEntry(key, sequence--)), shared, is_new);
      }
    }
    Cell cell;
    ASSERT_TRUE(cell.Parse(builder.EncodeHead({.bytes = builder.values()}), &trained->symbols()));
    EntryGroup group;
    ASSERT_TRUE(cell.Decode(builder.values(), group));
    ASSERT_TRUE(std::ranges::equal(group.entries(), entries, {}, FieldsOf, FieldsOf));

    for (int probe = 0; probe < 30; ++probe) {
      const std::string key = probe % 2 == 0 ? RandomKey() : keys[random_.Below(keys.size())];
      const auto sequence = random_.Pick<Sequence>({1, 39, 40, kMaxSequence});
      const auto first_from = [&](Sequence newest) {
        return std::lower_bound(entries.begin(), entries.end(), Entry{key, {}, newest},
                                SortsBefore);
      };
      const auto wanted = first_from(sequence);
      const bool is_found = wanted != entries.end() && wanted->key == key;
      for (const InstructionSet set : {InstructionSet::kPortable, BestInstructionSet()}) {
        const BlockSearch search = cell.Search(key, sequence, set);
        ASSERT_EQ(search.match, is_found                             ? Match::kFound
                                : wanted == first_from(kMaxSequence) ? Match::kNone
                                                                     : Match::kTooNew);
        ASSERT_EQ(search.next == BlockSearch::Next::kLater, wanted == entries.end());
        ASSERT_EQ(search.next == BlockSearch::Next::kEarlier, key < entries.front().key);
        ASSERT_TRUE(!is_found || &entries[search.index] == &*wanted);
      }
    }
  }
}

}  // namespace
}  // namespace winnow::test
