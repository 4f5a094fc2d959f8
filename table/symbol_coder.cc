#include "table/symbol_coder.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "util/keys.h"

namespace winnow {
namespace {

using Symbol = Symbols::Symbol;

// Symbols can double in size in each round.
constexpr int kTrainingRounds = 6;
// A byte with no symbol takes two, so single bytes are worth more than their size.
constexpr uint64_t kSingleByteWorth = 3;

struct Offer {
  Symbol symbol;
  uint64_t worth;
};

// As much of the two as a symbol holds.
Symbol Joined(Symbol first, Symbol second) {
  return {first.word | second.word << 8 * first.size,
          std::min(first.size + second.size, Symbols::kMostBytes)};
}

// Adds up the offers of each symbol, and puts the best first.
void Rank(std::vector<Offer>& offers) {
  std::sort(offers.begin(), offers.end(), [](const Offer& a, const Offer& b) {
    return std::tie(a.symbol.word, a.symbol.size) < std::tie(b.symbol.word, b.symbol.size);
  });
  size_t count = 0;
  for (const Offer& offer : offers) {
    if (count > 0 && offers[count - 1].symbol == offer.symbol) {
      offers[count - 1].worth += offer.worth;
    } else {
      offers[count++] = offer;
    }
  }
  offers.resize(count);
  std::stable_sort(offers.begin(), offers.end(),
                   [](const Offer& a, const Offer& b) { return a.worth > b.worth; });
}

// What a cell codes of the keys: all of the first, and of each other what follows the byte in
// which it differs from the one before.
std::vector<std::string_view> CodedParts(const KeySample& stretches) {
  std::vector<std::string_view> texts;
  for (const std::vector<std::string>& keys : stretches) {
    for (size_t i = 0; i < keys.size(); ++i) {
      const std::string_view key = keys[i];
      const size_t start = i == 0 ? 0 : SharedLength(keys[i - 1], key) + 1;
      if (start < key.size()) texts.push_back(key.substr(start));
    }
  }
  return texts;
}

double CodedShare(const SymbolCoder& coder, std::span<const std::string_view> texts) {
  size_t plain_bytes = 1;
  size_t coded_bytes = 1;
  std::string codes;
  for (const std::string_view text : texts) {
    codes.resize(2 * text.size());
    plain_bytes += text.size();
    coded_bytes += static_cast<size_t>(coder.Code(text, 0, codes.data()) - codes.data());
  }
  return static_cast<double>(coded_bytes) / static_cast<double>(plain_bytes);
}

}  // namespace

std::shared_ptr<const SymbolCoder> SymbolCoder::Train(const KeySample& stretches) {
  const std::vector<std::string_view> texts = CodedParts(stretches);
  auto coder = std::make_unique<SymbolCoder>();
  for (int round = 1; round <= kTrainingRounds; ++round) {
    coder = coder->Improved(texts, /*joins=*/round < kTrainingRounds);
    // Where pairs of bytes save nothing, longer symbols will not be found.
    if (round == 2 && CodedShare(*coder, texts) > 0.97) return nullptr;
  }
  if (CodedShare(*coder, texts) > 0.9) return nullptr;
  return coder;
}

SymbolCoder::SymbolCoder() {
  byte_codes_.fill(Symbols::kEscape);
  pair_codes_.fill(Symbols::kEscape);
  for (auto& slots : slots_) slots.fill(kEmptySlot);
}

size_t SymbolCoder::SlotOf(uint64_t word, size_t bytes) {
  return word * (uint64_t{0x9e3779b97f4a7c15} << (64 - 8 * bytes)) >> (64 - kSlotBits);
}

void SymbolCoder::Add(Symbol symbol) {
  const auto code = static_cast<uint8_t>(symbols_.count());
  if (symbol.size < kFiledBytes.front()) {
    (symbol.size == 1 ? byte_codes_[symbol.word] : pair_codes_[symbol.word]) = code;
  } else {
    const size_t level = symbol.size >= kFiledBytes.back() ? 1 : 0;
    uint16_t& slot = slots_[level][SlotOf(symbol.word, kFiledBytes[level])];
    if (slot != kEmptySlot) return;
    slot = static_cast<uint16_t>(symbol.size << 8 | code);
  }
  symbols_.Add(symbol);
}

// Each match waits for the size of the one before. Its only branch spares that wait the long
// symbols where there are none, as in ids and hashes. Others would be mispredicted half the time.
[[gnu::always_inline]] inline SymbolCoder::Coded SymbolCoder::Match(uint64_t word,
                                                                    size_t left) const {
  const size_t single = byte_codes_[word & 0xff];
  const size_t pair = pair_codes_[word & 0xffff];
  const size_t has_pair = size_t{pair != Symbols::kEscape} & size_t{left > 1};
  const Coded brief = {single ^ ((single ^ pair) & -has_pair), 1 + has_pair};
  const size_t shorter = slots_[0][SlotOf(word, kFiledBytes[0])];
  const size_t longer = slots_[1][SlotOf(word, kFiledBytes[1])];
  if (shorter + longer == 2 * kEmptySlot) return brief;
  size_t best = brief.size << 8 | brief.code;
  for (const size_t slot : {shorter, longer}) {
    const size_t size = slot >> 8;
    // The size of an empty slot wraps around here.
    const uint64_t misfit =
        (word ^ symbols_[slot & 0xff].word) << (64 - 8 * size) | uint64_t{size - 2 >= left - 1};
    best = std::max(best, slot & -size_t{misfit == 0});
  }
  return {best & 0xff, best >> 8};
}

char* SymbolCoder::Code(std::string_view key, size_t at, char* out) const {
  const auto code_one = [&](uint64_t word, size_t left) __attribute__((always_inline)) {
    const Coded coded = Match(word, left);
    out[0] = static_cast<char>(coded.code);
    out[1] = static_cast<char>(word);
    out += coded.code == Symbols::kEscape ? 2 : 1;
    at += coded.size;
  };
  while (at + Symbols::kMostBytes <= key.size()) {
    code_one(LoadFixed<uint64_t>(key.data() + at), Symbols::kMostBytes);
  }
  while (at < key.size()) code_one(WordAt(key, at), key.size() - at);
  return out;
}

std::unique_ptr<SymbolCoder> SymbolCoder::Improved(std::span<const std::string_view> texts,
                                                   bool joins) const {
  // A token is a code, or 256 plus a byte.
  constexpr uint32_t kTokens = 512;
  const auto symbol_of = [this](uint32_t token) {
    return token < 256 ? symbols_[token] : Symbol{token - 256};
  };
  std::vector<uint64_t> uses(kTokens);
  std::vector<uint32_t> pairs;
  for (const std::string_view text : texts) {
    uint32_t previous = kTokens;
    for (size_t at = 0; at < text.size(); at += symbol_of(previous).size) {
      const Coded coded = Match(WordAt(text, at), text.size() - at);
      const uint32_t token =
          coded.size > 1 ? static_cast<uint32_t>(coded.code) : 256 + static_cast<uint8_t>(text[at]);
      ++uses[token];
      if (joins && previous != kTokens && symbol_of(previous).size < Symbols::kMostBytes) {
        pairs.push_back(previous * kTokens + token);
      }
      previous = token;
    }
  }
  std::vector<Offer> offers;
  for (uint32_t token = 0; token < kTokens; ++token) {
    const Symbol symbol = symbol_of(token);
    if (uses[token] == 0) continue;
    offers.push_back({symbol, uses[token] * (symbol.size == 1 ? kSingleByteWorth : symbol.size)});
  }
  std::sort(pairs.begin(), pairs.end());
  for (size_t first = 0, end = 0; first < pairs.size(); first = end) {
    while (end < pairs.size() && pairs[end] == pairs[first]) ++end;
    const Symbol both =
        Joined(symbol_of(pairs[first] / kTokens), symbol_of(pairs[first] % kTokens));
    if (end - first > 1) offers.push_back({both, (end - first) * both.size});
  }
  Rank(offers);
  auto improved = std::make_unique<SymbolCoder>();
  for (const Offer& offer : offers) {
    if (improved->symbols_.count() < Symbols::kEscape) improved->Add(offer.symbol);
  }
  return improved;
}

}  // namespace winnow
