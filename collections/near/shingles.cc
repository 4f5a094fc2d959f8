#include "collections/near/shingles.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "collections/keys/unicode.h"
#include "util/hash.h"

namespace winnow {
namespace {

constexpr size_t kWordsInShingle = 5;
constexpr size_t kMostWordBytes = 64;
constexpr size_t kStretchBytes = 12;

// Thai and Lao, Burmese, Khmer, and the scripts of China and Japan.
bool IsOfUnspacedScript(char32_t code) {
  constexpr std::pair<char32_t, char32_t> kRanges[] = {{0x0e00, 0x0eff}, {0x1000, 0x109f},
                                                       {0x1780, 0x17ff}, {0x2e80, 0x9fff},
                                                       {0xf900, 0xfaff}, {0x20000, 0x3ffff}};
  return std::ranges::any_of(
      kRanges, [&](const auto& range) { return code >= range.first && code <= range.second; });
}

// Turns words into shingles.
class Shingler {
 public:
  explicit Shingler(TakeShingles take) : take_(take) {}

  void AddRun(std::string_view run) {
    if (run.size() <= kMostWordBytes) return AddWord(run);
    for (size_t i = 0; i + kStretchBytes <= run.size(); ++i) AddWord(run.substr(i, kStretchBytes));
  }

  // False if there were too few words.
  bool Finish() {
    if (waiting_ > 0) take_({shingles_.data(), waiting_});
    return words_ >= kWordsInShingle;
  }

 private:
  // A word's hash turns further with each word after it, so that their order counts.
  void AddWord(std::string_view word) {
    constexpr int kTurn = 13;
    if (word.empty()) return;
    const uint64_t hash = HashKey(word);
    const uint64_t leaving = std::exchange(recent_[words_++ % kWordsInShingle], hash);
    sum_ = std::rotl(sum_, kTurn) ^ hash ^ std::rotl(leaving, kTurn * kWordsInShingle);
    if (words_ < kWordsInShingle) return;
    shingles_[waiting_++] = Mix(sum_);
    if (waiting_ == shingles_.size()) take_({shingles_.data(), std::exchange(waiting_, 0)});
  }

  const TakeShingles take_;
  std::array<uint64_t, kWordsInShingle> recent_ = {};
  uint64_t sum_ = 0;
  size_t words_ = 0;
  std::array<uint64_t, 512> shingles_;
  size_t waiting_ = 0;
};

}  // namespace

void ForEachShingle(std::string_view text, TakeShingles take) {
  using Kind = Character::Kind;
  const std::string folded = FoldCase(text);
  const std::string_view all = folded;
  Shingler shingler(take);
  size_t run = 0;  // Where the letters before `at` begin.
  for (size_t at = 0; at < all.size();) {
    if (absl::ascii_isalnum(all[at])) {
      ++at;
      continue;
    }
    const Character next = absl::ascii_isascii(all[at]) ? Character{0, 1, Kind::kOther}
                                                        : FirstCharacterOf(all.substr(at));
    const bool is_letter = next.kind == Kind::kLetter || next.kind == Kind::kMark;
    const bool stands_alone =
        is_letter ? IsOfUnspacedScript(next.code) : next.kind == Kind::kSymbol;
    if (!is_letter || stands_alone) {
      shingler.AddRun(all.substr(run, at - run));
      if (stands_alone) shingler.AddRun(all.substr(at, next.bytes));
      run = at + next.bytes;
    }
    at += next.bytes;
  }
  shingler.AddRun(all.substr(run));
  if (shingler.Finish()) return;
  const uint64_t whole = HashKey(CollapseSpace(all));
  take({&whole, 1});
}

}  // namespace winnow
