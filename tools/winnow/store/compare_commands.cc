#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "tools/common/json.h"
#include "tools/common/output.h"
#include "tools/common/progress.h"
#include "tools/winnow/commands.h"
#include "tools/winnow/rows/row_writer.h"
#include "tools/winnow/store_flags.h"

namespace winnow::tools {
namespace {

enum class Difference { kOnlyInA, kOnlyInB, kChanged };
constexpr std::string_view kDifferenceNames[] = {"a", "b", "changed"};
constexpr std::string_view kDifferenceMarks[] = {"<\t", ">\t", "!\t"};

// `directory` is store A.
struct CompareFlags : StoreFlags {
  void AddWithStoresTo(Command& command) {
    command.Add("DIR_A", &directory, "One store's folder");
    command.Add("DIR_B", &other_directory, "The other's");
    command.Flag("--json", &json, "Print each key as JSON");
    command.Flag("--hex", &hex, "Keys are in hex");
    AddSetTo(command);
    command.Add("--set-b NAME", &other_set, "The other's set, if it has another name");
    range.AddTo(command);
  }

  std::string other_directory;
  std::optional<std::string> other_set;
  RangeFlags range;
  bool keys_only = false;
  std::optional<Difference> only;
};

// Two stores, each with an iterator on its first key.
struct Pair {
  absl::Status status() const { return a->status().ok() ? b->status() : a->status(); }
  // Draws the bar now and then. False once there is no reason to go on.
  bool Step() {
    if (++steps % 4096 == 0 && Stdout().is_file()) progress->Update(0, steps);
    return Stdout().good();
  }

  std::unique_ptr<DB> store_a = {};
  std::unique_ptr<DB> store_b = {};
  std::unique_ptr<Iterator> a = {};
  std::unique_ptr<Iterator> b = {};
  std::unique_ptr<Progress> progress =
      std::make_unique<Progress>("comparing", std::nullopt, "keys");
  uint64_t steps = 0;
};

absl::StatusOr<Pair> OpenPair(const CompareFlags& flags, bool keys_only) {
  WINNOW_ASSIGN_OR_RETURN(IteratorOptions range, flags.range.Decode(flags.hex));
  range.keys_only = keys_only;
  CompareFlags other = flags;
  other.directory = flags.other_directory;
  if (flags.other_set) other.set = flags.other_set;
  WINNOW_ASSIGN_OR_RETURN(OpenedSet a, flags.OpenSet(Access::kRead));
  WINNOW_ASSIGN_OR_RETURN(OpenedSet b, other.OpenSet(Access::kRead));
  Pair pair = {std::move(a.db), std::move(b.db), a.set.NewIterator(range),
               b.set.NewIterator(range)};
  pair.a->SeekToFirst();
  pair.b->SeekToFirst();
  return pair;
}

// As `scan --keys-only` does.
void PrintKey(std::string_view key, const CompareFlags& flags) {
  std::string line;
  const Format format = flags.json ? Format::kJsonLines : Format::kTsv;
  AppendRow({key}, {.format = format, .hex = flags.hex, .keys_only = true}, &line);
  Stdout().Write(line);
}

void PrintDifference(Difference difference, std::string_view key, const CompareFlags& flags) {
  const auto place = static_cast<size_t>(difference);
  if (flags.json) {
    return Json().Bytes("key", key, flags.hex).Field("difference", kDifferenceNames[place]).Print();
  }
  if (!flags.only) Stdout().Write(kDifferenceMarks[place]);
  PrintKey(key, flags);
}

absl::StatusOr<ExitCode> RunDiff(const CompareFlags& flags) {
  const bool compares_values =
      !flags.keys_only && flags.only.value_or(Difference::kChanged) == Difference::kChanged;
  if (flags.keys_only && flags.only == Difference::kChanged) {
    return BadInput("--only changed compares values, and --keys-only reads none");
  }
  WINNOW_ASSIGN_OR_RETURN(Pair pair, OpenPair(flags, /*keys_only=*/!compares_values));
  Iterator& a = *pair.a;
  Iterator& b = *pair.b;
  bool differ = false;
  while ((a.Valid() || b.Valid()) && pair.Step()) {
    // An iterator that has failed looks like one that has ended.
    if (!a.Valid() || !b.Valid()) WINNOW_RETURN_IF_ERROR(pair.status());
    const int order = !b.Valid() ? -1 : !a.Valid() ? 1 : Set::Compare(a.key(), b.key());
    const Difference difference = order < 0   ? Difference::kOnlyInA
                                  : order > 0 ? Difference::kOnlyInB
                                              : Difference::kChanged;
    if (flags.only.value_or(difference) == difference &&
        (order != 0 || (compares_values && a.value() != b.value()))) {
      WINNOW_RETURN_IF_ERROR(pair.status());
      PrintDifference(difference, order <= 0 ? a.key() : b.key(), flags);
      differ = true;
    }
    if (order <= 0) a.Next();
    if (order >= 0) b.Next();
  }
  WINNOW_RETURN_IF_ERROR(pair.status());
  return differ ? ExitCode::kAbsent : ExitCode::kSuccess;
}

// A few steps cost less than a seek, and a seek keeps a small store from reading all of a large
// one.
void AdvanceTo(std::string_view target, Iterator& keys) {
  constexpr int kMostSteps = 16;
  for (int step = 0; step < kMostSteps; ++step) {
    keys.Next();
    if (!keys.Valid() || Set::Compare(keys.key(), target) >= 0) return;
  }
  keys.Seek(target);
}

absl::StatusOr<ExitCode> RunIntersect(const CompareFlags& flags) {
  WINNOW_ASSIGN_OR_RETURN(Pair pair, OpenPair(flags, /*keys_only=*/true));
  Iterator& a = *pair.a;
  Iterator& b = *pair.b;
  while (a.Valid() && b.Valid() && pair.Step()) {
    if (const int order = Set::Compare(a.key(), b.key()); order != 0) {
      order < 0 ? AdvanceTo(b.key(), a) : AdvanceTo(a.key(), b);
      continue;
    }
    PrintKey(a.key(), flags);
    a.Next();
    b.Next();
  }
  WINNOW_RETURN_IF_ERROR(pair.status());
  return ExitCode::kSuccess;
}

}  // namespace

void AddCompareCommands(Command& program) {
  Command diff = program.AddCommand("diff", "Print the keys in which two stores differ");
  CompareFlags& flags = BindAction(diff, RunDiff);
  flags.AddWithStoresTo(diff);
  diff.Flag("--keys-only", &flags.keys_only, "Do not compare values");
  diff.Custom(
      "--only a|b|changed", OneOf<Difference>(kDifferenceNames, &flags.only),
      "Print one kind without its mark: only in A (<),\nonly in B (>), or another value (!)");
  diff.Examples({"winnow diff store restored && echo the same",
                 "winnow diff today yesterday --only a > new-keys.txt"});

  Command intersect = program.AddCommand("intersect", "Print the keys that two stores both hold");
  BindAction(intersect, RunIntersect).AddWithStoresTo(intersect);
  intersect.Examples({"winnow intersect training-set test-set | wc -l",
                      "winnow intersect queue done | winnow delete queue --keys-from -"});
}

}  // namespace winnow::tools
